"""Three ways to keep attention within each of the sequences that lie end to end in a batch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from idiomsearch.models.encoders.dropout import dropout
from idiomsearch.models.inputs import to_device

_MASK_ALIGNMENT = 16


@dataclass
class Attention:
    """Made once for all layers, from the number of queries and of keys in every sequence."""

    query_lengths: list[int]
    key_lengths: list[int]
    device: torch.device
    dtype: torch.dtype  # that of the layers' products

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, probability: float) -> Tensor:
        """Queries [Q, heads, size], keys and values [K, heads, size], and the rate of dropout."""
        raise NotImplementedError

    def of_joined(self, joined: Tensor, probability: float) -> Tensor:
        """The same, given each token's query, key and value together: [T, 3, heads, size]."""
        query, key, value = joined.unbind(1)
        return self(query, key, value, probability)


class LoopAttention(Attention):
    """One sequence after another: no wasted arithmetic, which is what counts on a CPU."""

    # In half precision a CPU builds a kernel for each new shape, which costs more than it saves.
    @torch.autocast("cpu", enabled=False)  # type: ignore[untyped-decorator]
    def __call__(self, query: Tensor, key: Tensor, value: Tensor, probability: float) -> Tensor:
        if query.dtype.itemsize == 2:
            query, key, value = query.float(), key.float(), value.float()
        outputs = []
        for q, k, v in zip(
            (query * query.shape[-1] ** -0.5).split(self.query_lengths),
            key.split(self.key_lengths),
            value.split(self.key_lengths),
            strict=True,
        ):
            weights = torch.bmm(q.transpose(0, 1), k.permute(1, 2, 0)).softmax(-1)  # [heads, q, k]
            outputs.append(torch.bmm(dropout(weights, probability), v.transpose(0, 1)))
        return torch.cat([output.transpose(0, 1) for output in outputs])


@dataclass
class PaddedAttention(Attention):
    """All sequences in one call, which is what counts on a GPU. Only this call sees padding."""

    def __post_init__(self) -> None:
        self.queries, real_queries = _grid(self.query_lengths, self.device)
        self.keys, real_keys = _grid(self.key_lengths, self.device)
        self.kept = to_device(np.flatnonzero(real_queries), self.device)
        # In every layer, torch would convert a mask of another type and copy one of unaligned rows.
        longest = real_keys.shape[1]
        aligned = np.pad(real_keys, [(0, 0), (0, _MASK_ALIGNMENT - longest % _MASK_ALIGNMENT)])
        mask = to_device(np.where(aligned, 0, -np.inf), self.device).to(self.dtype)
        self.mask = mask[:, None, None, :longest]

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, probability: float) -> Tensor:
        padded = _padded(query, self.queries), _padded(key, self.keys), _padded(value, self.keys)
        return self._attend(padded, probability)

    def of_joined(self, joined: Tensor, probability: float) -> Tensor:
        padded = _Pad.apply(joined, self.keys, self.kept)  # type: ignore[no-untyped-call]
        return self._attend(padded.unbind(2), probability)

    def _attend(self, padded: tuple[Tensor, ...], probability: float) -> Tensor:
        q, k, v = (tensor.transpose(1, 2) for tensor in padded)  # [sequences, heads, longest, size]
        output = functional.scaled_dot_product_attention(q, k, v, self.mask, probability)
        return output.transpose(1, 2).flatten(0, 1).index_select(0, self.kept)


class _Pad(torch.autograd.Function):
    """`_padded` for attention. Padding has no gradient there, so none needs to be added up."""

    @staticmethod
    def forward(context: Any, tokens: Tensor, grid: Tensor, real: Tensor) -> Tensor:
        context.save_for_backward(real)
        return _padded(tokens, grid)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient.flatten(0, 1).index_select(0, *context.saved_tensors), None, None


def _padded(tokens: Tensor, grid: Tensor) -> Tensor:
    return tokens.index_select(0, grid.flatten()).view(*grid.shape, *tokens.shape[1:])


def _grid(lengths: list[int], device: torch.device) -> tuple[Tensor, NDArray[np.bool_]]:
    """A row of token indices for each sequence, and which of them are real and not padding."""
    real = np.arange(max(lengths)) < np.array(lengths)[:, None]
    return to_device((real.cumsum() - 1).clip(0).reshape(real.shape), device), real


@dataclass
class FlashAttention(Attention):
    """FlashAttention's variable-length kernel. It needs half precision and an Ampere card."""

    def __post_init__(self) -> None:
        self.bounds = [
            to_device(np.cumsum([0, *lengths]).astype(np.int32), self.device)
            for lengths in (self.query_lengths, self.key_lengths)
        ]
        self.longest = max(self.query_lengths), max(self.key_lengths)

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, probability: float) -> Tensor:
        # The public wrapper, torch.nn.attention.varlen.varlen_attn, has no dropout.
        output: Tensor = torch.ops.aten._flash_attention_forward(
            query, key, value, *self.bounds, *self.longest, probability, False, False
        )[0]
        return output
