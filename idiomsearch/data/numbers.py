"""The columns of the examples that hold numbers for a head: relatedness, and the user's own."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from idiomsearch.config.configuration import Configuration


def relatedness_column(encoder: str) -> str:
    """It has a list of cosines for each example."""
    return f"relatedness:{encoder}"


def own_column(name: str) -> str:
    """It has the numbers of the user's column of this name."""
    return f"column:{name}"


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
