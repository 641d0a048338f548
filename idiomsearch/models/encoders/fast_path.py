"""A fast path proves itself against transformers' own forward pass, on the real device."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from idiomsearch.errors import logger
from idiomsearch.models.device import Device
from idiomsearch.models.encoders.encoder import Encoder
from idiomsearch.models.encoders.packed import PackedEncoder, can_join
from idiomsearch.models.inputs import Batch

_TOLERANCE = 1e-3  # relative. Summing in another order moves float32 by about a hundredth of it
_HALF_PRECISION_ROOM = 4  # times what half precision costs the stock path on the same batch

_verdicts: dict[object, str | None] = {}


def fallback_reason(encoder: Encoder, batch: Batch, device: Device) -> str | None:
    """Why this encoder must take the stock path, or None. Each kind is tried once in a process.

    Gradients are compared too, unless they are switched off. Weights, their gradients and the
    random state are left as they were.
    """
    config = encoder.model.config
    trained = [p for layer in encoder.layers for p in layer.parameters() if p.requires_grad]
    # The gradient of the lowest trained matrix has passed through every layer above it.
    # Of a new adapter's two matrices, only the second has a gradient.
    watched = (
        trained[:1] + [p for p in trained[1:2] if p.ndim > 1] if torch.is_grad_enabled() else []
    )
    may_join = device.is_gpu and isinstance(encoder, PackedEncoder)
    joined = [layer for layer in encoder.layers if may_join and can_join(layer)]
    kind = (
        (device.name, device.precision, getattr(encoder, "attention", None)),
        (getattr(encoder, "compiled", None) is not None, encoder.has_half_weights),
        (config.model_type, config.hidden_size, config.num_attention_heads),
        (len(watched), len(batch.lengths) > 1),
        min(len(joined), 2),  # the last layer is joined in its own way
    )
    if kind not in _verdicts:
        was_training = encoder.training
        try:
            with device.keeping_random_state():
                problem = _problem(encoder, replace(batch, frozen=None), device, watched)
        finally:
            encoder.train(was_training)
        _verdicts[kind] = problem and (
            f"On {device.name} in {device.precision}, the fast path for {config.model_type} "
            f"{problem}. Going on with transformers' own code, which is slower."
        )
        if problem:
            logger.warning(_verdicts[kind])
    return _verdicts[kind]


def _problem(
    encoder: Encoder, batch: Batch, device: Device, watched: Sequence[Tensor]
) -> str | None:
    def results(forward: Callable[[Batch], Tensor], on: Device) -> list[Tensor]:
        with on.computing():
            hidden = forward(batch).to(device.weight_dtype)
        # A plain sum has no gradient after a layer norm, so each output gets its own weight.
        weights = torch.arange(hidden.numel(), device=hidden.device).sin().view_as(hidden)
        gradients = torch.autograd.grad((hidden * weights).sum(), watched) if watched else ()
        return [hidden.detach(), *gradients]

    def fast(batch: Batch) -> Tensor:
        layers = range(encoder.frozen_layers)
        frozen = encoder.frozen_output(batch, layers) if layers else None
        return encoder.fast_forward(replace(batch, frozen=frozen))

    try:
        if watched:  # dropout takes other kernels, whose results can't be compared
            encoder.train()
            results(fast, device)
        encoder.train(False)
        ours = results(fast, device)
    except torch.OutOfMemoryError:
        raise  # no fault of the fast path, and the stock one needs more
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200].rstrip(".")
        return f"failed ({type(error).__name__}: {cause})"

    exact = theirs = results(encoder.stock_forward, device)
    rounding = 0.0
    if encoder.has_half_weights:  # it can't run in fp32, and a card's gradients vary between runs
        rounding = torch.finfo(torch.bfloat16).eps
    elif device.is_half:
        exact = results(encoder.stock_forward, replace(device, precision="fp32"))
    names = "output", "gradient", "gradient"
    for name, our, their, right in zip(names, ours, theirs, exact, strict=False):
        allowed = _TOLERANCE + _HALF_PRECISION_ROOM * max(rounding, _distance(their, right))
        # If the stock path overflows too, the precision is at fault, and the trial will show it.
        if math.isfinite(allowed) and not (distance := _distance(our, right)) <= allowed:
            return f"gave a wrong {name} (off by {distance:.1%}, where {allowed:.1%} is allowed)"
    return None


def _distance(found: Tensor, right: Tensor) -> float:
    return float((found - right).norm() / right.norm().clamp(min=1e-12))
