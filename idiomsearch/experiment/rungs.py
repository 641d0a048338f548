"""Pruning by successive halving: at set epochs, the rungs, a trial is compared with the others.

It is computed from the stored learning curves, so it survives a restart.
"""

import json
import math
from collections.abc import Sequence
from itertools import zip_longest

from pydantic import RootModel

from idiomsearch.config.search import SearchSettings
from idiomsearch.experiment.folder import read_if_sound
from idiomsearch.experiment.records import Evaluation
from idiomsearch.storage import Location

_FILE = "rungs.json"


def rung_scores(curve: Sequence[Evaluation], settings: SearchSettings) -> list[float]:
    """The best score so far, at the first evaluation on or after each rung."""
    scores: list[float] = []
    best, rung_epoch = -math.inf, settings.first_rung_epochs
    for evaluation in curve:
        best = max(best, evaluation.score)
        while evaluation.epoch >= rung_epoch - 1e-9:
            scores.append(best)
            rung_epoch *= settings.reduction_factor
    return scores


class Rungs:
    """The scores that trials had at each rung. The driver keeps them; workers read the cutoffs."""

    def __init__(self, settings: SearchSettings) -> None:
        self._settings = settings
        self._scores: dict[str, list[float]] = {}

    def add(self, trial_id: str, curve: Sequence[Evaluation]) -> None:
        """Take in the rungs that this trial has reached since it was last added."""
        known = self._scores.setdefault(trial_id, [])
        known += rung_scores(curve, self._settings)[len(known) :]

    def cutoffs(self) -> list[float]:
        """The score that a trial needs at each rung to continue, by the rule of Optuna's pruner."""
        factor = self._settings.reduction_factor
        by_rung = zip_longest(*self._scores.values())
        rungs = [sorted(f1 for f1 in rung if f1 is not None) for rung in by_rung]
        return [scores[-max(1, (len(scores) + 1) // factor)] for scores in rungs]


def write_cutoffs(root: Location, cutoffs: list[float]) -> None:
    (root / _FILE).write_bytes(json.dumps(cutoffs).encode())


def read_cutoffs(root: Location) -> list[float]:
    """Empty, which prunes nothing, if the file is missing or damaged."""
    cutoffs = read_if_sound(root / _FILE, RootModel[list[float]])
    return cutoffs.root if cutoffs else []
