"""What a label cell means."""

import logging
import re
import shlex
from collections.abc import Mapping

from idiomsearch.data.examples import IDIOMATIC, LITERAL
from idiomsearch.data.files.columns import is_task_layout, plain_name
from idiomsearch.data.files.table import Row, Rows
from idiomsearch.data.words import clean
from idiomsearch.errors import InputError

logger = logging.getLogger("idiomsearch")

LABEL_NAMES = {IDIOMATIC: "idiomatic", LITERAL: "literal"}

_SPELLINGS = {
    IDIOMATIC: "idiomatic idiom figurative fig metaphorical nonliteral notliteral "
    "noncompositional idiomatico idiomatica figurado figurada figurativo",
    LITERAL: "literal lit nonidiomatic notidiomatic nonidiom notidiom nonfigurative "
    "compositional propernoun propername letterale",
}
_WORDS = {word: label for label, words in _SPELLINGS.items() for word in words.split()}
_NO_LABEL = ("na", "n/a", "#n/a", "nan", "null", "?", "-")
_DOUBTED_OR_NEGATED = re.compile(r"\?|^\W*[-−–~!¬±]|[-−–]\W*$")  # as in [-idiomatic]
_TASK_NUMBERS = {"0": IDIOMATIC, "1": LITERAL}


def label_word(value: str) -> int | None:
    """The label that a word such as "figurative" stands for, if it is a known one."""
    return None if _DOUBTED_OR_NEGATED.search(value) else _WORDS.get(plain_name(value))


class LabelReader:
    """Reads the labels of one file: `LabelReader(rows, settings.labels)(row)`.

    Words are understood. Numbers need a mapping, except in the shared task's own layout, where 0
    is idiomatic unless the mapping says otherwise. An empty cell, or NA, gives None.
    """

    def __init__(self, rows: Rows, mapping: Mapping[str, str] | None = None) -> None:
        self.seen: dict[str, str] = {}
        """Each value read so far, and what it was taken to mean."""
        self._rows = rows
        self._known = {_key(value): _WORDS[usage] for value, usage in (mapping or {}).items()}
        if rows.roles.get("label") != rows.column("label") or not is_task_layout(rows.header):
            return
        if all(self._known.get(number, label) == label for number, label in _TASK_NUMBERS.items()):
            self._known |= _TASK_NUMBERS
        else:
            logger.warning(
                f"{rows.file}: --label is followed, but in the shared task's files and those of "
                "`data convert`, which have these columns, 0 is idiomatic. If this is one of "
                "them, leave --label out."
            )

    def __call__(self, row: Row, *, optional: bool = False) -> int | None:
        """With `optional`, -1 is no label either: it is how test sets hide theirs."""
        value = row["label"]
        label = self._known.get(_key(value), label_word(value))
        if label is not None:
            self.seen[_key(value)] = LABEL_NAMES[label]
            return label
        if not value or _key(value) in _NO_LABEL or (optional and _key(value) == "-1"):
            return None
        place, key = self._rows.place(row), _key(value)
        if other := {"0": "1", "1": "0", "true": "false", "false": "true"}.get(key):
            raise InputError(
                f'{place}: label "{value}" could mean idiomatic or literal. Say which, with '
                f"--label {key}=idiomatic --label {other}=literal or the reverse."
            )
        raise InputError(
            f'{place}: label "{value[:60]}" is neither idiomatic nor literal. '
            f"Map it with --label {shlex.quote(f'{value[:60]}=literal')} or =idiomatic."
        )


def _key(value: str) -> str:
    """One spelling for 1, 1.0 and 1,00, and for any case."""
    value = clean(value).casefold()
    number = re.fullmatch(r"['+]?(-?\d{1,9})(?:[.,]0*)?(?:e[+-]?0+)?", value)
    return str(int(number[1])) if number else value
