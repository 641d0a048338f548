"""One experiment as it is at one moment, and the means to notice that it has changed."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from idiomsearch.ensemble.combiners import combine
from idiomsearch.errors import InputError, did_you_mean
from idiomsearch.experiment import ensembles
from idiomsearch.experiment.ensembles import EnsembleRecord, Member
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.experiment.records import Trial
from idiomsearch.experiment.standings import Standing, standings
from idiomsearch.report.blocks import Basis
from idiomsearch.report.gold import Gold
from idiomsearch.report.parameters import Parameters
from idiomsearch.report.predictions import Probabilities, Split, covers, labelled_splits

ENSEMBLE = "ensemble:"
"""A system is a trial's ID, or this and an ensemble's name."""


@dataclass(frozen=True)
class Options:
    offline: bool = False
    """For a report, which holds only so many systems."""
    text: bool = True
    """Whether sentences may be shown."""
    gold: Mapping[str, Mapping[str, Gold]] = field(default_factory=dict)
    """By experiment's location, then by split."""


@dataclass(frozen=True)
class Results:
    name: str
    experiment: ExperimentFolder
    options: Options
    manifest: Manifest
    examples: pa.Table
    splits: Mapping[str, Split]
    trials: list[Trial]
    ensembles: Mapping[str, EnsembleRecord]
    """`default` first."""

    @functools.cached_property
    def standings(self) -> list[Standing]:
        return standings(self.trials)

    @functools.cached_property
    def parameters(self) -> Parameters:
        return Parameters(self.manifest.space, self.trials)

    @functools.cached_property
    def by_id(self) -> dict[str, Trial]:
        return {trial.trial_id: trial for trial in self.trials}

    @functools.cached_property
    def ranked(self) -> list[Trial]:
        """The trials that have predictions: the complete ones, then the rest, by dev F1."""
        scored = [
            trial
            for trial in self.trials
            if trial.status == "complete"
            or (trial.status in ("pruned", "collapsed") and trial.outcome.dev_f1 is not None)
        ]
        return sorted(scored, key=lambda t: (t.status != "complete", -(t.outcome.dev_f1 or 0)))

    @functools.cached_property
    def languages(self) -> list[str]:
        return sorted({language for t in self.trials for language in t.outcome.f1_by_language})

    @property
    def gold(self) -> Mapping[str, Gold]:
        return self.options.gold.get(str(self.experiment.root), {})

    @property
    def bases(self) -> list[Basis]:
        return list(dict.fromkeys(split.basis for split in self.splits.values()))

    def count(self, *statuses: str) -> int:
        return sum(trial.status in statuses for trial in self.trials)

    def reason(self, trial: Trial) -> str:
        """Without text, an error is cut to its kind, as its message may quote a sentence."""
        if trial.status != "failed" or self.options.text:
            return trial.outcome.reason
        kind = trial.outcome.reason.partition(":")[0]
        return kind if kind.isidentifier() else "an error"

    def systems(self, trials: int | None = None) -> dict[str, str]:
        """The label of each ensemble, and of this many of the best trials."""
        named = {ENSEMBLE + name: ensemble_label(record) for name, record in self.ensembles.items()}
        for trial in self.ranked[:trials]:
            score = "" if trial.outcome.dev_f1 is None else f", dev {trial.outcome.dev_f1:.3f}"
            named[trial.trial_id] = f"{trial.trial_id} ({trial.status}{score})"
        return named

    def probabilities(self, system: str, split: Split) -> Probabilities:
        if system.startswith(ENSEMBLE):
            column = self.ensemble_column(system, split, "idiomatic_probability")
            return np.asarray(column.to_numpy(), dtype=np.float64)
        trial = pick("trial", system, {trial.trial_id: trial for trial in self.ranked})
        return split.of_trials(self.experiment, [trial.trial_id])

    def ensemble_column(self, system: str, split: Split, column: str) -> Any:
        name = pick("ensemble", system.removeprefix(ENSEMBLE), self.ensembles).name
        return split.column(ensembles.read_ensemble_predictions(self.experiment, name), column)

    def without_rules(self, name: str, split: Split) -> Probabilities:
        """An ensemble's, before its rules. All NaN unless every member scored every row."""
        record = self.ensembles[name]
        members = {m.name: self.member_probabilities(m, split) for m in record.members}
        if not all(map(covers, members.values())):
            return np.full(len(split.gold), np.nan)
        return combine(record.combiners, split.judge.languages, members).astype(np.float64)

    def member_probabilities(self, member: Member, split: Split) -> Probabilities:
        """All NaN if the member's experiment is gone, or has other rows under this split's name."""
        home = self.experiment
        if member.experiment is not None:
            home, ours = (
                ExperimentFolder(member.experiment),
                self.manifest.checksums.get(split.name),
            )
            if not home.exists() or home.manifest().checksums.get(split.name) != ours:
                return np.full(len(split.gold), np.nan)
        return split.of_trials(home, member.trial_ids)


class Watcher:
    """Follows one folder, and reads again only what has changed."""

    def __init__(self, name: str, path: str, options: Options) -> None:
        self.name, self.experiment, self._options = name, ExperimentFolder(path), options
        self._read: dict[str, tuple[Any, Any]] = {}
        self._latest: Results | None = None
        self.changes = 0
        """Goes up with every change."""
        self.settled_changes = 0
        """The same, but for the progress of running trials."""

    def results(self) -> Results:
        experiment, old = self.experiment, self._latest
        if old is not None and self._options.offline:
            return old  # all of a report shows one moment
        stamps = experiment.root.stamps() if experiment.root.is_dir() else {}
        manifest = self._cached("manifest", stamps.get("experiment.json"), experiment.manifest)
        stamp = stamps.get("examples.parquet")
        examples, splits = self._cached("examples", stamp, lambda: self._examples(manifest))
        records = {}
        for name in ensembles.list_ensembles(experiment):
            files = ensembles.ensemble_folder(experiment, name).stamps()
            read = functools.partial(ensembles.read_ensemble, experiment, name)
            records[name] = self._cached(ENSEMBLE + name, files, read)
        trials = experiment.trials()
        same = old is not None and old.examples is examples
        if old and same and (old.manifest, old.ensembles) == (manifest, records):
            if old.trials == trials:
                return old
            self.settled_changes += _settled(old.trials) != _settled(trials)
        else:
            self.settled_changes += 1
        self.changes += 1
        self._latest = Results(
            self.name, experiment, self._options, manifest, examples, splits, trials, records
        )
        return self._latest

    def _examples(self, manifest: Manifest) -> tuple[pa.Table, dict[str, Split]]:
        examples = self.experiment.examples()
        gold = self._options.gold.get(str(self.experiment.root), {})
        given = {split: file.labels for split, file in gold.items()}
        return examples, labelled_splits(examples, given, manifest.space.ensemble.ensemble_seed)

    def _cached(self, key: str, stamp: Any, read: Callable[[], Any]) -> Any:
        if stamp is None or key not in self._read or self._read[key][0] != stamp:
            self._read[key] = stamp, read()
        return self._read[key][1]


def ensemble_label(record: EnsembleRecord) -> str:
    return f"ensemble {record.name}" + " + rules" * bool(record.rules.applied)


def pick(kind: str, name: str | None, known: Mapping[str, Any]) -> Any:
    """What has this name; the first of all if no name is given."""
    if name is None and known:
        return next(iter(known.values()))
    if name is None or name not in known:
        hint = did_you_mean(name or "", list(known)[:30]) if known else ""
        raise InputError(f'There is no {kind} "{name}" here. {hint}'.strip())
    return known[name]


def _settled(trials: list[Trial]) -> list[Trial | str]:
    return [trial.trial_id if trial.status == "running" else trial for trial in trials]
