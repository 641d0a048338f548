"""From sentences with a mark on each token to rows of examples."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import IDIOMATIC, LITERAL
from idiomsearch.data.files.cells import Records
from idiomsearch.data.files.columns import plain_name
from idiomsearch.data.files.label_words import chosen_labels, label_key, label_word
from idiomsearch.data.files.lists import joined
from idiomsearch.data.languages import language_code
from idiomsearch.data.spans.inflection import lemma, lemmatiser_for
from idiomsearch.data.spans.lexicon import Lexicon
from idiomsearch.data.words import WORD
from idiomsearch.errors import InputError, logger

BIO = re.compile(r"O|([BIESLU])(?:[-_](\S+))?", re.IGNORECASE)
UNMARKED = ("", "O", "o", "0", "*", "_", "-")


class MarkedSentence(NamedTuple):
    line: int
    text: str
    ranges: list[tuple[int, int]]
    """Each token's. The parts of a word such as "dalle" share one, and a token "_" has none."""
    marks: list[str]
    expression: str
    """Its dictionary form, if the file gives one."""
    label: str = ""
    """Of the whole sentence, if the file has one beside the marks."""


def marked_rows(
    file: object, sentences: Sequence[MarkedSentence], settings: DataSettings
) -> Records:
    """A row for each marked expression: the expression, the sentence, the label and the spans.

    If only idioms are marked, an unmarked sentence that surely holds one is a literal use.
    """
    known, language = chosen_labels(settings.labels), language_code(settings.language or "")
    lemmatiser, spellings = lemmatiser_for(language or "en"), dict[tuple[str, ...], str]()
    idioms, meanings = [], set()
    rows: list[tuple[int, list[str]]] = []
    unmarked = []
    for sentence in sentences:
        text, groups = sentence.text, marked_groups(sentence)
        for kind, ranges in groups:
            label = sentence.label or kind
            meanings.add(meaning := known.get(label_key(label), label_word(label)))
            if not (mwe := sentence.expression if len(groups) == 1 else ""):
                words = joined([text[start:end] for start, end in ranges])[0]
                lemmas = sorted({lemma(word, lemmatiser) for word in WORD.findall(words)})
                mwe = spellings.setdefault(tuple(lemmas), words)  # the first of any form and order
            if meaning == IDIOMATIC:
                idioms.append(mwe)
            rows.append((sentence.line, [mwe, text, label, json.dumps(ranges)]))
        if not groups and sentence.expression not in UNMARKED:
            rows.append((sentence.line, [sentence.expression, text, sentence.label, ""]))
        elif not groups:
            unmarked.append((sentence.line, text))
    if not rows:
        raise InputError(
            f"{file}: one token a line, and no token is marked. Mark each expression, or name the "
            "column of marks with --column label=NUMBER."
        )
    matched, lexicon = 0, Lexicon(idioms, language, as_cited=False)
    for line, text in unmarked if LITERAL not in meanings else ():
        found = [match for match in lexicon.find(text) if len(match.spans) == 1]
        rows += [(line, [mwe, text, "literal", json.dumps(spans)]) for mwe, spans in found]
        matched += bool(found)
    if unmarked:
        logger.warning(
            f"{file}: sentences with no mark: {matched:,} read as literal uses of an idiom that is "
            f"marked elsewhere in it, and {len(unmarked) - matched:,} left out."
        )
    yield from sorted(rows, key=lambda row: row[0])


def marked_groups(sentence: MarkedSentence) -> list[tuple[str, list[tuple[int, int]]]]:
    """Each expression's label and ranges, from B-IDIOM and I-IDIOM, 1:VID and 1, or LIT and LIT.

    Beside upper-case tags, lower-case ones mark an expression in the gap of another. Where an I
    comes first, as in IO and IOB1 tags, an O ends an expression, unless the sentence names its one.
    """
    groups: list[tuple[str, list[tuple[int, int]]]] = []
    latest: dict[tuple[str, bool], list[tuple[int, int]]] = {}
    has_layers = any(mark[:1] == "B" for mark in sentence.marks)
    first = BIO.fullmatch(next((mark for mark in sentence.marks if mark not in UNMARKED), ""))
    has_no_gaps = first and first[1] == "I" and not sentence.expression
    for (start, end), mark in zip(sentence.ranges, sentence.marks, strict=True):
        if has_no_gaps and mark in UNMARKED:
            latest.clear()
        for part in () if mark in UNMARKED else mark.split(";"):
            if tag := BIO.fullmatch(part):
                name, label, begins = tag[2] or "", tag[2] or "idiomatic", tag[1] in "BSUbsu"
            else:
                name, _, kind = part.partition(":")  # STREUSLE's 1:2 is a group and a place in it
                label, begins = "idiomatic" if kind.isdecimal() else kind or name, False
            key = plain_name(name), bool(tag and has_layers and part[0].islower())
            if begins or key not in latest:
                latest[key] = []
                groups.append((label, latest[key]))
            if start < end and (start, end) not in latest[key]:
                latest[key].append((start, end))
    return [(label, ranges) for label, ranges in groups if ranges]
