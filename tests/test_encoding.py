import pytest

from idiomsearch import encoding
from idiomsearch.encoding import encoding_of
from idiomsearch.storage import Location

TEXTS = [
    "mwe,target\né,é",
    "mwe,target\npão duro,Sobrou só um pão duro.\n",
    "mwe,target\nbig fish,A scraper wrote “aðzý açýk” and â€œbig fishâ€ here\n",
    "mwe,target\nใจดี,เขาเป็นคนใจดี\n炒鱿鱼,老板炒了他的鱿鱼 😀\n",
]


@pytest.mark.parametrize("saved", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("text", TEXTS)
def test_unicode_is_read_back(tmp_path, text, saved):
    (tmp_path / "a").write_bytes(content := text.encode(saved))
    assert content.decode(encoding_of(Location(tmp_path / "a"))).lstrip("\ufeff") == text


@pytest.mark.parametrize("size", range(14, 60, 3))
def test_sample_of_a_long_file_may_end_inside_a_character(tmp_path, monkeypatch, size):
    monkeypatch.setattr(encoding, "_SAMPLE_BYTES", size)
    (tmp_path / "a").write_bytes(TEXTS[-1].encode() * 3)
    assert encoding_of(Location(tmp_path / "a")) == "utf-8"
