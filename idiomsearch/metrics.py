"""Macro F1, and bootstrap intervals that resample whole expressions."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtrit

BOOTSTRAP_SAMPLES = 2000


@dataclass(frozen=True)
class Difference:
    """One predictor's macro F1 minus another's. The rest is None if there is one expression."""

    difference: float
    low: float | None = None
    high: float | None = None
    p_value: float | None = None


def macro_f1(gold: ArrayLike, predicted: ArrayLike) -> float:
    """The task's metric. As in scikit-learn, a label that neither side has is left out."""
    right, wrong = np.equal(gold, predicted), np.not_equal(gold, predicted).sum()
    agreed = np.bincount(np.asarray(gold, np.int64)[right], minlength=2)
    return float(f1_of_counts(agreed[0], agreed[1], wrong))


def f1_by_language(gold: ArrayLike, predicted: ArrayLike, languages: ArrayLike) -> dict[str, float]:
    """Macro F1 on each language's rows. Rows of unknown language count in none."""
    gold, predicted, languages = np.asarray(gold), np.asarray(predicted), np.asarray(languages)
    return {
        str(language): macro_f1(gold[languages == language], predicted[languages == language])
        for language in np.unique(languages)
        if language
    }


def bootstrap_interval(
    gold: ArrayLike, predicted: ArrayLike, expressions: ArrayLike, *, seed: int = 0
) -> tuple[float, float] | None:
    """The 95% percentile interval of macro F1, resampling whole expressions; None given one."""
    if len(np.unique(np.asarray(expressions))) < 2:
        return None
    return _central(_resampled_f1(gold, predicted, expressions, seed))


def paired_comparison(
    gold: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    expressions: ArrayLike,
    *,
    seed: int = 0,
    widen: float = 1,
) -> Difference:
    """`first` minus `second` on the same samples of whole expressions. The p-value is two-sided.

    A side may be several trials, [trials, rows]. It then has their mean F1, and each sample also
    draws its trials anew, so that the interval covers the luck of training. `widen` multiplies
    the samples' spread, for chance that resampling the rows doesn't show.
    """
    sides = np.atleast_2d(first), np.atleast_2d(second)
    first_f1, second_f1 = (np.mean([macro_f1(gold, each) for each in side]) for side in sides)
    difference = float(first_f1 - second_f1)
    if (count := len(np.unique(np.asarray(expressions)))) < 2:
        return Difference(difference)
    rng, means = np.random.default_rng([seed, 1]), []
    for side in sides:
        scores = np.array([_resampled_f1(gold, each, expressions, seed) for each in side])
        drawn = rng.integers(len(side), size=scores.shape)  # [trials, samples]
        means.append(np.take_along_axis(scores, drawn, axis=0).mean(axis=0))
    gaps = difference + widen * _small_sample_factor(count) * (means[0] - means[1] - difference)
    tail = min(int((gaps <= 0).sum()), int((gaps >= 0).sum()))
    p_value = min(1.0, 2 * (tail + 1) / (BOOTSTRAP_SAMPLES + 1))
    return Difference(difference, *_central(gaps.clip(-1, 1)), p_value)


def f1_of_counts(agree_0: ArrayLike, agree_1: ArrayLike, wrong: ArrayLike) -> NDArray[np.float64]:
    """Many macro F1 scores at once, from counts of rows: right with 0, right with 1, and wrong."""
    right = 2 * np.array([agree_0, agree_1], dtype=np.float64)
    totals = right + np.asarray(wrong)
    scores = (right / np.maximum(totals, 1)).sum(axis=0) / np.maximum((totals > 0).sum(axis=0), 1)
    return np.asarray(scores)


def _small_sample_factor(count: int) -> float:
    """A bootstrap of few expressions is too narrow, as a normal interval is beside Student's."""
    return float(np.sqrt(count / (count - 1)) * stdtrit(count - 1, 0.975) / ndtri(0.975))


def _resampled_f1(
    gold: ArrayLike, predicted: ArrayLike, expressions: ArrayLike, seed: int
) -> NDArray[np.float64]:
    names, groups = np.unique(np.asarray(expressions), return_inverse=True)
    gold = np.asarray(gold, dtype=np.int64)
    cells = 3 * groups + np.where(gold == np.asarray(predicted), gold, 2)
    counts = np.bincount(cells, minlength=3 * len(names)).reshape(-1, 3).astype(np.float32)
    return f1_of_counts(*(_draws(len(names), seed) @ counts).T)


@functools.lru_cache(maxsize=2)
def _draws(groups: int, seed: int) -> NDArray[np.float32]:
    """How often each sample takes each group: [samples, groups]."""
    rng = np.random.default_rng(seed)
    draws = np.empty((BOOTSTRAP_SAMPLES, groups), dtype=np.float32)
    for sample in draws:
        sample[:] = np.bincount(rng.integers(groups, size=groups), minlength=groups)
    return draws


def _central(values: NDArray[Any]) -> tuple[float, float]:
    low, high = np.quantile(values, [0.025, 0.975])
    return float(low), float(high)


def _accuracy(idiomatic: NDArray[Any], probability: NDArray[Any], language: NDArray[Any]) -> float:
    return float(np.mean(idiomatic == (probability >= 0.5)))


def _language_f1(
    idiomatic: NDArray[Any], probability: NDArray[Any], language: NDArray[Any]
) -> float:
    scores = f1_by_language(idiomatic, probability >= 0.5, language).values()
    return float(np.mean([*scores] or macro_f1(idiomatic, probability >= 0.5)))


OBJECTIVES = {"accuracy": _accuracy, "language_f1": _language_f1}
"""What a search can maximise in place of macro F1. They take what a user's own metric takes."""
