"""The systems that can be compared: an ensemble, a trial, or a file of predictions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from idiomsearch.config.data import DataSettings
from idiomsearch.config.ensemble import EnsembleSettings
from idiomsearch.data.examples import DEV, HOLDOUT, IDIOMATIC, TRAIN, labels_of
from idiomsearch.data.files.predictions import read_system
from idiomsearch.ensemble.candidates import Candidate, find_candidates, pick_named, scored_splits
from idiomsearch.ensemble.combiners.base import Evidence
from idiomsearch.ensemble.estimate import out_of_fold
from idiomsearch.ensemble.judge import Judge
from idiomsearch.ensemble.outside import match_splits, why_unmatched
from idiomsearch.errors import InputError, did_you_mean
from idiomsearch.experiment import ensembles
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import joined
from idiomsearch.report.blocks import Basis
from idiomsearch.storage import Location

Splits = Mapping[str, pa.Table]


@dataclass(frozen=True)
class Part:
    """A system's labels on one split."""

    rows: pa.Table
    """The examples, and the column `predicted`."""
    basis: Basis
    widen: float = 1
    """How much more its score varies by chance than a bootstrap of its labels shows."""

    @property
    def is_labelled(self) -> bool:
        return not self.rows["label"].null_count


@dataclass(frozen=True)
class System:
    name: str
    data: DataSettings
    """How its experiment made the splits."""
    parts: Mapping[str, Part]
    """By the split's name in the experiment."""
    seed: int = 0
    """For its bootstrap intervals, so that a score has the same interval wherever it is shown."""

    def shown(self, split: str) -> str:
        return user_split(split, self.data)

    def called(self, name: str) -> list[str]:
        return [s for s in self.parts if name == self.shown(s) or name == s == HOLDOUT]


def user_split(split: str, data: DataSettings) -> str:
    """What the user's own files call the rows that the experiment stores under this name."""
    return {DEV: TRAIN, HOLDOUT: DEV}.get(split, split) if data.hold_out_dev else split


def open_system(name: str) -> System:
    """`EXPERIMENT`, `EXPERIMENT:ENSEMBLE` or `EXPERIMENT:TRIAL`."""
    path, _, part = (name, "", "") if Location(name).exists() else name.rpartition(":")
    if not path or not ExperimentFolder(path).exists():
        raise InputError(
            f"{name}: neither an experiment nor a file of predictions. Give EXPERIMENT, "
            'EXPERIMENT:ENSEMBLE, EXPERIMENT:TRIAL or a file, as "idiomsearch predict" writes.'
        )
    experiment = ExperimentFolder.open(path)
    splits, stored = scored_splits(experiment.examples()), ensembles.list_ensembles(experiment)
    if part in stored or (stored and not part):
        return of_ensemble(name, experiment, splits, part or stored[0])
    if not part:
        return of_best_trial(name, experiment, splits)
    candidates = find_candidates([experiment], splits.get(DEV, experiment.examples()))
    known = {trial.trial_id for trial in experiment.trials()} | {c.name for c in candidates}
    if part not in known:
        hint = did_you_mean(part, [*stored, *(c.name for c in candidates[:20])])
        raise InputError(f'{experiment.root}: there is no ensemble or trial "{part}". {hint}')
    try:
        return _of_trial(name, pick_named(candidates, [part])[0], splits)
    except InputError as error:
        raise InputError(
            f"{name}: this trial, or another of its folds, is not complete. Name a complete one."
        ) from error


def of_ensemble(name: str, experiment: ExperimentFolder, splits: Splits, ensemble: str) -> System:
    """On dev it has the labels behind its estimate: the fitted ones favour the larger search."""
    record, manifest = ensembles.read_ensemble(experiment, ensemble), experiment.manifest()
    stored, parts = ensembles.read_ensemble_predictions(experiment, ensemble), {}
    for split, rows in splits.items():
        if (labels := joined(stored, "label", split, rows)).null_count:
            continue
        parts[split] = _part(rows, labels, "selected" if split == DEV else "held_out")
        if split == DEV and record.scores.estimated and not manifest.refit_of:
            labels = joined(stored, "estimated_label", split, rows)
            parts[split] = _estimate(rows, labels, record.candidates, record.settings)
    return System(name, manifest.space.data, parts, record.settings.ensemble_seed)


def of_best_trial(name: str, experiment: ExperimentFolder, splits: Splits) -> System:
    """For a search with no ensemble yet. On dev, a choice by macro F1 is cross-validated."""
    candidates = find_candidates([experiment], splits.get(DEV, experiment.examples()))
    on_dev = {c.name: c.dev_probabilities(splits[DEV]) for c in candidates if DEV in splits}
    if not (sound := {key: found for key, found in on_dev.items() if found is not None}):
        return _of_trial(name, candidates[0], splits)
    if experiment.manifest().space.search.objective != "f1":
        usable = (candidate for candidate in candidates if candidate.name in sound)
        leader = max(usable, key=lambda c: sum(trial.outcome.score for trial in c.trials))
        return _of_trial(name, leader, splits)
    dev, settings = Judge(splits[DEV], 0), EnsembleSettings()
    probabilities = np.array(list(sound.values()))
    evidence = Evidence(np.array(list(sound)), probabilities, dev.gold == IDIOMATIC, dev.languages)
    best = evidence.names[evidence.ranking()[0]]
    system = _of_trial(name, next(c for c in candidates if c.name == best), splits)
    if not (estimates := out_of_fold(evidence, dev.expressions, settings, ["best"])):
        return system
    part = _estimate(dev.rows, labels_of(estimates["best"]), len(sound), settings)
    return replace(system, parts={**system.parts, DEV: part})


def of_file(name: str, beside: System, reading: DataSettings) -> System:
    """A file has only IDs, so it takes its rows from another system."""
    file, data = Location(name), beside.data
    found = read_system(file, reading, data.setting)
    order = sorted(beside.parts, key=lambda split: not beside.parts[split].is_labelled)
    splits = {split: beside.parts[split].rows.drop_columns("predicted") for split in order}
    if not (matched := match_splits(file, found, splits, data)):
        causes = (
            f"for {beside.shown(split)} {why_unmatched(found, split, rows, data)}"
            for split, rows in splits.items()
        )
        raise InputError(
            f"{file}: it fits no split of {beside.name}: {'; '.join(causes)}. Give a file that "
            "predicts a whole split, or give --gold a file with just the rows to compare on."
        )
    parts = {
        split: _part(splits[split], [row.label for row in rows], "outside")
        for split, rows in matched.items()
    }
    return System(name, data, parts, beside.seed)


def _of_trial(name: str, trial: Candidate, splits: Splits) -> System:
    parts = {
        split: _part(splits[split], labels_of(found), "selected" if split == DEV else "held_out")
        for split, found in trial.probabilities(splits).items()
    }
    space = trial.experiment.manifest().space
    return System(name, space.data, parts, space.ensemble.ensemble_seed)


def _estimate(
    rows: pa.Table, labels: ArrayLike, candidates: int, settings: EnsembleSettings
) -> Part:
    """Each fold helped to choose the other folds' members, so their scores rise and fall together.

    The factor is Nadeau and Bengio's correction of a cross-validated score's standard error.
    """
    folds = settings.estimate_folds
    widen = math.sqrt(1 + folds / (folds - 1)) if candidates > 1 else 1
    return replace(_part(rows, labels, "estimated"), widen=widen)


def _part(rows: pa.Table, labels: ArrayLike, basis: Basis) -> Part:
    return Part(rows.append_column("predicted", [np.asarray(labels, np.int8)]), basis)
