"""Samples: `max_rows` of the rows of a search, and `train_share` of a trial's expressions."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import SELECT, TRAIN
from idiomsearch.data.splits.groups import shuffle_key, spelling_families
from idiomsearch.errors import InputError

_LEAST_ROWS, _LEAST_OF_A_LABEL = 200, 30


def may_be_left_out(examples: pa.Table) -> NDArray[np.bool_]:
    """One-shot examples always stay, as do the rows that are only predicted."""
    learned_from = pc.is_in(examples["role"], pa.array([TRAIN, SELECT]))
    return np.asarray(pc.and_not(learned_from, examples["one_shot"]), bool)


def least_rows(examples: pa.Table) -> int:
    """The smallest sample that is worth training on. A rare label makes it larger."""
    labels = examples["label"].filter(may_be_left_out(examples)).to_numpy()
    rarer = np.bincount(labels, minlength=2).min()
    needed = max(_LEAST_ROWS, _LEAST_OF_A_LABEL * len(labels) // max(1, rarer))
    return int(min(needed, len(labels)))


def sampled(examples: pa.Table, settings: DataSettings) -> pa.Table:
    """Each set, fold and label keeps its share. The splits are the same as without a sample."""
    places = np.flatnonzero(optional := may_be_left_out(examples))
    if settings.max_rows is None or len(places) <= settings.max_rows:
        return examples
    rows = examples.filter(optional).select(["split", "fold", "label", "mwe", "target"])
    order = sorted(
        (split, fold or 0, label, shuffle_key(settings.split_seed, mwe, target), place)
        for place, split, fold, label, mwe, target in zip(
            places, *rows.to_pydict().values(), strict=True
        )
    )
    kept = ~optional
    for step in range(settings.max_rows):
        kept[order[step * len(order) // settings.max_rows][-1]] = True
    rarer = np.bincount(examples["label"].filter(kept & optional).to_numpy(), minlength=2).min()
    if rarer < 2 * max(2, len(examples["fold"].drop_null().unique())):
        raise InputError(
            f"max_rows: a sample of {settings.max_rows:,} rows has only {rarer} with the rarer "
            f"label. Raise it to {least_rows(examples):,} or more."
        )
    return examples.filter(kept)


def nested_sample(training: pa.Table, share: float, seed: int) -> NDArray[np.bool_]:
    """The rows of this share of the expressions. With one seed, a larger share has them all too.

    It takes more expressions if that is needed to have both labels.
    """
    spellings = training.group_by(["expression", "mwe", "language"]).aggregate([])
    family = spelling_families(spellings.to_pylist())
    order = sorted(set(family.values()), key=lambda key: shuffle_key(seed, key))
    place = {key: number for number, key in enumerate(order, 1)}
    turns = np.array([place[family[key]] for key in training["expression"].to_pylist()])
    labels = training["label"].to_numpy()
    firsts = (turns[labels == label].min() for label in np.unique(labels))
    return np.asarray(turns <= max(math.ceil(round(share * len(order), 6)), *firsts))
