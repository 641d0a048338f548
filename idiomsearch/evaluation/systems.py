"""A system gives probabilities for a set. Here are those that an experiment holds."""

import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from idiomsearch.config.data import Setting
from idiomsearch.config.ensemble import EnsembleSettings
from idiomsearch.data.examples import EXPOSURE_FILE, IDIOMATIC, PREDICT, SELECT
from idiomsearch.errors import StorageError
from idiomsearch.evaluation.exposure import Exposure
from idiomsearch.evaluation.sets import Probabilities, Set, sets_of
from idiomsearch.experiment import ensembles
from idiomsearch.experiment.caveats import Caveat, caveat
from idiomsearch.experiment.ensembles import EnsembleRecord, Member
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import Trial
from idiomsearch.storage import Location

Reader = Callable[[Set], ArrayLike]


@dataclass(frozen=True, eq=False)
class System:
    name: str
    sets: Mapping[str, Set]
    """Those that it may have predicted."""
    read: Reader
    """For a set, or for some of its rows. A system of several runs gives [runs, rows]."""
    exposure: Callable[[], Exposure] | None = None
    """None for a file, which doesn't say."""
    setting: Setting = "zero_shot"
    notes: tuple[Caveat, ...] = ()
    """The caveats that hold on every set."""
    estimate: Reader | None = None
    """For the set that chose it: with that choice made anew without each row's expression."""
    widen: float = 1
    """How much more its estimate varies by chance than its rows show."""

    def is_estimated(self, on: Set) -> bool:
        return on.role == SELECT and self.estimate is not None

    def runs(self, on: Set) -> Probabilities:
        """[runs, rows]"""
        read = self.estimate if self.estimate and on.role == SELECT else self.read
        return np.array(read(on), np.float32, ndmin=2)

    def probabilities(self, on: Set) -> Probabilities:
        return np.asarray(self.runs(on).mean(axis=0))

    def covers(self, on: Set) -> bool:
        return bool(np.isfinite(self.runs(on)).all())

    @property
    def fitted(self) -> Self:
        """With its own probabilities also on the set that chose it."""
        return replace(self, estimate=None)

    def estimated(self, estimate: Reader, candidates: int, settings: EnsembleSettings) -> Self:
        """Each fold helped to choose for the others, so their scores rise and fall together.

        The factor is Nadeau and Bengio's correction of a cross-validated score's standard error.
        """
        folds = settings.estimate_folds
        widen = math.sqrt(1 + folds / (folds - 1)) if candidates > 1 else 1
        return replace(self, estimate=estimate, widen=widen)


class Systems:
    """An experiment's sets, and its trials, members and ensembles as systems."""

    def __init__(self, experiment: ExperimentFolder, gold: Sequence[Set] = ()) -> None:
        """Each set of `gold` takes the place of the experiment's own of that name."""
        self.experiment, self.manifest = experiment, experiment.manifest()
        self.space, self.examples = self.manifest.space, experiment.examples()
        self.gold = {each.name: each for each in gold}
        self.sets = sets_of(self.examples) | self.gold
        self.labelled = {n: s.labelled for n, s in self.sets.items() if s.role != PREDICT}
        self.select = next((each for each in self.sets.values() if each.role == SELECT), None)
        self.files: dict[str, pa.Table] = {}
        """The predictions of members that are files, by the name of their copy."""
        self.lender = functools.cache(self._lender)
        self._exposure = functools.cache(functools.partial(self._exposure_of, self.examples))
        self._trials: dict[str, Trial] = {}

    def exposure(self, trials: Iterable[Trial] = ()) -> Exposure:
        """Of these trials: the experiment's own, with all that they inherited."""
        return self._exposure(self._trained_models(trials))

    def left_by(self, trial: Trial) -> Exposure:
        """What a trial passes on with its weights. Its own fold only chose it."""
        folds = self.examples["fold"]
        if trial.fold is not None:
            folds = pc.if_else(pc.equal(folds, trial.fold), None, folds)
        examples = self.examples.drop_columns("fold").append_column("fold", folds)
        return self._exposure_of(examples, self._trained_models([trial])).passed_on()

    def of_runs(self, name: str, runs: Sequence[Sequence[Trial]]) -> System:
        """A run is a trial, or one for each fold. Several are the seeds of a configuration."""
        trials = [trial for run in runs for trial in run]

        def read(on: Set) -> list[Probabilities]:
            return [self._mean([trial.trial_id for trial in run], on) for run in runs]

        return self.system(name, read, lambda: self.exposure(trials), *self.notes(trials))

    def of_member(self, member: Member) -> System:
        """It has no predictions if its trials are gone, or their experiment has other rows."""
        if member.file:
            return System(member.name, self.sets, _column(self._file(member)))
        theirs = self.lender(member.experiment) if self.trials_of(member) else None

        def read(on: Set) -> ArrayLike:
            checksum = self.manifest.checksums.get(on.name)
            if theirs and theirs.manifest.checksums.get(on.name) == checksum:
                return theirs._mean(member.trial_ids, on)
            return np.full(len(on), np.nan)

        return self.system(member.name, read, lambda: self.exposure_of([member]))

    def of_ensemble(self, record: EnsembleRecord, predictions: pa.Table | None = None) -> System:
        """Give `predictions` for one that isn't stored yet."""
        exposure = functools.partial(self.exposure_of, record.members)
        table = predictions
        if table is None:
            exposure = functools.partial(self.exposure_of_ensemble, record)
            table = ensembles.read_ensemble_predictions(self.experiment, record.name)
        system = self.system(record.name, _column(table), exposure, *record.notes)
        if table["estimated_label"].null_count == len(table):
            return system
        if "estimated_probability" not in table.column_names:  # formats 1 and 2 kept only labels
            said = pc.equal(table["estimated_label"], IDIOMATIC).cast(pa.float32())
            table = table.append_column("estimated_probability", said)
        estimate = _column(table, "estimated_probability")
        return system.estimated(estimate, record.candidates, record.settings)

    def system(
        self, name: str, read: Reader, exposure: Callable[[], Exposure], *notes: Caveat
    ) -> System:
        read, exposure = functools.cache(read), functools.cache(exposure)
        return System(name, self.sets, read, exposure, self.space.data.setting, notes)

    def notes(self, trials: Sequence[Trial]) -> list[Caveat]:
        """The caveats of any system that is made of these trials."""
        notes = [caveat("sample")] if self.space.data.is_sample else []
        if rows := self.space.data.max_rows:
            notes.append(caveat("max_rows", rows=rows))
        if any(trial.fold is not None for trial in trials):
            notes.append(caveat("folds"))
        if self.space.data.setting == "one_shot":
            of_heads = {trial.configuration.needs.one_shot_caveat for trial in trials}
            notes += [caveat("warning", text=text) for text in sorted(of_heads) if text]
        return notes

    def trials_of(self, member: Member) -> list[Trial]:
        """Empty if they are gone, or others have taken their place."""
        if (theirs := self.lender(member.experiment)) is None:
            return []
        if not member.trials_among(theirs._trials, theirs.manifest):
            theirs._trials = theirs.experiment.by_id()
        return member.trials_among(theirs._trials, theirs.manifest)

    def exposure_of(self, members: Iterable[Member]) -> Exposure:
        """A lender has the same sets as this experiment, but may have inherited more."""
        lenders = ((self.lender(member.experiment) or self, member) for member in members)
        parts = {theirs.exposure(self.trials_of(member)): None for theirs, member in lenders}
        return next(iter(parts)) if len(parts) == 1 else Exposure.joined(parts)

    def exposure_of_ensemble(self, record: EnsembleRecord) -> Exposure:
        """As it was stored, since a lender may be gone. Formats 1 and 2 didn't store it."""
        file = ensembles.ensemble_file(self.experiment, record.name, EXPOSURE_FILE)
        stored = Exposure.read(file.parent)
        return stored if len(stored.rows) else self.exposure_of(record.members)

    def left_to_a_refit(self, record: EnsembleRecord) -> list[Exposure]:
        """The ensemble's choices, and all that its members' experiments inherited."""
        places = {self.experiment.root, *map(Location, record.lenders)}
        inherited = map(Exposure.read, sorted(places, key=str))
        return [self.exposure_of_ensemble(record).passed_on(weights=False), *inherited]

    def _trained_models(self, trials: Iterable[Trial]) -> frozenset[str]:
        names = {n for t in trials for n in (t.configuration.backbone, t.configuration.relatedness)}
        return frozenset(name for name in self.manifest.trained if name in names)

    def _exposure_of(self, examples: pa.Table, backbones: frozenset[str]) -> Exposure:
        root = self.experiment.root
        folders = [root, *(root / self.manifest.trained[name].folder for name in sorted(backbones))]
        inherited = [Exposure.read(folder).passed_on() for folder in folders]
        if not (root / EXPOSURE_FILE).exists() and self.manifest.refit_of:  # of format 1 or 2
            source = self.lender(self.manifest.refit_of)
            inherited += [source.exposure().passed_on(weights=False)] if source else []
        return Exposure.joined([Exposure.of_examples(examples), *inherited])

    def _lender(self, place: str | None) -> "Systems | None":
        if place is None:
            return self
        return Systems(lender) if (lender := ExperimentFolder(place)).exists() else None

    def _mean(self, trial_ids: Sequence[str], on: Set) -> Probabilities:
        """A fold's rows are predicted by that fold's trial, and any other row by all of them."""
        each = np.array([_column(self.experiment.predictions([i]))(on) for i in trial_ids], float)
        if on.role != SELECT:
            return np.asarray(each.mean(axis=0), np.float32)
        with np.errstate(invalid="ignore"):
            return np.asarray(np.nansum(each, axis=0) / np.isfinite(each).sum(axis=0), np.float32)

    def _file(self, member: Member) -> pa.Table:
        if (name := str(member.file)) in self.files:
            return self.files[name]
        if not (copy := self.experiment.root / name).exists():
            raise StorageError(
                f"{copy}: the predictions of member {member.name} are missing. "
                'Run "idiomsearch ensemble" again.'
            )
        return self.experiment.read_predictions(copy)


def _column(predictions: pa.Table, name: str = "idiomatic_probability") -> Reader:
    return lambda on: on.stored(predictions, name).to_numpy()
