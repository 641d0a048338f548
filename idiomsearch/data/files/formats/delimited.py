"""CSV and TSV, with or without quoting.

The csv module can't serve here: on a quote that is never closed it either stops or swallows the
rows that follow, and corpora are full of such quotes.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import islice

from idiomsearch.config.data import DataSettings
from idiomsearch.data.files.cells import Records
from idiomsearch.data.files.columns import (
    header_score,
    looks_like_data,
    no_header_error,
    numbers_for,
)
from idiomsearch.data.files.limits import HEADER_SEARCH_ROWS, MAX_CELL_CHARACTERS
from idiomsearch.data.files.text import is_blank, read_lines
from idiomsearch.errors import InputError, count_of, logger
from idiomsearch.storage import Location

_DELIMITERS = {",": "comma", "\t": "tab", ";": "semicolon", "|": "bar"}
_UNCLOSED = re.compile(r' *"(?:[^"]++|"")*+\Z')


class _Dialect:
    """Three ways to cut a record into cells, from the standard one to the most literal."""

    def __init__(self, delimiter: str) -> None:
        self.delimiter = delimiter
        mark = re.escape(delimiter)
        # A delimiter and the cell after it. Group 1 has a quoted cell's text, and 2 any other's.
        self._cell = re.compile(rf'{mark}(?: *"((?:[^"]++|"")*+)" *(?={mark}|\Z)|([^{mark}]*))')
        self._loose_cell = re.compile(rf'{mark}(?: *"(.*?)" *(?={mark}(?! )|\Z)|([^{mark}]*))')

    def standard(self, text: str) -> tuple[list[str] | None, bool]:
        """The cells, or None if a quote is out of place; and whether a cell is still open."""
        cells = []
        for match in self._cell.finditer(self.delimiter + text):
            quoted, bare = match.groups("")
            if bare.lstrip(" ").startswith('"'):
                return None, bool(_UNCLOSED.match(match.string, match.start(2)))
            cells.append(bare or quoted.replace('""', '"'))
        return cells, False

    def lenient(self, text: str, *, inner_quotes: bool = False) -> list[str]:
        """The cells of one line, where a quote that is out of place is part of the text."""
        found = (self._loose_cell if inner_quotes else self._cell).findall(self.delimiter + text)
        return [bare or quoted.replace('""', '"') for quoted, bare in found]


def read_delimited(file: Location, encoding: str, settings: DataSettings) -> Records:
    """The header, then each row, numbered as a spreadsheet numbers them."""
    top = list(islice(read_lines(file, encoding), HEADER_SEARCH_ROWS))
    if not any(line.strip() for line in top):
        return
    readings = [
        (position, dialect, dialect.lenient(line))
        for dialect in map(_Dialect, _DELIMITERS)
        for position, line in enumerate(top)
        if line.strip()
    ]
    position, dialect, header = max(
        readings, key=lambda r: (header_score(r[2], settings), len(r[2]) > 1, -r[0], len(r[2]))
    )
    height, score = 1, header_score(header, settings)
    if score < 2:  # a label such as "idiom" may have scored
        first, regular, cells, below = _most_regular(readings)
        if settings.no_header:
            position, dialect, header, height = 0, regular, numbers_for(len(cells)), 0
        elif looks_like_data(cells, below):
            raise no_header_error(str(file), cells, f"{_DELIMITERS[regular.delimiter]}-separated ")
        elif not score:
            position, dialect, header = first, regular, cells
    report_rows_above(file, top[:position])
    if height and dialect.standard(top[position])[1]:  # a name with a line break in it
        for end in range(position + 2, len(top) + 1):
            names, is_open = dialect.standard("\n".join(top[position:end]))
            if names:
                header, height = names, end - position
            if not is_open:
                break
    number = position + min(height, 1)
    yield number, header

    def body() -> Iterator[str]:
        return islice(read_lines(file, encoding), position + height, None)

    if dialect.delimiter == "\t" and _is_unquoted(body(), dialect, len(header)):
        lines = enumerate(body(), number + 1)
        yield from ((number, line.split("\t")) for number, line in lines if not is_blank(line))
    else:
        yield from _records(file, body(), dialect, len(header), number)


def _most_regular(
    readings: list[tuple[int, _Dialect, list[str]]],
) -> tuple[int, _Dialect, list[str], list[list[str]]]:
    """The first row, and those below it, by the delimiter that gives most rows the same width."""
    alike = defaultdict(list)
    for position, dialect, cells in readings:
        alike[dialect, len(cells)].append((position, cells))
    # Of equals, commas come last: sentences have them too.
    dialect, width = max(
        alike,
        key=lambda k: (k[1] > 1, len(alike[k]), k[0].delimiter == "\t", k[0].delimiter != ","),
    )
    (position, cells), *below = alike[dialect, width]
    return position, dialect, cells, [row for _, row in below]


def report_rows_above(file: Location, rows: Sequence[str]) -> None:
    """Warn of text above the header: mostly a title, but sorting can put examples there."""
    filled = [row for row in rows if re.search(r"\w", row) and not re.match("(?i)sep=|```", row)]
    if filled:
        logger.warning(
            f"{file}: row {len(rows) + 1} is the header, so the text above it is skipped "
            f'({count_of(len(filled), "row")}, from "{filled[0][:40]}").'
        )


def _is_unquoted(lines: Iterator[str], dialect: _Dialect, width: int) -> bool:
    """Whether quotes are plain text here: every line is a full row, and some quote is stray."""
    stray_quote = False
    for line in lines:
        if not is_blank(line) and line.count(dialect.delimiter) != width - 1:
            return False
        if not stray_quote and '"' in line:
            stray_quote = dialect.standard(line)[0] is None or any(
                '"' in cell and not cell.lstrip().startswith('"') for cell in line.split("\t")
            )
    return stray_quote


def _records(
    file: Location, lines: Iterator[str], dialect: _Dialect, width: int, number: int
) -> Records:
    def fits(cells: list[str]) -> bool:
        return len(cells) >= width and not any(cell.strip() for cell in cells[width:])

    put_back: deque[str] = deque()
    while (line := put_back.popleft() if put_back else next(lines, None)) is not None:
        number += 1
        if '"' not in line:
            yield number, [] if is_blank(line) else line.split(dialect.delimiter)
            continue
        taken, size = [line], len(line)
        cells, is_open = dialect.standard(line)
        while is_open and size <= 4 * MAX_CELL_CHARACTERS:
            if (more := put_back.popleft() if put_back else next(lines, None)) is None:
                break
            taken.append(more)
            size += len(more) + 1
            if '"' in more:
                cells, is_open = dialect.standard("\n".join(taken))
        if cells is not None and (fits(cells) or len(taken) == 1):
            alone = (fits(dialect.lenient(part)) for part in taken)
            if len(taken) > 1 and next(alone) and any(alone):
                logger.warning(
                    f"{file}, row {number}: quotes join {len(taken)} lines into this row, though "
                    'they look like rows. If they are rows, write each quote in the text as "".'
                )
            yield number, cells
            continue
        put_back.extendleft(reversed(taken[1:]))
        if is_open and len(taken) == 1:
            raise InputError(
                f"{file}, row {number}: the file ends inside a quoted cell, so it may be cut "
                "short. Copy it again, or close the quote."
            )
        readings = (dialect.lenient(line, inner_quotes=inner) for inner in (False, True))
        if (cells := next(filter(fits, readings), None)) is None:
            raise InputError(
                f"{file}, row {number}: a quote is not closed, or not doubled inside a quoted "
                'cell. Put the cell in quotes, and write each quote inside it as "".'
            )
        yield number, cells
