"""From the encoder's output to the log-odds that a use is idiomatic."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from idiomsearch.config.configuration import Configuration
from idiomsearch.models.encoder import initialise
from idiomsearch.models.inputs import Batch
from idiomsearch.models.tokens import ALONE, ANY, FIRST, SPAN

_FEATURE_WIDTH = 200
_SIMILARITY_SCALE = 15  # log-odds for a difference of 1 between two cosines
_POOLED_ROLES = {
    "span": [SPAN],
    "span+first_token": [SPAN, FIRST],
    "span+expression": [SPAN, ALONE],
}


class Head(nn.Module):
    """Called with the read tokens [R, hidden], it gives scores that `logits` and `losses` take."""

    reads: int
    """The flags of the tokens that it needs."""

    def __init__(self, configuration: Configuration) -> None:
        super().__init__()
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
        """[B]"""
        return scores

    def losses(self, scores: Tensor, batch: Batch, idiomatic: Tensor) -> Tensor:
        """[B], given which examples are idiomatic."""
        targets = idiomatic.to(scores.dtype)
        return functional.binary_cross_entropy_with_logits(scores, targets, reduction="none")

    def _pooled(self, hidden: Tensor, batch: Batch, flags: list[int]) -> Tensor:
        """The mean of each flag's tokens, and the encoded features, side by side."""
        means = [_mean(_has(batch, flag), hidden) for flag in flags]
        return torch.cat([*means, self.features(batch.features.to(hidden.dtype))], dim=1)


class SpanHead(Head):
    """Hitachi's: a linear layer on the mean of the expression's tokens."""

    def __init__(self, configuration: Configuration, hidden_size: int, dropout: float) -> None:
        super().__init__(configuration)
        self.flags = _POOLED_ROLES[configuration.pooling]
        self.reads = sum(self.flags)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(len(self.flags) * hidden_size + self.feature_width, 1)
        initialise(self.output)

    def forward(self, hidden: Tensor, batch: Batch) -> Tensor:
        scores: Tensor = self.output(self.dropout(self._pooled(hidden, batch, self.flags)))
        return scores[:, 0]


class ExemplarHead(SpanHead):
    """The span head, plus how much nearer the span is to an idiomatic use than to a literal one.

    The uses are of the same expression, and a missing one has a similarity of 0. The distance is
    learnt, after Snell, Swersky and Zemel, "Prototypical Networks for Few-shot Learning".
    """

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
        return torch.stack([_mean(same & kind, self.spans) for kind in kinds], dim=1)

    def _direction(self, spans: Tensor) -> Tensor:
        even = self.dropout((spans - self.centre) / self.spread)
        return functional.normalize(even + even @ self.projection, dim=-1)


class FirstTokenHead(Head):
    """Shaped like transformers' `XLMRobertaClassificationHead`. With features, it is NEAMER's."""

    reads = FIRST

    def __init__(self, configuration: Configuration, hidden_size: int, dropout: float) -> None:
        super().__init__(configuration)
        width = hidden_size + self.feature_width
        self.output = nn.Sequential(
            nn.Dropout(dropout),
            nn.Linear(width, width),
            nn.Tanh(),
            nn.Dropout(dropout),
            nn.Linear(width, 2),
        )
        initialise(self.output)

    def forward(self, hidden: Tensor, batch: Batch) -> Tensor:
        by_label: Tensor = self.output(self._pooled(hidden, batch, [FIRST]))
        return by_label[:, 0] - by_label[:, 1]


class SpanPredictionHead(Head):
    """Hitachi's other: points at the idiom's start and end, or at the first token for none."""

    reads = ANY

    def __init__(self, configuration: Configuration, hidden_size: int, dropout: float) -> None:
        super().__init__(configuration)
        self.output = nn.Linear(hidden_size, 2)
        initialise(self.output)
        # Added to every token, the features would cancel in the softmax: they move the first only.
        self.literal_bias = nn.Linear(self.feature_width, 2) if self.feature_width else None

    def forward(self, hidden: Tensor, batch: Batch) -> Tensor:
        """Start and end scores [B, R, 2], minus infinity at other examples' tokens."""
        scores: Tensor = self.output(hidden)[None]
        if self.literal_bias is not None:
            bias = self.literal_bias(self.features(batch.features.to(hidden.dtype)))
            scores = scores + _has(batch, FIRST)[..., None] * bias[:, None]
        return torch.where(_has(batch, ANY)[..., None], scores, -torch.inf)

    def logits(self, scores: Tensor, batch: Batch) -> Tensor:
        first = _has(batch, FIRST)[..., None]
        start, end = scores.masked_fill(first, -torch.inf).unbind(-1)
        best_span = (start.cummax(1).values + end).max(1).values
        return best_span - scores.masked_fill(~first, 0).sum((1, 2))

    def losses(self, scores: Tensor, batch: Batch, idiomatic: Tensor) -> Tensor:
        answer = torch.where(idiomatic[:, None], _has(batch, SPAN), _has(batch, FIRST)).int()
        ends = torch.stack([answer.argmax(1), answer.shape[1] - 1 - answer.flip(1).argmax(1)], 1)
        return functional.cross_entropy(scores, ends, reduction="none").mean(1)


HEADS: dict[str, type[SpanHead | FirstTokenHead | SpanPredictionHead]] = {
    "span": SpanHead,
    "exemplar": ExemplarHead,
    "first_token": FirstTokenHead,
    "neamer": FirstTokenHead,
    "span_prediction": SpanPredictionHead,
}


def span_means(hidden: Tensor, batch: Batch) -> Tensor:
    """[B, hidden]"""
    return _mean(_has(batch, SPAN), hidden)


def _mean(members: Tensor, vectors: Tensor) -> Tensor:
    """For each row of booleans, the mean of those vectors; zeros if there are none."""
    shares = members.to(vectors.dtype)
    return shares @ vectors / shares.sum(1, keepdim=True).clamp(min=1)


def _has(batch: Batch, flag: int) -> Tensor:
    return (batch.flags & flag) != 0
