import torch
from torch import nn

import idiomsearch


@idiomsearch.head("attentive")
class AttentiveHead(idiomsearch.Head):
    """A weighted mean of the sentence's tokens, which favours the expression."""

    def __init__(self, configuration, hidden_size, dropout, *, focus=4.0):
        super().__init__(configuration)
        self.focus = focus
        self.attention = nn.Linear(hidden_size, 1)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(hidden_size + self.feature_width, 1)

    def forward(self, hidden, batch):
        # hidden has a vector for each token of the whole batch: [tokens, hidden_size].
        scores = self.attention(hidden).T + self.focus * batch.in_span  # [examples, tokens]
        scores = scores.masked_fill(~batch.in_example, -torch.inf)
        vectors = scores.softmax(1) @ hidden  # [examples, hidden_size]
        vectors = self.with_features(vectors, batch)
        return self.output(self.dropout(vectors))[:, 0]  # the log-odds of "idiomatic"
