"""Ranges that count UTF-16 units or UTF-8 bytes, on each road that takes ranges."""

import json

import pyarrow as pa
import pytest

from idiomsearch.config.data import DataSettings
from idiomsearch.data.batches import stream_examples, table_examples
from idiomsearch.data.builder import make_examples
from idiomsearch.data.corpus import read_examples
from idiomsearch.errors import InputError
from tests.data.helpers import pieces, write

SETTINGS = DataSettings(span_format="characters")
COUNTS = {
    "characters": len,
    "UTF-16 units": lambda text: len(text.encode("utf-16-le")) // 2,
    "UTF-8 bytes": lambda text: len(text.encode()),
}
# The expression, and the sentence with its span between bars.
EMOJI = [
    ("a paper tiger", "🎉🎉 Our rival is |a paper tiger| I think."),
    ("a close shave", "🎂 🎂 That exam was |a close shave| , phew."),
    ("go bananas", "🍌 They |went bananas|"),
    ("足を洗う", "🎉、彼は|足を洗った|そうです。"),
]
ACCENTS = [("pão duro", "Ele é |pão duro| e só."), ("画蛇添足", "这真是|画蛇添足|了。")]


def row(mwe, marked, unit):
    before, span, after = marked.split("|")
    spans = [[COUNTS[unit](before), COUNTS[unit](before + span)]]
    return {"mwe": mwe, "target": before + span + after, "label": "literal", "spans": spans}


@pytest.fixture(params=["ranges", "start and end", "predict", "table", "dictionaries"])
def read(request, tmp_path):
    def examples(rows):
        if request.param == "dictionaries":
            return make_examples({"mwe": ""} | row | {"label": None} for row in rows).to_pylist()
        if request.param == "table":
            return table_examples(pa.Table.from_pylist(rows), DataSettings(), (), None).to_pylist()
        if request.param == "start and end":
            for row in rows:
                [(row["start"], row["end"])] = row.pop("spans")
        path = write(tmp_path / "a.jsonl", "\n".join(map(json.dumps, rows)))
        if request.param == "predict":
            return [e for b in stream_examples(path, SETTINGS, 3) for e in b.examples.to_pylist()]
        return read_examples(path, SETTINGS)

    return lambda rows: [pieces(e["target"], e["spans"])[0] for e in examples(rows)]


@pytest.mark.parametrize(
    ("unit", "case"),
    [*(("UTF-16 units", c) for c in EMOJI), *(("UTF-8 bytes", c) for c in EMOJI + ACCENTS)],
)
def test_other_unit_is_named_with_the_span_that_it_gives(read, unit, case):
    with pytest.raises(
        InputError, match=f' 2: .*but "{case[1].split("|")[1]}" if it counts {unit}'
    ):
        read([row("top dog", "A |top dog|.", unit), row(*case, unit)])


@pytest.mark.parametrize("case", [*EMOJI, *ACCENTS, ("pão duro", "Um |pão duro.|")])
def test_characters_are_taken_as_they_are(read, case):
    assert read([row(*case, "characters")]) == [case[1].split("|")[1]]


def test_row_that_fits_another_unit_by_chance_is_outvoted(read):
    cases = [("a paper tiger", "🎉🎉 It is a |paper tiger ,| no?"), *EMOJI[:2]]
    assert read([row(*case, "characters") for case in cases])[0] == "paper tiger ,"


def test_without_expressions_the_words_edges_tell(read):
    def rows(unit):
        return [{k: v for k, v in row(*case, unit).items() if k != "mwe"} for case in EMOJI[:2]]

    assert read(rows("characters")) == ["a paper tiger", "a close shave"]
    with pytest.raises(InputError, match="UTF-16 units"):
        read(rows("UTF-16 units"))
