"""Gold files, which hold the true labels by ID. Predictions are read back in the same way."""

from collections.abc import Iterable
from typing import NamedTuple

from idiomsearch.config.data import DataSettings
from idiomsearch.data.files.label_words import SKIP
from idiomsearch.data.files.labels import LabelReader
from idiomsearch.data.files.table import Row, Rows, check_chosen_columns, read_rows
from idiomsearch.data.languages import language_code
from idiomsearch.data.words import text_key
from idiomsearch.errors import InputError
from idiomsearch.storage import Location

ANSWER_ROLES = ("id", "language", "mwe")


class Answer(NamedTuple):
    label: int
    language: str
    expression: str
    row: int


Answers = dict[str, Answer]


class GoldAnswers(Answers):
    skipped: frozenset[str] = frozenset()
    """The IDs that `--label VALUE=skip` leaves out."""


def read_gold(file: Location, settings: DataSettings) -> GoldAnswers:
    """The labels to score against. With no IDs, rows are numbered as `predict` numbers them."""
    rows = read_rows(file, settings, required=["label"], wanted=ANSWER_ROLES)
    check_chosen_columns(
        rows, {r: n for r, n in settings.columns.items() if r in (*ANSWER_ROLES, "label")}
    )
    read_label = LabelReader(rows, settings.labels)
    answers = read_answers(rows, rows, read_label)
    gold = GoldAnswers({key: a for key, a in answers.items() if a.label != SKIP})
    gold.skipped = frozenset(answers.keys() - gold.keys())
    if not gold:
        raise InputError(f"{file}: no rows under the header. Give a file with the true labels.")
    return gold


def read_answers(
    rows: Rows, group: Iterable[Row], read_label: LabelReader, *, strict: bool = True
) -> Answers:
    """The answers by ID. Unless `strict`, labels may be absent, IDs may repeat with the same
    label, and the caller finishes `read_label`.
    """
    answers: Answers = {}
    for row in group:
        if (label := read_label(row)) is None:
            if strict and not read_label.unknown:
                raise InputError(f'{rows.place(row)}: ID "{row.id}" has no label. Fill it in.')
        elif (first := answers.get(row.id)) and (strict or first.label != label):
            raise InputError(
                f'{rows.place(row)}: ID "{row.id}" is also in row {first.row}. Make the IDs unique'
                + ", or have the rows numbered with --column id= in predict and in score" * strict
                + "."
            )
        else:
            language = language_code(row["language"])
            answers[row.id] = Answer(label, language, text_key(row["mwe"]), row.number)
    if strict:
        read_label.finish()
    return answers
