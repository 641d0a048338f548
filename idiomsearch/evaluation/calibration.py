"""Probabilities that mean what they say: of the labels given with 0.8, four in five are right."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from idiomsearch.data.examples import labels_of, says_idiomatic
from idiomsearch.evaluation.sets import Probabilities
from idiomsearch.experiment.ensembles import Calibration


def fit_calibration(gold: NDArray[np.int8], probabilities: Probabilities) -> Calibration:
    """Platt's scaling of the confidence, with a weak pull towards no change for small sets."""
    from scipy.optimize import minimize  # only here, so that predicting starts sooner

    sureness, right = _sureness(probabilities), labels_of(probabilities) == gold

    def loss(fit: NDArray[Any]) -> tuple[float, NDArray[Any]]:
        odds, change = fit[0] * sureness + fit[1], fit - [1, 0]
        error = expit(odds) - right
        value = (np.logaddexp(0, odds) - right * odds).sum() + change @ change / 2
        return value, np.array([error @ sureness, error.sum()]) + change

    slope, shift = minimize(loss, [1, 0], jac=True, bounds=[(0.01, None), (0, None)]).x
    return Calibration(slope=slope, shift=shift)


def calibrated(calibration: Calibration, probabilities: Probabilities) -> Probabilities:
    confidence = expit(calibration.slope * _sureness(probabilities) + calibration.shift)
    literal = np.minimum(1 - confidence, 0.4999)  # a half would be idiomatic
    return np.asarray(np.where(says_idiomatic(probabilities), confidence, literal), np.float32)


def reliability(gold: NDArray[np.int8], probabilities: Probabilities) -> tuple[NDArray[Any], ...]:
    """Rows are binned by the confidence in their label, in steps of 0.1. For each bin that has
    any: the mean confidence, the share that is right, and the number of rows."""
    confidence = np.maximum(probabilities, 1 - probabilities)
    rows = np.bincount(bins := np.minimum(10 * confidence, 9).astype(int))
    sums = np.bincount(bins, confidence), np.bincount(bins, gold == labels_of(probabilities))
    return *(each[rows > 0] / rows[rows > 0] for each in sums), rows[rows > 0]


def calibration_error(gold: NDArray[np.int8], runs: Probabilities) -> float | None:
    """The mean gap between those two, over rows. None for a system that gives only labels."""
    if np.isin(runs, (0, 1)).all():
        return None
    bins = (reliability(gold, run) for run in runs)
    return float(np.mean([np.average(abs(said - true), weights=n) for said, true, n in bins]))


def _sureness(probabilities: Probabilities) -> NDArray[np.float64]:
    return np.asarray(abs(logit(np.asarray(probabilities, float).clip(1e-6, 1 - 1e-6))))
