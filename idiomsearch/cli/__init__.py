"""The `idiomsearch` command. Each module here is one thin command."""

import sys
from typing import Annotated

import typer

from idiomsearch.cli import (
    dashboard,
    data,
    ensemble,
    export,
    predict,
    prefetch,
    refit,
    report,
    retrain,
    score,
    search,
    spaces,
    status,
    submission,
)
from idiomsearch.errors import IdiomSearchError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(search.search)
app.command()(spaces.spaces)
app.command()(status.status)
app.command()(ensemble.ensemble)
app.command()(refit.refit)
app.command()(retrain.retrain)
app.command()(report.report)
app.command()(dashboard.dashboard)
app.command()(prefetch.prefetch)
app.command()(export.export)
app.command()(predict.predict)
app.command()(submission.submission)
app.command()(score.score)
app.add_typer(data.app, name="data")


@app.callback()
def options(
    debug: Annotated[bool, typer.Option("--debug", help="Show tracebacks.")] = False,
) -> None:
    """Search hyperparameters for idiom detection, and build ensembles from the trials."""


def main() -> None:
    # Taken out here so that it works at any place on the command line.
    debug = "--debug" in sys.argv
    try:
        app(args=[word for word in sys.argv[1:] if word != "--debug"], prog_name="idiomsearch")
    except Exception as error:
        if debug:
            raise
        if isinstance(error, IdiomSearchError):
            print(error, file=sys.stderr)
            sys.exit(error.exit_status)
        print(f"{type(error).__name__}: {error}\nAdd --debug to see where.", file=sys.stderr)
        sys.exit(1)
