import pytest

from idiomsearch.config.data import DataSettings
from idiomsearch.data.running_text import passages_of, read_expressions, split_text
from idiomsearch.storage import Location


def texts_of(file):
    return [passage.text for passage in passages_of(Location(file), DataSettings())]


@pytest.mark.parametrize(
    "line",
    [
        "1. {}",
        "12) {}",
        "3\t{}",
        "- {}",
        "{}\tto tell",
        "{} - to tell",
        "{}: to tell",
        "{} = tell",
        "{} # seen twice",
        "{}, to",
    ],
)
def test_a_lists_numbers_and_notes_are_no_part_of_an_entry(tmp_path, line):
    entries = ["spill the beans", "close, but no cigar"]
    (file := tmp_path / "list.txt").write_text("\n".join(map(line.format, entries)))
    assert read_expressions(file, DataSettings()) == entries


@pytest.mark.parametrize("name", ["list.csv", "list.tsv"])
@pytest.mark.parametrize("header", ["", "idiom\n"])
def test_a_table_of_one_column_is_a_list(tmp_path, name, header):
    (file := tmp_path / name).write_text(f"{header}spill the beans\nred tape\ncold feet\n")
    assert read_expressions(file, DataSettings()) == ["spill the beans", "red tape", "cold feet"]


def test_a_column_of_expressions_is_taken_as_it_is(tmp_path):
    (file := tmp_path / "corpus.csv").write_text("idiom,sentence\ncaught red - handed,He was.\n")
    assert read_expressions(file, DataSettings()) == ["caught red - handed"]


@pytest.mark.parametrize("gap", ["\n\n", "\n  \n", "\r\n\t\r\n", "\r\r"])
def test_an_empty_line_ends_a_sentence(gap):
    passages = split_text("", [f"Things to kick{gap}the bucket\r\nlist"], "EN")
    assert [p.text.strip() for p in passages] == ["Things to kick", "the bucket\r\nlist"]


def test_a_long_quotation_is_cut_at_full_stops():
    text = '"' + "He spilled the beans again. " * 300 + '"'
    passages = list(split_text("", [text], "EN"))
    assert sum(p.text.count("He spilled the beans again") for p in passages) == 300
    assert len(passages) > 1


def test_a_corpus_loses_its_tags_and_its_repeats_as_in_training(tmp_path):
    (file := tmp_path / "corpus.csv").write_text(
        "idiom,sentence\nred tape,A <b>red tape</b> top dog.\ntop dog,A red tape <b>top dog</b>.\n"
    )
    assert texts_of(file) == ["A red tape top dog."]


def test_a_table_of_sentences_keeps_each_cell_as_it_is(tmp_path):
    (file := tmp_path / "texts.csv").write_text(
        "id,sentence\n1,Cafe\u0301.\n2,Cafe\u0301.\n", "utf-8"
    )
    assert texts_of(file) == ["Cafe\u0301."] * 2


def test_a_treebank_needs_no_marks(tmp_path):
    lines = (f"{n}\t{w}\t{w}\tX" + "\t_" * 6 for n, w in enumerate(["More", "red", "tape"], 1))
    (file := tmp_path / "ud.conllu").write_text("# text = More red tape\n" + "\n".join(lines))
    assert texts_of(file) == ["More red tape"]
