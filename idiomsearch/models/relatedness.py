"""Relatedness: cosines between an expression, its words and its sentence, by a sentence encoder.

An idiom's words have little to do with each other or with the sentence round them, in any language.
"""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor

from idiomsearch.config.configuration import COSINES, Configuration
from idiomsearch.config.heads import ANY, SPAN
from idiomsearch.data.spans.alignment import telling_words
from idiomsearch.data.words import WORD, fold
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.cache import cached_array
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.device import Device
from idiomsearch.models.heads.base import Head, flag_means
from idiomsearch.models.inputs import Batch, Inputs
from idiomsearch.models.standardising import Standardiser
from idiomsearch.models.suitability import mask_id
from idiomsearch.models.tokens import FLAGS, Ints, Template, most_needed, overlaps

Vectors = NDArray[np.float32]
"""[examples, kinds, hidden]. Each is a mean of tokens at the last layer."""

_KINDS = (
    *["sentence", "span", "first_in_sentence", "last_in_sentence"],
    *["masked_sentence", "mask"],  # of the sentence with a mask token in place of the span
    *["expression", "first_alone", "last_alone"],  # each encoded by itself
)
_FIRST_WORD, _LAST_WORD = 16, 32  # flags, beside those of `config/heads.py`
_MAX_TOKENS = 256
_CHUNK_ROWS = 512


def vectors_of(
    examples: pa.Table, encoder: Backbone, *, cache: bool, gpus: float
) -> Iterator[Vectors]:
    """Some rows at a time, in order. `gpus` is the share of a card to use, and 0 is the CPU."""
    device = Device.choose("fp32", gpu=gpus > 0, share=gpus or 1)
    splits = examples["split"].to_numpy()  # a split is then cached whatever splits go with it
    for split in np.split(np.arange(len(splits)), np.flatnonzero(splits[1:] != splits[:-1]) + 1):
        for start in split[::_CHUNK_ROWS]:
            chunk = examples.slice(start, min(_CHUNK_ROWS, split[-1] + 1 - start))
            rows = chunk.select(["mwe", "target", "spans"]).to_pylist()
            compute = functools.partial(_vectors, rows, encoder, device)
            key = "relatedness", replace(encoder, source=""), rows, device.name
            with device.explaining_memory("Relatedness", "Raise gpus, or name a smaller encoder."):
                found = cached_array(key, np.float32, compute) if cache else compute()
            yield found


def cosines(chunks: Sequence[Vectors], examples: pa.Table, statistics: Standardiser) -> pa.Array:
    """A list of `COSINES` numbers for each example."""
    languages, found = examples["language"].to_pylist(), list[NDArray[Any]]()
    for chunk in chunks:
        found.extend(_cosines(statistics(chunk, languages[len(found) : len(found) + len(chunk)])))
    return pa.array(found, pa.list_(pa.float32()))


def _cosines(vectors: NDArray[np.float64]) -> NDArray[np.float32]:
    """Stored weights depend on their order."""
    units = vectors / np.linalg.norm(vectors, axis=2, keepdims=True).clip(min=1e-12)

    def between(one: str, other: str) -> Any:
        return (units[:, _KINDS.index(one)] * units[:, _KINDS.index(other)]).sum(1)

    def least_and_most(*pairs: tuple[str, str]) -> Any:
        return np.sort([between(*pair) for pair in pairs], axis=0)

    found = [
        between("first_alone", "last_alone"),
        *least_and_most(("expression", "first_alone"), ("expression", "last_alone")),
        between("first_in_sentence", "last_in_sentence"),
        *least_and_most(("first_in_sentence", "first_alone"), ("last_in_sentence", "last_alone")),
        between("span", "expression"),
        between("span", "sentence"),
        *least_and_most(("masked_sentence", "first_alone"), ("masked_sentence", "last_alone")),
        between("masked_sentence", "expression"),
        between("masked_sentence", "sentence"),
        between("mask", "expression"),
        between("mask", "span"),
    ]
    assert len(found) == COSINES
    return np.stack(found, axis=1).astype(np.float32)


class _Means(Head):
    def __init__(self, configuration: Configuration, hidden_size: int, dropout: float) -> None:
        super().__init__(configuration)
        self.reads = (ANY, SPAN, _FIRST_WORD, _LAST_WORD)

    def forward(self, hidden: Tensor, batch: Batch) -> Tensor:
        return flag_means(hidden, batch, self.reads)


class _SentenceEncoder:
    def __init__(self, backbone: Backbone, device: Device) -> None:
        self._model = Classifier.frozen(backbone, device, _Means)
        self._tokenizer = backbone.tokenizer().backend_tokenizer
        self._template = Template(backbone.tokenizer(), pair=False)
        self._room = min(_MAX_TOKENS, backbone.max_tokens) - self._template.special_tokens
        self._mask = mask_id(backbone)

    def vectors(self, rows: Sequence[Any]) -> Vectors:
        sentences = [self._sentence(row) for row in rows]
        alone = [(row["mwe"], *_outer_words(row["mwe"])) for row in rows]
        texts = {text: i for i, text in enumerate(dict.fromkeys(t for ts in alone for t in ts))}
        ids = [self._encode(text).ids[: self._room] for text in texts]
        by_text = self._means([(each, 0) for each in ids])[:, 0]
        kinds = [
            self._means(sentences),
            self._means([self._masked(*sentence) for sentence in sentences])[:, :2],
            by_text[np.array([[texts[text] for text in three] for three in alone])],
        ]
        return np.concatenate(kinds, axis=1)

    def _encode(self, text: str) -> Any:
        return self._tokenizer.encode(text, add_special_tokens=False)

    def _sentence(self, row: Any) -> tuple[Ints, Ints]:
        """Its tokens and their flags. Without a span, the whole sentence is the span."""
        target, encoding = row["target"], self._encode(row["target"])
        offsets = np.array(encoding.offsets, np.int64).reshape(-1, 2)
        spans = row["spans"] or [[0, len(target)]]
        telling = {fold(word) for word in telling_words(" ".join(target[a:b] for a, b in spans))}
        words = [
            w.span() for a, b in spans for w in WORD.finditer(target, a, b) if fold(w[0]) in telling
        ]
        words, in_span = words or spans, overlaps(offsets, spans)
        flags = SPAN * in_span + _FIRST_WORD * overlaps(offsets, words[:1])
        flags += _LAST_WORD * overlaps(offsets, words[-1:])
        kept = most_needed(np.where(in_span, 0, 1), self._room)
        return np.array(encoding.ids, np.int64)[kept], flags[kept]

    def _masked(self, ids: Ints, flags: Ints) -> tuple[Ints, Ints]:
        """One mask token stands for each piece of the span."""
        in_span = (flags & SPAN) != 0
        kept = ~in_span | np.diff(in_span, prepend=False)
        return np.where(in_span, self._mask, ids)[kept], SPAN * in_span[kept]

    @torch.no_grad()
    def _means(self, sequences: Sequence[tuple[Any, Any]]) -> Vectors:
        """[sequences, flags, hidden]. A whole text's mean includes its special tokens."""
        # A text with no tokens would be lost where the tokenizer adds no special ones.
        filled = [sequence if len(sequence[0]) else ([self._mask], 0) for sequence in sequences]
        tokens = np.concatenate([self._template.fill(i, *each) for i, each in enumerate(filled)])
        tokens[:, FLAGS] |= ANY
        model, inputs = self._model, Inputs(tokens, np.zeros((len(sequences), 0)))
        model.check_fast_path(inputs)
        parts = model.in_parts(inputs, np.arange(len(inputs)), lambda b: model(b).cpu().numpy())
        return np.concatenate(list(parts))


loaded_encoder = functools.lru_cache(maxsize=1)(_SentenceEncoder)


def _outer_words(mwe: str) -> tuple[str, str]:
    """The first and last word, leaving out short ones such as "the" where it has others."""
    words = telling_words(mwe) or [mwe]
    return words[0], words[-1]


def _vectors(rows: Sequence[Any], encoder: Backbone, device: Device) -> Vectors:
    return loaded_encoder(encoder, device).vectors(rows)
