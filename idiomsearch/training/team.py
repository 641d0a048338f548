"""The workers that train one trial together."""

from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor, distributed

from idiomsearch.models.tokens import Ints

T = TypeVar("T")

_BUCKET_BYTES = 25 << 20


@dataclass(frozen=True)
class Team:
    """Every worker must make the same calls in the same order. With one worker, they do nothing."""

    rank: int = 0
    size: int = 1

    @classmethod
    def current(cls) -> "Team":
        if distributed.is_available() and distributed.is_initialized():
            return cls(distributed.get_rank(), distributed.get_world_size())
        return cls()

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def share(self, rows: Ints) -> Ints:
        """This worker's rows. Each row goes to exactly one worker, so a share can be empty."""
        return rows[self.rank :: self.size]

    def add_up(self, tensors: list[Tensor]) -> None:
        """Replace each tensor by its sum over the workers, a few at a time to spare memory."""
        bucket: list[Tensor] = []
        for tensor in tensors if self.size > 1 else ():
            bucket.append(tensor)
            if tensor is tensors[-1] or sum(held.nbytes for held in bucket) >= _BUCKET_BYTES:
                joined = torch.cat([held.flatten() for held in bucket])
                distributed.all_reduce(joined)
                parts = joined.split([held.numel() for held in bucket])
                for held, part in zip(bucket, parts, strict=True):
                    held.copy_(part.view_as(held))
                bucket = []

    def gather(self, value: T) -> list[T]:
        """Every worker's value."""
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values

    def agree(self, value: T) -> T:
        """The leader's value, for decisions that rest on a clock or a file."""
        return self.gather(value)[0]
