"""Tagging words with named entities, and NEAMER's Entity feature from a published tagger."""

import functools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.heads import SPAN
from idiomsearch.data.entities import entities
from idiomsearch.errors import InputError
from idiomsearch.models import pulse
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.cache import cached_array
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.device import Device
from idiomsearch.models.encoders.encoder import initialise
from idiomsearch.models.heads.base import Head
from idiomsearch.models.inputs import Batch, Inputs
from idiomsearch.models.tokens import Ints, Template

Sentences = Sequence[Sequence[str]]

_WORD = re.compile(r"\w+|[^\w\s]")
_CHUNK_ROWS = 512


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


def word_inputs(sentences: Sentences, backbone: Backbone) -> tuple[Inputs, list[Ints]]:
    """The sentences' tokens, and for each sentence the words that the head will see.

    A word is left out if it has no token, or lies past the backbone's longest input.
    """
    tokenizer = backbone.tokenizer()
    template = Template(tokenizer, pair=False)
    room = backbone.max_tokens - template.special_tokens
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
def best_tags(model: Classifier, sentences: Sentences) -> list[dict[int, int]]:
    """For each sentence, the likeliest tag of each word that the head sees, by the word's place."""
    inputs, seen = word_inputs(sentences, model.backbone)
    model.eval()
    model.check_fast_path(inputs)
    parts = model.in_parts(inputs, np.arange(len(inputs)), lambda b: model(b).argmax(1).cpu())
    tags = iter(torch.cat(list(parts)).tolist())
    return [{word: next(tags) for word in words.tolist()} for words in seen]


def with_entities(
    examples: pa.Table, tagger: Backbone, *, cache: bool = True, gpus: float | None = None
) -> pa.Table:
    """The examples with `entity` filled: the expression holds an entity, or an entity holds it.

    `gpus` is the share of a card to use. 0 is the CPU, and None takes a card if there is one.
    """
    device = Device.choose("fp32", gpu=None if gpus is None else gpus > 0, share=gpus or 1)
    rows = examples.select(["target", "spans"]).to_pylist()
    flags: list[bool] = []
    remedy = "Raise gpus, or name a smaller tagger."
    with device.explaining_memory("The tagger", remedy), pulse.stage("Tagging", len(rows)) as count:
        for start in range(0, len(rows), _CHUNK_ROWS):
            chunk = rows[start : start + _CHUNK_ROWS]
            compute = functools.partial(_flags, chunk, tagger, device)
            key = "entity", tagger.revision, chunk
            flags += (cached_array(key, bool, compute) if cache else compute()).tolist()
            count.done = len(flags)
    column = examples.schema.get_field_index("entity")
    return examples.set_column(column, "entity", pa.array(flags, pa.bool_()))


def tag_names(tagger: Backbone) -> dict[int, str]:
    names: dict[int, str] = tagger.config().id2label
    if "O" not in names.values():
        raise InputError(
            f'"{tagger.source}" is not a named-entity tagger: it has no tag O. '
            "Name a token classifier such as dslim/bert-base-NER."
        )
    return names


def _flags(rows: Sequence[Any], tagger: Backbone, device: Device) -> NDArray[np.bool_]:
    names = tag_names(tagger)
    words = [list(_WORD.finditer(row["target"])) for row in rows]
    texts = [[word.group() for word in sentence] for sentence in words]
    flags = np.zeros(len(rows), bool)
    for i, tags in enumerate(best_tags(loaded_tagger(tagger, device), texts)):
        if spans := rows[i]["spans"]:
            low, high = spans[0][0], spans[-1][1]
            seen = [words[i][place] for place in tags]
            for _, first, after in entities([names[tag] for tag in tags.values()]):
                start, end = seen[first].start(), seen[after - 1].end()
                flags[i] |= low <= start < end <= high or start <= low < high <= end
    return flags


@functools.lru_cache(maxsize=1)
def loaded_tagger(tagger: Backbone, device: Device) -> Classifier:
    """The tagger's own head on our encoder, which needs no padding."""
    published = tagger.token_classifier()
    extra = {n.partition(".")[0] for n, _ in published.named_parameters()}
    if extra != {published.base_model_prefix, "classifier"}:
        raise InputError(
            f'"{tagger.source}" has more than a linear layer for a tagging head. '
            "Name a tagger built on BERT, RoBERTa, XLM-R or DeBERTa."
        )
    head = functools.partial(TaggingHead, published.classifier.out_features)
    model = Classifier.frozen(tagger, device, head)
    model.head.get_submodule("output").load_state_dict(published.classifier.state_dict())
    return model
