"""Estimates each combiner's score by cross-validation over dev's expressions, and picks one."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold

from idiomsearch.config.ensemble import EnsembleSettings, Method
from idiomsearch.ensemble.combiners import COMBINERS, combine, fit_combiners
from idiomsearch.ensemble.combiners.base import Evidence
from idiomsearch.ensemble.judge import MIN_EXPRESSIONS, Judge
from idiomsearch.ensemble.rules import decide
from idiomsearch.experiment.ensembles import Comparison, FittedCombiner, Rules


def out_of_fold(
    evidence: Evidence,
    expressions: NDArray[np.intp],
    settings: EnsembleSettings,
    methods: Collection[Method] = COMBINERS,
) -> dict[Method, NDArray[np.float32]]:
    """For each method, every row's probability from members and weights chosen without its fold.

    Empty if dev has one expression.
    """
    count = min(settings.estimate_folds, len(np.unique(expressions)))
    if count < 2:
        return {}
    estimates = {method: np.empty(len(expressions), dtype=np.float32) for method in methods}
    folds = GroupKFold(count, shuffle=True, random_state=settings.ensemble_seed)
    for seen, unseen in folds.split(expressions, groups=expressions):
        held_out = evidence.on(unseen)
        probabilities = held_out.by_name()
        for method, combiners in fit_combiners(evidence.on(seen), settings, methods).items():
            estimates[method][unseen] = combine(combiners, held_out.languages, probabilities)
    return estimates


def compare(
    fitted: Mapping[Method, dict[str, FittedCombiner]],
    estimates: Mapping[Method, NDArray[np.float32]],
    evidence: Evidence,
    dev: Judge,
    rules: Rules,
) -> tuple[Comparison, ...]:
    """Score every combiner with these rules, and compare each with the highest estimate."""
    labels = {method: decide(rules, dev.rows, p)["label"] for method, p in estimates.items()}
    scores = {method: dev.score(predicted) for method, predicted in labels.items()}
    best = max(scores, key=lambda method: scores[method].f1, default=None)
    rows = []
    for method, combiners in fitted.items():
        combined = combine(combiners, evidence.languages, evidence.by_name())
        gap = dev.difference(labels[method], labels[best]) if best else None
        behind = gap is not None and gap.high is not None and gap.high < 0
        rows.append(
            Comparison(
                method=method,
                members=len({name for c in combiners.values() for name in c.weights}),
                fitted=dev.score(decide(rules, dev.rows, combined)["label"]),
                estimated=scores.get(method),
                against_best=gap,
                tied_with_best=not behind or dev.expression_count < MIN_EXPRESSIONS,
            )
        )
    return tuple(rows)


def choose(comparison: Sequence[Comparison], settings: EnsembleSettings) -> tuple[Method, str]:
    """The method, and a sentence that says why."""
    if settings.method != "auto":
        return settings.method, "You chose this method."
    if all(row.members == 1 for row in comparison):
        return "best", "Every method would take just one member."
    method = next(row.method for row in comparison if row.tied_with_best)
    scores = {row.method: row.estimated.f1 for row in comparison if row.estimated}
    if not scores:
        return method, "Dev is too small to compare the methods, so the simplest was chosen."
    best = max(scores, key=scores.__getitem__)
    if best == method:
        return method, "This method has the highest estimated score."
    return method, (
        f'The method "{best}" has the highest estimated score, but is not significantly better, '
        "so this simpler one was chosen."
    )
