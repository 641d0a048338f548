"""From examples to tokens: input forms, markers, truncation and the span's place."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.heads import ALONE, ANY, FIRST, SPAN
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.cache import cached_array

Ints = NDArray[np.integer[Any]]

# The columns of a token table, which has a row for each token and no padding.
ID, TYPE, POSITION, FLAGS, EXAMPLE = range(5)

BEFORE_REPEAT = " | "

_TEXT_COLUMNS = ["mwe", "previous", "target", "next", "spans"]


@dataclass(frozen=True)
class Recipe:
    """All that the tokens depend on, besides the tokenizer and the examples."""

    context: bool
    expression: bool
    alone: bool
    markers: bool
    max_length: int
    token_types: bool = False
    """Give token types even if the tokenizer doesn't list them among the model's inputs."""
    repeat: bool = False
    """Repeat the expression after the sentence, and take that for the span."""

    @classmethod
    def of(cls, configuration: Configuration, backbone: Backbone) -> "Recipe":
        return cls(
            context=configuration.input_form in ("context", "both"),
            expression=configuration.input_form in ("expression", "both"),
            alone=ALONE in configuration.reads,
            markers=configuration.markers,
            max_length=min(configuration.max_length, backbone.max_tokens),
            token_types=backbone.has_token_types,
            repeat=configuration.input_form == "repeat",
        )


def tokens_of(examples: pa.Table, backbone: Backbone, recipe: Recipe, *, cache: bool) -> Ints:
    """As `tokenise`. Reading this machine's cache doesn't load the tokenizer."""
    if not cache:
        return tokenise(examples, backbone.tokenizer(), recipe)
    key = "tokens", backbone.revision, recipe, examples.select(_TEXT_COLUMNS).to_pydict()
    return cached_array(key, np.int32, lambda: tokens_of(examples, backbone, recipe, cache=False))


def tokenise(examples: pa.Table, tokenizer: Any, recipe: Recipe) -> Ints:
    """The table of all tokens. If an example has no span, its whole sentence is the span."""
    sequences = [
        sequence
        for start in range(0, len(examples), 1024)
        for sequence in _sequences(examples.slice(start, 1024), start, tokenizer, recipe)
    ]
    return np.concatenate([np.empty((0, 5), np.int32), *sequences])


class Template:
    """The special tokens that a tokenizer puts round one segment or two."""

    def __init__(self, tokenizer: Any, *, pair: bool, token_types: bool = False) -> None:
        probe = tokenizer.backend_tokenizer.encode("a", "a" if pair else None)
        has_types = token_types or "token_type_ids" in tokenizer.model_input_names
        self._slots: list[tuple[int | None, int, int]] = []  # segment or None, id, type
        for segment, token, kind in zip(probe.sequence_ids, probe.ids, probe.type_ids, strict=True):
            if segment is None or not self._slots or self._slots[-1][0] != segment:
                self._slots.append((segment, token, kind if has_types else 0))
        self.special_tokens = sum(segment is None for segment, _, _ in self._slots)

    def fill(self, example: int, ids: Any, flags: Any, second: Sequence[int] = ()) -> Ints:
        """One sequence's rows of a token table. `flags` are those of the first segment's tokens."""
        table = np.zeros((self.special_tokens + len(ids) + len(second), 5), np.int32)
        start = 0
        for segment, token, kind in self._slots:
            tokens = [token] if segment is None else (ids, second)[segment]
            rows = table[start : start + len(tokens)]
            rows[:, ID], rows[:, TYPE], rows[:, FLAGS] = tokens, kind, flags if segment == 0 else 0
            start += len(tokens)
        table[:, POSITION], table[:, EXAMPLE] = np.arange(len(table)), example
        return table


def _sequences(examples: pa.Table, first: int, tokenizer: Any, recipe: Recipe) -> Iterator[Ints]:
    def encode(texts: list[str]) -> Any:
        return tokenizer.backend_tokenizer.encode_batch(texts, add_special_tokens=False)

    rows = examples.select(_TEXT_COLUMNS).to_pylist()
    before = [f"{r['previous']} " if recipe.context and r["previous"] else "" for r in rows]
    after = [f" {r['next']}" if recipe.context and r["next"] else "" for r in rows]
    if recipe.repeat:
        after = [BEFORE_REPEAT + row["mwe"] for row in rows]
    texts = encode([b + r["target"] + a for b, r, a in zip(before, rows, after, strict=True)])
    expressions = encode([row["mwe"] for row in rows])
    markers = [encoding.ids[-1] for encoding in encode([" [", " ]"])]
    template = Template(tokenizer, pair=recipe.expression, token_types=recipe.token_types)
    single = Template(tokenizer, pair=False)

    for i, row in enumerate(rows):
        ids = np.array(texts[i].ids, np.int32)
        offsets = np.array(texts[i].offsets, np.int64).reshape(-1, 2) - len(before[i])
        in_target = overlaps(offsets, [(0, len(row["target"]))])
        in_span = overlaps(offsets, row["spans"] or [])
        if not in_span.any():
            in_span = in_target
        rank = np.where(in_span, 0, np.where(in_target, 2, 3))
        if recipe.repeat:
            start = len(row["target"]) + len(BEFORE_REPEAT)
            rank[overlaps(offsets, [(start, start + len(row["mwe"]))])] = -1
        if recipe.markers:
            edges = np.flatnonzero(np.diff(in_span, prepend=False, append=False))
            ids = np.insert(ids, edges, markers * (len(edges) // 2))
            rank = np.insert(rank, edges, 1)

        expression = expressions[i].ids[: recipe.max_length // 4]
        second = expression if recipe.expression else []
        kept = most_needed(rank, recipe.max_length - template.special_tokens - len(second))
        read = rank[kept] == rank.min(initial=0)
        sequence = template.fill(first + i, ids[kept], SPAN * read, second)
        sequence[:, FLAGS] |= ANY
        sequence[0, FLAGS] |= FIRST if in_span.any() else FIRST | SPAN  # no visible character
        yield sequence
        if recipe.alone:
            yield single.fill(first + i, expression, ALONE)


def overlaps(offsets: Ints, ranges: Sequence[Sequence[int]]) -> NDArray[np.bool_]:
    inside = np.zeros(len(offsets), bool)
    for start, end in ranges:
        inside |= (offsets[:, 0] < end) & (offsets[:, 1] > start)
    return inside


def most_needed(rank: Ints, room: int) -> Ints:
    """The tokens to keep: repeat, span (rank 0), markers, sentence, context; the nearest first."""
    places = np.arange(len(rank))
    if len(rank) <= room:
        return places
    span = np.flatnonzero(rank == 0)
    far = 2 * len(rank)
    fenced = np.concatenate([[-far], span, [far]])
    following = np.searchsorted(fenced, places)
    distance = np.minimum(fenced[following] - places, places - fenced[following - 1])
    return np.sort(np.lexsort((distance, rank))[:room])
