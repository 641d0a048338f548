"""Examples to predict, a batch at a time."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import pyarrow as pa

from idiomsearch.config.data import DataSettings
from idiomsearch.data.builder import ExampleBuilder, to_table
from idiomsearch.data.files.formats.memory import MemoryTable
from idiomsearch.data.files.table import SPAN_ROLES, read_rows
from idiomsearch.data.languages import language_code
from idiomsearch.errors import logger
from idiomsearch.storage import Location

_OWN_NAMES = {"target": "sentence", "mwe": "expression"}  # as `predict_many` calls them


class ExampleBatch(NamedTuple):
    examples: pa.Table
    """In EXAMPLE_SCHEMA, with split `predict` and no labels."""
    raw: pa.Table
    """The same rows with all the file's columns, as text. Its names are unique and not empty."""
    row_numbers: list[int]
    """Where each row stands in the file, for messages."""


def report_assumed_language(place: object, language: str, remedy: str) -> None:
    logger.warning(
        f"{place}: rows that name no language are taken to be {language_code(language)}, as in "
        f"training. {remedy}"
    )


def table_examples(
    table: object, settings: DataSettings, numbers: Sequence[str], trained_on: str | None
) -> pa.Table:
    """The examples of a table in memory. A column `spans` has character ranges, by default."""
    rows = MemoryTable.of(table, "rows")
    if not rows.header:
        return to_table([])
    own = {role: name for role, name in _OWN_NAMES.items() if name in rows.header}
    form = settings.span_format or ("characters" if "spans" in rows.header else None)
    settings = settings.model_copy(update={"columns": own | settings.columns, "span_format": form})
    batches = stream_examples(rows, settings, numbers=numbers, trained_on=trained_on)
    return pa.concat_tables([batch.examples for batch in batches] or [to_table([])])


def stream_examples(
    path: str | Location | MemoryTable,
    settings: DataSettings,
    batch_rows: int = 2048,
    numbers: Sequence[str] = (),
    *,
    trained_on: str | None = None,
) -> Iterator[ExampleBatch]:
    """An example for every row that isn't empty, in the file's order.

    Labels are ignored and IDs may repeat. Spans are empty where the expression isn't found, even
    if the sentence is empty; the caller reports those. Memory doesn't grow with the file, except
    for JSON and xlsx. A file with only a header gives no batch. If neither a row nor the settings
    name a language, `trained_on` is assumed, with a warning. `numbers` names numeric columns that
    it must have.
    """
    given = SPAN_ROLES if settings.span_format or settings.columns.get("start") else ()
    wanted = ["id", "language", "previous", "next", *given]
    rows = read_rows(path, settings, wanted=wanted)
    if rows.span_format not in (None, "inline") and not rows.has_spans:
        logger.warning(f"{rows.file}: it has no column of spans, so the expressions are located.")
    for role, name in settings.columns.items():
        if name and role in wanted and role not in rows.roles:
            logger.warning(f'{rows.file}: no column "{name}", so it is read without {role}.')
    names: list[str] = []
    for position, name in enumerate(rows.header, 1):
        names.append(name if name and name not in names else f"{name or 'column'}_{position}")
    assumed = None if settings.language else trained_on
    settings = settings.model_copy(update={"language": settings.language or assumed})
    build = ExampleBuilder(rows, settings, numbers, batch_rows)
    while batch := list(islice(build.rows, batch_rows)):
        if assumed and not all(row["language"] for row in batch):
            option = ", or --language CODE" * isinstance(rows.file, Location)
            report_assumed_language(rows.file, assumed, f"Give a column language{option}.")
            assumed = None
        columns = zip(*(row.cells for row in batch), strict=True)
        yield ExampleBatch(
            to_table(list(map(build, batch))),
            pa.table([pa.array(column, pa.string()) for column in columns], names=names),
            [row.number for row in batch],
        )
