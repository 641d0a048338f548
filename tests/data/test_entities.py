import unicodedata

import pytest

from idiomsearch.data.entities import TaggedSentence, read_tagged
from idiomsearch.errors import InputError
from tests.data.helpers import write

CLEAN = "# text = São Paulo\nSão\tB-LOC\nPaulo\tI-LOC\n\n3\tO\n"
SAVED = {
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf16 without mark": CLEAN.encode("utf-16-le"),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "indented": CLEAN.replace("#", " #").replace("\n\n", "\n\t\n"),
    "numbered from 0": "0 São B-LOC\n1 Paulo I-LOC\n\n0 3 O\n",
    "numbered throughout": "1 São B-LOC\n2 Paulo I-LOC\n\n3 3 O\n",
}


@pytest.mark.parametrize("name", SAVED)
def test_file_as_people_save_it_reads_as_the_clean_one(tmp_path, name):
    assert read_tagged(write(tmp_path / "a.iob2", SAVED[name])) == [
        TaggedSentence(("São", "Paulo"), ("B-LOC", "I-LOC")),
        TaggedSentence(("3",), ("O",)),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode() + b"\xe9 O\n", "the text is not UTF-8"),
        ("a B-LOC\n" * 2001, "line 1: a sentence of 2,001 words is over the limit"),
    ],
    ids=["mixed encodings", "no empty lines"],
)
def test_bad_file_is_refused_with_place_and_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_tagged(write(tmp_path / "a.iob2", content))
