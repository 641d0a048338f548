"""Files of predictions: a submission, the output of `predict`, or another system's."""

import math
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple, get_args

import pyarrow as pa

from idiomsearch.config.data import DataSettings, Setting
from idiomsearch.data.examples import IDIOMATIC, NOT_FOUND, labels_of
from idiomsearch.data.files import columns
from idiomsearch.data.files.answers import ROLES, as_table, is_our_output, required_label
from idiomsearch.data.files.cells import original
from idiomsearch.data.files.label_words import label_key, label_word
from idiomsearch.data.files.labels import LabelReader
from idiomsearch.data.files.limits import MAX_LOADED_BYTES
from idiomsearch.data.files.table import Row, Rows, read_rows
from idiomsearch.data.words import clean
from idiomsearch.errors import InputError, count_of, logger, some
from idiomsearch.storage import Location

SETTINGS: tuple[str, ...] = get_args(Setting)
SUBMISSION_FILE = "submission/task2_subtaska.csv"

_NAME_IT = "Name the predictions with --column prediction=NAME."


class Predictions(NamedTuple):
    file: Location
    by_setting: dict[str | None, pa.Table]
    """In `answers.SCHEMA`, with `probability`. The key is None unless the file is a submission."""
    doubtful: str
    """The column that was read, if it may hold the true labels and another the predictions."""


class _Layout(NamedTuple):
    label: int | None
    probability: int | None
    of_literal: bool
    is_certain: bool
    """Whether the column of labels is known to be the system's."""


def read_predictions(
    file: Location, settings: DataSettings, gold: Location | None = None
) -> Predictions:
    """Any system's labels or probabilities. A label alone is a probability of 1 or 0, and
    `not_found` is NaN.

    The meaning of a submission, or of the output of `predict`, is fixed whatever `settings` say.
    """
    with _opened(file, settings) as (rows, used):
        layout = _layout(rows, settings, is_gold=file == gold)
        if layout.label != rows.roles.get("label"):
            roles = {role: place for role, place in rows.roles.items() if role != "label"}
            roles |= {} if layout.label is None else {"label": layout.label}
            rows, used = replace(rows, roles=roles), settings
        spare = [] if layout.is_certain or layout.probability is not None else _spare(rows)
        groups = _by_setting(rows)
        _refuse_other_labels(rows, [row for group in groups.values() for row in group], spare)
        read_label = LabelReader(rows, used.labels)
        entered = {
            setting: as_table(rows, "probability", _answers(rows, group, layout, read_label))
            for setting, group in groups.items()
            if layout.probability is not None or any(row["label"] for row in group)
        }
        read_label.finish()
    if not file.name.lower().endswith((".json", ".jsonl", ".parquet", ".xlsx")):
        for setting, table in entered.items():  # we write =1 as '=1 there, for spreadsheets
            ids = list(map(original, table["id"].to_pylist()))
            entered[setting] = table.set_column(0, "id", [ids])
    if not entered:
        raise InputError(f"{rows.file}: no row has a label or a probability. Check the file.")
    return Predictions(file, entered, rows.header[layout.label or 0] if spare else "")


def _layout(rows: Rows, settings: DataSettings, *, is_gold: bool) -> _Layout:
    label, chosen = rows.roles.get("label"), settings.columns.get("prediction")
    usages = columns.PROBABILITY_NAMES.values()
    idiomatic, literal = (columns.first_named(rows.header, names) for names in usages)
    if is_our_output(rows):
        return _Layout(label, idiomatic, False, True)
    plain = list(map(columns.plain_name, rows.header))
    named = [i for i, name in enumerate(plain) if name in columns.PREDICTION_NAMES.split()]
    if chosen and (place := rows.column(chosen)) is not None:
        if place in (idiomatic, literal):
            return _Layout(None, place, place == literal, True)
        named, idiomatic, literal = [place], None, None
    elif chosen and _spare(rows):
        raise columns.missing_column(str(rows.file), "prediction", rows.header, chosen)
    if len(named) > 1:
        both = some([rows.header[place] for place in named])
        raise InputError(f"{rows.file}: the columns {both} could each be predictions. {_NAME_IT}")
    if is_gold and named == [label]:
        raise InputError(
            f'{rows.file}: its column "{chosen}" would be both the predictions and the true '
            "labels. Name the true ones with --column label=NAME."
        )
    if named or is_gold or (label is not None and "gold" in plain[label]):
        label = next(iter(named), None)
    probability = literal if idiomatic is None else idiomatic
    if label is None and probability is None:
        raise InputError(
            f"{rows.file}: no predictions among the columns {some(rows.header, 20)}. {_NAME_IT} "
            "A probability is named for its class: IdiomaticProbability or LiteralProbability."
        )
    return _Layout(label, probability, idiomatic is None, bool(named))


def _spare(rows: Rows) -> list[int]:
    """The columns whose meaning isn't known."""
    known = {*rows.roles.values(), rows.column("setting")}
    return [place for place, name in enumerate(rows.header) if name and place not in known]


def _refuse_other_labels(rows: Rows, read: list[Row], spare: list[int]) -> None:
    for place in spare:
        cells = {label_key(row.cells[place]) for row in read} - {""}
        if cells and all(cell in ("0", "1") or label_word(cell) is not None for cell in cells):
            both = some([rows.header[rows.roles["label"]], rows.header[place]])
            raise InputError(f"{rows.file}: the columns {both} both look like labels. {_NAME_IT}")


def _answers(
    rows: Rows, group: list[Row], layout: _Layout, read_label: LabelReader
) -> Iterator[tuple[Row, float]]:
    apart, usage = 0, rows.column("usage")
    for row in group:
        if (row["label"] or (usage is not None and clean(row.cells[usage]))) == NOT_FOUND:
            yield row, math.nan
            continue
        if layout.probability is None:
            if (label := required_label(rows, row, read_label)) is not None:
                yield row, float(label == IDIOMATIC)
            continue
        label = required_label(rows, row, read_label) if row["label"] else None
        probability = _probability(rows, row, layout.probability)
        probability = 1 - probability if layout.of_literal else probability
        if label is not None and label != labels_of(probability):
            if not layout.is_certain:
                raise InputError(
                    f"{rows.place(row)}: the label and the probability disagree, so the labels "
                    f"may be the true ones. {_NAME_IT}"
                )
            apart, probability = apart + 1, 0.5 if label == IDIOMATIC else 0.4999
        yield row, probability
    if apart:
        logger.warning(
            f"{rows.file}: on {count_of(apart, 'row')} the prediction and the probability "
            "disagree. The prediction counts."
        )


def read_setting(rows: Rows, row: Row, column: int) -> str:
    cell = clean(row.cells[column])
    for setting in SETTINGS:
        if columns.plain_name(cell) == columns.plain_name(setting):
            return setting
    raise InputError(
        f'{rows.place(row)}: the setting "{cell[:40]}" is unknown. Write zero_shot or one_shot.'
    )


@contextmanager
def _opened(file: Location, settings: DataSettings) -> Iterator[tuple[Rows, DataSettings]]:
    """The rows of a file, or of the submission in a zip, and the settings that apply to them."""

    def opened(source: Location, shown: Location) -> tuple[Rows, DataSettings]:
        kept = {role: name for role, name in settings.columns.items() if role != "prediction"}
        used = settings.model_copy(update={"columns": kept})
        rows = read_rows(source, used, required=[], wanted=[])
        if columns.is_task_layout(rows.header):
            # Our own output may have kept any columns of its input.
            ignored = {"target": ""} if is_our_output(rows) else {}
            used = DataSettings(encoding=settings.encoding, columns=ignored)
        rows = read_rows(source, used, required=[], wanted=ROLES)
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
    column = None if is_our_output(rows) else rows.column("setting")
    groups = defaultdict[str | None, list[Row]](list)
    for row in rows:
        groups[None if column is None else read_setting(rows, row, column)].append(row)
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
