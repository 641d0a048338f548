"""Writes tables, a batch at a time, in the format that the file's name says."""

import codecs
import csv
import functools
import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from idiomsearch.data.files.cells import inert
from idiomsearch.errors import InputError
from idiomsearch.storage import Location

_SHEET_ROWS = 1_048_576
_CELL_CHARACTERS = 32_767

Tables = Iterator[pa.Table]


def write_tables(out: Location, tables: Tables) -> None:
    """There is at least one table, perhaps empty. A failure leaves `out` as it was."""
    with out.writer() as file:
        first = next(tables)
        WRITERS["." + out.name.lower().rpartition(".")[2]](
            file, first.schema, chain([first], tables)
        )


def _rows(tables: Tables) -> Iterator[tuple[Any, ...]]:
    for table in tables:
        yield from zip(*table.to_pydict().values(), strict=True)


def _delimited(file: Any, schema: pa.Schema, tables: Tables, separator: str = ",") -> None:
    csv.writer(codecs.getwriter("utf-8")(file), delimiter=separator).writerows(
        [inert(cell) if isinstance(cell, str) else cell for cell in row]
        for row in chain([schema.names], _rows(tables))
    )


def _objects(tables: Tables) -> Iterator[bytes]:
    return (json.dumps(row, ensure_ascii=False).encode() for t in tables for row in t.to_pylist())


def _json_lines(file: Any, schema: pa.Schema, tables: Tables) -> None:
    file.writelines(line + b"\n" for line in _objects(tables))


def _json(file: Any, schema: pa.Schema, tables: Tables) -> None:
    file.write(b"[")
    for number, line in enumerate(_objects(tables)):
        file.write((b",\n" if number else b"\n") + line)
    file.write(b"\n]\n")


def _parquet(file: Any, schema: pa.Schema, tables: Tables) -> None:
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for table in tables:
            writer.write_table(table)


def _workbook(file: Any, schema: pa.Schema, tables: Tables) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if len(value) > _CELL_CHARACTERS:
            raise InputError("A cell is too long for a workbook. Give --out a .csv name.")
        made = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", value))
        made.data_type = "s"  # or "=..." would be a formula
        return made

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Predictions")
    rows: Iterable[Iterable[Any]] = chain([schema.names], _rows(tables))
    for number, row in enumerate(rows, 1):
        if number > _SHEET_ROWS:
            raise InputError(f"A workbook holds {_SHEET_ROWS:,} rows. Give --out a .csv name.")
        sheet.append([cell(value) for value in row])
    book.save(file)


WRITERS: dict[str, Callable[[Any, pa.Schema, Tables], None]] = {
    ".csv": _delimited,
    **dict.fromkeys([".tsv", ".tab"], functools.partial(_delimited, separator="\t")),
    **dict.fromkeys([".jsonl", ".ndjson"], _json_lines),
    ".json": _json,
    **dict.fromkeys([".parquet", ".pq"], _parquet),
    ".xlsx": _workbook,
}
