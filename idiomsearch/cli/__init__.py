"""The `idiomsearch` command. Each subcommand is a thin function in a module of the same name."""

import atexit
import gc
import importlib.metadata
import os
import sys
from contextlib import suppress
from typing import Annotated

import typer

from idiomsearch.cli import data
from idiomsearch.cli.options import with_groups
from idiomsearch.errors import IdiomSearchError
from idiomsearch.threads import patient_threads

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_COMMANDS = (
    "search train spaces status ensemble ablate audit refit retrain report dashboard prefetch "
    "export predict find submission score compare doctor recipes"
)
for _name in _COMMANDS.split():
    app.command()(with_groups(getattr(importlib.import_module(f"{__name__}.{_name}"), _name)))
app.add_typer(data.app, name="data")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"idiomsearch {importlib.metadata.version('idiomsearch')}")
        raise typer.Exit


@app.callback()
def _global_options(
    debug: Annotated[bool, typer.Option("--debug", help="Show tracebacks.")] = False,
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    """Search hyperparameters for idiom detection, and build ensembles from the trials."""


def main() -> None:
    os.environ.update(patient_threads())
    # torch and transformers import 400,000 objects. Searching them for garbage, again and again
    # and once more on the way out, would take a tenth of a short command.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    # Taken out here so that it works at any place on the command line.
    debug = "--debug" in sys.argv
    try:
        app(args=[word for word in sys.argv[1:] if word != "--debug"], prog_name="idiomsearch")
    except Exception as error:
        if debug:
            raise
        known = error if isinstance(error, IdiomSearchError) else None
        with suppress(OSError):
            unknown = f"{type(error).__name__}: {error}\nAdd --debug to see where."
            print(known or unknown, file=sys.stderr)
        sys.exit(known.exit_status if known else 1)
    finally:
        _drop_unwritable_output()


def _drop_unwritable_output() -> None:
    """If a pipe or the terminal has closed, Python would change the exit status to 120."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
