"""What a combiner is, and what it is fitted on."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from idiomsearch.config.ensemble import EnsembleSettings, Method
from idiomsearch.data.examples import says_idiomatic
from idiomsearch.experiment.ensembles import FittedCombiner, Kind
from idiomsearch.experiment.records import ANY_LANGUAGE
from idiomsearch.metrics import f1_of_counts

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Evidence:
    """The candidates' probabilities on some dev rows, and the truth about those rows."""

    names: NDArray[np.str_]  # [candidates]
    probabilities: NDArray[np.float32]  # [candidates, rows]
    idiomatic: NDArray[np.bool_]  # [rows]
    languages: NDArray[np.str_]  # [rows]
    gflops: Mapping[str, float] = field(default_factory=dict)  # by name, if there is a budget

    def on(self, rows: NDArray[Any]) -> Self:
        columns = self.probabilities[:, rows], self.idiomatic[rows], self.languages[rows]
        return type(self)(self.names, *columns, self.gflops)

    def of(self, candidates: NDArray[np.intp]) -> Self:
        kept = self.names[candidates], self.probabilities[candidates]
        return type(self)(*kept, self.idiomatic, self.languages, self.gflops)

    def within(self, budget: float | None) -> Self:
        """From the best down, each candidate that still fits in the budget."""
        if budget is None:
            return self
        taken = []
        for candidate in self.ranking():
            if (cost := self.gflops[self.names[candidate]]) <= budget:
                taken.append(candidate)
                budget -= cost
        return self.of(np.sort(taken))

    def scores(self, probabilities: NDArray[Any] | None = None) -> Floats:
        """The macro F1 of each candidate, or of each line of other probabilities."""
        said = says_idiomatic(self.probabilities if probabilities is None else probabilities)
        both, neither = (said & self.idiomatic).sum(axis=1), (~said & ~self.idiomatic).sum(axis=1)
        return f1_of_counts(both, neither, len(self.idiomatic) - both - neither)

    def ranking(self) -> NDArray[np.intp]:
        """The candidates, best first; of equals, the earlier."""
        return np.argsort(-self.scores(), kind="stable")

    def by_name(self) -> dict[str, NDArray[np.float32]]:
        return dict(zip(self.names.tolist(), self.probabilities, strict=True))


class Shortlist:
    """The candidates that the settings allow (`eligible`), and the top few of them, best first."""

    def __init__(self, evidence: Evidence, settings: EnsembleSettings) -> None:
        evidence = evidence.within(settings.max_gflops)
        ranking = evidence.ranking()[: settings.top_members]
        if settings.member_threshold is not None:
            ranking = ranking[: max(1, (evidence.scores() >= settings.member_threshold).sum())]
        self.settings, self.eligible = settings, evidence.of(ranking)
        if not (settings.top_members or settings.members) and settings.member_threshold is None:
            ranking = ranking[: max(3, min(5, math.ceil(len(ranking) / 2)))]
        self.top = evidence.of(ranking)

    @functools.cached_property
    def by_language(self) -> dict[str, NDArray[np.str_]]:
        """The eligible names, ranked on each language's rows, or else on its neighbour's."""
        eligible = self.eligible
        ranked = {ANY_LANGUAGE: eligible.names} | {
            language: eligible.names[eligible.on(eligible.languages == language).ranking()]
            for language in filter(None, np.unique(eligible.languages).tolist())
        }
        neighbours = self.settings.neighbours.items()
        return ranked | {a: ranked[b] for a, b in neighbours if a not in ranked and b in ranked}


class Combiner(NamedTuple):
    name: Method
    title: str
    fit: Callable[[Shortlist], FittedCombiner | dict[str, FittedCombiner]]
    """Chooses the members and their weights, for all languages at once or for each."""
    formulas: Mapping[Kind, Callable[[FittedCombiner, Floats], Floats]] = {}
    """The kinds that it introduces. Each maps probabilities [members, rows] to one for each row."""
    caveats: Mapping[Kind, str] = {}
    """What to tell the reader if `fit` gives this kind."""


def equal_weights(kind: Kind, names: NDArray[np.str_]) -> FittedCombiner:
    return FittedCombiner(kind=kind, weights=dict.fromkeys(names.tolist(), 1.0))
