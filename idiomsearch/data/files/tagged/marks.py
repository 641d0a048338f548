"""From sentences with a mark on each token to rows of examples."""

import json
import logging
import re
from collections import defaultdict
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
from idiomsearch.data.spans.locator import locate
from idiomsearch.data.words import WORD
from idiomsearch.errors import InputError

logger = logging.getLogger("idiomsearch")

BIO = re.compile(r"O|([BIESLU])(?:[-_](\S+))?", re.IGNORECASE)
UNMARKED = ("", "O", "o", "0", "*", "_", "-")


class MarkedSentence(NamedTuple):
    line: int
    words: list[str]
    marks: list[str]
    expression: str
    """Its dictionary form, if the file gives one."""
    label: str = ""
    """Of the whole sentence, if the file has one beside the marks."""


def marked_rows(
    file: object, sentences: Sequence[MarkedSentence], settings: DataSettings
) -> Records:
    """A row for each marked expression: the expression, the sentence, the label and the spans.

    If only idioms are marked, an unmarked sentence that holds one of them is a literal use.
    """
    known, language = chosen_labels(settings.labels), language_code(settings.language or "")
    expressions, meanings = _Expressions(language), set()
    rows: list[tuple[int, list[str]]] = []
    unmarked = []
    for sentence in sentences:
        text, ranges = joined(sentence.words)
        groups = _groups(sentence.marks)
        for kind, positions in groups:
            label = sentence.label or kind
            meanings.add(meaning := known.get(label_key(label), label_word(label)))
            mwe = sentence.expression if len(groups) == 1 else ""
            mwe = mwe or expressions.spelling(joined([sentence.words[i] for i in positions])[0])
            if meaning == IDIOMATIC:
                expressions.add(mwe)
            rows.append(
                (sentence.line, [mwe, text, label, json.dumps([ranges[i] for i in positions])])
            )
        if not groups and sentence.expression not in UNMARKED:
            rows.append((sentence.line, [sentence.expression, text, sentence.label, ""]))
        elif not groups:
            unmarked.append((sentence.line, text))
    if not rows:
        raise InputError(
            f"{file}: one token a line, and no token is marked. Mark each expression, or name the "
            "column of marks with --column label=NUMBER."
        )
    matched = 0
    for line, text in unmarked if LITERAL not in meanings else ():
        found = expressions.find(text)
        rows += [(line, [mwe, text, "literal", json.dumps(spans)]) for mwe, spans in found]
        matched += bool(found)
    if unmarked:
        logger.warning(
            f"{file}: sentences with no mark: {matched:,} read as literal uses of an idiom that is "
            f"marked elsewhere in it, and {len(unmarked) - matched:,} left out."
        )
    yield from sorted(rows, key=lambda row: row[0])


def _groups(marks: Sequence[str]) -> list[tuple[str, list[int]]]:
    """Each expression's label and tokens, from B-IDIOM and I-IDIOM, 1:VID and 1, or LIT and LIT."""
    groups: list[tuple[str, list[int]]] = []
    latest: dict[str, list[int]] = {}
    for position, mark in enumerate(marks):
        for part in () if mark in UNMARKED else mark.split(";"):
            if tag := BIO.fullmatch(part):
                name, label, begins = tag[2] or "", tag[2] or "idiomatic", tag[1] in "BSUbsu"
            else:
                name, _, kind = part.partition(":")
                label, begins = kind or name, False
            name = plain_name(name)
            if begins or name not in latest:
                latest[name] = []
                groups.append((label, latest[name]))
            latest[name].append(position)
    return groups


class _Expressions:
    """A file's idioms, indexed by their words' lemmas so that each sentence tries only a few."""

    def __init__(self, language: str) -> None:
        self._language, self._lemmatiser = language, lemmatiser_for(language or "en")
        self._spellings: dict[tuple[str, ...], str] = {}
        self._by_lemma: dict[str, set[str]] = defaultdict(set)

    def spelling(self, words: str) -> str:
        """The first spelling met of the same words, in any form and order."""
        return self._spellings.setdefault(tuple(sorted(self._lemmas(words))), words)

    def add(self, mwe: str) -> None:
        for word in sorted(self._lemmas(mwe), key=lambda word: (-len(word), word))[:2]:
            self._by_lemma[word].add(mwe)

    def find(self, text: str) -> list[tuple[str, list[list[int]]]]:
        """The idioms whose words stand side by side in the text. A looser match may be chance."""
        lemmas, found = self._lemmas(text), dict[str, tuple[str, list[list[int]]]]()
        for mwe in sorted({mwe for word in lemmas for mwe in self._by_lemma.get(word, ())}):
            if len(self._lemmas(mwe) - lemmas) > 1:  # one irregular form may differ
                continue
            spans = locate(mwe, text, self._language)
            if len(spans) == 1 and len(WORD.findall(text[slice(*spans[0])])) == len(
                WORD.findall(mwe)
            ):
                found.setdefault(str(spans), (mwe, spans))
        return list(found.values())

    def _lemmas(self, text: str) -> set[str]:
        return {lemma(word, self._lemmatiser) for word in WORD.findall(text)}
