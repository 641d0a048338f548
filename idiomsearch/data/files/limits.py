"""How much the reader accepts. Each limit is far above real use, and stops a wrong file early."""

MAX_CELL_CHARACTERS = 100_000
MAX_LINE_CHARACTERS = 2_000_000
MAX_EXPRESSION_CHARACTERS = 300
MAX_TAGGED_WORDS = 2_000
"""In a sentence of a CoNLL file."""

MAX_LOADED_BYTES = 1 << 30
"""For a file whose rows are all held at once. Streamed files have no limit."""

MAX_DOCUMENT_BYTES = 256 << 20
"""For JSON, unpacked xlsx and CoNLL files, which are not read a part at a time."""

HEADER_SEARCH_ROWS = 30
