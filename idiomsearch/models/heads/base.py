"""What all heads share: the features' layers, pooling and the loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from idiomsearch.config.configuration import Configuration
from idiomsearch.models.inputs import Batch

_FEATURE_WIDTH = 200


class Head(nn.Module):
    """Turns the tokens that it reads, [R, hidden], into scores for the B examples of a batch.

    A subclass takes `(configuration, hidden_size, dropout)` and defines `forward(hidden, batch)`.
    """

    def __init__(self, configuration: Configuration) -> None:
        super().__init__()
        self.reads = configuration.reads
        count = len(configuration.features)
        self.feature_width = _FEATURE_WIDTH if count else 0
        self.features = (
            nn.Sequential(
                nn.Linear(count, _FEATURE_WIDTH),
                nn.ReLU(),
                nn.Linear(_FEATURE_WIDTH, _FEATURE_WIDTH),
                nn.ReLU(),
            )
            if count
            else nn.Identity()
        )

    def logits(self, scores: Tensor, batch: Batch) -> Tensor:
        """The log-odds that each use is idiomatic: [B]."""
        return scores

    def losses(self, scores: Tensor, batch: Batch, idiomatic: Tensor) -> Tensor:
        """Each example's loss, [B], given which examples are idiomatic."""
        targets = idiomatic.to(scores.dtype)
        return functional.binary_cross_entropy_with_logits(scores, targets, reduction="none")

    def _pooled(self, hidden: Tensor, batch: Batch) -> Tensor:
        """The mean of each flag's tokens, and the encoded features, side by side."""
        means = [mean_of(has_flag(batch, flag), hidden) for flag in self.reads]
        return torch.cat([*means, self.features(batch.features.to(hidden.dtype))], dim=1)


def mean_of(members: Tensor, vectors: Tensor) -> Tensor:
    """For each row of booleans, the mean of those vectors; zeros if there are none."""
    shares = members.to(vectors.dtype)
    return shares @ vectors / shares.sum(1, keepdim=True).clamp(min=1)


def has_flag(batch: Batch, flag: int) -> Tensor:
    """Which of the read tokens belong to each example and have this flag: [B, R]."""
    return (batch.flags & flag) != 0
