"""`idiomsearch retrain`"""

from typing import Annotated

import typer

from idiomsearch.cli import run_options as run_


def retrain(
    experiment: Annotated[str, typer.Argument(help="The experiment that has the ensemble.")],
    ensemble: run_.EnsembleOption = "default",
    time_limit: run_.TimeLimitOption = None,
    address: run_.AddressOption = None,
    executor: run_.ExecutorOption = None,
    as_json: run_.JsonOption = False,
) -> None:
    """Train again, as new trials, the members of an ensemble whose weights are gone.

    Example: idiomsearch retrain experiments/quick
    """
    from idiomsearch.search.options import RunOptions

    options = RunOptions(address=address, executor=executor, time_limit=time_limit)

    from idiomsearch.cli.status_view import print_record
    from idiomsearch.experiment.folder import Experiment
    from idiomsearch.search import retraining

    print_record(
        retraining.retrain(Experiment.open(experiment), ensemble, options), as_json=as_json
    )
