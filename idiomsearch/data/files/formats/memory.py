"""Tables that are given from Python, and read as a file is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from idiomsearch.data.files.cells import Records, as_text
from idiomsearch.errors import InputError


def is_table(data: object) -> bool:
    """A pandas DataFrame, a Hugging Face dataset, or whatever Arrow can stream, as its tables."""
    signs = ("itertuples", "features", "__arrow_c_stream__")
    return any(hasattr(data, sign) for sign in signs)


@dataclass(frozen=True, eq=False)
class MemoryTable:
    name: str
    """Stands in messages where a file's path would."""
    header: list[str]
    columns: list[list[Any]]

    @classmethod
    def of(cls, data: Any, name: str) -> "MemoryTable":
        """From anything that `is_table`, or from a list of dictionaries."""
        if hasattr(data, "itertuples"):
            named_index = [n for n in data.index.names if n is not None and n not in data.columns]
            data = data.reset_index(named_index) if named_index else data
            cells = data.astype(object).where(data.notna(), None)
            return cls(name, list(map(str, data.columns)), [c.tolist() for _, c in cells.items()])
        if hasattr(data, "features"):
            return cls._of_rows(list(data.with_format(None)), name, data.features or {})
        if isinstance(data, Sequence):
            return cls._of_rows(data, name, {})
        try:
            table = pa.table(data)
        except (pa.ArrowException, TypeError, ValueError) as error:
            raise InputError(f"{name}: not a table ({error}). Give rows with columns.") from None
        return cls(name, table.column_names, [column.to_pylist() for column in table.columns])

    @classmethod
    def _of_rows(cls, rows: Sequence[Any], name: str, features: Mapping[str, Any]) -> "MemoryTable":
        for number, row in enumerate(rows, 1):
            if not isinstance(row, Mapping):
                raise InputError(f"{name}, row {number}: {row!r:.40} is not a dictionary.")
        keys = dict.fromkeys(key for row in (features, *rows) for key in row)
        columns = [[_named(row.get(key), features.get(key)) for row in rows] for key in keys]
        return cls(name, list(map(str, keys)), columns)

    def __str__(self) -> str:
        return self.name

    def records(self) -> Records:
        """Rows count from 1, whatever a DataFrame's index says."""
        yield 0, self.header
        for number, values in enumerate(zip(*self.columns, strict=True), 1):
            yield number, [as_text(_plain(value)) for value in values]


def _named(value: Any, feature: Any) -> Any:
    """A Hugging Face ClassLabel is stored as a number, or as -1 for no label."""
    if isinstance(value, list):
        return [_named(item, getattr(feature, "feature", None)) for item in value]
    if isinstance(value, int) and hasattr(feature, "names"):
        return feature.names[value] if value >= 0 else None
    return value


def _plain(value: Any) -> Any:
    """With Python's own numbers and lists in place of NumPy's."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value
