"""Greedy selection: adds the candidate that helps the mean most, and keeps the best step."""

from collections import Counter

import numpy as np

from idiomsearch.ensemble.combiners.base import Combiner, Shortlist
from idiomsearch.experiment.ensembles import FittedCombiner

CANDIDATES = 20
STEPS = 15


def _fit(shortlist: Shortlist) -> FittedCombiner:
    ranked = shortlist.eligible
    options = ranked.probabilities[:CANDIDATES].astype(np.float64)
    picks, best_scores = list[int](), []
    for size in range(1, STEPS + 1):
        scores = ranked.scores((options[picks].sum(axis=0) + options) / size)
        picks.append(int(scores.argmax()))
        best_scores.append(scores.max())
    names = ranked.names[picks[: np.argmax(best_scores) + 1]]
    return FittedCombiner(kind="mean", weights=dict(Counter(names.tolist())))


GREEDY = Combiner("greedy", "greedy selection", _fit)
