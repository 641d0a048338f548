"""Parquet files, read a batch at a time."""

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
            number = 0
            for batch in parquet.iter_batches(batch_size=1024):
                for values in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    number += 1
                    yield number, [as_text(value) for value in values]
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{file}: not readable as Parquet ({error}). Export again.") from None
