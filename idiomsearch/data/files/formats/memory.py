"""Tables that are given from Python, and read as a file is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from idiomsearch.data.files.cells import Records, as_text
from idiomsearch.data.files.formats.parquet import columns_of, named
from idiomsearch.errors import InputError


def is_table(data: object) -> bool:
    """A pandas DataFrame, a Hugging Face dataset, or whatever Arrow can stream, as its tables."""
    return any(hasattr(data, sign) for sign in ("itertuples", "features", "__arrow_c_stream__"))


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
        features = getattr(data, "features", None) or {}
        data = list(data.with_format(None)) if hasattr(data, "features") else data
        if not isinstance(data, Sequence):
            try:
                table = pa.table(data)
            except (pa.ArrowException, TypeError, ValueError) as error:
                raise InputError(f"{name}: not a table ({error}). Give rows and columns.") from None
            return cls(name, table.column_names, columns_of(table, name))
        for number, row in enumerate(data, 1):
            if not isinstance(row, Mapping):
                raise InputError(f"{name}, row {number}: {row!r:.40} is not a dictionary.")
        keys = dict.fromkeys(key for row in (features, *data) for key in row)
        columns = [[named(row.get(key), features.get(key)) for row in data] for key in keys]
        return cls(name, list(map(str, keys)), columns)

    def __str__(self) -> str:
        return self.name

    def records(self) -> Records:
        """Rows count from 1, whatever a DataFrame's index says."""
        yield 0, self.header
        for number, values in enumerate(zip(*self.columns, strict=True), 1):
            yield number, list(map(as_text, values))
