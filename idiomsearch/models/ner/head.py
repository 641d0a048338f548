"""A head that tags words, and the inputs that it reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.heads import SPAN
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.encoders.encoder import initialise
from idiomsearch.models.heads.base import Head
from idiomsearch.models.inputs import Batch, Inputs
from idiomsearch.models.tokens import Ints, Template


class TaggingHead(Head):
    """Scores [R, tags] for the first token of each word."""

    def __init__(self, tags: int, configuration: Configuration, hidden_size: int, dropout: float):
        super().__init__(configuration)
        self.reads = (SPAN,)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(hidden_size, tags)
        initialise(self.output)

    def forward(self, hidden: Tensor, batch: Batch) -> Tensor:
        scores: Tensor = self.output(self.dropout(hidden))
        return scores


def word_inputs(
    sentences: Sequence[Sequence[str]], tokenizer: Any, max_tokens: int
) -> tuple[Inputs, list[Ints]]:
    """The sentences' tokens, and for each sentence the words that the head will see.

    A word is left out if it has no token, or lies past `max_tokens`.
    """
    template = Template(tokenizer, pair=False)
    room = max_tokens - template.special_tokens
    # Byte-level tokenizers need the space to see a word's start, and the others ignore it.
    spaced = [[f" {word}" for word in words] for words in sentences]
    encodings = tokenizer.backend_tokenizer.encode_batch(
        spaced, is_pretokenized=True, add_special_tokens=False
    )
    tables, seen = [], []
    for example, encoding in enumerate(encodings):
        words = np.array(encoding.word_ids[:room], np.int64)
        begins_word = np.diff(words, prepend=-1) != 0
        tables.append(template.fill(example, encoding.ids[:room], SPAN * begins_word))
        seen.append(words[begins_word])
    return Inputs(np.concatenate(tables), np.zeros((len(sentences), 0), bool)), seen


@torch.no_grad()
def best_tags(model: Classifier, inputs: Inputs) -> list[Ints]:
    """For each sentence, the likeliest tag of each word that the head sees."""
    model.eval()
    model.check_fast_path(inputs)

    def by_sentence(batch: Batch) -> list[Ints]:
        return np.split(model(batch).argmax(1).cpu().numpy(), np.cumsum(batch.read_lengths)[:-1])

    parts = model.in_parts(inputs, np.arange(len(inputs)), by_sentence)
    return [tags for part in parts for tags in part]
