"""Scores and intervals."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

BOOTSTRAP_SAMPLES = 2000


class PairedComparison(NamedTuple):
    """One system's macro F1 less another's. With one expression there is only the difference."""

    difference: float
    low: float | None
    high: float | None
    p_value: float | None


def macro_f1(gold: ArrayLike, predicted: ArrayLike) -> float:
    """The task's metric. As in scikit-learn, a label that neither side has is left out."""
    pairs = 2 * np.asarray(gold, dtype=np.int64) + np.asarray(predicted, dtype=np.int64)
    confusion = np.bincount(pairs, minlength=4).reshape(2, 2)
    totals = confusion.sum(axis=0) + confusion.sum(axis=1)
    present = totals > 0
    return float(np.mean(2 * confusion.diagonal()[present] / totals[present]))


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
    scores = _resampled_f1(gold, predicted, expressions, seed)
    return None if scores is None else _central(scores)


def paired_comparison(
    gold: ArrayLike, first: ArrayLike, second: ArrayLike, expressions: ArrayLike, *, seed: int = 0
) -> PairedComparison:
    """`first` less `second` on the same samples of whole expressions. The p-value is two-sided."""
    difference = macro_f1(gold, first) - macro_f1(gold, second)
    ours, theirs = (_resampled_f1(gold, labels, expressions, seed) for labels in (first, second))
    if ours is None or theirs is None:
        return PairedComparison(difference, None, None, None)
    tail = min(int((ours <= theirs).sum()), int((ours >= theirs).sum()))
    p_value = min(1.0, 2 * (tail + 1) / (BOOTSTRAP_SAMPLES + 1))
    return PairedComparison(difference, *_central(ours - theirs), p_value)


def f1_of_counts(agree_0: ArrayLike, agree_1: ArrayLike, wrong: ArrayLike) -> NDArray[np.float64]:
    """`macro_f1` of many systems at once, from their rows right on each label, and wrong."""
    right = 2 * np.array([agree_0, agree_1], dtype=np.float64)
    totals = right + np.asarray(wrong)
    scores = (right / np.maximum(totals, 1)).sum(axis=0) / np.maximum((totals > 0).sum(axis=0), 1)
    return np.asarray(scores)


def _resampled_f1(
    gold: ArrayLike, predicted: ArrayLike, expressions: ArrayLike, seed: int
) -> NDArray[np.float64] | None:
    names, groups = np.unique(np.asarray(expressions), return_inverse=True)
    if len(names) < 2:
        return None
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
