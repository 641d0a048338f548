"""Pruning by folds: a configuration that is clearly behind the leader skips its other folds.

The driver asks as it commits a trial, and records that trial as pruned. Nothing is asked again.
"""

import math
import statistics
from collections.abc import Iterable

from scipy.special import stdtrit

from idiomsearch.config.space import SearchSpace
from idiomsearch.experiment.records import Trial
from idiomsearch.experiment.standings import standings

_CONFIDENCE = 0.95
_LEAST_SPREAD = 0.01
"""Two or three gaps may be alike by chance, which would make any of them look certain."""


def why_behind(trial: Trial, trials: Iterable[Trial], space: SearchSpace) -> str:
    """Why a trial that has just trained to its end is its proposal's last, or else nothing.

    Its proposal's folds so far are paired with the same folds of the best configuration that has
    them all, in a one-sided t-test. A signed-rank test could not decide on fewer than five.
    """
    folds = space.data.fold_count
    is_candidate = trial.purpose == "search" and trial.status == "complete"
    if not folds or not space.search.pruning or not is_candidate:
        return ""
    others = [t for t in trials if t.purpose == "search" and t.trial_id != trial.trial_id]
    own = [trial, *(t for t in others if t.proposal == trial.proposal)]
    scores = {t.fold: t.outcome.score for t in own if t.status == "complete"}
    begun = len({(t.planned_seed, t.fold) for t in own})
    if len(scores) < 2 or begun >= folds:
        return ""
    if not (best := next((s for s in standings(others, space) if s.runs), None)):
        return ""
    leader = [trial for run in best.runs for trial in run.trials]
    theirs = {fold: [t.outcome.score for t in leader if t.fold == fold] for fold in scores}
    gaps = [statistics.fmean(theirs[fold]) - f1 for fold, f1 in scores.items()]
    error = max(statistics.stdev(gaps), _LEAST_SPREAD) / math.sqrt(len(gaps))
    if (gap := statistics.fmean(gaps)) <= stdtrit(len(gaps) - 1, _CONFIDENCE) * error:
        return ""
    return (
        f"stopped after {len(gaps)} of {folds} folds: it scores {gap:.3f} less on them than the "
        f"best configuration, that of {leader[0].trial_id}"
    )
