"""JSON, JSON Lines, Parquet and xlsx. Each reader yields the header, then the numbered rows."""

import json
import logging
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from idiomsearch.data.files.delimited import report_rows_above
from idiomsearch.data.files.limits import HEADER_SEARCH_ROWS, MAX_DOCUMENT_BYTES
from idiomsearch.data.files.text import detect_encoding, read_lines
from idiomsearch.errors import InputError
from idiomsearch.storage import Location

logger = logging.getLogger("idiomsearch")

Records = Iterator[tuple[int, list[str]]]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Python would keep the last of two equal keys, and so lose a cell or a row."""
    if len(found := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f'the key "{key[:40]}" is given twice')
    return found


_JSON = json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats)


def as_text(value: Any) -> str:
    """A typed cell as a CSV file would hold it: null is empty, 1.0 is 1, and a list is JSON."""
    if isinstance(value, str):
        # JSON can spell half a surrogate pair, which Arrow can't store.
        return value if value.isascii() else value.encode("utf-8", "replace").decode()
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    if isinstance(value, list | dict | bool):
        return as_text(json.dumps(value, ensure_ascii=False, default=str))
    return str(value)


def read_json_lines(file: Location, encoding: str | None) -> Records:
    encoding = detect_encoding(file, encoding)

    def objects() -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(read_lines(file, encoding), 1):
            if line.strip():
                try:
                    yield number, _JSON.decode(line)
                except (ValueError, RecursionError) as error:
                    raise InputError(
                        f"{file}, row {number}: not valid JSON ({getattr(error, 'msg', error)}). "
                        "Write one complete object on each line."
                    ) from None

    return _tabulate(file, objects)


def read_json(file: Location, encoding: str | None) -> Records:
    """A list of objects, alone or as an object's only list; or pandas' columns; or JSON Lines."""
    _refuse_if_large(file, file.size())
    encoding = detect_encoding(file, encoding)
    try:
        document = _JSON.decode(file.read_bytes().decode(encoding).lstrip("\ufeff"))
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" or not error.doc.strip():
            return read_json_lines(file, encoding)
        raise InputError(
            f"{file}, line {error.lineno}: not valid JSON ({error.msg}). Mend it or export again."
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: not valid JSON ({error}). Mend it or export again.") from None
    rows = _rows_of(file, document) if isinstance(document, dict) else document
    return _tabulate(file, lambda: enumerate(rows if isinstance(rows, list) else [rows], 1))


def read_parquet(file: Location) -> Records:
    with file.open() as stream:
        try:
            parquet = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            yield 0, parquet.schema_arrow.names
            number = 0
            for batch in parquet.iter_batches(batch_size=1024):
                for values in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    number += 1
                    yield number, [as_text(value) for value in values]
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{file}: not readable as Parquet ({error}). Export again.") from None


def read_workbook(file: Location, score_header: Callable[[Sequence[str]], int]) -> Records:
    """The visible sheet with the best header. Formulas give their saved values."""
    import openpyxl

    with file.open() as stream:
        try:
            _refuse_if_large(file, sum(i.file_size for i in zipfile.ZipFile(stream).infolist()))
            with warnings.catch_warnings(action="ignore"):  # about styles, which play no part
                book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            if chosen := _choose_sheet(file, book.worksheets, score_header):
                rows = _sheet_rows(chosen[0])
                report_rows_above(file, [" ".join(row) for _, row in islice(rows, chosen[1] - 1)])
                yield from rows
        except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
            raise InputError(
                f"{file}: not readable as a workbook ({error}). Save it again as xlsx or CSV."
            ) from None


def _choose_sheet(
    file: Location, sheets: list[Any], score_header: Callable[[Sequence[str]], int]
) -> tuple[Any, int] | None:
    """The sheet to read, and the number of its header's row."""
    headers = [
        ((min(score, 2), sheet.sheet_state == "visible", score), sheet, number)
        for sheet in sheets
        for number, cells in islice(_sheet_rows(sheet), HEADER_SEARCH_ROWS)
        if any(cells)
        for score in [score_header(cells)]
    ]
    if not headers:
        return None
    best, sheet, first = max(headers, key=lambda header: header[0])
    others = [(rank, s.title) for rank, s, _ in headers if rank[0] == 2 and s is not sheet]
    if others:
        names = ", ".join(sorted({title for _, title in others}))
        remedy = "Save each sheet that you need as its own file, or join them into one."
        if any(rank == best for rank, _ in others):
            raise InputError(f"{file}: several sheets hold rows ({sheet.title}, {names}). {remedy}")
        logger.warning(f'{file}: only the sheet "{sheet.title}" is read, not {names}. {remedy}')
    return sheet, first


def _sheet_rows(sheet: Any) -> Records:
    sheet.reset_dimensions()  # some writers record a wrong size, which would cut rows off
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        yield number, [as_text(value).replace("_x000D_", "\r") for value in values]


def _rows_of(file: Location, document: dict[str, Any]) -> list[Any]:
    values = list(document.values())
    tables = [
        key for key, v in document.items() if v and isinstance(v, list) and type(v[0]) is dict
    ]
    if len(tables) > 1:
        raise InputError(
            f"{file}: holds several lists of rows ({', '.join(tables)}). Save each as its own file."
        )
    if tables:
        return list(document[tables[0]])
    if values and all(isinstance(v, list) and len(v) == len(values[0]) for v in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if values and all(isinstance(v, dict) for v in values):
        if all(key.isdigit() for key in values[0]):
            return [{name: v.get(key) for name, v in document.items()} for key in values[0]]
        return [{"id": key} | row for key, row in document.items()]
    return [document]


def _tabulate(file: Location, objects: Callable[[], Iterable[tuple[int, Any]]]) -> Records:
    """Two passes, since any object may bring a new key."""
    keys: dict[str, None] = {}
    for number, row in objects():
        if not isinstance(row, dict):
            raise InputError(
                f"{file}, row {number}: not an object. Write each example as "
                '{"mwe": ..., "target": ...}.'
            )
        keys.update(dict.fromkeys(row))
    if keys:
        yield 0, [as_text(key) for key in keys]
        for number, row in objects():
            yield number, [as_text(row.get(key)) for key in keys]


def _refuse_if_large(file: Location, size: int) -> None:
    if size > MAX_DOCUMENT_BYTES:
        raise InputError(
            f"{file}: {size >> 20:,} MB of content is over this format's limit of "
            f"{MAX_DOCUMENT_BYTES >> 20} MB. Save it as CSV, JSON Lines or Parquet."
        )
