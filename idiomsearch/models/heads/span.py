"""Span classification (Yamaguchi et al.): a linear layer on the mean of the expression's tokens."""

from torch import Tensor, nn

from idiomsearch.config.configuration import Configuration
from idiomsearch.models.encoders.encoder import initialise
from idiomsearch.models.heads.base import Head
from idiomsearch.models.inputs import Batch


class SpanHead(Head):
    def __init__(self, configuration: Configuration, hidden_size: int, dropout: float) -> None:
        super().__init__(configuration)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(len(self.reads) * hidden_size + self.feature_width, 1)
        initialise(self.output)

    def forward(self, hidden: Tensor, batch: Batch) -> Tensor:
        scores: Tensor = self.output(self.dropout(self._pooled(hidden, batch)))
        return scores[:, 0]
