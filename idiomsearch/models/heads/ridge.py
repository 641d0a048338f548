"""A linear probe on a frozen encoder. `training/ridge.py` fits it by ridge regression."""

import torch
from torch import Tensor, nn

from idiomsearch.config.configuration import Configuration
from idiomsearch.models.heads.base import Head, flag_means
from idiomsearch.models.inputs import Batch


class RidgeHead(Head):
    languages: Tensor  # [L], digests. With the next two, it is a `Standardiser`
    centre: Tensor  # [1 + L, width]
    spread: Tensor  # [1 + L, width]

    def __init__(self, configuration: Configuration, hidden_size: int, dropout: float) -> None:
        super().__init__(configuration)
        self.features = nn.Identity()
        self.feature_width = len(configuration.features) + configuration.numbers
        width = len(self.reads) * hidden_size
        self.output = nn.Linear(width + self.feature_width, 1)
        self.register_buffer("languages", torch.zeros(0, dtype=torch.int64))
        self.register_buffer("centre", torch.zeros(1, width))
        self.register_buffer("spread", torch.ones(1, width))

    def forward(self, hidden: Tensor, batch: Batch) -> Tensor:
        scores: Tensor = self.output(self.regressors(hidden, batch))
        return scores[:, 0]

    def regressors(self, hidden: Tensor, batch: Batch) -> Tensor:
        """The means, standardised by language, and then the features: [B, width + features]."""
        places = torch.arange(1, len(self.languages) + 1, device=hidden.device)
        own = ((batch.languages[:, None] == self.languages) * places).sum(1)
        means = flag_means(hidden, batch, self.reads).flatten(1)
        even = (means - self.centre[own]) / self.spread[own]
        return torch.cat([even, self._encoded_features(batch, hidden.dtype)], dim=1)
