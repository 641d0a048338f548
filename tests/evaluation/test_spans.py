import json

import pytest

from tests.inference.test_find import write_tags
from tests.search.helpers import command


def score(*words):
    result = json.loads(command("score", *words, "--json"))
    exact = result["spans"][0]
    return (exact["right"], exact["found"], exact["gold"]), result["other_kinds"]


def write_found(file, *uses):
    """Each use is a sentence's start, the sentence, and the idiom in it."""
    rows = []
    for start, sentence, mwe in uses:
        at = start + sentence.index(mwe)
        row = {"source": "a", "mwe": mwe, "spans": [[at, at + len(mwe)]], "sentence": sentence}
        rows.append(row | {"sentence_start": start, "usage": "idiomatic"})
    file.write_text("\n".join(json.dumps(row, ensure_ascii=False) for row in rows), "utf-8")
    return file


def test_an_o_ends_an_idiom_in_io_tags(tmp_path):
    gold = write_tags(tmp_path / "gold.tsv", "A red/I tape/I and top/I dog/I .")
    said = write_tags(tmp_path / "said.tsv", "A red/B tape/I and top/B dog/I .")
    assert score(said, gold)[0] == (2, 2, 2)


def test_kinds_that_are_not_counted_are_named_for_both_files(tmp_path):
    gold = write_tags(tmp_path / "gold.tsv", "A red/B tape/I here .")
    said = write_tags(tmp_path / "said.tsv", "A red/B-MWE tape/I-MWE here .")
    assert score(said, gold) == ((0, 0, 1), {"MWE": 1})


def test_equal_sentences_within_longer_gold_ones_keep_their_own_places(tmp_path):
    gold = write_tags(tmp_path / "gold.tsv", "No . More red/B tape/I", "Oh ? More red/B tape/I")
    uses = ((start, "More red tape", "red tape") for start in (4, 22))
    assert score(write_found(tmp_path / "found.jsonl", *uses), gold)[0] == (2, 2, 2)


@pytest.mark.parametrize(("name", "text"), [("found.jsonl", ""), ("found.json", "[\n]\n")])
def test_finding_nothing_has_a_score(tmp_path, name, text):
    (found := tmp_path / name).write_text(text)
    assert score(found, write_tags(tmp_path / "gold.tsv", "A red/B tape/I ."))[0] == (0, 0, 1)


def test_the_gold_files_encoding_is_not_that_of_find(tmp_path):
    (gold := tmp_path / "gold.tsv").write_text("Zoë\tO\nred\tB\ntape\tI\n", "cp1252")
    found = write_found(tmp_path / "found.jsonl", (0, "Zoë red tape", "red tape"))
    assert score(found, gold, "--encoding", "cp1252")[0] == (1, 1, 1)


def test_gold_rows_with_no_span_are_counted_aloud(tmp_path, caplog):
    (gold := tmp_path / "gold.csv").write_text(
        "idiom,sentence,label\nred tape,More red tape.,idiomatic\ntop dog,No.,idiomatic\n"
    )
    found = write_found(tmp_path / "found.jsonl", (0, "More red tape.", "red tape"))
    assert score(found, gold)[0] == (1, 1, 1)
    assert "recall leaves out 1 idiomatic row" in caplog.text
