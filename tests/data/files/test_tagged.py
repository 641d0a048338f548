"""Corpora of running text give only the examples that they really have."""

from pathlib import Path

from idiomsearch.config.data import DataSettings
from idiomsearch.data.corpus import read_examples
from tests.data.helpers import pieces

INPUTS = Path(__file__).parents[1] / "inputs"
VID = {"labels": {"VID": "idiomatic"}}


def read(name, **settings):
    return read_examples(INPUTS / name, DataSettings(**settings))


def marked(examples):
    return [(" … ".join(pieces(e["target"], e["spans"])), e["label"]) for e in examples]


def test_no_literal_use_is_invented_from_words_that_only_resemble_an_idiom():
    found = marked(read("invented-literals.tsv", language="EN"))
    assert found == [("made it", 0), ("bear in mind", 0), ("had a ball", 0)]
    assert [example["label"] for example in read("invented-literals-zh.tsv")] == [0] * 5


def test_lower_case_tags_mark_an_expression_in_the_gap_of_another():
    wanted = ["switch … off", "fog lamp", "took … off", "ice cream"]
    assert marked(read("gap-in-gap.tags")) == [(span, 0) for span in wanted]


def test_the_sentence_is_the_text_and_not_its_sub_words():
    examples = read("sub-words.cupt", **VID)
    lines = (INPUTS / "sub-words.cupt").read_text("utf-8").splitlines()
    assert [e["target"] for e in examples] == [s[9:] for s in lines if s.startswith("# text")]
    wanted = ["etekleri zil çalıyordu", "ağzı sulandı", "caduto dalle nuvole"]
    assert [e["mwe"] for e in examples] == [span for span, _ in marked(examples)] == wanted


def test_a_comment_that_repeats_the_sentence_is_no_expression():
    for settings in ({}, {"columns": {"label": "11"}}):
        found = [example["mwe"] for example in read("mwe-comment.conllulex", **settings)]
        assert found == ["showed up", "top notch", "hot dog", "an arm and a leg"]


def test_a_blind_file_is_left_out_for_the_true_reason(caplog):
    found = marked(read("blind", **VID))
    assert found == [("hit the roof", 0), ("got cold feet", 0), ("hit the roof", 1)]
    assert "test.blind.cupt: no token is marked" in caplog.text
