"""Successive halving as a function of learning curves, so that it survives a restart."""

import bisect
import json
from collections.abc import Sequence
from contextlib import suppress

from idiomsearch.config.search import SearchSettings
from idiomsearch.experiment.records import Evaluation
from idiomsearch.storage import Location

_FILE = "rungs.json"


def rung_scores(curve: Sequence[Evaluation], settings: SearchSettings) -> list[float]:
    """The best dev F1 so far, at the first evaluation on or after each rung."""
    scores: list[float] = []
    best, rung_epoch = 0.0, settings.first_rung_epochs
    for evaluation in curve:
        best = max(best, evaluation.dev_f1)
        while evaluation.epoch >= rung_epoch - 1e-9:
            scores.append(best)
            rung_epoch *= settings.reduction_factor
    return scores


class Rungs:
    """The scores that trials had at each rung. The driver keeps them; workers read the cutoffs."""

    def __init__(self, settings: SearchSettings) -> None:
        self._settings = settings
        self._ascending: list[list[float]] = []
        self._reached: dict[str, int] = {}

    def add(self, trial_id: str, curve: Sequence[Evaluation]) -> None:
        """Take in the rungs that this trial has reached since it was last added."""
        scores = rung_scores(curve, self._settings)
        for rung in range(self._reached.get(trial_id, 0), len(scores)):
            if rung == len(self._ascending):
                self._ascending.append([])
            bisect.insort(self._ascending[rung], scores[rung])
            self._reached[trial_id] = rung + 1

    def cutoffs(self) -> list[float]:
        """What the next trial needs at each rung. The rule is that of Optuna's pruner."""
        factor = self._settings.reduction_factor
        return [scores[-max(1, (len(scores) + 1) // factor)] for scores in self._ascending]


def write_cutoffs(root: Location, cutoffs: list[float]) -> None:
    (root / _FILE).write_bytes(json.dumps(cutoffs).encode())


def read_cutoffs(root: Location) -> list[float]:
    with suppress(FileNotFoundError):
        return list(json.loads((root / _FILE).read_bytes()))
    return []
