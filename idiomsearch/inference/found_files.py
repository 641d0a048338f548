"""Writes what `find` has found: as a table, or as the text itself with its idioms marked."""

import base64
import hashlib
import html
import json
from collections.abc import Iterable, Iterator
from itertools import islice

import pyarrow as pa

from idiomsearch.inference.finding import Found, Occurrence
from idiomsearch.inference.writers import write_tables
from idiomsearch.storage import Location

_SCHEMA = pa.schema(
    {
        "source": pa.string(),
        "mwe": pa.string(),
        "spans": pa.list_(pa.list_(pa.int64())),
        "sentence": pa.string(),
        "sentence_start": pa.int64(),
        "usage": pa.string(),
        "idiomatic_probability": pa.float64(),
        "seen": pa.bool_(),
    }
)
_AS_SPACES = str.maketrans("\r\n", "  ")
_STYLE = """
body { font: 17px/1.6 Georgia, serif; max-width: 46em; margin: 2em auto; padding: 0 1em; }
h2 { font: 600 14px system-ui; overflow-wrap: anywhere; }
p { white-space: pre-wrap; unicode-bidi: plaintext; overflow-wrap: anywhere; }
mark.literal { background: none; text-decoration: underline dotted; }
mark.unseen { font-style: italic; }
"""
_HEAD = """<!doctype html>
<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-{}'">
<title>Idioms · idiomsearch</title><style>{}</style>
<header>Idiomatic uses are highlighted, and literal ones underlined. Those in italics have an
expression that the model never saw. Point at one for its probability.</header>
"""


def write_found(out: Location, found: Iterable[Found]) -> None:
    if out.name.lower().endswith(".html"):
        with out.writer() as file:
            file.writelines(part.encode() for part in _page(found))
        return
    is_flat = not out.name.lower().endswith(("json", "jsonl", ".parquet", ".pq"))
    schema = _SCHEMA.set(2, pa.field("spans", pa.string())) if is_flat else _SCHEMA
    rows = (
        _flat(each) if is_flat else vars(each) for _, occurrences in found for each in occurrences
    )

    def tables() -> Iterator[pa.Table]:
        yield schema.empty_table()
        while batch := list(islice(rows, 1024)):
            yield pa.Table.from_pylist(batch, schema)

    write_tables(out, tables())


def _flat(each: Occurrence) -> dict[str, object]:
    """A sheet would change a line end's length, and with it the ranges."""
    flat = {"spans": json.dumps(each.spans), "sentence": each.sentence.translate(_AS_SPACES)}
    return vars(each) | flat


def _page(found: Iterable[Found]) -> Iterator[str]:
    yield _HEAD.format(base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode(), _STYLE)
    source = None
    for passage, occurrences in found:
        if passage.source != source:
            yield f"<h2>{html.escape(source := passage.source)}</h2>\n<p>"
        done = 0
        pieces = {span: one for one in occurrences for span in one.spans}
        for (start, end), each in sorted(pieces.items()):
            start, end = start - passage.start, end - passage.start
            tip = html.escape(f"{each.mwe}: {each.idiomatic_probability:.0%} idiomatic")
            yield html.escape(passage.text[done:start])
            yield f'<mark class="{each.usage}{"" if each.seen else " unseen"}" title="{tip}">'
            yield f"{html.escape(passage.text[start:end])}</mark>"
            done = end
        yield html.escape(passage.text[done:])
