"""Parquet files, read a batch at a time, and the names that Hugging Face gives to classes."""

import json
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from idiomsearch.data.files.cells import Records, as_text
from idiomsearch.errors import InputError
from idiomsearch.storage import Location


def read_parquet(file: Location) -> Records:
    with file.open() as stream:
        try:
            parquet = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            yield 0, parquet.schema_arrow.names
            batches = parquet.iter_batches(batch_size=1024)
            rows = (row for batch in batches for row in zip(*columns_of(batch, file), strict=True))
            yield from enumerate((list(map(as_text, row)) for row in rows), 1)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{file}: not readable as Parquet ({error}). Export again.") from None


def columns_of(table: pa.Table | pa.RecordBatch, place: object) -> list[list[Any]]:
    """Each column's values, with the names that the table's metadata has for its classes."""
    try:
        metadata = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
        features = metadata.get("info", {}).get("features") or {}
        described = zip(table.columns, map(features.get, table.column_names), strict=True)
    except (ValueError, AttributeError):
        raise InputError(f"{place}: its Hugging Face metadata is damaged. Export again.") from None
    return [named(column.to_pylist(), [feature]) for column, feature in described]


def named(value: Any, feature: Any) -> Any:
    """A ClassLabel is stored as a number, or -1 for no label. `feature` is an object or JSON."""
    fields = feature if isinstance(feature, dict) else getattr(feature, "__dict__", {})
    inner = feature[0] if feature and isinstance(feature, list) else fields.get("feature")
    if inner and isinstance(value, list):
        return [named(item, inner) for item in value]
    if not isinstance(value, int) or not isinstance(names := fields.get("names"), list):
        return value
    return None if value < 0 else names[value] if value < len(names) else f"unnamed class {value}"
