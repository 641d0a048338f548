"""The complete trials that count as one model: a single trial, or one for each fold."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from idiomsearch.experiment.records import Trial


@dataclass
class FoldSet:
    by_fold: dict[int | None, Trial] = field(default_factory=dict)
    trial_ids: list[str] = field(default_factory=list)
    """Those of its trials, and of the trials that they replaced by retraining."""

    @property
    def trials(self) -> tuple[Trial, ...]:
        return tuple(sorted(self.by_fold.values(), key=lambda trial: trial.fold or 0))

    def covers(self, folds: Iterable[int]) -> bool:
        return None in self.by_fold or all(fold in self.by_fold for fold in folds)


def fold_sets(trials: Iterable[Trial]) -> list[FoldSet]:
    """In the order of launch. A retrained trial takes the place of the one that it repeats."""
    originals: dict[str | None, Trial] = {}
    sets: dict[str | tuple[str, int], FoldSet] = defaultdict(FoldSet)
    for trial in trials:
        original = originals.get(trial.retrain_of, trial) if trial.purpose == "retrain" else trial
        originals[trial.trial_id] = original
        if trial.status == "complete":
            alone = trial.fold is None
            found = sets[
                original.trial_id if alone else (original.config_id, original.planned_seed)
            ]
            found.by_fold[trial.fold] = trial
            found.trial_ids.append(trial.trial_id)
    return list(sets.values())


def has_candidate(trials: Iterable[Trial], folds: int | None) -> bool:
    """Whether some configuration and seed is complete, on every fold if there are any."""
    return any(found.covers(range(folds or 0)) for found in fold_sets(trials))
