"""Choosing members and fitting each combiner, on some of dev's rows."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from idiomsearch.config.ensemble import EnsembleSettings, Method
from idiomsearch.data.examples import says_idiomatic
from idiomsearch.ensemble.stackers import can_stack, fit_label_stacker, fit_probability_stacker
from idiomsearch.experiment.ensembles import Combiner
from idiomsearch.experiment.records import ANY_LANGUAGE
from idiomsearch.metrics import f1_of_counts

GREEDY_CANDIDATES = 20
GREEDY_STEPS = 15

_PER_LANGUAGE = {"best_per_language": 1, "top3": 3, "top5": 5, "top10": 10}


@dataclass(frozen=True)
class Evidence:
    """All that a combiner may be fitted on."""

    names: NDArray[np.str_]  # [candidates]
    probabilities: NDArray[np.float32]  # [candidates, rows]
    idiomatic: NDArray[np.bool_]  # [rows]
    languages: NDArray[np.str_]  # [rows]

    def on(self, rows: NDArray[Any]) -> Self:
        columns = self.probabilities[:, rows], self.idiomatic[rows], self.languages[rows]
        return type(self)(self.names, *columns)

    def of(self, candidates: NDArray[np.intp]) -> Self:
        kept = self.names[candidates], self.probabilities[candidates]
        return type(self)(*kept, self.idiomatic, self.languages)

    def scores(self) -> NDArray[np.float64]:
        return _scores(self.probabilities, self.idiomatic)

    def ranking(self) -> NDArray[np.intp]:
        """The candidates, best first; of equals, the earlier."""
        return np.argsort(-self.scores(), kind="stable")

    def by_name(self) -> dict[str, NDArray[np.float32]]:
        return dict(zip(self.names.tolist(), self.probabilities, strict=True))


def fit_combiners(
    methods: Iterable[Method], evidence: Evidence, settings: EnsembleSettings
) -> dict[Method, dict[str, Combiner]]:
    """For each method, the combiner of each language."""
    ranking = evidence.ranking()[: settings.top_members]
    if settings.member_threshold is not None:
        passing = int((evidence.scores() >= settings.member_threshold).sum())
        ranking = ranking[: max(1, passing)]
    eligible = evidence.of(ranking)
    count = len(ranking)
    if not (settings.top_members or settings.members) and settings.member_threshold is None:
        count = min(count, max(3, min(5, math.ceil(count / 2))))
    top = evidence.of(ranking[:count])
    by_language = {ANY_LANGUAGE: eligible.names} | {
        language: eligible.names[eligible.on(eligible.languages == language).ranking()]
        for language in np.unique(eligible.languages).tolist()
        if language
    }
    by_language |= {
        language: by_language[neighbour]
        for language, neighbour in settings.neighbours.items()
        if language not in by_language and neighbour in by_language
    }
    return {
        method: (
            {key: _equal("mean", names[:size]) for key, names in by_language.items()}
            if (size := _PER_LANGUAGE.get(method))
            else {ANY_LANGUAGE: _fit(method, eligible, top, settings.ensemble_seed)}
        )
        for method in methods
    }


def _fit(method: Method, eligible: Evidence, top: Evidence, seed: int) -> Combiner:
    """A stacker with too few rows to fit becomes the vote or the mean of the same members."""
    if method == "best":
        return _equal("mean", top.names[:1])
    if method == "greedy":
        return _greedy(eligible)
    if method == "stacker" and can_stack(top.idiomatic):
        return fit_label_stacker(top.names.tolist(), top.probabilities, top.idiomatic, seed)
    if method == "probability_stacker" and can_stack(top.idiomatic):
        return fit_probability_stacker(top.names.tolist(), top.probabilities, top.idiomatic)
    return _equal("vote" if method in ("vote", "stacker") else "mean", top.names)


def _equal(kind: Literal["mean", "vote"], names: NDArray[np.str_]) -> Combiner:
    return Combiner(kind=kind, weights=dict.fromkeys(names.tolist(), 1.0))


def _greedy(ranked: Evidence) -> Combiner:
    """Add, again and again, the candidate that helps the mean most; keep the best stage."""
    options = ranked.probabilities[:GREEDY_CANDIDATES].astype(np.float64)
    total = np.zeros(options.shape[1])
    picks, stages = [], []
    for size in range(1, GREEDY_STEPS + 1):
        scores = _scores((total + options) / size, ranked.idiomatic)
        picks.append(int(scores.argmax()))
        stages.append(scores.max())
        total += options[picks[-1]]
    counts = Counter(picks[: int(np.argmax(stages)) + 1])
    return Combiner(kind="mean", weights={str(ranked.names[i]): n for i, n in counts.items()})


def _scores(probabilities: NDArray[Any], idiomatic: NDArray[np.bool_]) -> NDArray[np.float64]:
    said = says_idiomatic(probabilities)
    both, neither = (said & idiomatic).sum(axis=1), (~said & ~idiomatic).sum(axis=1)
    return f1_of_counts(both, neither, len(idiomatic) - both - neither)
