"""Another system's predictions, from a file: matched to an experiment's rows, and as a member."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import DEV, HOLDOUT, TRAIN
from idiomsearch.data.files.predictions import BySplit, Predicted, id_key, read_system
from idiomsearch.ensemble.candidates import Candidate, scored_splits
from idiomsearch.errors import InputError, StorageError, some
from idiomsearch.experiment.ensembles import Member
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import joined
from idiomsearch.storage import Location

logger = logging.getLogger("idiomsearch")


def is_file(path: str) -> bool:
    return (location := Location(path)).exists() and not location.is_dir()


def match_splits(
    file: Location, found: BySplit, splits: Mapping[str, pa.Table], data: DataSettings
) -> dict[str, list[Predicted]]:
    """The file's predictions for each split that it covers whole, in the order of its rows.

    IDs repeat across splits, so a row of the file serves one split only: one with exactly the
    file's IDs, or else the first. `data` is how the experiment made its splits.
    """
    ids = {split: list(map(id_key, rows["id"].to_pylist())) for split, rows in splits.items()}
    offered = {split: _offered(found, split, data) for split in splits}
    exact = [split for split in splits if offered[split][1].keys() == set(ids[split])]
    matched, taken = {}, defaultdict[str, set[str]](set)
    for split in dict.fromkeys([*exact, *splits]):
        group, rows = offered[split]
        if _mismatch(rows, splits[split]):
            continue
        if taken[group].isdisjoint(ids[split]):
            matched[split] = [rows[key] for key in ids[split]]
            taken[group].update(ids[split])
        elif split in exact:
            logger.warning(
                f"{file}: it is read as {next(iter(matched))}, but {split} has the same IDs. "
                "To settle that, add a column named split."
            )
    return matched


def why_unmatched(found: BySplit, split: str, rows: pa.Table, data: DataSettings) -> str:
    """Why `match_splits` left this split out, to follow the file's name."""
    return _mismatch(_offered(found, split, data)[1], rows) or "its IDs are those of another split"


def _offered(found: BySplit, split: str, data: DataSettings) -> tuple[str, dict[str, Predicted]]:
    """The file's rows that may be this split's, and their name. It may use the data's own names."""
    names = {DEV: [TRAIN, DEV] if data.hold_out_dev else [DEV], HOLDOUT: [HOLDOUT, DEV]}
    name = next((name for name in names.get(split, [split]) if name in found), "")
    rows = found.get(name, {})
    if name == DEV == split and data.folds:  # the training rows were pooled, and perhaps renamed
        train = found.get(TRAIN, {})
        rows = {f"{TRAIN}:{key}": row for key, row in train.items()} | train | rows
    return name, rows


def _mismatch(offered: Mapping[str, Predicted], rows: pa.Table) -> str:
    ids = map(id_key, rows["id"].to_pylist())
    wanted = dict(zip(ids, rows["expression"].to_pylist(), strict=True))
    if missing := [key for key in wanted if key not in offered]:
        return f"it has no prediction for the IDs {some(missing, 3)}"
    other = [key for key, e in wanted.items() if e and offered[key].expression not in ("", e)]
    return f"it has another expression for the IDs {some(other, 3)}" if other else ""


@dataclass(frozen=True, kw_only=True)
class FileCandidate(Candidate):
    """A candidate with no trials. The experiment keeps a copy of its predictions."""

    predictions: pa.Table
    """`split`, `id` and `idiomatic_probability`."""
    copy: str

    @classmethod
    def of_member(cls, home: ExperimentFolder, member: Member) -> Self:
        copy = str(member.file)
        if not (home.root / copy).exists():
            raise StorageError(
                f"{home.root / copy}: the predictions of member {member.name} are missing. "
                'Run "idiomsearch ensemble" again.'
            )
        return cls(member.name, home, (), predictions=(home.root / copy).read_table(), copy=copy)

    def probabilities(self, splits: Mapping[str, pa.Table]) -> dict[str, NDArray[np.float32]]:
        column = "idiomatic_probability"
        found = {name: joined(self.predictions, column, name, r) for name, r in splits.items()}
        return {name: each.to_numpy() for name, each in found.items() if not each.null_count}

    def as_member(self, home: ExperimentFolder, dev_f1: float | None) -> Member:
        return Member(
            name=self.name, trial_ids=(), config_id="", seed=0, dev_f1=dev_f1, file=self.copy
        )

    def store(self) -> None:
        (self.experiment.root / self.copy).write_table(self.predictions)


def file_candidates(
    home: ExperimentFolder, paths: Sequence[str], reading: DataSettings | None
) -> list[FileCandidate]:
    """A candidate for each file. It has the file's name, and answers to the paths as given."""
    candidates: list[FileCandidate] = []
    for file in dict.fromkeys(map(Location, paths)):
        name = file.name
        if name in (candidate.name for candidate in candidates):
            name += f"~{len(candidates) + 1}"
        aliases = frozenset([name, *(path for path in paths if Location(path) == file)])
        candidates.append(replace(_read(home, file, reading), name=name, aliases=aliases))
    return candidates


def _read(home: ExperimentFolder, file: Location, reading: DataSettings | None) -> FileCandidate:
    data, splits = home.manifest().space.data, scored_splits(home.examples())
    found = read_system(file, reading or DataSettings(), data.setting)
    matched = match_splits(file, found, splits, data)
    if DEV not in matched:
        remedy = "Give a file that predicts all of dev."
        if data.folds or data.hold_out_dev:
            remedy = (
                "This experiment chooses on training rows, so add those, each predicted by a "
                "model that didn't train on its expression, and a column named split."
            )
        raise InputError(
            f"{file}: it can't be a member, as {why_unmatched(found, DEV, splits[DEV], data)}. "
            f"{remedy}"
        )
    table = pa.concat_tables(
        splits[split]
        .select(["split", "id"])
        .append_column(
            "idiomatic_probability", [np.array([row.probability for row in rows], np.float32)]
        )
        for split, rows in matched.items()
    )
    digest = hashlib.sha256(repr(table.to_pydict()).encode()).hexdigest()[:16]
    return FileCandidate(file.name, home, (), predictions=table, copy=f"outside/{digest}.parquet")
