"""`idiomsearch retrain`"""

from typing import Annotated

import typer

from idiomsearch.cli import options as shared


def retrain(
    experiment: Annotated[str, typer.Argument(help="The experiment that has the ensemble.")],
    ensemble: shared.EnsembleOption = "default",
    assignments: shared.ResourcesOption = None,
    time_limit: shared.TimeLimitOption = None,
    code: shared.CodeOption = None,
    address: shared.AddressOption = None,
    executor: shared.ExecutorOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Train again the trials whose files are lost or damaged.

    That mends an ensemble's missing weights, and any trial's predictions. Each becomes a new trial.

    Example: idiomsearch retrain experiments/quick
    """
    from idiomsearch.config.own_code import Code
    from idiomsearch.search.options import RunOptions

    options = RunOptions(
        address=address, executor=executor, time_limit=time_limit, code=Code.load(code)
    )

    from idiomsearch.cli.ensemble_view import print_record
    from idiomsearch.config.space_file import parse_overrides
    from idiomsearch.experiment.folder import ExperimentFolder
    from idiomsearch.search import retraining

    resources = parse_overrides(assignments or [])
    opened = ExperimentFolder.open(experiment)
    record = retraining.retrain(opened, ensemble, options, resources)
    print_record(record, opened, as_json=as_json)
