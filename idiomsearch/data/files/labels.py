"""The labels of a file."""

from collections import Counter
from collections.abc import Mapping

from idiomsearch.data.examples import IDIOMATIC, LITERAL
from idiomsearch.data.files.columns import is_task_layout
from idiomsearch.data.files.label_words import SKIP, chosen_labels, label_key, label_word
from idiomsearch.data.files.table import Row, Rows
from idiomsearch.errors import InputError, and_more, logger

LABEL_NAMES = {IDIOMATIC: "idiomatic", LITERAL: "literal"}

_NO_LABEL = ("na", "n/a", "#n/a", "nan", "null", "?", "-")
_TASK_NUMBERS = {"0": IDIOMATIC, "1": LITERAL}


class LabelReader:
    """Reads the labels of one file: `LabelReader(rows, settings.labels)(row)`.

    Words are understood. Numbers need a mapping, except in the shared task's own layout, where 0
    is idiomatic unless the mapping says otherwise. An empty cell, or NA, gives None. So does an
    unknown value: call `finish` after the last row, which reports them all.
    """

    def __init__(self, rows: Rows, mapping: Mapping[str, str]) -> None:
        self.seen: dict[str, str] = {}
        """Each value read so far, and what it was taken to mean."""
        self.unknown: Counter[str] = Counter()
        self.first_unknown = ""
        self._skipped: Counter[str] = Counter()
        self._spellings: dict[str, str] = {}
        self._rows = rows
        self._known = chosen_labels(mapping)
        if rows.roles.get("label") != rows.column("label") or not is_task_layout(rows.header):
            return
        if all(self._known.get(n, label) in (label, SKIP) for n, label in _TASK_NUMBERS.items()):
            self._known = _TASK_NUMBERS | self._known
        else:
            logger.warning(
                f"{rows.file}: its columns are those of the shared task or of `data convert`, "
                "where 0 is idiomatic. Your --label says otherwise, and is followed. If the file "
                "came from one of those, leave --label out."
            )

    def __call__(self, row: Row, *, optional: bool = False) -> int | None:
        """With `optional`, -1 is no label either: it is how test sets hide theirs."""
        value = row["label"]
        key = label_key(value)
        label = self._known.get(key, label_word(value))
        if label is not None:
            self.seen[key] = LABEL_NAMES.get(label, "skip")
            if label == SKIP:
                self._skipped[self._spellings.setdefault(key, value)] += 1
        elif value and key not in _NO_LABEL and not (optional and key == "-1"):
            self.unknown[self._spellings.setdefault(key, value)] += 1
            self.first_unknown = self.first_unknown or self._rows.place(row)
        return label

    def finish(self, *others: "LabelReader") -> None:
        """Refuse the unknown values of this file and the others at once, or count skipped rows."""
        readers = (self, *others)
        if unknown := sum((reader.unknown for reader in readers), Counter[str]()):
            place = next(reader.first_unknown for reader in readers if reader.unknown)
            many = " Or name another column with --column label=NAME." * (len(unknown) > 8)
            raise InputError(
                f"{place}: these labels are neither idiomatic nor literal until you say so: "
                f"{_counted(unknown)}. Give each a meaning with --label VALUE=idiomatic or "
                f"--label VALUE=literal, or leave its rows out with --label VALUE=skip.{many}"
            )
        for reader in readers:
            if skipped := reader._skipped:
                logger.warning(f"{reader._rows.file}: skipped by label: {_counted(skipped)}.")


def _counted(values: Counter[str], limit: int = 20) -> str:
    listed = (f'"{v[:60]}" ({n:,} row{"s" * (n > 1)})' for v, n in values.most_common(limit))
    return ", ".join(listed) + and_more(len(values) - limit)
