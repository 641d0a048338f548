"""What a label's value means, whatever file it is in."""

import re
from collections.abc import Mapping

from idiomsearch.data.examples import IDIOMATIC, LITERAL
from idiomsearch.data.files.columns import plain_name
from idiomsearch.data.words import clean

SKIP = -1
"""In place of a label: the row is to be left out."""

_MEANINGS = {"idiomatic": IDIOMATIC, "literal": LITERAL, "skip": SKIP}
_SPELLINGS = {
    IDIOMATIC: "idiomatic idiom figurative fig metaphorical nonliteral notliteral "
    "noncompositional idiomatico idiomatica figurado figurada figurativo "
    "idiomatically figuratively metaphorically",
    LITERAL: "literal literally lit nonidiomatic notidiomatic nonidiom notidiom nonfigurative "
    "compositional propernoun propername letterale",
}
_WORDS = {word: label for label, words in _SPELLINGS.items() for word in words.split()}
_DOUBTED_OR_NEGATED = re.compile(r"\?|^\W*[-−–~!¬±]|[-−–]\W*$")  # as in [-idiomatic]


def label_word(value: str) -> int | None:
    """The label that a word such as "figurative" stands for, if it is a known one."""
    return None if _DOUBTED_OR_NEGATED.search(value) else _WORDS.get(plain_name(value))


def chosen_labels(mapping: Mapping[str, str]) -> dict[str, int]:
    """What `--label` says, by `label_key`."""
    return {label_key(value): _MEANINGS[usage] for value, usage in mapping.items()}


def label_key(value: str) -> str:
    """One spelling for 1, 1.0 and 1,00, and for any case."""
    value = clean(value).casefold()
    number = re.fullmatch(r"['+]?(-?\d{1,9})(?:[.,]0*)?(?:e[+-]?0+)?", value)
    return str(int(number[1])) if number else value
