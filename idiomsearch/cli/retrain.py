from typing import Annotated

import typer

from idiomsearch.cli import options as shared


def retrain(
    experiment: Annotated[str, typer.Argument(help="The experiment that has the ensemble.")],
    ensemble: shared.EnsembleOption = "default",
    assignments: shared.ResourcesOption = None,
    *,
    run: shared.RunFlags,
    as_json: shared.JsonOption = False,
) -> None:
    """Train again the trials whose files are lost or damaged.

    That mends an ensemble's missing weights, and any trial's predictions. Each becomes a new trial.

    Example: idiomsearch retrain experiments/quick
    """
    options = run.options()

    from idiomsearch.cli.terminal import print_ensemble
    from idiomsearch.config.space_file import parse_overrides
    from idiomsearch.experiment.folder import ExperimentFolder
    from idiomsearch.search import retraining

    resources = parse_overrides(assignments or [])
    opened = ExperimentFolder.open(experiment)
    record = retraining.retrain(opened, ensemble, options, resources)
    print_ensemble(record, as_json=as_json)
