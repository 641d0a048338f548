"""The complete trials that count as one model: a single trial, or one for each fold."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from idiomsearch.config.space import SearchSpace
from idiomsearch.experiment.records import Scored, Trial, scored


@dataclass
class FoldSet:
    by_fold: dict[int | None, Trial] = field(default_factory=dict)
    trial_ids: list[str] = field(default_factory=list)
    """Those of its trials, and of the trials that they replaced by retraining."""
    is_ablation: bool = False

    @property
    def trials(self) -> tuple[Trial, ...]:
        return tuple(sorted(self.by_fold.values(), key=lambda trial: trial.fold or 0))

    @property
    def name(self) -> str:
        return run_name(self.trials)

    def is_whole(self, space: SearchSpace) -> bool:
        return None in self.by_fold or len(self.by_fold) >= space.data.fold_count

    def scored(self, space: SearchSpace) -> Scored:
        """The scores of its folds' rows taken together.

        A user's own metric can't be pooled without its code, so it gets the mean of the folds.
        """
        folds = [trial.outcome for trial in self.trials]
        if len(folds) == 1 or not all(fold.counts for fold in folds):
            return mean_of(folds)
        totals: dict[str, np.ndarray] = {}
        for key, counts in (item for fold in folds for item in fold.counts.items()):
            totals[key] = totals.get(key, 0) + np.array(counts)
        found = scored(totals, None)
        built_in = {
            "accuracy": 1 - totals["all"][2] / totals["all"].sum(),
            "language_f1": statistics.fmean(found.f1_by_language.values() or [found.score]),
        }
        return scored(totals, built_in.get(space.search.objective, mean_of(folds).objective))


def run_name(trials: Sequence[Trial]) -> str:
    """A trial's ID; for several folds, the first's and how many more there are: `t0004+2`."""
    return trials[0].trial_id + (f"+{len(trials) - 1}" if len(trials) > 1 else "")


def fold_sets(trials: Iterable[Trial]) -> list[FoldSet]:
    """In the order of launch. A retrained trial takes the place of the one that it repeats."""
    originals: dict[str | None, Trial] = {}
    sets: dict[str | tuple[str, int, bool], FoldSet] = defaultdict(FoldSet)
    for trial in trials:
        original = originals.get(trial.retrain_of, trial) if trial.purpose == "retrain" else trial
        originals[trial.trial_id] = original
        if trial.status == "complete":
            is_ablation = original.purpose == "ablation"
            of_folds = original.config_id, original.planned_seed, is_ablation
            found = sets[original.trial_id if trial.fold is None else of_folds]
            found.by_fold[trial.fold], found.is_ablation = trial, is_ablation
            found.trial_ids.append(trial.trial_id)
    return list(sets.values())


def whole_runs(trials: Iterable[Trial], space: SearchSpace) -> list[FoldSet]:
    """Each configuration and seed that is complete, on every fold if there are any.

    An ablation's are left out, so that it changes neither the leaderboard nor an ensemble.
    """
    return [run for run in fold_sets(trials) if run.is_whole(space) and not run.is_ablation]


def ranked_runs(trials: Iterable[Trial], space: SearchSpace) -> list[FoldSet]:
    return sorted(whole_runs(trials, space), key=lambda run: -run.scored(space).score)


def runs_by_seed(trials: Iterable[Trial], space: SearchSpace) -> dict[str, dict[int, FoldSet]]:
    """By configuration and planned seed, the whole runs of today's code, an ablation's included."""
    found = defaultdict[str, dict[int, FoldSet]](dict)
    for run in fold_sets(trials):
        if run.is_whole(space) and not (first := run.trials[0]).has_earlier_code(space):
            found[first.configuration.config_id].setdefault(first.planned_seed, run)
    return found


def mean_of(runs: Sequence[Scored]) -> Scored:
    def mean(values: Iterable[float | None]) -> float | None:
        known = [value for value in values if value is not None]
        return statistics.fmean(known) if known else None

    def means(parts: list[dict[str, float]]) -> dict[str, float]:
        names = sorted(set().union(*parts))
        return {name: statistics.fmean(p[name] for p in parts if name in p) for name in names}

    return Scored(
        dev_f1=mean(each.dev_f1 for each in runs),
        f1_by_language=means([each.f1_by_language for each in runs]),
        f1_by_corpus=means([each.f1_by_corpus for each in runs]),
        objective=mean(each.objective for each in runs),
    )
