"""A set: rows with the name that the user knows them by, and a role."""

import functools
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from idiomsearch.data.examples import DEV, HOLDOUT, PREDICT, SELECT, TRAIN
from idiomsearch.data.files.answers import id_key, sentence_digest
from idiomsearch.data.splits.groups import expression_groups

Probabilities = NDArray[np.float32]
"""Of idiomatic use, for each row of a set. NaN where there is none."""


@dataclass(frozen=True, eq=False)
class Set:
    name: str
    role: str
    rows: pa.Table
    """Examples, or what `data.files.answers` reads of a file."""

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def title(self) -> str:
        return self.name[:1].upper() + self.name[1:]

    @functools.cached_property
    def gold(self) -> NDArray[np.int8]:
        return np.asarray(self.rows["label"].to_numpy())

    @functools.cached_property
    def languages(self) -> NDArray[np.str_]:
        return np.asarray(self.rows["language"].to_numpy(), str)

    @functools.cached_property
    def named_languages(self) -> list[str]:
        return list(filter(None, np.unique(self.languages).tolist()))

    @functools.cached_property
    def groups(self) -> NDArray[np.intp]:
        """A number for each row's expression, in any spelling. All 0 if a file names none."""
        known = "expression" in self.keys
        return expression_groups(self.rows) if known else np.zeros(len(self), np.intp)

    @functools.cached_property
    def in_several_folds(self) -> NDArray[np.bool_]:
        """For each row, whether another fold has its expression too."""
        if "fold" not in self.rows.column_names or self.rows["fold"].null_count:
            return np.zeros(len(self), bool)
        pairs = np.unique(np.stack([self.groups, self.rows["fold"].to_numpy()]), axis=1)
        return np.asarray(np.bincount(pairs[0])[self.groups] > 1)

    @functools.cached_property
    def keys(self) -> dict[str, list[str]]:
        """What tells its rows apart: each of these four that every row has."""
        found = self.rows.select(["id", "expression", "language"]).to_pydict()
        found["id"] = list(map(id_key, found["id"]))
        if "sentence" in self.rows.column_names:
            found["sentence"] = self.rows["sentence"].to_pylist()
        else:
            found["sentence"] = list(map(sentence_digest, self.rows["target"].to_pylist()))
        return {name: values for name, values in found.items() if all(values)}

    @functools.cached_property
    def labelled(self) -> Self:
        return self.only(self.rows["label"].is_valid().to_numpy())

    def only(self, kept: NDArray[np.bool_]) -> Self:
        return self if kept.all() else replace(self, rows=self.rows.filter(kept))

    def take(self, places: ArrayLike) -> Self:
        return replace(self, rows=self.rows.take(np.asarray(places)))

    def with_column(self, name: str, values: Any) -> Self:
        place = self.rows.schema.get_field_index(name)
        return replace(self, rows=self.rows.set_column(place, name, values))

    def feature(self, name: str) -> NDArray[np.bool_] | None:
        """Which rows have this locality feature. None if it was never computed."""
        column = self.rows[name]
        return None if column.null_count == len(column) else column.fill_null(False).to_numpy()

    def stored(self, predictions: pa.Table, column: str) -> pa.ChunkedArray:
        """A column of an experiment's own predictions, for these rows; null where it has none."""
        own = predictions.select(["id", column]).filter(pc.equal(predictions["split"], self.name))
        return own[column].take(pc.index_in(self.rows["id"], own["id"].combine_chunks()))


def sets_of(examples: pa.Table) -> dict[str, Set]:
    """All but train: the tests, dev or the hold-out first; the set that chooses; the unlabelled."""
    roles = dict(zip(examples["split"].to_pylist(), examples["role"].to_pylist(), strict=True))
    names = [name for name, role in roles.items() if role != TRAIN]
    names.sort(key=lambda n: (roles[n] == PREDICT, roles[n] == SELECT, n not in (DEV, HOLDOUT)))
    rows = {name: examples.filter(pc.field("split") == name).combine_chunks() for name in names}
    return {name: Set(name, roles[name], rows[name]) for name in names}
