"""Trying the user's own code before a search starts, so that its errors show at once."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import torch

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.own_code import Code
from idiomsearch.config.space import SearchSpace
from idiomsearch.data.examples import CHOSEN_ON
from idiomsearch.data.numbers import head_inputs
from idiomsearch.errors import InputError
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.device import plain_torch
from idiomsearch.models.heads.base import Head, one_for_each
from idiomsearch.models.inputs import Batch, Inputs
from idiomsearch.training.predictions import objective_score

_ROWS = 3


def rehearse(
    space: SearchSpace, models: Mapping[str, Backbone], examples: pa.Table, code: Code
) -> None:
    """Features run on every example. The rest gets made-up numbers, so no weights are needed."""
    corners = (
        part.resolve(point)[0]
        for part in space.with_try_first()
        for point in part.corners("head", "loss", "own_features")
    )
    # The other inputs of a head are computed by workers, later.
    bare = {"relatedness": None, "locality_features": False}
    with code.explaining_errors(), plain_torch():
        if len(dev := examples.filter(CHOSEN_ON)):
            made_up = np.random.default_rng(0).random(len(dev), np.float32)
            objective_score(dev, made_up, space.search.objective, code)
        for configuration in dict.fromkeys(c.model_copy(update=bare) for c in corners):
            head_inputs(examples, configuration, code)
            if configuration.backbone in models:
                backbone = models[configuration.backbone]
                _try_a_step(configuration, backbone, examples.slice(0, _ROWS), code)


def _try_a_step(
    configuration: Configuration, backbone: Backbone, examples: pa.Table, code: Code
) -> None:
    inputs = Inputs.of(examples, backbone, configuration, cache=False, code=code)
    batch = inputs.batch(np.arange(len(inputs)), sum(configuration.reads), torch.device("cpu"))
    if not configuration.needs.code:
        name, width = f'head "{configuration.head}"', backbone.config().hidden_size
        make = code.get(configuration.head, configuration)
        head, twin = make(configuration, width, 0.1), make(configuration, width, 0.1)
        if not isinstance(head, Head):
            raise InputError(f"Your {name} must be a subclass of idiomsearch.Head.")
        hidden = torch.randn(len(batch.read), width, requires_grad=True)
        _check_learning(one_for_each(head(hidden.clone(), batch), batch, name), name)
        _check_loading(head, twin, hidden, batch, name)
    if configuration.loss in [part.name for part in code.parts]:
        name, idiomatic = f'loss "{configuration.loss}"', torch.arange(len(inputs)) % 2.0
        logits = torch.randn(len(inputs), requires_grad=True).clone()
        losses = code.get(configuration.loss, configuration)(logits, idiomatic)
        _check_learning(one_for_each(losses, batch, name), name)


def _check_learning(found: torch.Tensor, maker: str) -> None:
    if not found.requires_grad or not found.isfinite().all():
        raise InputError(
            f"Your {maker} gave {found.tolist()}, from which nothing can be learnt. Return finite "
            "numbers, computed with torch and not detached."
        )
    try:
        found.sum().backward()
    except RuntimeError as error:  # its traceback has none of the user's lines
        raise InputError(f"Your {maker} has no gradient: {error}") from error


def _check_loading(head: Head, twin: Head, hidden: torch.Tensor, batch: Batch, maker: str) -> None:
    """Only parameters and buffers are stored, so with the same ones two heads must agree."""
    stored = dict([*head.named_parameters(), *head.named_buffers()])
    for name, tensor in [*twin.named_parameters(), *twin.named_buffers()]:
        tensor.data = stored[name].data.clone()
    results = []
    for each in (head, twin):
        torch.default_generator.manual_seed(0)
        results.append(each.eval()(hidden.clone(), batch))
    if not torch.allclose(results[0], results[1], atol=1e-5):
        raise InputError(
            f"Your {maker} could not be loaded again: it has random numbers that are neither "
            "parameters nor buffers. Keep tensors in nn.Parameter or register_buffer, and a list "
            "of layers in nn.ModuleList."
        )
