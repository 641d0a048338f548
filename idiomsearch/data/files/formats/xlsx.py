"""Excel workbooks."""

import warnings
import zipfile
from itertools import islice
from typing import Any

from idiomsearch.config.data import DataSettings
from idiomsearch.data.files import limits
from idiomsearch.data.files.cells import Records, as_text
from idiomsearch.data.files.columns import header_score
from idiomsearch.data.files.formats.delimited import report_rows_above
from idiomsearch.errors import InputError, logger
from idiomsearch.storage import Location


def read_workbook(file: Location, settings: DataSettings) -> Records:
    """The visible sheet with the best header. Formulas give their saved values."""
    import openpyxl

    with file.open() as stream:
        try:
            size = sum(part.file_size for part in zipfile.ZipFile(stream).infolist())
            limits.refuse_if_large(file, size, limits.MAX_DOCUMENT_BYTES, limits.STREAM_IT)
            with warnings.catch_warnings(action="ignore"):  # about styles, which play no part
                book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            yield from _best_sheet(file, book.worksheets, settings)
        except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
            raise InputError(
                f"{file}: not readable as a workbook ({error}). Save it again as xlsx or CSV."
            ) from None


def _best_sheet(file: Location, sheets: list[Any], settings: DataSettings) -> Records:
    headers = [
        ((min(score, 2), sheet.sheet_state == "visible", score), sheet, number)
        for sheet in sheets
        for number, cells in islice(_sheet_rows(sheet), limits.HEADER_SEARCH_ROWS)
        if any(cells)
        for score in [header_score(cells, settings)]
    ]
    if not headers:
        return
    best, sheet, first = max(headers, key=lambda header: header[0])
    if others := [(rank, s.title) for rank, s, _ in headers if rank[0] == 2 and s is not sheet]:
        names = ", ".join(sorted({title for _, title in others}))
        remedy = "Save each sheet that you need as its own file, or join them into one."
        if any(rank == best for rank, _ in others):
            raise InputError(f"{file}: several sheets hold rows ({sheet.title}, {names}). {remedy}")
        logger.warning(f'{file}: only the sheet "{sheet.title}" is read, not {names}. {remedy}')
    rows = _sheet_rows(sheet)
    report_rows_above(file, [" ".join(row) for _, row in islice(rows, first - 1)])
    yield from rows


def _sheet_rows(sheet: Any) -> Records:
    sheet.reset_dimensions()  # some writers record a wrong size, which would cut rows off
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        yield number, [as_text(v.replace("_x000D_", "\r") if type(v) is str else v) for v in values]
