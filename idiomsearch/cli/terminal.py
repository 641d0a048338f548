"""Tables and ensembles in the terminal."""

import json
import sys
from collections.abc import Iterable

import rich.table
from rich.console import Console
from rich.text import Text

from idiomsearch.experiment.caveats import Caveat, distinct
from idiomsearch.experiment.ensembles import EnsembleRecord
from idiomsearch.tables.ensemble import TO_QUOTE, ensemble_tables, headline
from idiomsearch.tables.render import as_columns, caption
from idiomsearch.tables.table import Table, cell_text


def console(width: int = 160) -> Console:
    """`width` is for a pipe or a file."""
    return Console(highlight=False, width=None if sys.stdout.isatty() else width)


def drawn(table: Table, *, whole_rows: int | None = None) -> rich.table.Table:
    """With `whole_rows`, minor columns are left out, and each later row is cut to one line."""
    brief, numeric = whole_rows is not None, table.numeric
    shown = [n for n in range(len(table.columns)) if not (brief and n in table.minor)]
    grid = rich.table.Table(box=None, pad_edge=False, expand=brief)
    for n in shown:
        is_prose = brief and n == shown[-1] and not numeric[n]
        grid.add_column(
            Text(table.columns[n]),
            justify="right" if numeric[n] and not brief else "left",
            overflow="fold",
            no_wrap=brief and not is_prose,
            ratio=1 if is_prose else None,
        )
    for place, row in enumerate(table.rows):
        cells = [Text(cell_text(row[n])) for n in shown]
        if whole_rows is not None and place >= whole_rows:
            cells[-1].no_wrap, cells[-1].overflow = True, "ellipsis"
        grid.add_row(*cells)
    return grid


def print_table(table: Table, out: Console) -> None:
    """Without its caveats, which the caller gives once for all its tables."""
    for part in ("", Text(table.title, "bold"), drawn(table), Text(table.note, "dim")):
        out.print(part)


def print_tables(tables: Iterable[Table], *more: Caveat, as_json: bool = False) -> None:
    """Those that have rows, and then these caveats and theirs."""
    out, tables = console(), [table for table in tables if table.rows]
    if as_json:
        found = {t.name: {"caption": caption(t), "columns": dict(as_columns(t))} for t in tables}
        print(json.dumps(found, indent=1))
        return
    for table in tables:
        print_table(table, out)
    out.print()
    for caveat in distinct([*more, *(caveat for table in tables for caveat in table.caveats)]):
        out.print(Text(f"- {caveat}"), soft_wrap=True)


def styled_headline(record: EnsembleRecord) -> list[Text]:
    return [Text(line, "bold" if line.startswith(TO_QUOTE) else "") for line in headline(record)]


def print_ensemble(record: EnsembleRecord, *, as_json: bool = False) -> None:
    if as_json:
        print(record.model_dump_json(indent=1))
        return
    out, (title, *scores) = console(), styled_headline(record)
    for line in (title, Text(record.reason), *scores):
        out.print(line)
    print_tables(ensemble_tables(record), *record.all_caveats)
