"""Files of predictions: a submission, the output of `predict`, or another system's."""

import logging
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple, get_args

from idiomsearch.config.data import DataSettings, Setting
from idiomsearch.data.examples import IDIOMATIC, labels_of
from idiomsearch.data.files.cells import original
from idiomsearch.data.files.columns import (
    PREDICTION_NAMES,
    PROBABILITY_NAMES,
    first_named,
    is_task_layout,
    plain_name,
)
from idiomsearch.data.files.gold import ANSWER_ROLES, Answers, read_answers
from idiomsearch.data.files.label_words import SKIP
from idiomsearch.data.files.labels import LabelReader
from idiomsearch.data.files.limits import MAX_LOADED_BYTES
from idiomsearch.data.files.sources import split_name
from idiomsearch.data.files.table import Row, Rows, read_rows
from idiomsearch.data.words import clean, text_key
from idiomsearch.errors import InputError, count_of, some
from idiomsearch.storage import Location

logger = logging.getLogger("idiomsearch")

SETTINGS: tuple[str, ...] = get_args(Setting)
SUBMISSION_FILE = "submission/task2_subtaska.csv"


class Predicted(NamedTuple):
    label: int
    probability: float
    """Of idiomatic use."""
    expression: str


BySplit = dict[str, dict[str, Predicted]]
"""By the file's column of splits, or under "" if it has none, and then by `id_key`."""


def read_predictions(file: Location, settings: DataSettings) -> dict[str | None, Answers]:
    """By setting, or under None if the file has none. A setting with no labels is left out.

    The columns and labels of `settings` are ignored for a submission and the output of `predict`,
    whose meaning is fixed.
    """
    with _opened(file, settings, required=["id", "label"]) as (rows, settings):
        entered = {
            setting: read_answers(rows, group, LabelReader(rows, settings.labels))
            for setting, group in _by_setting(rows).items()
            if any(row["label"] for row in group)
        }
    if not entered:
        raise InputError(
            f"{rows.file}: no row has a label. "
            'Give a file written by "idiomsearch predict" or "idiomsearch submission".'
        )
    return entered


def read_system(file: Location, settings: DataSettings, setting: str | None) -> BySplit:
    """Any system's labels or probabilities. Of a submission with both settings, `setting` is read.

    A row with only a label has the probability 1 or 0. With only a probability, it has its label.
    """
    found: BySplit = {}
    with _opened(file, settings, required=["id"], wanted=["label", "split"]) as (rows, used):
        # Beside a column of predictions, the one named Label holds the true labels.
        names = f"{plain_name(settings.columns.get('label', ''))} {PREDICTION_NAMES}"
        if (own := first_named(rows.header, names)) not in (None, rows.roles.get("label")):
            rows, used = replace(rows, roles=rows.roles | {"label": own or 0}), settings
        idiomatic, literal = (first_named(rows.header, n) for n in PROBABILITY_NAMES.values())
        column = literal if idiomatic is None else idiomatic
        if column is None and "label" not in rows.roles:
            raise InputError(
                f"{rows.file}: no predictions among the columns {some(rows.header, 20)}. Name one "
                "Label, or name a probability for its class: IdiomaticProbability or "
                "LiteralProbability."
            )
        entered = {
            name: group
            for name, group in _by_setting(rows).items()
            if column is not None or any(row["label"] for row in group)
        }
        if not entered:
            raise InputError(f"{rows.file}: no row has a prediction. Check the file.")
        if len(entered) > 1 and setting not in entered:
            raise InputError(f"{rows.file}: it has both settings. Keep the rows of one.")
        read_label = LabelReader(rows, used.labels)
        for row in entered.get(setting) or next(iter(entered.values())):
            label = read_label(row)
            if column is not None:
                probability = _probability(rows, row, column)
                probability = 1 - probability if idiomatic is None else probability
                label = int(labels_of(probability)) if label is None or label == SKIP else label
            elif label is None and not read_label.unknown:
                raise InputError(f'{rows.place(row)}: ID "{row.id}" has no label. Fill it in.')
            elif label is None or label == SKIP:
                continue
            else:
                probability = float(label == IDIOMATIC)
            of_split = found.setdefault(split_name(row["split"]), {})
            if (key := id_key(row.id)) in of_split:
                raise InputError(
                    f'{rows.place(row)}: ID "{row.id}" is on several rows. Make the IDs unique, '
                    "or add a column named split."
                )
            of_split[key] = Predicted(label, probability, text_key(row["mwe"]))
        if column is None:
            read_label.finish()
    every = [row for of_split in found.values() for row in of_split.values()]
    if apart := sum(row.label != labels_of(row.probability) for row in every):
        logger.warning(
            f"{rows.file}: on {count_of(apart, 'row')} the label and the probability disagree. "
            "A comparison uses the labels. If those are the true ones, remove their column."
        )
    return found


def id_key(name: str) -> str:
    """One spelling for 11 and 11.0, and for =1 and '=1, as spreadsheets save them."""
    return re.sub(r"^(\d+)\.0$", r"\1", original(name))


def read_setting(rows: Rows, row: Row, column: int) -> str:
    cell = clean(row.cells[column])
    for setting in SETTINGS:
        if plain_name(cell) == plain_name(setting):
            return setting
    raise InputError(
        f'{rows.place(row)}: the setting "{cell[:40]}" is unknown. Write zero_shot or one_shot.'
    )


@contextmanager
def _opened(
    file: Location, settings: DataSettings, *, required: list[str], wanted: Sequence[str] = ()
) -> Iterator[tuple[Rows, DataSettings]]:
    """The rows of a file, or of the submission in a zip, and the settings that apply to them."""

    def opened(source: Location, shown: Location) -> tuple[Rows, DataSettings]:
        used = settings
        if is_task_layout(read_rows(source, settings, required=[], wanted=[]).header):
            used = DataSettings(encoding=settings.encoding)
        rows = read_rows(source, used, required=required, wanted=[*ANSWER_ROLES, *wanted])
        return replace(rows, file=shown), used

    if not file.name.lower().endswith(".zip") or not file.exists():
        yield opened(file, file)
        return
    name, content = _unzipped(file)
    with tempfile.TemporaryDirectory() as folder:
        copy = Location(folder) / "predictions.csv"
        copy.write_bytes(content)
        try:
            yield opened(copy, file / name)
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(file / name))) from None


def _by_setting(rows: Rows) -> dict[str | None, list[Row]]:
    # Beside a probability, a Setting is one of the input's columns that `predict` kept.
    column = rows.column("setting") if rows.column("IdiomaticProbability") is None else None
    groups: dict[str | None, list[Row]] = {}
    for row in rows:
        setting = None if column is None else read_setting(rows, row, column)
        groups.setdefault(setting, []).append(row)
    return groups


def _probability(rows: Rows, row: Row, column: int) -> float:
    cell = clean(row.cells[column])
    with suppress(ValueError):
        value = float(cell.removesuffix("%").replace(",", ".")) / (100 if "%" in cell else 1)
        if 0 <= value <= 1:
            return value
    raise InputError(
        f'{rows.place(row)}: "{cell[:40]}" is not a probability. Write a number from 0 to 1.'
    )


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
