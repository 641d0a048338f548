"""How a table is laid out to fit a column or a page of an ACL paper, with no smaller type.

Lengths are in ems of the table's 9-point type. Widths of text are estimates for Computer Modern,
which is wider than ACL's Times, so a table fits in either.
"""

import functools
import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import regex

from idiomsearch.data.words import UNSPACED
from idiomsearch.tables.fonts import font_for
from idiomsearch.tables.latex_text import FOREIGN
from idiomsearch.tables.table import Cell, Number, Table, cell_text

GAP = 0.9
"""Between two columns."""
ROW_GAP = 0.3
"""Between two rows of a table in which some cell wraps."""
BREAKS = regex.compile(
    r"(?<=[_/=+])(?=[^\W\d]\w\w)|(?<=[A-Za-z0-9]{12})(?=(?:[A-Za-z0-9]{4})+[A-Za-z0-9]{8}\b)"
    rf"|(?<=[{UNSPACED}，。、])(?=[{UNSPACED}])(?!\p{{M}})"
)
"""Where a line may break inside a word, besides at a hyphen: in names, checksums and Chinese."""

_COLUMN, _PAGE, _HEIGHT = 23.5, 49.0, 75.0  # a little under 7.7, 16 and 24.7 cm
_LINE, _CAPTION_SIZE, _RULES = 1.3, 11 / 9, 4.0
_ROOMY, _TIGHT = 13.0, 8.0
"""Text is not wrapped to less than this width: the first if the table then fits."""
_CODE_POINT = 5.0
"""The width of [U+6F22], which stands for a character that no font has."""
_WIDTHS = {
    **dict.fromkeys(" !'(),-.:;[]fijl|", 0.33),
    **dict.fromkeys("Irst", 0.42),
    **dict.fromkeys("0123456789acegoz/*", 0.52),
    **dict.fromkeys("bdhknpquvxy", 0.57),
    **dict.fromkeys("MW@%m…—", 1.0),
}


@dataclass(frozen=True)
class Piece:
    """A table, or as much of one as a page holds."""

    table: Table
    widths: Sequence[float]
    numeric: Sequence[bool]
    wide: bool
    """Whether it needs both columns of the page."""


def lay_out(table: Table, caption: str) -> list[Piece]:
    """The table in one column, or else across the page, or else turned, or else in pieces."""
    for room, least in ((_COLUMN, _ROOMY), (_PAGE, _ROOMY), (_PAGE, _TIGHT)):
        if _span(widths := _narrowest(table, least)) <= room:
            return list(_by_rows(table, widths, room, caption))
    if table.keys == 1 and _span(widths := _narrowest(turned := _turned(table), _TIGHT)) <= _PAGE:
        return list(_by_rows(turned, widths, _PAGE, caption))
    parts = _by_columns(table)
    return [p for part in parts for p in _by_rows(part, _narrowest(part, _TIGHT), _PAGE, caption)]


def width(cell: Cell) -> float:
    """On one line."""
    text = cell_text(cell)
    minus_signs = text.count("-") * isinstance(cell, Number)  # wider than hyphens
    return sum(map(_letter_width, text)) + 0.5 * minus_signs


@functools.cache
def _letter_width(letter: str) -> float:
    if not FOREIGN.match(letter):
        return _WIDTHS.get(letter, 0.8)
    if not font_for(letter):
        return _CODE_POINT
    return 1.05 if unicodedata.east_asian_width(letter) in "WF" else 0.8


def _words(cell: Cell) -> list[float]:
    """The widths of the parts that no line break divides."""
    if isinstance(cell, Number):
        return [width(part) + 0.5 * part.count("-") for part in (cell.main, cell.detail)]
    text = BREAKS.sub("\0", cell_text(cell)).replace("-", "-\0")
    return [width(word) for word in regex.split("\0|(?<= )", text)]


def _lines(cell: Cell, room: float) -> int:
    if width(cell) <= room:
        return 1
    if isinstance(cell, Number):
        return 2
    lines, used = 1, 0.0
    for word in _words(cell):
        lines, used = (lines + 1, word) if used + word > room and used else (lines, used + word)
    return lines


def _span(widths: Sequence[float]) -> float:
    return sum(widths) + GAP * (len(widths) - 1)


def _narrowest(table: Table, least: float) -> list[float]:
    """A heading wraps to about three lines. In a tight table, an interval goes under its score."""
    widths = []
    for heading, *cells in zip(table.columns, *table.rows, strict=True):
        whole = [c for c in cells if least == _ROOMY or not isinstance(c, Number)]
        text = max([width(heading) / 2.5, *map(width, whole)])
        words = (word for cell in (heading, *cells) for word in _words(cell))
        widths.append(max(min(text, least), *words))
    return widths


def _widened(table: Table, narrowest: Sequence[float], room: float) -> list[float]:
    """Share the spare room evenly among the columns that can use it: cells first, then headings."""
    widths = list(narrowest)
    for rows in (table.rows, [table.columns]):
        needs = [max((width(row[n]) for row in rows), default=0) - w for n, w in enumerate(widths)]
        waiting = sorted((need, n) for n, need in enumerate(needs) if need > 0)
        for turn, (need, n) in enumerate(waiting):
            widths[n] += max(0, min(need + 1e-6, (room - _span(widths)) / (len(waiting) - turn)))
    return widths


def _turned(table: Table) -> Table:
    """Rows become columns. The corner is left empty, as it would name the wrong side."""
    (_, *headings), *rows = zip(table.columns, *table.rows, strict=True)
    return replace(table, columns=["", *map(cell_text, headings)], rows=rows)


def _by_columns(table: Table) -> Iterator[Table]:
    """Parts that each fit across a page, and each start with the columns that name a row."""
    widths, keys = _narrowest(table, _TIGHT), list(range(table.keys))

    def grouped(room: float) -> list[list[int]]:
        groups: list[list[int]] = [[]]
        for n in range(table.keys, len(widths)):
            if groups[-1] and _span([widths[m] for m in (*keys, *groups[-1], n)]) > room:
                groups.append([])
            groups[-1].append(n)
        return groups

    # The least room that needs no more parts makes them about equally wide.
    groups = min(map(grouped, range(1, int(_PAGE) + 1)), key=len)
    for kept in ([*keys, *group] for group in groups):
        rows = [[row[n] for n in kept] for row in table.rows]
        yield replace(table, columns=[table.columns[n] for n in kept], rows=rows)


def _by_rows(
    table: Table, narrowest: Sequence[float], room: float, caption: str
) -> Iterator[Piece]:
    widths = _widened(table, narrowest, room)

    def height(row: Sequence[Cell]) -> float:
        return _LINE * max(map(_lines, row, widths)) + ROW_GAP

    under = _LINE * _CAPTION_SIZE * (1 + math.ceil(width(caption) * _CAPTION_SIZE / room))
    free = _HEIGHT - _RULES - height(table.columns) - under
    pages: list[list[Sequence[Cell]]] = [[]]
    used = 0.0
    for row in table.rows:
        if pages[-1] and used + height(row) > free:
            pages.append([])
            used = 0
        pages[-1].append(row)
        used += height(row)
    for rows in pages:
        yield Piece(replace(table, rows=rows), widths, table.numeric, wide=room == _PAGE)
