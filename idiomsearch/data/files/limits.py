"""How much the reader accepts. Each limit is far above real use, and stops a wrong file early."""

from idiomsearch.errors import InputError

MAX_CELL_CHARACTERS = 100_000
MAX_LINE_CHARACTERS = 2_000_000
MAX_EXPRESSION_CHARACTERS = 300
MAX_TAGGED_WORDS = 2_000
"""In a sentence of a CoNLL file."""

MAX_LOADED_BYTES = 1 << 30
"""For a file whose rows are all held at once. Streamed files have no limit."""

MAX_DOCUMENT_BYTES = 256 << 20
"""For JSON, unpacked xlsx and CoNLL files, which are not read a part at a time."""
STREAM_IT = "Save it as CSV, JSON Lines or Parquet."

HEADER_SEARCH_ROWS = 30


def refuse_if_large(
    file: object, size: int, limit: int = MAX_LOADED_BYTES, remedy: str = "Use a part of it."
) -> None:
    if size > limit:
        raise InputError(f"{file}: its content is over the limit of {limit >> 20:,} MB. {remedy}")
