"""Labels for a split that the experiment predicted without them."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import pyarrow.compute as pc

from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import DEV, TRAIN
from idiomsearch.data.labels import LabelReader
from idiomsearch.data.languages import language_code
from idiomsearch.data.rows import read_rows
from idiomsearch.errors import InputError, did_you_mean
from idiomsearch.experiment.folder import Experiment


@dataclass(frozen=True)
class Gold:
    file_name: str
    sha256: str
    labels: Mapping[str, int]
    """By ID."""


def read_gold(experiment: Experiment, split: str, path: str, settings: DataSettings) -> Gold:
    """The file must label every row of the split and no other, as IDs repeat across splits."""
    examples = experiment.examples()
    held_out = set(examples["split"].unique().to_pylist()) - {TRAIN, DEV}
    if split not in held_out:
        hint = did_you_mean(split, held_out) if held_out else "It predicted no split but dev."
        raise InputError(
            f'--gold {split}: {experiment.root} has no held-out split "{split}". {hint}'
        )
    ours = examples.filter(pc.field("split") == split)
    languages = dict(zip(ours["id"].to_pylist(), ours["language"].to_pylist(), strict=True))
    remedy = f"Give the gold file of {split}."

    rows = read_rows(path, settings, required=["label"], wanted=["id", "language"])
    read_label, labels = LabelReader(rows, settings.labels), dict[str, int]()
    for row in rows:
        if (label := read_label(row)) is None:
            continue
        place = f'{rows.place(row)}: ID "{row.id}"'
        if row.id not in languages:
            raise InputError(f"{place} is not in {split}. {remedy}")
        theirs, known = language_code(row["language"]), languages[row.id]
        if theirs and known and theirs != known:
            raise InputError(f"{place} is {theirs} here and {known} in {split}. {remedy}")
        if labels.setdefault(row.id, label) != label:
            raise InputError(f"{place} has the other label in an earlier row. Keep one of them.")
    if missing := [key for key in languages if key not in labels]:
        raise InputError(
            f"{rows.file}: no label for {len(missing):,} of the {len(languages):,} rows of "
            f"{split}, such as ID {_some(missing)}. {remedy}"
        )
    return Gold(rows.file.name, hashlib.sha256(rows.file.read_bytes()).hexdigest(), labels)


def _some(keys: Collection[str]) -> str:
    return ", ".join(f'"{key}"' for key in list(keys)[:3])
