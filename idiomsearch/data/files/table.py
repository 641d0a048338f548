"""Any supported file as numbered rows of text, with its columns' roles."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from idiomsearch.config.data import DataSettings, SpanFormat
from idiomsearch.data.files import columns
from idiomsearch.data.files.cells import Records, original
from idiomsearch.data.files.formats.delimited import read_delimited
from idiomsearch.data.files.formats.json_rows import read_json, read_json_lines
from idiomsearch.data.files.formats.memory import MemoryTable
from idiomsearch.data.files.formats.parquet import read_parquet
from idiomsearch.data.files.formats.xlsx import read_workbook
from idiomsearch.data.files.limits import HEADER_SEARCH_ROWS, MAX_CELL_CHARACTERS
from idiomsearch.data.files.tagged.marks import MarkedSentence, marked_rows
from idiomsearch.data.files.tagged.tokens import TOKEN_ROLES, Tokens, read_token_lists, read_tokens
from idiomsearch.data.files.text import text_encoding
from idiomsearch.data.words import clean
from idiomsearch.errors import InputError, logger
from idiomsearch.storage import Location

SPAN_ROLES = ("spans", "start", "end", "tokens")


@dataclass(frozen=True, slots=True)
class Row:
    """One row that isn't empty. `row[role]` is its cleaned cell, or "" without such a column."""

    number: int
    """As a spreadsheet shows it. In JSON Lines the line; in JSON and Parquet the position."""
    position: int
    """Counts the examples from 1, whatever titles and empty rows the file has."""
    cells: list[str]
    """As they stand in the file, one for each name of the header."""
    roles: dict[str, int]

    def __getitem__(self, role: str) -> str:
        return clean(self.cells[self.roles[role]]) if role in self.roles else ""

    @property
    def id(self) -> str:
        """The row's ID, or its position if the file has no IDs."""
        return (self["id"] or f"row-{self.position}") if "id" in self.roles else str(self.position)


@dataclass(frozen=True)
class Rows:
    """An open file, to iterate over once."""

    file: Location | MemoryTable
    header: list[str]
    roles: dict[str, int]
    """The position in the header of each role that was found."""
    _records: Records
    span_format: SpanFormat | None = None
    """The form of its spans: as in the settings, unless the layout itself says."""
    sentences: Sequence[MarkedSentence] = ()
    """Of a file that tags tokens: all of them, marked or not."""

    @property
    def has_spans(self) -> bool:
        return "spans" in self.roles or {"start", "end"} <= self.roles.keys()

    def place(self, row: Row) -> str:
        return f"{self.file}, row {row.number}"

    def column(self, name: str) -> int | None:
        """The position of a column that has no role, such as `Setting`, in any case."""
        return columns.first_named(self.header, columns.plain_name(name))

    def __iter__(self) -> Iterator[Row]:
        width, position = len(self.header), 0
        last_role = max(self.roles.values(), default=0)
        short: list[int] = []
        for number, cells in self._records:
            if not any(map(clean, cells)):
                continue
            self._check_size(number, cells)
            if len(cells) <= last_role and len(short) < 5 and not _is_workbook(self.file):
                short.append(number)
            cells = cells[:width] + [""] * (width - len(cells))
            if clean(cells[0]) == self.header[0] and list(map(clean, cells)) == self.header:
                logger.warning(f"{self.file}, row {number}: skipped, as it repeats the header.")
                continue
            position += 1
            yield Row(number, position, cells, self.roles)
        if short:
            logger.warning(
                f"{self.file}: rows with fewer cells than the header, such as "
                f"{', '.join(map(str, short))}, are read as if their last cells were empty."
            )

    def _check_size(self, number: int, cells: list[str]) -> None:
        width = len(self.header)
        if len(cells) > width and (any(map(str.strip, cells[width:])) or self._spills(cells)):
            raise InputError(
                f"{self.file}, row {number}: {len(cells)} cells under a header of {width}. "
                "Put quotes round a cell that holds the separator, or name the extra column."
            )
        if (longest := max(map(len, cells))) > MAX_CELL_CHARACTERS:
            raise InputError(
                f"{self.file}, row {number}: a cell of {longest:,} characters is over the limit "
                f"of {MAX_CELL_CHARACTERS:,}. Shorten it, or look for a quote that isn't closed."
            )

    def _spills(self, cells: list[str]) -> bool:
        """Whether a text goes on in the next cell, as after an unquoted ", "."""
        texts = [self.roles[role] for role in ("previous", "target", "next") if role in self.roles]
        return not _is_workbook(self.file) and any(
            cells[i + 1].startswith(" ") and cells[i + 1].strip() and not cells[i].startswith(" ")
            for i in texts
        )


def read_rows(
    path: str | Location | MemoryTable,
    settings: DataSettings | None = None,
    *,
    required: Collection[str] = ("mwe", "target"),
    wanted: Collection[str] = columns.ROLES,
) -> Rows:
    """Open a CSV, TSV, JSON Lines, JSON, Parquet, xlsx or token-a-line file and find its header.

    Only the `wanted` and `required` roles are looked for.
    """
    file = path if isinstance(path, MemoryTable) else Location(path)
    settings = settings or DataSettings()
    records = _records(file, settings, need_labels="label" in {*wanted, *required})
    if isinstance(records, Tokens):
        return _of_tokens(file, records, settings)
    number, names = next(records, (0, []))
    if not names:
        raise InputError(f"{file}: it is empty. It needs a header, and one row for each example.")
    header = [clean(name) for name in names]
    if settings.no_header and number and columns.count_known(header, {}) < 2:  # xlsx, JSON lists
        top = [(number, names), *islice(records, HEADER_SEARCH_ROWS)]
        header, records = columns.numbers_for(max(len(row) for _, row in top)), chain(top, records)
    if file.name.lower().endswith((".csv", ".tsv", ".tab")) and columns.is_our_sheet(header):
        records = ((number, list(map(original, cells))) for number, cells in records)
    place = f"{file}, row {number}" if number else str(file)
    span_format = settings.span_format or ("characters" if settings.columns.get("start") else None)
    sought = [role for role in columns.ROLES if role in wanted or role in required]
    roles = columns.assign_roles(header, settings.columns, sought, place, span_format)
    only_tags = "label" in wanted and roles.keys().isdisjoint({"mwe", "label", "split"})
    if only_tags and (tokens := read_token_lists(file, header, records)):
        return _of_tokens(file, tokens, settings)
    rows = Rows(file, header, roles, records, span_format)
    for role in required:
        # Given spans say which words are the expression.
        marked = role == "mwe" and (span_format == "inline" or (span_format and rows.has_spans))
        if role not in roles and not marked:
            below = (cells for _, cells in islice(records, 20))
            if number and len(roles) < 2 and columns.looks_like_data(header, below):
                raise columns.no_header_error(str(file), header)
            raise columns.missing_column(place, role, header, settings.columns.get(role))
    return rows


def _of_tokens(file: Location | MemoryTable, tokens: Tokens, settings: DataSettings) -> Rows:
    roles = {role: i for i, role in enumerate(TOKEN_ROLES)}
    records = marked_rows(file, tokens.sentences, settings)
    return Rows(file, tokens.header, roles, records, "characters", tokens.sentences)


def _is_workbook(file: Location | MemoryTable) -> bool:
    return file.name.lower().endswith((".xlsx", ".xlsm"))


def _records(
    file: Location | MemoryTable, settings: DataSettings, *, need_labels: bool
) -> Records | Tokens:
    if isinstance(file, MemoryTable):
        return file.records()
    if file.is_dir():
        raise InputError(f"{file}: this is a folder. Give one of its files.")
    if not file.exists():
        raise InputError(f"{file}: no such file. Check the path.")
    with file.open() as stream:
        head = bytes(stream.read(4096))
    name = file.name.lower()
    if head.startswith(b"PAR1") or name.endswith((".parquet", ".pq")):
        return read_parquet(file)
    if head.startswith((b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")) or name.endswith(".zip"):
        raise InputError(f"{file}: the file is compressed. Unpack it first.")
    if head.startswith(b"\xd0\xcf\x11\xe0") or name.endswith((".ods", ".numbers")):
        raise InputError(f"{file}: this kind of workbook can't be read. Save it as xlsx or CSV.")
    if head.startswith(b"PK\x03\x04") or _is_workbook(file):
        return read_workbook(file, settings)
    encoding = text_encoding(file, settings.encoding)
    start = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if name.endswith((".jsonl", ".ndjson")) and not re.match(rb"\[\s*[\[{\]]", start):
        return read_json_lines(file, encoding)
    if name.endswith((".json", ".jsonl", ".ndjson")) or start.startswith((b'{"', b"[{")):
        return read_json(file, encoding)
    tokens = read_tokens(file, encoding, settings, need_labels=need_labels)
    return tokens or read_delimited(file, encoding, settings)


def check_chosen_columns(rows: Rows, chosen: Mapping[str, str], *others: Rows) -> None:
    """Refuse a name that no file has: a typing mistake must not pass as an absent column."""
    names = {columns.plain_name(name) for file in (rows, *others) for name in file.header}
    for role, name in chosen.items():
        if name and columns.plain_name(name) not in names:
            raise columns.missing_column(str(rows.file), role, rows.header, name)
