import json
import sys
from dataclasses import replace
from typing import Annotated

import typer

from idiomsearch.cli.options import ExperimentsArgument, JsonOption, TableFlags
from idiomsearch.errors import InputError


def report(
    experiments: ExperimentsArgument,
    out: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="The folder to write. Your own files in it stay."),
    ] = None,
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
    as_json: JsonOption = False,
) -> None:
    """Write tables and figures for a paper, and an HTML report.

    Without --out, it prints the main table, and any ablation, transfer and learning curve.
    --column, --no-header, --label and --encoding say how to read the files.

    \b
    Example:
      idiomsearch report experiments/quick llm.csv --out report --gold test=test_gold.csv --no-text
    """
    from idiomsearch.cli.terminal import print_tables
    from idiomsearch.ensemble.candidates import open_given
    from idiomsearch.report.folder import warn, write_report
    from idiomsearch.report.gold import gold_for
    from idiomsearch.report.results import Options
    from idiomsearch.report.site import Site
    from idiomsearch.report.views.tables import results_section
    from idiomsearch.storage import Location

    (opened, outside), files = open_given(experiments), dict[str, str]()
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

    paths = [str(experiment.root) for experiment in opened]
    options = Options(True, not no_text, labels, tuple(outside), reading.settings())
    if out is None:
        (site := Site(paths, options)).check_files()
        warn(site)
        tables = [
            replace(table, name=f"{name}/{table.name}", title=f"{name}: {table.title}")
            if len(paths) > 1
            else table
            for name, watcher in site.watchers.items()
            for table in results_section(watcher.results())
        ]
        if not tables:
            raise InputError(
                f"{paths[0]}: no complete model has a score yet. Let the search go on."
            )
        print_tables(tables, as_json=as_json)
        return
    written = write_report(paths, folder := Location(out), options, optuna=optuna)
    if as_json:
        print(json.dumps({"out": str(folder), "files": written}, indent=1))
    else:
        print(folder / "report.html")
        print(f"Wrote {len(written)} files, with the tables and figures.", file=sys.stderr)
