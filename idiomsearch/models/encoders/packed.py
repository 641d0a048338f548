"""The BERT, RoBERTa and XLM-R families without padding."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from idiomsearch.models.encoders.attention import Attention, LoopAttention, PaddedAttention
from idiomsearch.models.encoders.dropout import dropout
from idiomsearch.models.encoders.encoder import Encoder
from idiomsearch.models.inputs import Batch

_FAMILIES = ("bert", "roberta", "xlm-roberta", "camembert")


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
        hidden = self.frozen_output(batch) if batch.frozen is None else batch.frozen
        if self.frozen_layers == len(self.layers):
            return hidden[batch.read]
        *inner, last = self.layers[self.frozen_layers :]
        compiled = self.compiled if torch.is_grad_enabled() else None
        hidden = self._run_layers(inner, hidden, batch, compiled or _run_layer)
        attention = self._attention(batch.read_lengths, batch)
        return _run_layer(last, hidden[batch.read], hidden, attention)

    def frozen_output(self, batch: Batch, done: int = 0) -> Tensor:
        hidden = batch.frozen if done else self._embedded(batch)
        assert hidden is not None
        return self._run_layers(self.layers[done : self.frozen_layers], hidden, batch, _run_layer)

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
        attention = self._attention(batch.lengths, batch) if layers else None
        for layer in layers:
            hidden = run(layer, hidden, hidden, attention)
        return hidden

    def _attention(self, query_lengths: list[int], batch: Batch) -> Attention:
        device = batch.ids.device
        kind = self.attention or (LoopAttention if device.type == "cpu" else PaddedAttention)
        return kind(query_lengths, batch.lengths, device)


def _run_layer(layer: Any, queries: Tensor, hidden: Tensor, attention: Attention) -> Tensor:
    """A layer's output for `queries` [Q, hidden], which are some or all of `hidden` [T, hidden]."""
    own = layer.attention.self
    heads = (own.num_attention_heads, own.attention_head_size)
    attended = attention(
        own.query(queries).unflatten(1, heads),
        own.key(hidden).unflatten(1, heads),
        own.value(hidden).unflatten(1, heads),
        _rate(own.dropout),
    )
    mixed = _add_and_normalise(layer.attention.output, attended.flatten(1), queries)
    return _add_and_normalise(layer.output, layer.intermediate(mixed), mixed)


def _add_and_normalise(block: Any, values: Tensor, residual: Tensor) -> Tensor:
    output: Tensor = block.LayerNorm(dropout(block.dense(values), _rate(block.dropout)) + residual)
    return output


def _rate(module: nn.Dropout) -> float:
    return module.p if module.training else 0.0
