"""Reads the predictions in a submission, or in the output of `predict`."""

import tempfile
import zipfile
import zlib
from dataclasses import replace
from pathlib import PurePosixPath
from typing import get_args

from idiomsearch.config.data import DataSettings, Setting
from idiomsearch.data.files.columns import is_task_layout, plain_name
from idiomsearch.data.files.gold import ANSWER_ROLES, Answers, read_answers
from idiomsearch.data.files.labels import LabelReader
from idiomsearch.data.files.limits import MAX_LOADED_BYTES
from idiomsearch.data.files.table import Row, Rows, read_rows
from idiomsearch.data.words import clean
from idiomsearch.errors import InputError
from idiomsearch.storage import Location

SETTINGS: tuple[str, ...] = get_args(Setting)
SUBMISSION_FILE = "submission/task2_subtaska.csv"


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


def _predictions(
    file: Location, shown: Location, settings: DataSettings
) -> dict[str | None, Answers]:
    if is_task_layout(read_rows(file, settings, required=[], wanted=[]).header):
        settings = DataSettings(encoding=settings.encoding)
    rows = replace(
        read_rows(file, settings, required=["id", "label"], wanted=ANSWER_ROLES), file=shown
    )
    # Beside a probability, a Setting is one of the input's columns that `predict` kept.
    column = rows.column("setting") if rows.column("IdiomaticProbability") is None else None
    groups: dict[str | None, list[Row]] = {}
    for row in rows:
        setting = None if column is None else read_setting(rows, row, column)
        groups.setdefault(setting, []).append(row)
    entered = {
        setting: read_answers(rows, group, LabelReader(rows, settings.labels))
        for setting, group in groups.items()
        if any(row["label"] for row in group)
    }
    if not entered:
        raise InputError(
            f"{shown}: no row has a label. "
            'Give a file written by "idiomsearch predict" or "idiomsearch submission".'
        )
    return entered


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
