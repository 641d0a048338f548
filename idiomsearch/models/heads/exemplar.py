"""The span head, plus how much nearer the span is to an idiomatic use than to a literal one.

The uses are of the same expression, and a missing one has a similarity of 0. The distance is
learnt, after Snell, Swersky and Zemel, "Prototypical Networks for Few-shot Learning".
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.heads import SPAN
from idiomsearch.models.heads.base import flag_means, mean_of
from idiomsearch.models.heads.span import SpanHead
from idiomsearch.models.inputs import Batch

_SIMILARITY_SCALE = 15  # log-odds for a difference of 1 between two cosines


class ExemplarHead(SpanHead):
    centre: Tensor  # [hidden]; with `spread`, it evens out an encoder's few huge dimensions
    spread: Tensor  # [hidden]
    spans: Tensor  # [K, hidden], the uses that it remembers
    expressions: Tensor  # [K]
    idiomatic: Tensor  # [K]

    def __init__(self, configuration: Configuration, hidden_size: int, dropout: float) -> None:
        super().__init__(configuration, hidden_size, dropout)
        self.projection = nn.Parameter(torch.zeros(hidden_size, hidden_size))
        self.register_buffer("centre", torch.zeros(hidden_size))
        self.register_buffer("spread", torch.ones(hidden_size))
        self.register_buffer("spans", torch.zeros(0, hidden_size))
        self.register_buffer("expressions", torch.zeros(0, dtype=torch.int64))
        self.register_buffer("idiomatic", torch.zeros(0, dtype=torch.bool))

    def forward(self, hidden: Tensor, batch: Batch) -> Tensor:
        exemplars = self._recall(batch) if batch.exemplars is None else batch.exemplars
        own = self._direction(span_means(hidden, batch))
        similarity = (own[:, None] * self._direction(exemplars)).sum(2) * exemplars.any(2)
        nearer = similarity[:, 0] - similarity[:, 1]
        return super().forward(hidden, batch) + _SIMILARITY_SCALE * nearer

    def _recall(self, batch: Batch) -> Tensor:
        """[B, 2, hidden]: the mean idiomatic use and the mean literal one, or zeros for none."""
        same = batch.expressions[:, None] == self.expressions
        kinds = self.idiomatic, ~self.idiomatic
        return torch.stack([mean_of(same & kind, self.spans) for kind in kinds], dim=1)

    def _direction(self, spans: Tensor) -> Tensor:
        even = self.dropout((spans - self.centre) / self.spread)
        return functional.normalize(even + even @ self.projection, dim=-1)


def span_means(hidden: Tensor, batch: Batch) -> Tensor:
    """The mean of each example's span tokens: [B, hidden]."""
    return flag_means(hidden, batch, [SPAN])[:, 0]
