"""A snapshot of an experiment (`Results`), and a `Watcher` that takes a new one on a change."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from idiomsearch.ensemble.combiners import combine
from idiomsearch.ensemble.outside import FileCandidate
from idiomsearch.errors import InputError, did_you_mean
from idiomsearch.experiment import ensembles
from idiomsearch.experiment.ensembles import EnsembleRecord, Member
from idiomsearch.experiment.fold_sets import has_candidate
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.experiment.records import Trial
from idiomsearch.experiment.remaining_work import shown_trials
from idiomsearch.experiment.standings import Standing, standings
from idiomsearch.report.blocks import Basis
from idiomsearch.report.gold import Gold
from idiomsearch.report.parameters import Parameters
from idiomsearch.report.predictions import Probabilities, Split, covers, labelled_splits

_Item = TypeVar("_Item")

ENSEMBLE = "ensemble:"
"""A predictor is named by a trial's ID, or by this prefix and an ensemble's name."""

_OBJECTIVES = {"f1": "macro F1", "language_f1": "mean F1 of the languages"}


@dataclass(frozen=True)
class Options:
    offline: bool = False
    """True for a report, which shows one moment and only the best trials' mistakes."""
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
    gone: frozenset[str] = frozenset()
    """The other experiments that have lent a member, and are no longer where they were."""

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
        """The trials that have predictions: the complete ones, then the rest, best first."""
        scored = [
            trial
            for trial in self.trials
            if trial.status == "complete"
            or (trial.status in ("pruned", "collapsed") and trial.outcome.dev_f1 is not None)
        ]
        return sorted(scored, key=lambda t: (t.status != "complete", -t.outcome.score))

    @property
    def objective(self) -> str:
        """The name of the score that the search maximises, for a heading."""
        name = self.manifest.space.search.objective
        return _OBJECTIVES.get(name, name)

    @property
    def by_f1(self) -> bool:
        """Whether the objective is macro F1."""
        return self.manifest.space.search.objective == "f1"

    @functools.cached_property
    def languages(self) -> list[str]:
        return sorted({language for t in self.trials for language in t.outcome.f1_by_language})

    @functools.cached_property
    def corpora(self) -> list[str]:
        return sorted({name for t in self.trials for name in t.outcome.f1_by_corpus})

    @property
    def gold(self) -> Mapping[str, Gold]:
        return self.options.gold.get(str(self.experiment.root), {})

    @property
    def warning(self) -> str:
        """That dev can't tell the leaders apart. Later trials may have changed who they are."""
        record = next(iter(self.ensembles.values()), None)
        return record.warning if record and not self.ended_after(record) else ""

    def ended_after(self, record: EnsembleRecord) -> list[Trial]:
        """The complete trials that came too late for this ensemble, best first."""
        return [
            trial
            for trial in self.ranked
            if trial.status == "complete"
            and trial.purpose in ("search", "finalist")
            and (trial.ended_at or 0) > record.created_at
        ]

    @property
    def bases(self) -> list[Basis]:
        return list(dict.fromkeys(split.basis for split in self.splits.values()))

    @property
    def lack(self) -> str:
        """Why nothing can be scored on all of dev yet. Empty if something can."""
        folds = self.manifest.space.data.folds
        if has_candidate(self.trials, folds):
            return ""
        return "no configuration is complete on every fold" if folds else "no trial is complete"

    def count(self, *statuses: str) -> int:
        return sum(trial.status in statuses for trial in self.trials)

    def reason(self, trial: Trial) -> str:
        """Why it ended. With --no-text an error is cut to its type, as it may quote a sentence."""
        if trial.status != "failed" or self.options.text:
            return trial.outcome.reason
        kind = trial.outcome.reason.partition(":")[0]
        return kind if kind.isidentifier() else "an error"

    def predictors(self, trials: int | None = None) -> dict[str, str]:
        """A label for each ensemble and for this many of the best trials, by predictor's name."""
        named = {ENSEMBLE + name: ensemble_label(record) for name, record in self.ensembles.items()}
        dev = "validation" if self.manifest.space.data.hold_out_dev else "dev"
        for trial in self.ranked[:trials]:
            f1, rows = trial.outcome.dev_f1, dev if trial.fold is None else f"fold {trial.fold}"
            score = "" if f1 is None else f", F1 {f1:.3f} on {rows}"
            named[trial.trial_id] = f"{trial.trial_id} ({trial.status}{score})"
        return named

    def ensemble_of(self, predictor: str) -> EnsembleRecord | None:
        is_one = predictor.startswith(ENSEMBLE)
        return self.ensembles.get(predictor.removeprefix(ENSEMBLE)) if is_one else None

    def as_scored_by(self, record: EnsembleRecord | None, split: Split) -> Split:
        """The split with this ensemble's bootstrap seed, so that its intervals are those stored."""
        seed = record.settings.ensemble_seed if record else split.judge.seed
        return split if seed == split.judge.seed else Split(split.name, split.rows, seed)

    def probabilities(self, predictor: str, split: Split) -> Probabilities:
        if predictor.startswith(ENSEMBLE):
            column = self.ensemble_column(predictor, split, "idiomatic_probability")
            return np.asarray(column.to_numpy(), dtype=np.float64)
        trial = pick("trial", predictor, {trial.trial_id: trial for trial in self.ranked})
        return split.of_trials(self.experiment, [trial.trial_id])

    def ensemble_column(self, predictor: str, split: Split, column: str) -> Any:
        name = pick("ensemble", predictor.removeprefix(ENSEMBLE), self.ensembles).name
        return split.column(ensembles.read_ensemble_predictions(self.experiment, name), column)

    def without_rules(self, record: EnsembleRecord, split: Split) -> Probabilities:
        """An ensemble's probabilities before its rules. NaN unless all members scored all rows."""
        members = {m.name: self.member_probabilities(m, split) for m in record.members}
        if not all(map(covers, members.values())):
            return np.full(len(split.gold), np.nan)
        return combine(record.combiners, split.judge.languages, members).astype(np.float64)

    def member_probabilities(self, member: Member, split: Split) -> Probabilities:
        """All NaN if the member's experiment is gone, or has other rows under this split's name."""
        home = self.experiment
        if member.file:
            stored = FileCandidate.of_member(home, member).predictions
            return np.array(split.column(stored, "idiomatic_probability"), dtype=np.float64)
        if member.experiment is not None:
            home = ExperimentFolder(member.experiment)
            ours = self.manifest.checksums.get(split.name)
            if not home.exists() or home.manifest().checksums.get(split.name) != ours:
                return np.full(len(split.gold), np.nan)
        return split.of_trials(home, member.trial_ids)


class Watcher:
    """Follows one folder, and reads again only what has changed."""

    def __init__(self, name: str, path: str, options: Options) -> None:
        self.name, self.experiment, self._options = name, ExperimentFolder(path), options
        self._read: dict[str, tuple[Any, Any]] = {}
        self._latest: Results | None = None
        self._changes = {"curves": 0, "endings": 0}

    def version(self, follows: str) -> int:
        """A count of changes: all for "curves", and all but trials' progress for "endings"."""
        self.results()
        return self._changes[follows]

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
        trials = shown_trials(experiment)
        lenders = {member.experiment for record in records.values() for member in record.members}
        gone = frozenset(p for p in lenders if p and not ExperimentFolder(p).exists())
        same = old is not None and old.examples is examples and old.gone == gone
        if not (old and same and (old.manifest, old.ensembles) == (manifest, records)):
            self._changes["endings"] += 1
        elif old.trials == trials:
            return old
        else:
            self._changes["endings"] += _settled(old.trials) != _settled(trials)
        self._changes["curves"] += 1
        self._latest = Results(
            self.name, experiment, self._options, manifest, examples, splits, trials, records, gone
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


def pick(kind: str, name: str | None, known: Mapping[str, _Item]) -> _Item:
    """The item of this name, or the first item if no name is given."""
    if name is None and known:
        return next(iter(known.values()))
    if name is None or name not in known:
        hint = did_you_mean(name or "", list(known)[:30]) if known else ""
        raise InputError(f'There is no {kind} "{name}" here. {hint}'.strip())
    return known[name]


def _settled(trials: list[Trial]) -> list[Trial | str]:
    return [trial.trial_id if trial.status == "running" else trial for trial in trials]
