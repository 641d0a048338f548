"""Writes tables, a batch at a time, in the format that the file's name says."""

import codecs
import csv
import json
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from idiomsearch.data.files.cells import inert
from idiomsearch.errors import InputError
from idiomsearch.storage import Location

WRITERS = (".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".json", ".parquet", ".pq", ".xlsx")
"""The endings that `write_tables` knows."""

_SHEET_ROWS = 1_048_576
_CELL_CHARACTERS = 32_767


def write_tables(out: Location, tables: Iterator[pa.Table]) -> None:
    """There is at least one table, perhaps empty. A failure leaves `out` as it was."""
    ending = out.name.lower().rpartition(".")[2]
    with out.writer() as file:
        first = next(tables)
        tables = chain([first], tables)
        objects = (row for table in tables for row in table.to_pylist())
        rows = chain([first.column_names], (row.values() for row in objects))
        lines = (json.dumps(row, ensure_ascii=False).encode() for row in objects)
        match ending:
            case "csv" | "tsv" | "tab":
                write_delimited(file, rows, "," if ending == "csv" else "\t")
            case "jsonl" | "ndjson":
                file.writelines(line + b"\n" for line in lines)
            case "json":
                file.write(b"[")
                for number, line in enumerate(lines):
                    file.write((b",\n" if number else b"\n") + line)
                file.write(b"\n]\n")
            case "parquet" | "pq":
                with pq.ParquetWriter(file, first.schema, compression="zstd") as writer:
                    for table in tables:
                        writer.write_table(table)
            case "xlsx":
                _write_workbook(file, rows)
            case _:
                raise KeyError(ending)


def write_delimited(file: Any, rows: Iterable[Iterable[Any]], separator: str = ",") -> None:
    csv.writer(codecs.getwriter("utf-8")(file), delimiter=separator).writerows(
        [inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )


def _write_workbook(file: Any, rows: Iterable[Iterable[Any]]) -> None:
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
    for number, row in enumerate(rows, 1):
        if number > _SHEET_ROWS:
            raise InputError(f"A workbook holds {_SHEET_ROWS:,} rows. Give --out a .csv name.")
        sheet.append([cell(value) for value in row])
    book.save(file)
