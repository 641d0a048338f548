"""Scores and intervals."""

import numpy as np
from numpy.typing import ArrayLike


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
