"""Writes and checks the zip that is submitted to SemEval-2022 Task 2, Subtask A."""

import io
import zipfile
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from idiomsearch.config.data import DataSettings
from idiomsearch.config.own_code import NO_CODE, Code
from idiomsearch.data.batches import stream_examples
from idiomsearch.data.examples import IDIOMATIC, PREDICT, TRAIN, checksums, labels_of
from idiomsearch.data.files.predictions import (
    SETTINGS,
    SUBMISSION_FILE,
    read_predictions,
    read_setting,
)
from idiomsearch.data.files.sources import data_location, find_sources
from idiomsearch.data.files.table import read_rows
from idiomsearch.data.numbers import own_names, with_column
from idiomsearch.errors import InputError, StorageError, did_you_mean, logger, some
from idiomsearch.evaluation.exposure import MANY
from idiomsearch.evaluation.sets import Set
from idiomsearch.experiment.ensembles import read_ensemble_predictions
from idiomsearch.experiment.records import Record
from idiomsearch.inference.files import check_new_columns
from idiomsearch.inference.loaded_ensemble import LoadedEnsemble, Progress, warn_of_exposure
from idiomsearch.inference.spec import as_experiment, exposure_of, open_spec, warn_if_outdated
from idiomsearch.inference.writers import write_delimited
from idiomsearch.storage import Location

_Lines = list[tuple[str, str, str]]  # ID, language and setting


class Entry:
    """An experiment's ensemble or an export, to be submitted. Its weights may be missing."""

    def __init__(self, path: str | Path | Location, ensemble: str | None = None) -> None:
        self.root = Location(path)
        self.experiment = as_experiment(self.root)
        spec = open_spec(self.root, ensemble, models=False)
        self.ensemble, self.training = spec.ensemble, spec.training
        self.exposure = exposure_of(spec)
        if self.experiment is not None:
            warn_if_outdated(self.experiment, self.ensemble)

    def stored_labels(self, split: str, examples: pa.Table) -> list[int] | None:
        """The stored labels, if they are of these very examples and rest on no other column."""
        if self.experiment is None:
            return None
        ours = self.experiment.examples().filter(pc.field("split") == split)
        if _checksum(ours) != _checksum(examples) or own_names(ours.column_names):
            return None
        stored = read_ensemble_predictions(self.experiment, self.ensemble.name)
        labels = Set(split, PREDICT, examples).stored(stored, "label")
        return None if labels.null_count else list(labels.to_pylist())


class Entered(Record):
    model: str
    ensemble: str
    idiomatic: int
    from_stored_predictions: bool


class Submitted(Record):
    out: str
    rows: int
    examples: int
    guessed: int
    """The examples whose expression isn't in their sentence. A submission must label those too."""
    entries: dict[str, Entered]


def write_submission(
    entries: Mapping[str, Entry],
    data: str | Path | Location,
    split: str,
    out: str | Path | Location,
    *,
    reading: Callable[[DataSettings], DataSettings] = lambda trained: trained,
    trust_remote_code: bool = False,
    code: Code = NO_CODE,
    progress: Progress | None = None,
) -> Submitted:
    """Write the zip for `entries`, by setting, once both have passed every check.

    Rows follow the split's `_submission_format.csv`; without one, the split's own order.
    `reading` may change how the split's file is read from how the training data was.
    """
    out = Location(out)
    if not entries or not set(entries) <= set(SETTINGS):
        raise InputError("Nothing to submit. Give --zero-shot MODEL, --one-shot MODEL or both.")
    file = _split_file(data if isinstance(data, str) else Location(data), split)
    trained = next(iter(entries.values())).training.reading
    examples = _read_split(file, reading(trained), trained)
    lines = _official_order(file, examples)
    for setting, entry in entries.items():
        _check_setting(setting, entry, split, examples)

    labels, entered = {}, {}
    for setting, entry in entries.items():
        found = stored = entry.stored_labels(split, examples)
        if found is None:
            spec = open_spec(entry.root, entry.ensemble.name)
            loaded = LoadedEnsemble(spec, trust_remote_code=trust_remote_code, code=code)
            if columns := spec.feature_columns:
                batches = stream_examples(file, reading(trained), numbers=columns)
                examples = pa.concat_tables(batch.examples for batch in batches)
            found = loaded.predict_examples(examples, progress)["label"].to_pylist()
        labels[setting] = dict(zip(examples["id"].to_pylist(), found, strict=True))
        entered[setting] = Entered(
            model=str(entry.root),
            ensemble=entry.ensemble.name,
            idiomatic=found.count(IDIOMATIC),
            from_stored_predictions=stored is not None,
        )
    _write_zip(out, lines, labels)
    if lost := examples.filter(pc.list_value_length(pc.field("spans")) == 0)["id"].to_pylist():
        logger.warning(f"{file}, IDs {some(lost)}: the expression is not found.")
    counts = {"rows": len(lines), "examples": len(examples), "guessed": len(lost)}
    return Submitted(out=str(out), entries=entered, **counts)


def _checksum(examples: pa.Table) -> list[str]:
    """A checksum of the examples without their labels, which may have been added or removed."""
    unlabelled = with_column(examples, "label", pa.nulls(len(examples), pa.int8()))
    return list(checksums(unlabelled).values())


def _split_file(data: str | Location, split: str) -> Location:
    sources = find_sources(data, one_shot=False)
    names = {source.split for source in sources if source.split and source.split != TRAIN}
    files = [Location(str(s.file)) for s in sources if s.split == split and split in names]
    if len(files) > 1:
        listed = ", ".join(file.name for file in files)
        raise InputError(f"{files[0].parent}: {listed} are all {split}. Join them into one file.")
    if not files:
        remedy = did_you_mean(split, names) if names else "Give --data the shared task's folder."
        raise InputError(f'{data_location(data)}: no split "{split}" to submit. {remedy}')
    return files[0]


def _read_split(file: Location, settings: DataSettings, trained: DataSettings) -> pa.Table:
    check_new_columns(read_rows(file, settings, wanted=[]), settings, trained)
    if not (batches := [batch.examples for batch in stream_examples(file, settings)]):
        raise InputError(f"{file}: no rows under the header. Restore the file.")
    examples = pa.concat_tables(batches)
    if twice := [name for name, n in Counter(examples["id"].to_pylist()).items() if n > 1]:
        raise InputError(f"{file}: the IDs {some(twice)} are on several rows. Make them unique.")
    return examples


def _official_order(file: Location, examples: pa.Table) -> _Lines:
    named = examples.select(["id", "language"]).to_pylist()
    ours = [(row["id"], row["language"], setting) for setting in SETTINGS for row in named]
    form = file.parent / f"{file.name.rpartition('.')[0]}_submission_format.csv"
    if not form.exists():
        logger.warning(f"{form}: no such file, so the rows are in the order of {file.name}.")
        return ours
    remedy = "Restore both files with: idiomsearch data fetch DIR"
    rows = read_rows(form, required=["id", "language"], wanted=[])
    if (column := rows.column("setting")) is None:
        raise InputError(f"{form}: no column Setting. {remedy}")
    lines = [(row.id, row["language"], read_setting(rows, row, column)) for row in rows]
    wanted, given = (Counter((key, setting) for key, _, setting in side) for side in (ours, lines))
    if odd := dict.fromkeys(name for name, _ in (wanted - given) + (given - wanted)):
        raise InputError(
            f"{form}: it should have each ID of {file.name} once for each setting, and no others, "
            f"which fails for {some(odd)}. {remedy}"
        )
    return lines


def _check_setting(setting: str, entry: Entry, split: str, examples: pa.Table) -> None:
    on, expressions = Set(split, PREDICT, examples), set(examples["expression"].to_pylist())
    trained = entry.exposure.seen(on)
    seen = sorted(set(examples["expression"].filter(trained.expressions).to_pylist()))
    if setting == "zero_shot" and entry.ensemble.setting == "one_shot":
        raise InputError(
            f"{entry.root}: this is a one-shot model, which can't be entered as zero-shot. "
            "Give it to --one-shot, or search again with --set setting=zero_shot."
        )
    if setting == "zero_shot" and seen:
        who = "its backbone" if {*entry.training.expressions}.isdisjoint(seen) else "it"
        raise InputError(
            f"{entry.root}: {who} was trained on expressions of {split} ({some(seen)}), so it is "
            "not zero-shot there. Give it to --one-shot, or train it without them."
        )
    if trained.sentences.mean() > MANY:
        raise InputError(
            f"{entry.root}: it was trained on the very sentences of {trained.sentences.sum():,} "
            f"rows of {split}, so it can't be entered there in either setting. Enter a model that "
            "was trained without them."
        )
    if setting == "one_shot" and not seen:
        remedy = (
            "Train its members on that split's one-shot examples with: "
            "idiomsearch refit EXPERIMENT --data PATH --out DIR"
            if entry.ensemble.setting == "one_shot"
            else "Give it to --zero-shot, or search again with --set setting=one_shot."
        )
        raise InputError(
            f"{entry.root}: it has seen none of the {len(expressions):,} expressions of {split}, "
            f"so it is a zero-shot model there. {remedy}"
        )
    if setting == "one_shot" and (unseen := sorted(expressions.difference(seen))):
        logger.warning(f"{entry.root}: it has seen no example of {some(unseen)} of {split}.")
    warn_of_exposure(split, entry.exposure.doubtful_rows(examples))


def _write_zip(out: Location, lines: _Lines, labels: Mapping[str, Mapping[str, int]]) -> None:
    """It is read back, and an error unless it has these labels."""
    rows = [
        (key, language, setting, labels[setting][key] if setting in labels else "")
        for key, language, setting in lines
    ]
    text, content = io.BytesIO(), io.BytesIO()
    write_delimited(text, [("ID", "Language", "Setting", "Label"), *rows])
    info = zipfile.ZipInfo(SUBMISSION_FILE)  # with no date, so that equal labels give equal bytes
    info.external_attr = 0o100644 << 16
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(info, text.getvalue(), zipfile.ZIP_DEFLATED)
    out.write_bytes(content.getvalue())
    written = read_predictions(out, DataSettings()).by_setting
    for setting, wanted in labels.items():
        ids, given = written[setting]["id"].to_pylist(), labels_of(written[setting]["probability"])
        if dict(zip(ids, given, strict=True)) != wanted:
            raise StorageError(f"{out}: it doesn't read back as written. Don't upload it.")
