from typing import Annotated

import typer

from idiomsearch.cli import options as shared
from idiomsearch.errors import InputError


def refit(
    experiment: Annotated[str, typer.Argument(help="The experiment that has the ensemble.")],
    out: Annotated[str, typer.Option(metavar="DIR", help="A folder for the new experiment.")],
    data: shared.DataOption = None,
    all_data: Annotated[
        bool, typer.Option("--all-data", help="Train on every labelled row, and keep no dev.")
    ] = False,
    ensemble: shared.EnsembleOption = "default",
    assignments: shared.ResourcesOption = None,
    *,
    run: shared.RunFlags,
    reading: shared.CorpusFlags,
    as_json: shared.JsonOption = False,
) -> None:
    """Train an ensemble's members again, on more or other data.

    They keep their seeds and stopping points.

    Example: idiomsearch refit experiments/quick --all-data --out experiments/final
    """
    options = run.options()

    from idiomsearch.cli.terminal import print_ensemble
    from idiomsearch.config.space_file import parse_overrides
    from idiomsearch.experiment.folder import ExperimentFolder
    from idiomsearch.search import retraining

    source = ExperimentFolder.open(experiment)
    if not data and reading != shared.CorpusFlags():
        raise InputError("Options such as --column say how to read --data. Give --data too.")
    record = retraining.refit(
        source,
        ensemble,
        data or None,
        ExperimentFolder(out),
        options,
        parse_overrides(assignments or []),
        all_data=all_data,
        reading=reading.settings,
    )
    print_ensemble(record, as_json=as_json)
