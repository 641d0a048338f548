"""Estimates each combiner's score by cross-validation over expressions, and picks one."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold

from idiomsearch.config.ensemble import EnsembleSettings, Method
from idiomsearch.data.examples import IDIOMATIC, labels_of
from idiomsearch.ensemble.combiners import COMBINERS, combine, fit_combiners
from idiomsearch.ensemble.combiners.base import Evidence
from idiomsearch.evaluation.scoring import Metric, corrected, difference, score
from idiomsearch.evaluation.sets import Probabilities, Set
from idiomsearch.evaluation.systems import System
from idiomsearch.experiment.ensembles import Comparison, FittedCombiner
from idiomsearch.metrics import macro_f1

Folds = Sequence[tuple[NDArray[np.intp], NDArray[np.intp]]]
"""For each fold, the rows of all the others, and its own."""


def expression_folds(groups: NDArray[np.intp], settings: EnsembleSettings) -> Folds:
    """Empty if there is one expression."""
    if (count := min(settings.estimate_folds, len(np.unique(groups)))) < 2:
        return []
    folds = GroupKFold(count, shuffle=True, random_state=settings.ensemble_seed)
    return list(folds.split(groups, groups=groups))


def out_of_fold(
    evidence: Evidence,
    folds: Folds,
    settings: EnsembleSettings,
    methods: Collection[Method] = COMBINERS,
) -> dict[Method, Probabilities]:
    """For each method, every row's probability from members and weights chosen without its fold."""
    estimates = {m: np.empty(len(evidence.idiomatic), np.float32) for m in methods if folds}
    for seen, unseen in folds:
        held_out = evidence.on(unseen)
        probabilities = held_out.by_name()
        for method, combiners in fit_combiners(evidence.on(seen), settings, methods).items():
            estimates[method][unseen] = combine(combiners, held_out.languages, probabilities)
    return estimates


def compare(
    fitted: Mapping[Method, dict[str, FittedCombiner]],
    systems: Mapping[Method, System],
    on: Set,
    metric: Metric | None,
) -> tuple[Comparison, ...]:
    """Score every combiner, and test each against the best estimate: by `metric`, or else F1."""

    def worth(system: System) -> float:
        if metric is None:
            return macro_f1(on.gold, labels_of(system.probabilities(on)))
        return metric(on.gold == IDIOMATIC, system.probabilities(on), on.languages)

    def uncalibrated(system: System) -> Any:
        found = score(system, on)
        return found and found.model_copy(update={"calibration_error": None})

    estimated = {method: system for method, system in systems.items() if system.estimate}
    gaps = {}
    if best := max(estimated.values(), key=worth, default=None):
        others = {method: system for method, system in estimated.items() if system is not best}
        tests = [difference(system, best, on, metric=metric) for system in others.values()]
        gaps = dict(zip(others, corrected(tests), strict=True))
    return tuple(
        Comparison(
            method=method,
            members=len({name for own in fitted[method].values() for name in own.weights}),
            fitted=uncalibrated(system.fitted),
            estimated=uncalibrated(system) if system.estimate else None,
            against_best=gaps.get(method),
        )
        for method, system in systems.items()
    )


def choose(comparison: Sequence[Comparison], settings: EnsembleSettings) -> tuple[Method, str]:
    """The method, and a sentence that says why."""
    if settings.method != "auto":
        return settings.method, "You chose this method."
    if all(row.members == 1 for row in comparison):
        return "best", "Every method would take just one member."
    row = next(r for r in comparison if not (r.against_best and r.against_best.is_significant))
    if row.estimated is None:
        return row.method, "One expression is too few to compare methods, so this is the simplest."
    if row.against_best is None:
        return row.method, "This method has the highest estimated score."
    return row.method, (
        f'The method "{row.against_best.second}" has the highest estimated score, but its lead is '
        "not significant, so this simpler one was chosen."
    )
