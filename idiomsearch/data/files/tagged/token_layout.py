"""Whether a file has one token a line, and which columns hold the words and the tags."""

import csv
import functools
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, islice, pairwise
from statistics import median

from idiomsearch.config.data import DataSettings
from idiomsearch.data.files.columns import first_named, heads_predictions, is_name_of
from idiomsearch.data.files.tagged.marks import BIO, UNMARKED
from idiomsearch.data.files.text import is_blank, read_lines
from idiomsearch.data.words import clean
from idiomsearch.storage import Location

_SAMPLE_LINES = 300
STREUSLE_GROUPS = 10
"""In a .conllulex file, the column of strong expressions. The next has their kinds."""
_WORD_NAMES = "token word form tokens words"
COMMENT = re.compile(r"#\s*([\w. -]+?)\s*(?:=|: )\s*(.*)")
NO_WORD = re.compile(r"\d+[-.]\d+")  # CoNLL-U's lines for contractions and empty nodes
_ENDS_UNMARKED = re.compile(rf"""[\s,;"][{re.escape("".join(UNMARKED))}][\s"]*$""")


def _quoted_cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[:10_000]], delimiter=delimiter))


_CUTTERS: tuple[Callable[[str], list[str]], ...] = (
    lambda line: line.split("\t"),
    str.split,
    *(functools.partial(_quoted_cells, delimiter=mark) for mark in ",;\t"),
)


@dataclass(frozen=True)
class Layout:
    cut: Callable[[str], list[str]]
    header: list[str]
    """Empty if the file names no columns."""
    width: int
    numbered: bool
    word: int
    tags: int | None


def find_layout(file: Location, encoding: str, settings: DataSettings) -> Layout | None:
    top = list(islice(read_lines(file, encoding), _SAMPLE_LINES))
    layout = next(filter(None, (_layout(top, cut, settings) for cut in _CUTTERS)), None)
    if layout and file.name.lower().endswith(".conllulex") and layout.width > STREUSLE_GROUPS + 1:
        return replace(layout, tags=STREUSLE_GROUPS)
    return layout


def is_comment(line: str) -> bool:
    """A "#" may also be a token."""
    return line.startswith("#") and (
        bool(COMMENT.match(line)) or not ("\t" in line or BIO.fullmatch(re.split("[ ,]", line)[-1]))
    )


def _layout(
    top: list[str], cut: Callable[[str], list[str]], settings: DataSettings
) -> Layout | None:
    lines = [
        line for line in top if not (is_blank(line) or is_comment(line) or "-DOCSTART-" in line)
    ]
    rows = list(filter(any, ([clean(cell) for cell in cut(line)] for line in lines)))
    if len(rows) < 3 or any(_heads_a_table(row, settings) for row in rows[:30]):
        return None
    [(width, count)] = Counter(map(len, rows)).most_common(1)
    if width < 2 or count < 0.9 * len(rows):
        return None
    comments = {m[1]: m[2] for line in top if (m := COMMENT.match(line))}
    header = comments.get("global.columns", "").split()
    if not any(BIO.fullmatch(cell) or cell.isdigit() for cell in rows[0]):
        header, rows = rows[0], rows[1:]
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    if any(median(len(cell.split()) for cell in column) > 3 for column in columns):
        return None  # a column of sentences
    ids = [int(cell) if cell.isdecimal() else -1 for cell in columns[0] if not NO_WORD.match(cell)]
    restarts = sum(after <= before for before, after in pairwise(ids))
    numbered = ids[:1] in ([0], [1]) and all(b in (a + 1, ids[0]) for a, b in pairwise(ids))
    bio = [
        i
        for i, column in enumerate(columns)
        if {"O", "o"} & {*column} and all(map(BIO.fullmatch, column))
    ]
    if not (bio or numbered or "mwe" in settings.columns) and _has_plain_marks(top, columns):
        bio = [width - 1]
    # A table may have comments too, above a header that names no column of words.
    commented = comments and (not header or first_named(header, _WORD_NAMES) is not None)
    if not bio and not (numbered and width > 2 and (commented or 0 < restarts < len(ids) / 2)):
        return None
    word = first_named(header, _WORD_NAMES)
    if word is None:  # the first column that holds neither counts nor tags
        texts = (i for i, c in enumerate(columns) if not all(re.search(r"\d|^$", x) for x in c))
        word = next((i for i in texts if i not in bio), 0)
    if word >= width or word in bio or median(map(len, columns[word])) > 12:
        return None
    tags = first_named(header, "parsememwe")
    if tags is None and bio:
        tags = bio[-1]
    return Layout(cut, header, width, numbered, word, tags)


def _has_plain_marks(top: list[str], columns: list[tuple[str, ...]]) -> bool:
    """Whether the lines hold single words, in blocks, and end in marks such as 0 and 1."""
    marks, lines = Counter(columns[-1]), "\n".join(top).strip().split("\n")
    # An empty line below a title, or below notes on the file, ends no sentence.
    gaps = sum(map(is_blank, dropwhile(lambda line: not _ENDS_UNMARKED.search(line), lines)))
    words = all(median(map(len, column)) <= 12 for column in columns)
    mostly_unmarked = sum(marks[mark] for mark in UNMARKED if mark) > marks.total() / 2
    return words and mostly_unmarked and 0 < gaps < marks.total() / 3


def _heads_a_table(cells: Sequence[str], settings: DataSettings) -> bool:
    def has(role: str) -> bool:
        name = settings.columns.get(role, "")
        chosen = name and not name.isdigit() and name in cells
        return bool(chosen) or any(is_name_of(role, cell) for cell in cells)

    of_tokens = first_named(cells, "token word form") is not None
    pairs = ("mwe", "target"), ("id", "label")
    return not of_tokens and (heads_predictions(cells) or any(has(a) and has(b) for a, b in pairs))
