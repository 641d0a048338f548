"""Files that have a label for each row: the true ones, or a system's.

Both are read into `SCHEMA`. A column that the file lacks is empty text.
"""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress

import pyarrow as pa

from idiomsearch.config.data import DataSettings
from idiomsearch.data.files.columns import OWN_LAYOUT, plain_name
from idiomsearch.data.files.label_words import SKIP
from idiomsearch.data.files.labels import LabelReader
from idiomsearch.data.files.table import Row, Rows, check_chosen_columns, read_rows
from idiomsearch.data.languages import language_code
from idiomsearch.data.spans.inline import MARKUP
from idiomsearch.data.words import text_key
from idiomsearch.errors import InputError
from idiomsearch.storage import Location

ROLES = ("id", "language", "mwe", "target", "split", "label")
CHECKSUM = "SentenceChecksum"
"""The column by which the output of `predict` is joined, if its input has no IDs.
Its IDs are then only row numbers."""

_TEXTS = ("id", "language", "mwe", "expression", "sentence", "split", "corpus")
SCHEMA = pa.schema(
    [*((name, pa.string()) for name in _TEXTS), ("label", pa.int8()), ("probability", pa.float32())]
)


def sentence_digest(sentence: str) -> str:
    """The same whatever its spacing, case, punctuation and tags. No spreadsheet sees a number."""
    letters = text_key(MARKUP.sub(" ", sentence)).replace(" ", "")
    return "s" + hashlib.sha256(letters.encode()).hexdigest()[:15]


def id_key(name: str) -> str:
    """One spelling for 11 and 11.0, as spreadsheets save them."""
    return re.sub(r"^(\d+)\.0$", r"\1", name)


def is_our_output(rows: Rows) -> bool:
    return OWN_LAYOUT.issubset(map(plain_name, rows.header))


def holds_true_labels(file: Location, settings: DataSettings) -> bool:
    """Whether it has a column of labels that `predict` didn't write."""
    with suppress(InputError):
        rows = read_rows(file, settings, required=[], wanted=["label"])
        return "label" in rows.roles and not is_our_output(rows)
    return False


def read_gold(file: Location, settings: DataSettings) -> pa.Table:
    """The labels to score against. That of a row which `--label` leaves out is null."""
    chosen = {role: name for role, name in settings.columns.items() if role in ROLES}
    settings = settings.model_copy(update={"columns": chosen})
    rows = read_rows(file, settings, required=["label"], wanted=ROLES)
    check_chosen_columns(rows, chosen)
    if is_our_output(rows) and rows.roles["label"] == rows.column("label"):
        raise InputError(
            f'{file}: its Label is what "idiomsearch predict" wrote. Give the file of true labels, '
            "or name their column with --column label=NAME."
        )
    read_label = LabelReader(rows, settings.labels)
    labelled = [(row, required_label(rows, row, read_label)) for row in rows]
    read_label.finish()
    if all(label is None for _, label in labelled):
        raise InputError(f"{file}: no rows under the header. Give a file with the true labels.")
    return as_table(rows, "label", labelled)


def required_label(rows: Rows, row: Row, read_label: LabelReader) -> int | None:
    """None if it is to be skipped, or unknown: `read_label.finish` then says so."""
    if (label := read_label(row)) is None and not read_label.unknown:
        raise InputError(f'{rows.place(row)}: ID "{row.id}" has no label. Fill it in.')
    return None if label == SKIP else label


def as_table(rows: Rows, column: str, answers: Iterable[tuple[Row, float | None]]) -> pa.Table:
    found, first, checksum = [], dict[tuple[str, str], Row](), rows.column(CHECKSUM)
    for row, answer in answers:
        split = row["split"].lower()
        if (earlier := first.setdefault((split, id_key(row.id)), row)) is not row:
            raise InputError(
                f'{rows.place(row)}: ID "{row.id}" is also in row {earlier.number}. '
                "Make the IDs unique, add a column named split, or have rows joined by their "
                "sentences with --column id= in predict and here."
            )
        sentence = sentence_digest(row["target"]) if "target" in rows.roles else ""
        described = {
            "id": row.id if "id" in rows.roles and checksum is None else "",
            "language": language_code(row["language"]),
            "mwe": row["mwe"],
            "expression": text_key(row["mwe"]),
            "sentence": sentence if checksum is None else row.cells[checksum].strip(),
        }
        found.append(described | {"split": split, "corpus": "", column: answer})
    return pa.Table.from_pylist(found, SCHEMA)
