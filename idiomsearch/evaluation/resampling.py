"""Intervals and p-values. The rows of an expression aren't independent, so they move together."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from idiomsearch.data.examples import labels_of
from idiomsearch.experiment.scores import LEVEL
from idiomsearch.metrics import f1_of_counts

BOOTSTRAP_SAMPLES = 2000
EXACT_UP_TO = 13
"""If the systems differ on no more expressions than this, every way to swap them is tried."""
SWAPS = 2**EXACT_UP_TO

Array = NDArray[Any]


def bootstrap_interval(gold: Array, runs: Array, groups: Array) -> tuple[float, float]:
    """Of the mean macro F1 of these probabilities, [runs, rows]. `groups` numbers expressions."""
    counts = _counts(gold, runs, groups)
    scores = np.mean([f1_of_counts(*(_draws(len(run)) @ run).T) for run in counts], axis=0)
    low, high = np.quantile(scores, [LEVEL / 2, 1 - LEVEL / 2])
    return float(low), float(high)


def permutation_test(
    gold: Array,
    first: Array,
    second: Array,
    groups: Array,
    *,
    widen: float = 1,
    metric: Callable[[Array], float] | None = None,
) -> tuple[float, tuple[float, float], float]:
    """The first's macro F1 minus the second's, its 95% interval, and its two-sided p-value.

    If the two were equally good, they could swap their answers on any expressions. Each such swap
    gives the true difference at which it would look just like what was seen. The p-value is from
    the share of those on either side of 0, and the interval from their quantiles, so the two agree.

    Each side is probabilities, [runs, rows]. `widen` multiplies the spread. A `metric` of one
    run's probabilities replaces macro F1, and the effects of its swaps are taken to add up.
    """
    counts = [_counts(gold, side, groups) for side in (first, second)]
    scores = [f1_of_counts(*side.sum(axis=1).T) for side in counts]
    ours, theirs = (side.mean(axis=0) for side in counts)
    if metric is None:
        differ = (ours != theirs).any(axis=1)
        moved = _swaps(int(differ.sum())) @ (theirs - ours)[differ]
        gaps = f1_of_counts(*(ours.sum(0) + moved).T) - f1_of_counts(*(theirs.sum(0) - moved).T)
        falls, difference = gaps[0] - gaps, float(scores[0].mean() - scores[1].mean())
        offset = difference - gaps[0]  # the mean of runs' scores isn't the score of their mean
    else:
        a, b = first.mean(axis=0), second.mean(axis=0)
        difference, offset = metric(a) - metric(b), 0
        effects = np.zeros(len(ours))
        for group in np.unique(groups[a != b]):
            own = groups == group
            effects[group] = difference - metric(np.where(own, b, a)) + metric(np.where(own, a, b))
        differ = effects.round(12) != 0
        falls = _swaps(int(differ.sum())) @ effects[differ]

    sizes = np.bincount(groups) / len(groups)
    swapped = _swaps(int(differ.sum())) @ sizes[differ] + _coins(len(sizes), 1) @ (sizes * ~differ)
    none = swapped == 0  # what was seen is as extreme as itself, in both directions
    points = falls / np.where(none, 1, 2 * swapped) + offset
    luck = math.copysign(1, difference) * _luck_of_seeds(scores, points[~none].var(), len(sizes))
    points = (difference + widen * (points - difference) + luck).round(12)
    below, above = np.sort(np.where(none, -1, points)), np.sort(np.where(none, 1, points))
    p = min(1.0, 2 * min((below <= 0).mean(), (above >= 0).mean()))
    tail = math.ceil(SWAPS * LEVEL / 2)
    return difference, (max(-1.0, below[tail - 1] + 0), min(1.0, above[-tail] + 0)), float(p)


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p-value, corrected for there being this many."""
    order = np.argsort(p_values, kind="stable")
    raised = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return list(raised.clip(max=1)[np.argsort(order)].tolist())


def _luck_of_seeds(scores: Sequence[Array], variance: float, expressions: int) -> Array | float:
    """Noise for each swap, as large as the error of the runs' means. Few runs give it heavy tails:
    it is Student's t, with Satterthwaite's degrees of freedom for the two variances together."""
    parts = [(side.var(ddof=1) / len(side), len(side) - 1) for side in scores if len(side) > 1]
    if not (of_seeds := sum(part for part, _ in parts)):
        return 0
    parts.append((variance, expressions - 1))
    freedom = (of_seeds + variance) ** 2 / sum(part**2 / count for part, count in parts)
    quantiles = (np.random.default_rng(2).permutation(SWAPS) + 0.5) / SWAPS
    return np.asarray(math.sqrt(of_seeds) * stdtrit(freedom, quantiles))


def _counts(gold: Array, runs: Array, groups: Array) -> Array:
    """[runs, expressions, 3]: the rows that are right with 0, right with 1, and wrong."""
    cells = 3 * groups + np.where(gold == labels_of(runs), gold, 2)
    size = 3 * (groups.max() + 1)
    return np.array([np.bincount(run, minlength=size).reshape(-1, 3) for run in cells], float)


@functools.lru_cache(maxsize=2)
def _draws(groups: int) -> Array:
    """How often each sample takes each expression: [samples, expressions]."""
    drawn = np.random.default_rng(0).integers(groups, size=(BOOTSTRAP_SAMPLES, groups))
    return np.array([np.bincount(sample, minlength=groups) for sample in drawn], float)


def _swaps(groups: int) -> Array:
    """[SWAPS, expressions]: each pattern equally often, or with more expressions, random ones."""
    if groups > EXACT_UP_TO:
        return _coins(groups, 0)
    return np.asarray(np.arange(SWAPS)[:, None] >> np.arange(groups) & 1, bool)


@functools.lru_cache(maxsize=4)
def _coins(groups: int, seed: int) -> Array:
    coins = np.random.default_rng([seed, 1]).integers(2, size=(SWAPS, groups), dtype=bool)
    coins[0] = False
    return coins
