"""The columns of the examples that hold numbers for a head: relatedness, and the user's own."""

import math
from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.own_code import NO_CODE, Code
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


def head_inputs(
    examples: pa.Table, configuration: Configuration, code: Code = NO_CODE
) -> NDArray[Any]:
    """[examples, features]: the locality features, the cosines, the user's columns and features."""
    encoder = configuration.relatedness
    cosines = [relatedness_column(encoder)] if encoder else []
    parts = [np.zeros((len(examples), 0))]
    for name in [*configuration.features, *cosines, *map(own_column, configuration.columns)]:
        if name not in examples.column_names or examples[name].null_count:
            raise ValueError(f"the {name} feature has not been computed for these examples")
        values = examples[name].to_numpy()
        if len(examples):
            parts.append(np.stack(values) if name in cosines else values[:, None])
    for name in configuration.own_feature_names:
        parts.append(_own_feature(examples, name, code.get(name, configuration))[:, None])
    return np.hstack(parts)


def _own_feature(examples: pa.Table, name: str, function: Callable[..., Any]) -> NDArray[Any]:
    values = []
    for row in examples.select(["id", "target", "spans", "language"]).to_pylist():
        target, spans = row["target"], row["spans"] or [(0, len(row["target"]))]
        start, end = spans[0][0], spans[-1][1]
        value = function(target[:start], target[start:end], target[end:], row["language"])
        if not isinstance(value, Real | np.bool_) or not math.isfinite(value):
            raise InputError(
                f'Your feature "{name}" gave {value!r:.40} for the example with ID {row["id"]}. '
                "Return a finite number, True or False."
            )
        values.append(value)
    return np.array(values, np.float64)


def with_column(examples: pa.Table, name: str, values: Any) -> pa.Table:
    """The examples with this column, in place of any of that name."""
    others = [column for column in examples.column_names if column != name]
    return examples.select(others).append_column(name, values)


def with_own_columns(stored: pa.Table, read: pa.Table) -> pa.Table:
    """The stored examples with the user's columns of `read`, which has the same splits' rows.

    Numbers that were stored may not change, as trials have learnt from them.
    """
    splits = stored["split"].to_numpy()
    for name in own_names(c for c in read.column_names if not read[c].null_count):
        column, values = own_column(name), np.full(len(stored), np.nan)
        if column in stored.column_names:
            values = stored[column].to_numpy().copy()
        for split in sorted(set(splits) & set(read["split"].unique().to_pylist())):
            old = values[splits == split]
            new = read.filter(pc.field("split") == split)[column].to_numpy()
            if not np.isnan(old).all() and not np.array_equal(old, new):
                raise InputError(
                    f'The column "{name}" of {split} has changed since the experiment began. '
                    "Put the old numbers back, or give the new ones another name."
                )
            values[splits == split] = new
        stored = with_column(stored, column, pa.array(values, from_pandas=True))
        require_own_columns(stored, [name])
    return stored


def require_own_columns(examples: pa.Table, names: Iterable[str]) -> None:
    for name in names:
        if own_column(name) not in examples.column_names or examples[own_column(name)].null_count:
            raise InputError(
                f'The experiment\'s stored examples lack the column "{name}". To have it read, '
                "give the data again with --data, with every file that the experiment has had."
            )
