"""Standardising by language, with the training rows' statistics. No other row takes part."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from idiomsearch.storage import Location
from idiomsearch.upgrade import MODEL_FORMAT

_MIN_EXPRESSIONS = 10  # with fewer, a language's mean would say more about them than about it
_ROUNDING = 1e-6  # of a value's size. A smaller deviation is no variation

Groups = Mapping[str, NDArray[np.bool_]]
"""For each language that has its own statistics, the training rows that give them."""


def language_groups(training: pa.Table, neighbours: Mapping[str, str]) -> Groups:
    """A language with few expressions or none takes its neighbour's rows, if it has one."""
    languages, expressions = training["language"].to_numpy(), training["expression"].to_numpy()
    groups = {
        code: rows
        for code in sorted(set(languages))
        if len(set(expressions[rows := languages == code])) >= _MIN_EXPRESSIONS
    }
    return {code: groups[near] for code, near in neighbours.items() if near in groups} | groups


def centre_and_spread(values: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The mean and standard deviation over the rows. What doesn't vary gets a spread of 1."""
    centre, spread = values.mean(0, np.float64), values.std(0, np.float64)
    return centre, np.where(spread > _ROUNDING * np.abs(centre), spread, 1)


@dataclass(frozen=True)
class Standardiser:
    languages: tuple[str, ...]
    centre: NDArray[Any]
    """[1 + languages, ...]. The first is that of all rows, and serves every other language."""
    spread: NDArray[Any]
    format: int = MODEL_FORMAT

    @classmethod
    def fit(cls, vectors: NDArray[Any], groups: Groups) -> "Standardiser":
        parts = itertools.chain([vectors], (vectors[rows] for rows in groups.values()))
        centres, spreads = zip(*map(centre_and_spread, parts), strict=True)
        return cls(tuple(groups), np.stack(centres), np.stack(spreads))

    @classmethod
    def read(cls, file: Location) -> "Standardiser":
        columns = file.read_table().to_pydict()
        centre, spread = np.array(columns["centre"]), np.array(columns["spread"])
        return cls(tuple(columns["language"][1:]), centre, spread, columns.get("format", [2])[0])

    def write(self, file: Location) -> None:
        columns = {"centre": self.centre.tolist(), "spread": self.spread.tolist()}
        columns["format"] = [self.format] * len(self.centre)
        file.write_table(pa.table({"language": [None, *self.languages], **columns}))

    def __call__(self, vectors: NDArray[Any], languages: Sequence[str]) -> NDArray[np.float64]:
        places = {code: place for place, code in enumerate(self.languages, 1)}
        own = [places.get(code, 0) for code in languages]
        return np.asarray((vectors - self.centre[own]) / self.spread[own])
