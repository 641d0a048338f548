"""Deal whole expressions into parts, the same way on every machine and in any row order."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from idiomsearch.data.examples import Example
from idiomsearch.data.spans.alignment import telling_words
from idiomsearch.data.spans.inflection import lemma, lemmatiser_for
from idiomsearch.data.words import WORD, text_key

_ATTEMPTS, _BALANCING_ATTEMPTS = 20, 500
_IMBALANCE = 0.3
"""A label's share of a part may differ from its share of the whole by this much of that."""


def sentence_key(example: Example) -> str:
    """Equal for sentences that differ only in case, accents, spaces and punctuation."""
    if "sentence_key" not in example:
        example["sentence_key"] = text_key(example["target"])
    return str(example["sentence_key"])


def shuffle_key(*parts: object) -> bytes:
    """A seeded order that depends on no library's random numbers."""
    return hashlib.sha256("\0".join(map(str, parts)).encode()).digest()


def spelling_families(examples: Sequence[Example]) -> dict[str, str]:
    """For each expression, one key shared with its other spellings.

    Those differ in spaces, inflection, placeholders, or short words such as a leading "to".
    """
    groups = _Groups(examples)
    first: dict[str, str] = {}
    spellings = {(e["expression"], e["mwe"], e["language"]) for e in examples}
    for expression, mwe, language in sorted(spellings):
        lemmatiser = lemmatiser_for(language or "en")
        keys = [expression.replace(" ", "")] + [
            "".join(lemma(word, lemmatiser) for word in words)
            for words in (WORD.findall(mwe), telling_words(mwe))
        ]
        for key in filter(None, keys):
            groups.join(first.setdefault(key, expression), expression)
    return {expression: groups.find(expression) for expression in groups.rows}


def expression_groups(examples: pa.Table) -> NDArray[np.intp]:
    """A number for each row, which all spellings of its expression share. Resample by these.

    The table needs the columns `expression`, `mwe` and `language`.
    """
    names = examples.group_by(["expression", "mwe", "language"]).aggregate([])
    family = spelling_families(names.to_pylist())
    keys, rows = np.unique(examples["expression"].to_numpy(), return_inverse=True)
    return np.unique([family[key] for key in keys], return_inverse=True)[1][rows]


def deal(
    examples: Sequence[Example],
    shares: Sequence[float],
    seed: int,
    *,
    count_rows: bool = True,
    balance: bool = True,
) -> list[int] | None:
    """The part of each example, or None if there are fewer expressions than parts.

    The parts get about these shares of each corpus's and language's rows (or expressions), and
    both labels if that can be had: with `balance`, in about the same mix. Expressions with a
    sentence in common stay together, unless that would chain more than the smallest part holds.
    """
    groups = _Groups(examples)
    for expression, family in spelling_families(examples).items():
        groups.join(expression, family)
    by_sentence = defaultdict(set)
    for example in examples:
        by_sentence[sentence_key(example)].add(example["expression"])
    largest = max(min(shares) * len(examples), min(len(examples) / len(shares), 200))
    for first, *others in sorted(sorted(found) for found in by_sentence.values() if len(found) > 1):
        for other in others:
            groups.join(first, other, largest)
    members = defaultdict(list)
    for example in examples:
        members[groups.find(example["expression"])].append(example)
    if len(members) < len(shares):
        return None

    sizes = {
        group: len(rows) if count_rows else len({row["expression"] for row in rows})
        for group, rows in members.items()
    }
    strata = {g: min((r["corpus"], r["language"]) for r in rows) for g, rows in members.items()}
    labels = {g: np.bincount([r["label"] for r in own], minlength=2) for g, own in members.items()}
    least = math.inf
    for attempt in range(_BALANCING_ATTEMPTS if balance else _ATTEMPTS):
        order = sorted(members, key=lambda g: (strata[g], shuffle_key(seed, attempt, g)))
        dealt = _fill(order, sizes, shares)
        counts = np.zeros((len(shares), 2))
        np.add.at(counts, [dealt[g] for g in order], [labels[g] for g in order])
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        imbalance = (abs(counts - expected) / expected.clip(1e-9)).max() if balance else 0
        if (imbalance := imbalance + (not counts.all())) < least or not balance:
            least, parts = imbalance, dealt
        if imbalance <= _IMBALANCE:
            break
    return [parts[groups.find(example["expression"])] for example in examples]


def deal_sentences(
    examples: Sequence[Example], folds: int, share: float, seed: int, *, balance: bool = True
) -> list[int]:
    """The fold of each example, where expressions with `share` of the rows are in every fold.

    Each fold gets as many of their sentences, label by label. The other expressions stay whole.
    """
    family = spelling_families(examples)
    sizes = Counter(family[example["expression"]] for example in examples)
    divided, left = set[str](), share * len(examples)
    for key in sorted(sizes, key=lambda key: shuffle_key(seed, key)):
        if left >= sizes[key] / 2 or not divided:
            divided.add(key)
            left -= sizes[key]
    whole = [example for example in examples if family[example["expression"]] not in divided]
    parts = deal(whole, [1 / folds] * folds, seed, balance=balance)
    fold_of = dict(zip(map(sentence_key, whole), parts or [0] * len(whole), strict=True))
    order = sorted(
        (e["label"], family[e["expression"]], shuffle_key(seed, sentence_key(e)), sentence_key(e))
        for e in examples
    )
    for *_, sentence in order:
        fold_of.setdefault(sentence, len(fold_of) % folds)
    return [fold_of[sentence_key(example)] for example in examples]


def _fill(order: list[str], sizes: dict[str, int], shares: Sequence[float]) -> dict[str, int]:
    """Give each group to the part that is furthest behind its share. No part stays empty."""
    filled = [0] * len(shares)
    # A group's own size plays no part, or the smaller share would collect the rare expressions.
    half_a_group = sum(sizes.values()) / len(sizes) / 2
    parts = {}
    for position, group in enumerate(order):
        empty = [part for part, size in enumerate(filled) if not size]
        choices = empty if len(empty) == len(order) - position else range(len(shares))
        parts[group] = min(choices, key=lambda p: (filled[p] + half_a_group) / shares[p])
        filled[parts[group]] += sizes[group]
    return parts


class _Groups:
    """Disjoint sets of expressions, each named by its first in the alphabet."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.rows = Counter(example["expression"] for example in examples)
        self._parent: dict[str, str] = {}

    def find(self, expression: str) -> str:
        while expression in self._parent:
            expression = self._parent[expression]
        return expression

    def join(self, one: str, other: str, most_rows: float = float("inf")) -> None:
        kept, joined = sorted((self.find(one), self.find(other)))
        if kept != joined and self.rows[kept] + self.rows[joined] <= most_rows:
            self._parent[joined] = kept
            self.rows[kept] += self.rows[joined]
