"""The gradient of one batch."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from idiomsearch.models.classifier import Classifier
from idiomsearch.models.inputs import Batch, Inputs, to_device
from idiomsearch.models.tokens import Ints


@dataclass(frozen=True)
class Labelled:
    """Inputs with what the loss needs for each row."""

    inputs: Inputs
    idiomatic: NDArray[np.bool_]
    weights: NDArray[np.float64]


def add_gradient(
    model: Classifier, data: Labelled, rows: Ints, batch_size: int, scaler: torch.amp.GradScaler
) -> Tensor:
    """Add the gradient of `rows`, a part of a batch, and return their part of the batch's loss."""
    configuration, head, device = model.configuration, model.head, model.device
    batch = model.batch(data.inputs, rows)
    idiomatic = to_device(data.idiomatic[rows], device.place)
    weights = to_device(data.weights[rows] / batch_size, device.place).to(device.weight_dtype)
    if configuration.adversarial:
        width = model.encoder.model.get_input_embeddings().embedding_dim
        probe = weights.new_zeros(len(batch.ids), width).requires_grad_()
        batch = replace(batch, nudge=probe, frozen=None)  # the cache knows nothing of the nudge

    scores = model(batch)
    objective = losses = head.losses(scores, batch, idiomatic)
    if configuration.rdrop:
        again = model(batch)
        divergence = _symmetric_divergence(head.logits(scores, batch), head.logits(again, batch))
        objective = (losses + head.losses(again, batch, idiomatic)) / 2
        objective = objective + configuration.rdrop * divergence
    scaler.scale(objective @ weights).backward()

    if configuration.adversarial:
        batch = replace(batch, nudge=configuration.adversarial * _steepest_direction(batch))
        scaler.scale(head.losses(model(batch), batch, idiomatic) @ weights).backward()
    return losses.detach() @ weights


def _symmetric_divergence(first: Tensor, second: Tensor) -> Tensor:
    """The mean of the two Kullback-Leibler divergences between coins with these log-odds."""
    return (first.sigmoid() - second.sigmoid()) * (first - second) / 2


def _steepest_direction(batch: Batch) -> Tensor:
    """The nudge's gradient at length 1 for each example, so that batching doesn't change it."""
    assert batch.nudge is not None and batch.nudge.grad is not None
    gradient = batch.nudge.grad  # [T, embedding]
    squares = gradient.new_zeros(len(batch.roles))
    squares.index_add_(0, batch.examples, gradient.square().sum(1))
    # No gradient gives no nudge, and so does an overflow in fp16, whose step is skipped anyway.
    return (gradient / squares.sqrt()[batch.examples, None]).nan_to_num(0, 0, 0)
