"""Macro F1, and the other scores that a search can maximise."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Counts = tuple[int, int, int]
"""How many rows are right with label 0, right with label 1, and wrong."""


def count_rows(gold: ArrayLike, predicted: ArrayLike) -> Counts:
    right = np.equal(gold, predicted)
    agreed = np.bincount(np.asarray(gold, np.int64)[right], minlength=2)
    return int(agreed[0]), int(agreed[1]), int((~right).sum())


def counts_by(gold: ArrayLike, predicted: ArrayLike, names: ArrayLike) -> dict[str, Counts]:
    """For the rows of each name, such as a language. Rows with an empty name count in none."""
    gold, predicted, names = np.asarray(gold), np.asarray(predicted), np.asarray(names)
    return {
        str(name): count_rows(gold[names == name], predicted[names == name])
        for name in np.unique(names)
        if name
    }


def f1_of_counts(agree_0: ArrayLike, agree_1: ArrayLike, wrong: ArrayLike) -> NDArray[np.float64]:
    """Many macro F1 scores at once, each from its `Counts`."""
    right = 2 * np.array([agree_0, agree_1], dtype=np.float64)
    totals = right + np.asarray(wrong)
    scores = (right / np.maximum(totals, 1)).sum(axis=0) / np.maximum((totals > 0).sum(axis=0), 1)
    return np.asarray(scores)


def macro_f1(gold: ArrayLike, predicted: ArrayLike) -> float:
    """The task's metric. As in scikit-learn, a label that neither side has is left out."""
    return float(f1_of_counts(*count_rows(gold, predicted)))


def _accuracy(idiomatic: NDArray[Any], probability: NDArray[Any], language: NDArray[Any]) -> float:
    return float(np.mean(idiomatic == (probability >= 0.5)))


def _language_f1(idiomatic: NDArray[Any], probability: NDArray[Any], names: NDArray[Any]) -> float:
    said = probability >= 0.5
    counts = list(counts_by(idiomatic, said, names).values()) or [count_rows(idiomatic, said)]
    return float(f1_of_counts(*np.transpose(counts)).mean())


OBJECTIVES = {"accuracy": _accuracy, "language_f1": _language_f1}
"""What a search can maximise in place of macro F1. They take what a user's own metric takes."""
