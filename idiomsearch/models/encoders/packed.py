"""The BERT, RoBERTa and XLM-R families without padding."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from idiomsearch.models.encoders.attention import Attention, LoopAttention, PaddedAttention
from idiomsearch.models.encoders.dropout import dropout
from idiomsearch.models.encoders.encoder import Encoder
from idiomsearch.models.inputs import Batch

_FAMILIES = ("bert", "roberta", "xlm-roberta", "camembert")

Map = Callable[[Tensor], Tensor]


def can_pack(model: Any) -> bool:
    """True for the architectures that `PackedEncoder` has been tested to run correctly."""
    return (
        type(model).__module__.startswith("transformers.models.")
        and model.config.model_type in _FAMILIES
        and not getattr(model.config, "is_decoder", False)
    )


class PackedEncoder(Encoder):
    """The stock modules' weights, applied to a batch's tokens end to end.

    The last layer is computed only for the tokens that the head reads.
    """

    attention: type[Attention] | None = None
    """How attention is computed. None takes the way that suits the device."""

    compiled: Callable[..., Tensor] | None = None

    def fast_forward(self, batch: Batch) -> Tensor:
        if (hidden := batch.frozen) is None:
            hidden = self.frozen_output(batch, range(self.frozen_layers))
        if self.frozen_layers == len(self.layers):
            return hidden[batch.read]
        *inner, last = self.layers[self.frozen_layers :]
        compiled = self.compiled if torch.is_grad_enabled() else None
        hidden = self._run_layers(inner, hidden, batch, compiled or _run_layer)
        attention = self._attention(batch.read_lengths, batch, hidden)
        return _run_layer(last, hidden[batch.read], hidden, attention)

    def frozen_output(self, batch: Batch, layers: range) -> Tensor:
        hidden = batch.frozen if layers.start else self._embedded(batch)
        assert hidden is not None
        return self._run_layers(self.layers[layers.start : layers.stop], hidden, batch, _run_layer)

    def _embedded(self, batch: Batch) -> Tensor:
        embeddings = self.model.embeddings
        words = embeddings.word_embeddings(batch.ids)
        if batch.nudge is not None:
            words = words + batch.nudge
        first_position = getattr(embeddings, "padding_idx", -1) + 1  # RoBERTa's start at 2
        hidden = (
            words
            + embeddings.token_type_embeddings(batch.types)
            + embeddings.position_embeddings(batch.positions + first_position)
        )
        return dropout(embeddings.LayerNorm(hidden), _rate(embeddings.dropout))

    def compile_layers(self, **options: Any) -> None:
        """Train the inner layers through `torch.compile`: one graph for all layers and sizes.

        It uses no CUDA graphs, which need fixed sizes and can't add up micro-batches' gradients.
        """
        torch.compiler.reset()  # it gives up after eight variants, earlier trials' included
        self.compiled = torch.compile(_run_layer, dynamic=True, **options)

    def _run_layers(
        self, layers: Sequence[Any], hidden: Tensor, batch: Batch, run: Callable[..., Tensor]
    ) -> Tensor:
        attention = self._attention(batch.lengths, batch, hidden) if layers else None
        for layer in layers:
            hidden = run(layer, hidden, hidden, attention)
        return hidden

    def _attention(self, query_lengths: list[int], batch: Batch, hidden: Tensor) -> Attention:
        device, dtype = hidden.device, hidden.dtype
        if torch.amp.is_autocast_available(device.type) and torch.is_autocast_enabled(device.type):
            dtype = torch.get_autocast_dtype(device.type)
        kind = self.attention or (LoopAttention if device.type == "cpu" else PaddedAttention)
        return kind(query_lengths, batch.lengths, device, dtype)


def can_join(layer: Any) -> bool:
    """Whether a layer's weights may be copied in each pass: it has no frozen ones, or adapters."""
    query = layer.attention.self.query
    return type(query) is nn.Linear and query.weight.requires_grad


def _run_layer(layer: Any, queries: Tensor, hidden: Tensor, attention: Attention) -> Tensor:
    """A layer's output for `queries` [Q, hidden], which are some or all of `hidden` [T, hidden]."""
    own, first, second = layer.attention.self, layer.attention.output, layer.output
    heads = (own.num_attention_heads, own.attention_head_size)
    maps = own.query, own.key, own.value, first.dense, layer.intermediate.dense, second.dense
    # Joining saves launches, which a CPU doesn't pay for. Its copy of the weights takes the place
    # of autocast's, but in float32 it would need more memory.
    saves = not isinstance(attention, LoopAttention) and attention.dtype != torch.float32
    joins, rate = saves and can_join(layer), _rate(own.dropout)
    if joins and queries is hidden:
        project, mix, widen, narrow = _joined(maps, 3, attention.dtype)
        attended = attention.of_joined(project(hidden).unflatten(1, (3, *heads)), rate)
    else:
        q, k, v, mix, widen, narrow = _joined(maps, 1, attention.dtype) if joins else maps
        attended = attention(
            q(queries).unflatten(1, heads),
            k(hidden).unflatten(1, heads),
            v(hidden).unflatten(1, heads),
            rate,
        )
    mixed = _add_and_normalise(first, mix, attended.flatten(1), queries)
    widened = layer.intermediate.intermediate_act_fn(widen(mixed))
    return _add_and_normalise(second, narrow, widened, mixed)


def _joined(maps: Sequence[nn.Linear], together: int, dtype: torch.dtype) -> list[Map]:
    """The maps after one cast. The first `together` become one, their outputs side by side.

    One cast for the whole model would hold every layer's gradient twice at the end of a step.
    """
    groups = [maps[:together], *([each] for each in maps[together:])]
    sizes = [sum(each.weight.numel() for each in group) for group in groups]
    widths = [sum(each.out_features for each in group) for group in groups]
    flat = torch.cat([each.weight.flatten() for each in maps] + [each.bias for each in maps])
    cast = flat.to(dtype).split(sizes + widths)
    weights, biases = cast[: len(groups)], cast[len(groups) :]
    return [
        partial(functional.linear, weight=weight.view(width, -1), bias=bias)
        for weight, bias, width in zip(weights, biases, widths, strict=True)
    ]


def _add_and_normalise(block: Any, dense: Map, values: Tensor, residual: Tensor) -> Tensor:
    output: Tensor = block.LayerNorm(dropout(dense(values), _rate(block.dropout)) + residual)
    return output


def _rate(module: nn.Dropout) -> float:
    return module.p if module.training else 0.0
