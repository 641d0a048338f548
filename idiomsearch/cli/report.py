"""`idiomsearch report`."""

import json
import sys
from typing import Annotated

import typer

from idiomsearch.cli.data_options import TableFlags
from idiomsearch.cli.options import ExperimentsArgument
from idiomsearch.errors import InputError


def report(
    experiments: ExperimentsArgument,
    out: Annotated[
        str, typer.Option(metavar="DIR", help="The folder to write. Your own files in it stay.")
    ],
    gold: Annotated[
        list[str] | None,
        typer.Option(metavar="SPLIT=FILE", help="The labels of a held-out split. Repeatable."),
    ] = None,
    no_text: Annotated[
        bool, typer.Option("--no-text", help="Leave the data's sentences out of every file.")
    ] = False,
    optuna: Annotated[
        bool, typer.Option("--optuna", help="Also write study.db, for optuna-dashboard.")
    ] = False,
    *,
    reading: TableFlags,
    as_json: Annotated[bool, typer.Option("--json", help="List the files as JSON.")] = False,
) -> None:
    """Write tables and figures for a paper, and an HTML report.

    --column, --no-header, --label and --encoding say how to read the gold files.

    \b
    Example:
      idiomsearch report experiments/quick --out report --gold test=test_gold.csv --no-text
    """
    from idiomsearch.experiment.folder import ExperimentFolder
    from idiomsearch.report.folder import write_report
    from idiomsearch.report.gold import gold_for
    from idiomsearch.storage import Location

    opened, files = [ExperimentFolder.open(path) for path in experiments], dict[str, str]()
    for pair in gold or ():
        split, _, file = pair.partition("=")
        if not split or not file:
            raise InputError(f"--gold {pair}: write SPLIT=FILE, as in --gold test=test_gold.csv.")
        if files.setdefault(split, file) != file:
            raise InputError(f"--gold: {split} is given two files. Keep one.")
    labels = {}
    for experiment in opened:
        manifest = experiment.manifest()
        settings = reading.settings(manifest.space.data)
        labels[str(experiment.root)] = {
            split: gold_for(experiment, split, file, settings)
            for split, file in files.items()
            # An experiment may lack a split that another has. If all lack it, that is an error.
            if split in manifest.checksums
            or not any(split in other.manifest().checksums for other in opened)
        }

    folder = Location(out)
    written = write_report(experiments, folder, gold=labels, text=not no_text, optuna=optuna)
    if as_json:
        print(json.dumps({"out": str(folder), "files": written}, indent=1))
    else:
        print(folder / "report.html")
        print(f"Wrote {len(written)} files, with the tables and figures.", file=sys.stderr)
