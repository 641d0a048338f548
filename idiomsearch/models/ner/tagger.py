"""NEAMER's Entity feature, from a published named-entity tagger."""

import functools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from idiomsearch.data.entities import entities
from idiomsearch.errors import InputError
from idiomsearch.models import pulse
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.cache import cached_array
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.device import Device
from idiomsearch.models.ner.head import TaggingHead, best_tags, word_inputs

_WORD = re.compile(r"\w+|[^\w\s]")
_CHUNK_ROWS = 512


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
    inputs, seen = word_inputs(texts, tagger.tokenizer(), tagger.max_tokens)
    flags = np.zeros(len(rows), bool)
    for i, tags in enumerate(best_tags(loaded_tagger(tagger, device), inputs)):
        if spans := rows[i]["spans"]:
            low, high = spans[0][0], spans[-1][1]
            for _, first, after in entities([names[tag] for tag in tags]):
                start, end = words[i][seen[i][first]].start(), words[i][seen[i][after - 1]].end()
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
