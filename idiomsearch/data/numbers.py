"""The columns of the examples that hold numbers for a head: relatedness, and the user's own."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from idiomsearch.config.configuration import Configuration
from idiomsearch.errors import InputError

_OWN = "column:"


def relatedness_column(encoder: str) -> str:
    """It has a list of cosines for each example."""
    return f"relatedness:{encoder}"


def own_column(name: str) -> str:
    """It has the numbers of the user's column of this name."""
    return _OWN + name


def own_names(columns: Iterable[str]) -> list[str]:
    """The user's names for those of these columns that `own_column` named."""
    return [column.removeprefix(_OWN) for column in columns if column.startswith(_OWN)]


def head_inputs(examples: pa.Table, configuration: Configuration) -> NDArray[Any]:
    """[examples, features]: the locality features, the cosines, and the user's columns."""
    encoder = configuration.relatedness
    cosines = [relatedness_column(encoder)] if encoder else []
    parts = [np.zeros((len(examples), 0))]
    for name in [*configuration.features, *cosines, *map(own_column, configuration.columns)]:
        if name not in examples.column_names or examples[name].null_count:
            raise ValueError(f"the {name} feature has not been computed for these examples")
        values = examples[name].to_numpy()
        if len(examples):
            parts.append(np.stack(values) if name in cosines else values[:, None])
    return np.hstack(parts)


def with_column(examples: pa.Table, name: str, values: Any) -> pa.Table:
    """The examples with this column, in place of any of that name."""
    others = [column for column in examples.column_names if column != name]
    return examples.select(others).append_column(name, values)


def with_own_columns(stored: pa.Table, read: pa.Table, names: Iterable[str]) -> pa.Table:
    """The stored examples with these columns of the user's. `read` has the same rows, read again.

    Numbers that were stored may not change, as trials have learnt from them.
    """
    for name in names:
        column = own_column(name)
        values = np.full(len(stored), np.nan)
        if column in stored.column_names:
            values = stored[column].to_numpy().copy()
        for split in stored["split"].unique().to_pylist():
            rows, again = (
                stored["split"].to_numpy() == split,
                read.filter(pc.field("split") == split),
            )
            is_new = np.isnan(values[rows]).any()
            if column in again.column_names and len(again):
                if not is_new and not np.array_equal(values[rows], again[column].to_numpy()):
                    raise InputError(
                        f'The column "{name}" of {split} has changed since the experiment began. '
                        "Put the old numbers back, or give the new ones another name."
                    )
                values[rows] = again[column].to_numpy()
            elif is_new:
                raise InputError(
                    f'The stored examples of {split} have no column "{name}". To have it read, '
                    "give the search space's file and all the data with --data."
                )
        stored = with_column(stored, column, pa.array(values))
    return stored
