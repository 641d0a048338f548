"""Tokenised examples, and the batches that are cut from them."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.heads import ANY, SPAN
from idiomsearch.config.own_code import NO_CODE, Code
from idiomsearch.data.numbers import head_inputs
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.tokens import EXAMPLE, FLAGS, ID, POSITION, TYPE, Ints, Recipe, tokens_of


@dataclass(frozen=True)
class Batch:
    """B examples as T tokens end to end, of which the head reads R.

    Whatever decides a shape is worked out on the host, so a step never waits for the device.
    """

    ids: Tensor  # [T]
    types: Tensor  # [T]
    positions: Tensor  # [T], from 0 in each sequence
    examples: Tensor  # [T], the example that each token belongs to
    lengths: list[int]  # tokens in each sequence; an example has one sequence or two
    read: Tensor  # [R], indices of tokens
    read_lengths: list[int]  # read tokens in each sequence
    flags: Tensor  # [B, R], a read token's flags in its own example, and 0 in the others
    features: Tensor  # [B, features]: the locality features, then the numbers
    expressions: Tensor  # [B], a digest of each example's expression
    languages: Tensor  # [B], a digest of its language
    frozen: Tensor | None  # [T, hidden], the frozen layers' output if it is cached
    means: Tensor | None = None  # [B, flags, hidden], if they are cached. Then T and R are 0
    nudge: Tensor | None = None  # [T, embedding], added to the word embeddings
    exemplars: Tensor | None = None  # [B, 2, hidden], in place of those that the head remembers

    def has_flag(self, flag: int) -> Tensor:
        """[B, R]: whether each read token belongs to each example and has this flag."""
        return (self.flags & flag) != 0

    @property
    def in_example(self) -> Tensor:
        """[B, R]: whether each read token belongs to each example."""
        return self.has_flag(ANY)

    @property
    def in_span(self) -> Tensor:
        """[B, R]: whether each read token belongs to each example's expression."""
        return self.has_flag(SPAN)


class Inputs:
    """Examples ready for one model."""

    def __init__(self, tokens: Ints, features: NDArray[Any]) -> None:
        self.tokens = tokens
        self.features = features
        self.expressions: Ints = np.zeros(len(features), np.int64)
        self.languages: Ints = np.zeros(len(features), np.int64)
        self.means: NDArray[Any] | None = None
        """If only the head is trained, all that it reads: [examples, flags, hidden]."""
        self.frozen: list[NDArray[Any]] | None = None
        """For each example, the frozen layers' output: [its tokens, hidden]."""
        self.lengths = np.bincount(tokens[:, EXAMPLE], minlength=len(features))
        self._starts = np.cumsum(self.lengths) - self.lengths

    @classmethod
    def of(
        cls,
        examples: pa.Table,
        backbone: Backbone,
        configuration: Configuration,
        *,
        cache: bool,
        code: Code = NO_CODE,
    ) -> "Inputs":
        tokens = tokens_of(examples, backbone, Recipe.of(configuration, backbone), cache=cache)
        inputs = cls(tokens, head_inputs(examples, configuration, code))
        inputs.expressions = digests(examples["expression"].to_pylist())
        inputs.languages = digests(examples["language"].to_pylist())
        return inputs

    def __len__(self) -> int:
        return len(self.lengths)

    def token_indices(self, rows: Ints) -> Ints:
        lengths = self.lengths[rows]
        shifts = self._starts[rows] - (np.cumsum(lengths) - lengths)
        indices: Ints = np.repeat(shifts, lengths) + np.arange(lengths.sum())
        return indices

    def vocabulary(self, rows: Ints) -> Ints:
        return np.unique(self.tokens[self.token_indices(rows), ID])

    def chunks(self, rows: Ints, tokens: int) -> Iterator[Ints]:
        """The rows in order, in groups of about this many tokens."""
        groups = (np.cumsum(self.lengths[rows]) - 1) // tokens
        yield from filter(len, np.split(rows, np.flatnonzero(np.diff(groups)) + 1))

    def by_row(self, arrays: Iterable[NDArray[Any]]) -> list[NDArray[Any]]:
        """A view for each example, of arrays that hold whole examples' tokens in order."""
        views: list[NDArray[Any]] = []
        for array in arrays:
            starts = self._starts[len(views) :] - self._starts[len(views)]
            views += np.split(array, starts[1 : np.searchsorted(starts, len(array))])
        return views

    def batch(self, rows: Ints, reads: int, device: torch.device) -> Batch:
        """These examples, for a head that reads the tokens with any of the flags in `reads`."""
        of_examples: dict[str, Any] = {
            "features": to_device(self.features[rows], device),
            "expressions": to_device(self.expressions[rows], device),
            "languages": to_device(self.languages[rows], device),
        }
        if self.means is not None:
            none = torch.empty(0, dtype=torch.int64, device=device)
            means = to_device(self.means[rows], device)
            return Batch(
                none, none, none, none, [], none, [], none, frozen=None, means=means, **of_examples
            )
        tokens = self.tokens[self.token_indices(rows)].astype(np.int64)
        examples = np.repeat(np.arange(len(rows)), self.lengths[rows])
        sequences = np.cumsum(tokens[:, POSITION] == 0) - 1
        read = np.flatnonzero(tokens[:, FLAGS] & reads)
        flags = np.zeros((len(rows), len(read)), np.uint8)
        flags[examples[read], np.arange(len(read))] = tokens[read, FLAGS]
        frozen = np.concatenate([self.frozen[row] for row in rows]) if self.frozen else None
        columns = to_device(np.vstack([tokens.T, examples]), device)
        return Batch(
            ids=columns[ID],
            types=columns[TYPE],
            positions=columns[POSITION],
            examples=columns[-1],
            lengths=np.bincount(sequences).tolist(),
            read=to_device(read, device),
            read_lengths=np.bincount(sequences[read], minlength=sequences[-1] + 1).tolist(),
            flags=to_device(flags, device),
            frozen=None if frozen is None else to_device(frozen, device),
            **of_examples,
        )


def to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)


def digests(texts: Sequence[str]) -> Ints:
    """A number for each text. Heads store them with their weights, so they must never change."""
    known = {t: int.from_bytes(hashlib.sha256(t.encode()).digest()[:7]) for t in set(texts)}
    return np.array([known[text] for text in texts], np.int64)
