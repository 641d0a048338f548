"""The gradient of one batch."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from idiomsearch.config.parts import BUILT_IN
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.heads.base import one_for_each
from idiomsearch.models.inputs import Batch, Inputs, to_device
from idiomsearch.models.tokens import Ints
from idiomsearch.training.exemplars import Exemplars


class Objective(Protocol):
    def add_gradient(
        self, model: Classifier, rows: Ints, batch: Ints, scaler: torch.amp.GradScaler
    ) -> Tensor:
        """Add the gradient of `rows`, a part of `batch`, and return their part of its loss."""


@dataclass(frozen=True)
class IdiomObjective:
    """The loss, weighted by row, with R-Drop and adversarial training if they are on.

    What it returns is always the head's own cross-entropy, which the test for a collapse reads.
    """

    inputs: Inputs
    idiomatic: NDArray[np.bool_]
    weights: NDArray[np.float64]
    exemplars: Exemplars | None = None

    def add_gradient(
        self, model: Classifier, rows: Ints, batch: Ints, scaler: torch.amp.GradScaler
    ) -> Tensor:
        configuration, head, device = model.configuration, model.head, model.device
        part = model.batch(self.inputs, rows)
        idiomatic = to_device(self.idiomatic[rows], device.place)
        weights = to_device(self.weights[rows] / len(batch), device.place).to(device.weight_dtype)
        if self.exemplars:
            part = replace(part, exemplars=self.exemplars.for_training(rows, batch))
        if configuration.adversarial:
            width = model.encoder.model.get_input_embeddings().embedding_dim
            probe = weights.new_zeros(len(part.ids), width).requires_grad_()
            part = replace(part, nudge=probe, frozen=None)  # the cache knows nothing of a nudge

        scores = model(part)
        objective = losses(model, scores, part, idiomatic)
        if configuration.rdrop:
            again = model(part)
            divergence = _symmetric_divergence(head.logits(scores, part), head.logits(again, part))
            objective = (objective + losses(model, again, part, idiomatic)) / 2
            objective = objective + configuration.rdrop * divergence
        scaler.scale(objective @ weights).backward()

        if configuration.adversarial:
            nudge = configuration.adversarial * _steepest_direction(part)
            held = None if part.exemplars is None else part.exemplars.detach()
            part = replace(part, nudge=nudge, exemplars=held)
            scaler.scale(losses(model, model(part), part, idiomatic) @ weights).backward()
        return head.losses(scores.detach(), part, idiomatic) @ weights


def losses(model: Classifier, scores: Tensor, batch: Batch, idiomatic: Tensor) -> Tensor:
    """Each example's loss, [B]. Label smoothing mixes in a little of the other label's."""
    configuration, head = model.configuration, model.head

    def given(labels: Tensor) -> Tensor:
        if configuration.loss in BUILT_IN["loss"]:
            return head.losses(scores, batch, labels)
        own = model.code.get(configuration.loss, configuration)
        found = own(head.logits(scores, batch), labels.to(scores.dtype))
        return one_for_each(found, batch, f'loss "{configuration.loss}"')

    if other := configuration.label_smoothing / 2:
        return (1 - other) * given(idiomatic) + other * given(~idiomatic)
    return given(idiomatic)


def _symmetric_divergence(first: Tensor, second: Tensor) -> Tensor:
    """The mean of the two Kullback-Leibler divergences between coins with these log-odds."""
    return (first.sigmoid() - second.sigmoid()) * (first - second) / 2


def _steepest_direction(batch: Batch) -> Tensor:
    """The nudge's gradient at length 1 for each example, so that batching doesn't change it."""
    assert batch.nudge is not None and batch.nudge.grad is not None
    gradient = batch.nudge.grad  # [T, embedding]
    squares = gradient.new_zeros(len(batch.flags))
    squares.index_add_(0, batch.examples, gradient.square().sum(1))
    # No gradient gives no nudge, and so does an overflow in fp16, whose step is skipped anyway.
    return (gradient / squares.sqrt()[batch.examples, None]).nan_to_num(0, 0, 0)
