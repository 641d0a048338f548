from typing import Annotated

import typer

from idiomsearch.cli.options import JsonOption


def status(
    experiment: Annotated[str, typer.Argument(help="An experiment's folder, live or finished.")],
    details: Annotated[
        bool, typer.Option("--details", help="Show every table and warning, not just one screen.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show an experiment's state, best configurations and score.

    Example: idiomsearch status experiments/quick
    """
    from idiomsearch.cli.status_view import print_status
    from idiomsearch.experiment.folder import ExperimentFolder

    print_status(ExperimentFolder.open(experiment), as_json=as_json, details=details)
