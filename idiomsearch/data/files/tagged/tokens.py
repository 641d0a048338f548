"""Corpora that tag tokens: one a line, as in BIO and CoNLL files, or in lists."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from idiomsearch.config.data import DataSettings
from idiomsearch.data.files.cells import Records
from idiomsearch.data.files.columns import (
    SPAN_NAMES,
    first_named,
    is_name_of,
    missing_column,
    numbers_for,
)
from idiomsearch.data.files.label_words import label_word
from idiomsearch.data.files.limits import MAX_DOCUMENT_BYTES, MAX_TAGGED_WORDS, refuse_if_large
from idiomsearch.data.files.lists import as_list, joined
from idiomsearch.data.files.tagged.marks import BIO, UNMARKED, MarkedSentence, marked_rows
from idiomsearch.data.files.tagged.token_layout import (
    COMMENT,
    NO_WORD,
    STREUSLE_GROUPS,
    Layout,
    find_layout,
    is_comment,
)
from idiomsearch.data.files.text import is_blank, read_lines
from idiomsearch.data.words import clean, text_key
from idiomsearch.errors import InputError
from idiomsearch.storage import Location

_ROLES = ("mwe", "target", "label", "spans")
_TAG_NAMES = f"{SPAN_NAMES['token_marks']} nertags"
_EXPRESSION_KEY = re.compile(r"(?i)(?<![a-z])(?:idiom|mwe|vid|pie|expression)s?(?:.types?)?$")


class TokenRows(NamedTuple):
    """The file as a table with a row for each example."""

    roles: tuple[str, ...]
    header: list[str]
    rows: Records
    sentences: list[MarkedSentence]


def read_tokens(
    file: Location, encoding: str, settings: DataSettings, *, need_labels: bool
) -> TokenRows | None:
    """None if the file doesn't have one token a line."""
    layout = find_layout(file, encoding, settings)
    if layout is None:
        return None
    refuse_if_large(file, file.size(), MAX_DOCUMENT_BYTES)
    blocks = list(_blocks(file, read_lines(file, encoding), layout))
    keys = {key for _, comments, *_ in blocks for key in comments}

    def column(role: str) -> int | None:
        name = settings.columns.get(role)
        for names in (layout.header, numbers_for(layout.width)):
            if name and name in names:
                return names.index(name)
        return None

    chosen = settings.columns.get("mwe")
    key = chosen if chosen in keys else min(filter(_EXPRESSION_KEY.search, keys), default=None)
    word, named = column("target"), column("mwe")
    tags, labels = _first(column("spans"), layout.tags), column("label")
    labels = _label_column(blocks, layout) if labels is None else labels
    if labels is not None and tags is not None and _is_by_sentence(blocks, labels):
        on_tokens = None
    else:  # the labels stand on the expression's tokens, and so mark them
        on_tokens, labels = _first(column("label"), column("spans"), labels), None
    marks = _first(on_tokens, tags)
    label_keys = [k for k in keys if k == settings.columns.get("label") or is_name_of("label", k)]
    label_key = min(label_keys, key=lambda k: (k != settings.columns.get("label"), k), default="")
    for role, name in settings.columns.items():
        if role == "label" and name.isdigit() and column(role) is None and need_labels:
            raise missing_column(str(file), role, numbers_for(layout.width), name)
    if marks is None and (need_labels or key is None):
        raise InputError(
            f"{file}: one token a line, in {layout.width} columns. Name the column that marks the "
            "expression's tokens with --column label=NUMBER, counted from 1."
        )
    word = layout.word if word is None else word
    has_kinds = file.name.lower().endswith(".conllulex") and marks == STREUSLE_GROUPS

    def mark(cells: list[str]) -> str:
        cell = "" if marks is None else cells[marks]
        if has_kinds and cell.endswith(":1") and cells[STREUSLE_GROUPS + 1] not in UNMARKED:
            return cell[:-1] + cells[STREUSLE_GROUPS + 1]
        return cell

    sentences = []
    for line, comments, rows, fused in blocks:
        text, ranges = _text_of(rows, word, fused, comments.get("text", ""))
        mwe = comments.get(key or "", "")
        if named is not None:
            mwe = next((cells[named] for cells in rows if cells[named] not in UNMARKED), "")
        elif re.search("[_~]", mwe) or (key == "mwe" and text_key(mwe) == text_key(text)):
            mwe = ""  # the whole sentence, with its expressions joined
        label = comments.get(label_key, "") if labels is None else rows[0][labels]
        sentences.append(MarkedSentence(line, text, ranges, list(map(mark, rows)), mwe, label))
    names = {
        "mwe": chosen if named is not None else key,
        "target": settings.columns.get("target") if column("target") is not None else str(word + 1),
        "label": label_key or (None if labels is None else str(labels + 1))
        if column("label") is None
        else settings.columns["label"],
        "spans": settings.columns.get("spans") if column("spans") is not None else None,
    }
    marks_name = "none" if marks is None else str(marks + 1)
    header = [names[role] or marks_name for role in _ROLES]
    return TokenRows(_ROLES, header, marked_rows(file, sentences, settings), sentences)


def _is_by_sentence(blocks: list["_Block"], column: int) -> bool:
    return all(len({cells[column] for cells in rows}) == 1 for _, _, rows, _ in blocks)


def _first(*columns: int | None) -> int | None:
    return next((column for column in columns if column is not None), None)


def read_token_lists(
    file: object, header: list[str], records: Records, settings: DataSettings
) -> TokenRows | None:
    """A table whose rows are a list of tokens and a list of their BIO tags, or None for others."""
    words, tags = first_named(header, "tokens words"), first_named(header, _TAG_NAMES)
    if words is None or tags is None:
        return None
    sentences = []
    for number, cells in filter(lambda record: any(record[1]), records):
        tokens, marks = (
            as_list(c) or c.split()
            for c in ((cells + [""] * len(header))[i] for i in (words, tags))
        )
        if len(tokens) != len(marks) or not all(map(BIO.fullmatch, marks)):
            raise InputError(
                f'{file}, row {number}: with no column of labels, "{header[tags]}" must hold a tag '
                "such as O, B-IDIOM or I-IDIOM for each token. Write them by name, or add labels."
            )
        sentences.append(MarkedSentence(number, *joined(tokens), marks, ""))
    names = [header[i] for i in (tags, words, tags, tags)]
    return TokenRows(_ROLES, names, marked_rows(file, sentences, settings), sentences)


_Block = tuple[int, dict[str, str], list[list[str]], dict[str, list[str]]]
"""A sentence: its first line's number, its comments by key, each token's cells, and by a token's
number the cells of the word that it is a part of."""


def _text_of(
    rows: list[list[str]], word: int, fused: dict[str, list[str]], text: str
) -> tuple[str, list[tuple[int, int]]]:
    """The sentence and each token's range. It is `text`, if the words can be found in that."""
    wholes = [fused.get(cells[0], cells) for cells in rows]
    forms = {id(cells): cells[word] for cells in wholes if cells[word] != "_" or "_" in text}
    ranges, end = list[tuple[int, int]](), 0
    for form in forms.values():
        start = text.find(form, end)
        if start < 0 or any(map(str.isalnum, text[end:start])):
            text, ranges = joined(list(forms.values()))
            break
        ranges.append((start, end := start + len(form)))
    places = dict(zip(forms, ranges, strict=True))
    return text, [places.get(id(cells), (0, 0)) for cells in wholes]


def _blocks(file: Location, lines: Iterable[str], layout: Layout) -> Iterator[_Block]:
    """A sentence ends at an empty line, or where the tokens' or sentences' numbers say."""
    sentence = first_named(layout.header, "sentenceid sentid sentence sent")
    start, comments, rows = 0, dict[str, str](), list[list[str]]()
    fused: dict[str, list[str]] = {}
    for number, line in enumerate(lines, 1):
        comment = is_comment(line)
        cells = [] if comment or "-DOCSTART-" in line else [clean(c) for c in layout.cut(line)]
        if cells and (cells == layout.header or (layout.numbered and NO_WORD.match(cells[0]))):
            if parts := re.fullmatch(r"(\d{1,4})-(\d{1,4})", cells[0]):
                fused |= {str(n): cells for n in range(int(parts[1]), int(parts[2]) + 1)}
            continue
        is_token = any(cells) and not is_blank(line)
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
        if comment and (match := COMMENT.match(line)):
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


def _label_column(blocks: list[_Block], layout: Layout) -> int | None:
    """The one column whose marks are mostly words such as "literal", if there is one."""
    found = []
    for column in range(layout.width):
        marks = Counter(cells[column] for _, _, rows, _ in blocks for cells in rows)
        known = sum(count for mark, count in marks.items() if label_word(mark) is not None)
        if known > sum(count for mark, count in marks.items() if mark not in UNMARKED) / 2:
            found.append(column)
    return found[0] if len(found) == 1 else None
