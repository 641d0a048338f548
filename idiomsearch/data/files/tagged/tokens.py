"""Corpora that tag tokens: one a line, as in BIO and CoNLL files, or in lists."""

import re
from collections import Counter
from typing import NamedTuple

from idiomsearch.config.data import DataSettings
from idiomsearch.data.files import columns
from idiomsearch.data.files.cells import Records
from idiomsearch.data.files.label_words import label_word
from idiomsearch.data.files.limits import MAX_DOCUMENT_BYTES, refuse_if_large
from idiomsearch.data.files.lists import as_list, joined
from idiomsearch.data.files.tagged.marks import BIO, UNMARKED, MarkedSentence
from idiomsearch.data.files.tagged.token_layout import Block, find_layout, read_blocks
from idiomsearch.data.words import text_key
from idiomsearch.errors import InputError
from idiomsearch.storage import Location

TOKEN_ROLES = ("mwe", "target", "label", "spans")
_TAG_NAMES = f"{columns.SPAN_NAMES['token_marks']} nertags"
_EXPRESSION_KEY = re.compile(r"(?i)(?<![a-z])(?:idiom|mwe|vid|pie|expression)s?(?:.types?)?$")


class Tokens(NamedTuple):
    header: list[str]
    """Where the file has each of TOKEN_ROLES."""
    sentences: list[MarkedSentence]


def read_tokens(
    file: Location, encoding: str, settings: DataSettings, *, need_labels: bool
) -> Tokens | None:
    """None if the file doesn't have one token a line."""
    layout = find_layout(file, encoding, settings)
    if layout is None:
        return None
    refuse_if_large(file, file.size(), MAX_DOCUMENT_BYTES)
    blocks = list(read_blocks(file, encoding, layout))
    keys = {key for _, comments, *_ in blocks for key in comments}
    chosen, numbers = settings.columns, columns.numbers_for(layout.width)
    given = {
        role: names.index(name)
        for names in (numbers, layout.header)  # a name in the header wins over a number
        for role, name in chosen.items()
        if name and name in names
    }
    key = chosen.get("mwe")
    if key not in keys:
        key = min(filter(_EXPRESSION_KEY.search, keys), default=None)
    word, marks = given.get("target", layout.word), given.get("spans", layout.tags)
    labels = given["label"] if "label" in given else _label_column(blocks, layout.width)
    if labels is not None and (marks is None or not _is_by_sentence(blocks, labels)):
        # The labels stand on the expression's tokens, and so mark them.
        marks, labels = given.get("label", given.get("spans", labels)), None
    label_keys = [k for k in keys if k == chosen.get("label") or columns.is_name_of("label", k)]
    label_key = min(label_keys, key=lambda k: (k != chosen.get("label"), k), default="")
    if need_labels and chosen.get("label", "").isdigit() and "label" not in given:
        raise columns.missing_column(str(file), "label", numbers, chosen["label"])
    if marks is None and need_labels:
        raise InputError(
            f"{file}: one token a line, in {layout.width} columns. Name the column that marks the "
            "expression's tokens with --column label=NUMBER, counted from 1."
        )
    sentences = []
    for line, comments, rows, fused in blocks:
        text, ranges = _text_of(rows, word, fused, comments.get("text", ""))
        mwe = comments.get(key or "", "")
        if (named := given.get("mwe")) is not None:
            mwe = next((cells[named] for cells in rows if cells[named] not in UNMARKED), "")
        elif re.search("[_~]", mwe) or (key == "mwe" and text_key(mwe) == text_key(text)):
            mwe = ""  # the whole sentence, with its expressions joined
        label = comments.get(label_key, "") if labels is None else rows[0][labels]
        marked = ["" if marks is None else layout.mark(cells, marks) for cells in rows]
        sentences.append(MarkedSentence(line, text, ranges, marked, mwe, label))
    found = {"mwe": key, "target": str(word + 1), "label": label_key}
    if labels is not None:
        found["label"] = label_key or str(labels + 1)
    found |= {role: chosen[role] for role in given}
    marks_name = "none" if marks is None else str(marks + 1)
    return Tokens([found.get(role) or marks_name for role in TOKEN_ROLES], sentences)


def _is_by_sentence(blocks: list[Block], column: int) -> bool:
    return all(len({cells[column] for cells in rows}) == 1 for _, _, rows, _ in blocks)


def read_token_lists(file: object, header: list[str], records: Records) -> Tokens | None:
    """A table whose rows are a list of tokens and a list of their BIO tags, or None for others."""
    words = columns.first_named(header, "tokens words")
    tags = columns.first_named(header, _TAG_NAMES)
    if words is None or tags is None:
        return None
    sentences = []
    for number, cells in filter(lambda record: any(record[1]), records):
        padded = cells + [""] * len(header)
        tokens, marks = (as_list(padded[i]) or padded[i].split() for i in (words, tags))
        if len(tokens) != len(marks) or not all(map(BIO.fullmatch, marks)):
            raise InputError(
                f'{file}, row {number}: with no column of labels, "{header[tags]}" must hold a tag '
                "such as O, B-IDIOM or I-IDIOM for each token. Write them by name, or add labels."
            )
        sentences.append(MarkedSentence(number, *joined(tokens), marks, ""))
    return Tokens([header[i] for i in (tags, words, tags, tags)], sentences)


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


def _label_column(blocks: list[Block], width: int) -> int | None:
    """The one column whose marks are mostly words such as "literal", if there is one."""
    found = []
    for column in range(width):
        marks = Counter(cells[column] for _, _, rows, _ in blocks for cells in rows)
        known = sum(count for mark, count in marks.items() if label_word(mark) is not None)
        if known > sum(count for mark, count in marks.items() if mark not in UNMARKED) / 2:
            found.append(column)
    return found[0] if len(found) == 1 else None
