"""Span prediction (Yamaguchi et al., 4.2): predicts the idiom's first and last token.

For a literal use, it points at the input's first token instead.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.heads import FIRST
from idiomsearch.models.encoders.encoder import initialise
from idiomsearch.models.heads.base import Head
from idiomsearch.models.inputs import Batch


class SpanPredictionHead(Head):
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
            bias = self.literal_bias(self._encoded_features(batch, hidden.dtype))
            scores = scores + batch.has_flag(FIRST)[..., None] * bias[:, None]
        return torch.where(batch.in_example[..., None], scores, -torch.inf)

    def logits(self, scores: Tensor, batch: Batch) -> Tensor:
        first = batch.has_flag(FIRST)[..., None]
        start, end = scores.masked_fill(first, -torch.inf).unbind(-1)
        best_span = (start.cummax(1).values + end).max(1).values
        return best_span - scores.masked_fill(~first, 0).sum((1, 2))

    def losses(self, scores: Tensor, batch: Batch, idiomatic: Tensor) -> Tensor:
        answer = torch.where(idiomatic[:, None], batch.in_span, batch.has_flag(FIRST)).int()
        ends = torch.stack([answer.argmax(1), answer.shape[1] - 1 - answer.flip(1).argmax(1)], 1)
        return functional.cross_entropy(scores, ends, reduction="none").mean(1)
