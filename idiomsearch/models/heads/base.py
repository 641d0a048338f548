"""What all heads share: the features' layers, pooling and the loss."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from idiomsearch.config.configuration import Configuration
from idiomsearch.errors import InputError
from idiomsearch.models.inputs import Batch, to_device
from idiomsearch.models.standardising import centre_and_spread

_FEATURE_WIDTH = 200


class Head(nn.Module):
    """Turns the tokens that it reads, [R, hidden], into scores for the B examples of a batch.

    A subclass takes `(configuration, hidden_size, dropout)` and defines `forward(hidden, batch)`,
    which gives the log-odds of idiomatic use, [B]. `docs/own-method.md` says what it may rely on.

    >>> class MeanHead(idiomsearch.Head): ...
    """

    feature_centre: Tensor  # [features]
    feature_spread: Tensor

    def __init__(self, configuration: Configuration) -> None:
        super().__init__()
        self.reads = configuration.reads
        self._numbers = configuration.numbers
        count = len(configuration.features) + self._numbers
        if self._numbers:
            self.register_buffer("feature_centre", torch.zeros(count))
            self.register_buffer("feature_spread", torch.ones(count))
        self.feature_width = _FEATURE_WIDTH if count else 0
        self.features: nn.Module = nn.Identity()
        if count:
            self.features = nn.Sequential(
                nn.Linear(count, _FEATURE_WIDTH),
                nn.ReLU(),
                nn.Linear(_FEATURE_WIDTH, _FEATURE_WIDTH),
                nn.ReLU(),
            )

    def standardise_numbers(self, training_features: NDArray[Any]) -> None:
        """Store the numbers' means and deviations. The locality features stay 0 or 1."""
        if self._numbers:
            centre, spread = centre_and_spread(training_features)
            is_number = np.arange(len(centre)) >= len(centre) - self._numbers
            place = self.feature_centre.device
            self.feature_centre.copy_(to_device(np.where(is_number, centre, 0), place))
            self.feature_spread.copy_(to_device(np.where(is_number, spread, 1), place))

    def logits(self, scores: Tensor, batch: Batch) -> Tensor:
        """The log-odds that each use is idiomatic: [B]."""
        return scores

    def losses(self, scores: Tensor, batch: Batch, idiomatic: Tensor) -> Tensor:
        """Each example's loss, [B], given which examples are idiomatic."""
        targets = idiomatic.to(scores.dtype)
        return functional.binary_cross_entropy_with_logits(scores, targets, reduction="none")

    def with_features(self, vectors: Tensor, batch: Batch) -> Tensor:
        """Each example's vector, and then `feature_width` numbers that encode its features."""
        return torch.cat([vectors, self._encoded_features(batch, vectors.dtype)], dim=1)

    def _pooled(self, hidden: Tensor, batch: Batch) -> Tensor:
        """The mean of each flag's tokens, and the encoded features, side by side."""
        return self.with_features(flag_means(hidden, batch, self.reads).flatten(1), batch)

    def _encoded_features(self, batch: Batch, dtype: torch.dtype) -> Tensor:
        values = batch.features
        if self._numbers:
            values = (values - self.feature_centre) / self.feature_spread
        encoded: Tensor = self.features(values.to(dtype))
        return encoded


def flag_means(hidden: Tensor, batch: Batch, flags: Sequence[int]) -> Tensor:
    """The mean of each flag's tokens: [B, flags, hidden]. `flags` are all that the head reads."""
    if batch.means is not None:
        return batch.means
    return torch.stack([mean_of(batch.has_flag(flag), hidden) for flag in flags], dim=1)


def mean_of(members: Tensor, vectors: Tensor) -> Tensor:
    """For each row of booleans, the mean of those vectors; zeros if there are none."""
    shares = members.to(vectors.dtype)
    return shares @ vectors / shares.sum(1, keepdim=True).clamp(min=1)


def one_for_each(found: object, batch: Batch, maker: str) -> Tensor:
    """What the user's code gave, if it is a tensor with one number for each example."""
    if not isinstance(found, Tensor) or found.shape != (len(batch.features),):
        what = f"the shape {list(found.shape)}" if isinstance(found, Tensor) else f"{found!r:.40}"
        raise InputError(
            f"Your {maker} gave {what} for {len(batch.features)} examples. "
            "Return a tensor with one number for each example."
        )
    return found
