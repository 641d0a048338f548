"""Whether a file has one token a line, where its words and tags stand, and where sentences end."""

import csv
import functools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, islice, pairwise
from statistics import median

from idiomsearch.config.data import DataSettings
from idiomsearch.data.files.columns import first_named, heads_predictions, is_name_of
from idiomsearch.data.files.limits import MAX_TAGGED_WORDS
from idiomsearch.data.files.tagged.marks import BIO, UNMARKED
from idiomsearch.data.files.text import is_blank, read_lines
from idiomsearch.data.words import clean
from idiomsearch.errors import InputError
from idiomsearch.storage import Location

_SAMPLE_LINES = 300
_STREUSLE_GROUPS = 10
"""In a .conllulex file, the column of strong expressions. The next has their kinds."""
_WORD_NAMES = "token word form tokens words"
_COMMENT = re.compile(r"#\s*([\w. -]+?)\s*(?:=|: )\s*(.*)")
_NO_WORD = re.compile(r"\d+[-.]\d+")  # CoNLL-U's lines for contractions and empty nodes
_ENDS_UNMARKED = re.compile(rf"""[\s,;"][{re.escape("".join(UNMARKED))}][\s"]*$""")

Block = tuple[int, dict[str, str], list[list[str]], dict[str, list[str]]]
"""A sentence: its first line's number, its comments by key, each token's cells, and by a token's
number the cells of the word that it is a part of."""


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
    is_streusle: bool = False

    def mark(self, cells: list[str], column: int) -> str:
        """STREUSLE's first word of an expression gets its kind, as in 1:V.VID."""
        cell, has_kinds = cells[column], self.is_streusle and column == _STREUSLE_GROUPS
        if has_kinds and cell.endswith(":1") and cells[column + 1] not in UNMARKED:
            return cell[:-1] + cells[column + 1]
        return cell


def find_layout(file: Location, encoding: str, settings: DataSettings) -> Layout | None:
    top = list(islice(read_lines(file, encoding), _SAMPLE_LINES))
    layout = next(filter(None, (_layout(top, cut, settings) for cut in _CUTTERS)), None)
    if layout and file.name.lower().endswith(".conllulex") and layout.width > _STREUSLE_GROUPS + 1:
        return replace(layout, tags=_STREUSLE_GROUPS, is_streusle=True)
    return layout


def read_blocks(file: Location, encoding: str, layout: Layout) -> Iterator[Block]:
    """A sentence ends at an empty line, or where the tokens' or sentences' numbers say."""
    sentence = first_named(layout.header, "sentenceid sentid sentence sent")
    start, comments, rows = 0, dict[str, str](), list[list[str]]()
    fused: dict[str, list[str]] = {}
    for number, line in enumerate(read_lines(file, encoding), 1):
        cells = [] if _has_no_token(line) else [clean(cell) for cell in layout.cut(line)]
        if cells and (cells == layout.header or (layout.numbered and _NO_WORD.match(cells[0]))):
            if parts := re.fullmatch(r"(\d{1,4})-(\d{1,4})", cells[0]):
                fused |= {str(n): cells for n in range(int(parts[1]), int(parts[2]) + 1)}
            continue
        is_token = any(cells)
        if is_token and (len(cells) < layout.width or any(cells[layout.width :])):
            raise InputError(
                f"{file}, line {number}: {len(cells)} columns, where the other tokens have "
                f"{layout.width}. Mend that line."
            )
        if rows and (
            not is_token
            or (layout.numbered and cells[0] == rows[0][0])
            or (sentence is not None and cells[sentence] not in ("", rows[0][sentence]))
        ):
            yield start, comments, rows, fused
            comments, rows, fused = {}, [], {}
        if match := _COMMENT.match(line):
            comments[match[1]] = clean(match[2])
        if is_token:
            start = start if rows else number
            rows.append(cells)
        if len(rows) > MAX_TAGGED_WORDS:
            raise InputError(
                f"{file}, line {start}: one token a line, and a sentence of over "
                f"{MAX_TAGGED_WORDS:,} tokens. Put an empty line after each sentence."
            )
    if rows:
        yield start, comments, rows, fused


def _has_no_token(line: str) -> bool:
    """Whether it is blank, begins a document or is a comment. A "#" may also be a token."""
    if is_blank(line) or "-DOCSTART-" in line or _COMMENT.match(line):
        return True
    return line.startswith("#") and not ("\t" in line or BIO.fullmatch(re.split("[ ,]", line)[-1]))


def _layout(
    top: list[str], cut: Callable[[str], list[str]], settings: DataSettings
) -> Layout | None:
    lines = [line for line in top if not _has_no_token(line)]
    rows = list(filter(any, ([clean(cell) for cell in cut(line)] for line in lines)))
    if len(rows) < 3 or any(_heads_a_table(row, settings) for row in rows[:30]):
        return None
    [(width, count)] = Counter(map(len, rows)).most_common(1)
    if width < 2 or count < 0.9 * len(rows):
        return None
    comments = {m[1]: m[2] for line in top if (m := _COMMENT.match(line))}
    header = comments.get("global.columns", "").split()
    if not any(BIO.fullmatch(cell) or cell.isdigit() for cell in rows[0]):
        header, rows = rows[0], rows[1:]
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    if any(median(len(cell.split()) for cell in column) > 3 for column in columns):
        return None  # a column of sentences
    ids = [int(cell) if cell.isdecimal() else -1 for cell in columns[0] if not _NO_WORD.match(cell)]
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
