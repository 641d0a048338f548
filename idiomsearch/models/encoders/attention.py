"""Three ways to keep attention within each of the sequences that lie end to end in a batch."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from idiomsearch.models.encoders.dropout import dropout
from idiomsearch.models.inputs import to_device

# Each is made from the number of queries and of keys in every sequence, and is called with
# queries [Q, heads, size], keys and values [K, heads, size] and a dropout probability.


@dataclass
class LoopAttention:
    """One sequence after another: no wasted arithmetic, which is what counts on a CPU."""

    query_lengths: list[int]
    key_lengths: list[int]
    device: torch.device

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


class PaddedAttention:
    """All sequences in one call, which is what counts on a GPU. Only this call sees padding."""

    def __init__(self, query_lengths: list[int], key_lengths: list[int], device: torch.device):
        self.queries, real_queries = _grid(query_lengths, device)
        self.keys, real_keys = _grid(key_lengths, device)
        self.kept = to_device(np.flatnonzero(real_queries), device)
        self.mask = to_device(real_keys[:, None, None, :], device)

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, probability: float) -> Tensor:
        q, k, v = (  # [sequences, heads, longest, size]
            tensor.index_select(0, grid.flatten()).unflatten(0, grid.shape).transpose(1, 2)
            for tensor, grid in ((query, self.queries), (key, self.keys), (value, self.keys))
        )
        output = functional.scaled_dot_product_attention(q, k, v, self.mask, probability)
        return output.transpose(1, 2).flatten(0, 1).index_select(0, self.kept)


def _grid(lengths: list[int], device: torch.device) -> tuple[Tensor, NDArray[np.bool_]]:
    """A row of token indices for each sequence, and which of them are real and not padding."""
    real = np.arange(max(lengths)) < np.array(lengths)[:, None]
    return to_device((real.cumsum() - 1).clip(0).reshape(real.shape), device), real


class FlashAttention:
    """FlashAttention's variable-length kernel. It needs half precision and an Ampere card."""

    def __init__(self, query_lengths: list[int], key_lengths: list[int], device: torch.device):
        self.bounds = [
            to_device(np.cumsum([0, *lengths]).astype(np.int32), device)
            for lengths in (query_lengths, key_lengths)
        ]
        self.longest = max(query_lengths), max(key_lengths)

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, probability: float) -> Tensor:
        # The public wrapper, torch.nn.attention.varlen.varlen_attn, has no dropout.
        output: Tensor = torch.ops.aten._flash_attention_forward(
            query, key, value, *self.bounds, *self.longest, probability, False, False
        )[0]
        return output


Attention = LoopAttention | PaddedAttention | FlashAttention
