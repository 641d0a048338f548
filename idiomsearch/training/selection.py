"""Choosing checkpoints, and holding their weights and dev predictions together."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from idiomsearch.experiment.records import ANY_LANGUAGE, Checkpoint, Evaluation


@dataclass
class Selection:
    """The evaluations so far, and what belongs to the checkpoints that they favour."""

    per_language: bool
    neighbours: Mapping[str, str]
    fixed_steps: Mapping[str, int] | None = None
    """For a refit: the step to take for each language, whatever it scores."""
    curve: list[Evaluation] = field(default_factory=list)
    weights: dict[int, dict[str, Tensor]] = field(default_factory=dict)
    dev_probabilities: dict[int, NDArray[np.float32]] = field(default_factory=dict)

    def add(
        self,
        evaluation: Evaluation,
        probabilities: NDArray[np.float32],
        take_weights: Callable[[], dict[str, Tensor]],
    ) -> None:
        self.curve.append(evaluation)
        steps = {checkpoint.step for checkpoint in self.checkpoints().values()}
        for outdone in self.weights.keys() - steps:
            del self.weights[outdone], self.dev_probabilities[outdone]
        if evaluation.step in steps:
            self.weights[evaluation.step] = take_weights()
            self.dev_probabilities[evaluation.step] = probabilities

    def checkpoints(self) -> dict[str, Checkpoint]:
        """Each language's best evaluation, the earliest of equals. Empty if none is finite."""
        sound = {e.step: e for e in self.curve if e.loss is not None}
        if not sound:
            return {}
        if self.fixed_steps is not None:
            latest = sound[max(sound)]
            chosen = {name: sound.get(step, latest) for name, step in self.fixed_steps.items()}
        else:
            chosen = {ANY_LANGUAGE: max(sound.values(), key=lambda e: e.score)}
            if self.per_language:
                for language in chosen[ANY_LANGUAGE].f1_by_language:
                    chosen[language] = max(sound.values(), key=lambda e: e.f1_by_language[language])
                chosen = {a: chosen[b] for a, b in self.neighbours.items() if b in chosen} | chosen
        return {name: Checkpoint(step=e.step, epoch=e.epoch) for name, e in chosen.items()}
