"""A classifier on the first token, as in transformers' XLM-R. With features, it is NEAMER's."""

from torch import Tensor, nn

from idiomsearch.config.configuration import Configuration
from idiomsearch.models.encoders.encoder import initialise
from idiomsearch.models.heads.base import Head
from idiomsearch.models.inputs import Batch


class FirstTokenHead(Head):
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
        by_label: Tensor = self.output(self._pooled(hidden, batch))
        return by_label[:, 0] - by_label[:, 1]
