"""Labels by ID, from a gold file, a submission or the output of `predict`."""

import tempfile
import zipfile
import zlib
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from idiomsearch.config.data import DataSettings
from idiomsearch.data.columns import is_task_layout, missing_column, plain_name
from idiomsearch.data.labels import LabelReader
from idiomsearch.data.languages import language_code
from idiomsearch.data.limits import MAX_LOADED_BYTES
from idiomsearch.data.rows import Row, Rows, clean, read_rows
from idiomsearch.data.words import text_key
from idiomsearch.errors import InputError
from idiomsearch.storage import Location

SETTINGS = ("zero_shot", "one_shot")
SUBMISSION_FILE = "submission/task2_subtaska.csv"

_ROLES = ("id", "language", "mwe")


class Answer(NamedTuple):
    label: int
    language: str
    expression: str
    row: int


Answers = dict[str, Answer]


def read_gold(file: Location, settings: DataSettings) -> Answers:
    """A file with no IDs has its rows numbered, as `predict` numbers them."""
    rows = read_rows(file, settings, required=["label"], wanted=_ROLES)
    names = set(map(plain_name, rows.header))
    for role in (*_ROLES, "label"):
        if (chosen := settings.columns.get(role)) and plain_name(chosen) not in names:
            raise missing_column(str(file), role, rows.header, chosen)
    if not (answers := _answers(rows, rows, settings)):
        raise InputError(f"{file}: no rows under the header. Give a file with the true labels.")
    return answers


def read_predictions(file: Location, settings: DataSettings) -> dict[str | None, Answers]:
    """By setting, or under None if the file has none. A setting with no labels is left out.

    The columns and labels of `settings` are ignored for a submission and the output of `predict`,
    whose meaning is fixed.
    """
    if not file.name.lower().endswith(".zip") or not file.exists():
        return _predictions(file, file, settings)
    name, content = _unzipped(file)
    with tempfile.TemporaryDirectory() as folder:
        copy = Location(folder) / "predictions.csv"
        copy.write_bytes(content)
        try:
            return _predictions(copy, file / name, settings)
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(file / name))) from None


def read_setting(rows: Rows, row: Row, column: int) -> str:
    cell = clean(row.cells[column])
    for setting in SETTINGS:
        if plain_name(cell) == plain_name(setting):
            return setting
    raise InputError(
        f'{rows.place(row)}: the setting "{cell[:40]}" is unknown. Write zero_shot or one_shot.'
    )


def some(ids: Collection[str], limit: int = 5) -> str:
    """Such as `"4", "9" and 3 more`, for a message."""
    listed = ", ".join(f'"{name[:40]}"' for name in list(ids)[:limit])
    return listed + (f" and {len(ids) - limit:,} more" if len(ids) > limit else "")


def _predictions(
    file: Location, shown: Location, settings: DataSettings
) -> dict[str | None, Answers]:
    plain = DataSettings(file_encoding=settings.file_encoding)
    if is_task_layout(read_rows(file, settings, required=[], wanted=[]).header):
        settings = plain
    rows = replace(read_rows(file, settings, required=["id", "label"], wanted=_ROLES), file=shown)
    # Beside a probability, a Setting is one of the input's columns that `predict` kept.
    column = rows.column("setting") if rows.column("IdiomaticProbability") is None else None
    groups: dict[str | None, list[Row]] = {}
    for row in rows:
        setting = None if column is None else read_setting(rows, row, column)
        groups.setdefault(setting, []).append(row)
    entered = {
        setting: _answers(rows, group, settings)
        for setting, group in groups.items()
        if any(row["label"] for row in group)
    }
    if not entered:
        raise InputError(
            f"{shown}: no row has a label. "
            'Give a file written by "idiomsearch predict" or "idiomsearch submission".'
        )
    return entered


def _answers(rows: Rows, group: Iterable[Row], settings: DataSettings) -> Answers:
    read_label = LabelReader(rows, settings.labels)
    answers: Answers = {}
    for row in group:
        if (label := read_label(row)) is None:
            raise InputError(f'{rows.place(row)}: ID "{row.id}" has no label. Fill it in.')
        if row.id in answers:
            raise InputError(
                f'{rows.place(row)}: ID "{row.id}" is also in row {answers[row.id].row}. Make the '
                "IDs unique, or have the rows numbered with --column id= in predict and in score."
            )
        language = language_code(row["language"])
        answers[row.id] = Answer(label, language, text_key(row["mwe"]), row.number)
    return answers


def _unzipped(file: Location) -> tuple[str, bytes]:
    wanted = PurePosixPath(SUBMISSION_FILE).name
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            found = [i for i in archive.infolist() if PurePosixPath(i.filename).name == wanted]
            if len(found) != 1:
                raise InputError(
                    f"{file}: a submission has one {wanted}, and this zip has {len(found)}. "
                    'Write it with "idiomsearch submission", or unpack it and give the file.'
                )
            if found[0].file_size > MAX_LOADED_BYTES:
                raise InputError(
                    f"{file}: unpacked, it is over the limit of {MAX_LOADED_BYTES >> 20:,} MB. "
                    "Check that it is a submission."
                )
            return found[0].filename, archive.read(found[0])
    # A ValueError comes from a file shorter than any zip, a RuntimeError from a password.
    except (zipfile.BadZipFile, zlib.error, ValueError, RuntimeError) as error:
        raise InputError(f"{file}: the zip can't be read ({error}). Write it again.") from error
