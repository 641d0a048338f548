import json

import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from idiomsearch.cli.data import app
from idiomsearch.errors import InputError
from tests.data.helpers import corpus, write


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


def found(*words):
    findings = json.loads(run("check", *words, "--json"))["findings"]
    return {kind: [row["row"] for row in finding["rows"]] for kind, finding in findings.items()}


def test_check_names_the_rows_of_each_finding(tmp_path):
    header = ["mwe", "target", "next", "label"]
    train = [
        ["top dog", "A top dog.", "", "idiomatic"],
        ["top dog", "A top dog.", "", "idiomatic"],
        ["red tape", "Some red tape.", "", "idiomatic"],
        ["red tape", "Some red tape.", "", "literal"],
        ["red tape", "Nothing here.", "", "literal"],
        ["red tape", "Red tape on red tape.", "", "literal"],
        ["red tape", "red tape " + "word " * 300, "", "literal"],
        ["red tape", "More red tape, an odd duck.", "word " * 300, "literal"],
    ]
    dev = [
        ["odd duck", "more red tape: an odd duck", "", "idiomatic"],
        ["Top-Dogs", "Two top dogs.", "", "literal"],
    ]
    write(tmp_path / "train.csv", [header, *train])
    write(tmp_path / "dev.csv", [header, *dev])
    assert found(tmp_path) == {
        "duplicate": [3],
        "conflicting_labels": [4, 5],
        "span_not_found": [6],
        "span_repeated": [7],
        "sentence_truncated": [8],
        "context_truncated": [9],
        "sentence_leak": [2],
        "expression_leak": [3],
    }
    assert "A search would stop at the expressions" in run("check", tmp_path)


def test_check_counts_by_split_and_language():
    result = json.loads(run("check", "sample", "--json"))
    assert (result["rows"], result["unlabelled"], result["obstacles"]) == (292, 30, [])
    assert result["counts"][0] == {
        "split": "train",
        "language": "EN",
        "rows": 88,
        "expressions": 11,
        "idiomatic": 44,
        "literal": 44,
        "unlabelled": 0,
    }


def test_check_shows_how_columns_and_labels_were_understood(tmp_path):
    path = write(tmp_path / "a.csv", "Idiom,Text,Context,Class\na,a,b,1.0\nb,b,c,Lit.\n")
    assert run("check", path, "--label", "1=idiomatic").splitlines()[1:4] == [
        "  columns  mwe=Idiom, target=Text, label=Class",
        "  labels   1=idiomatic, lit.=literal",
        "  unused   Context",
    ]


def test_check_reads_a_file_that_a_search_could_not_use(tmp_path):
    output = run("check", write(tmp_path / "a.csv", "mwe,text,lang\na,a,xx\n"))
    assert "XX" in output
    assert "A search would stop" in output


def test_check_counts_tokens_with_the_backbones_tokenizer(tmp_path, backbone):
    path = write(tmp_path / "a.csv", [["mwe", "target"], ["a", "a " * 30]])
    assert found(path, "--max-length", 20)["sentence_truncated"] == []
    assert found(path, "--max-length", 20, "--backbone", backbone)["sentence_truncated"] == [2]


def test_convert_writes_what_was_understood_and_reads_it_back(tmp_path):
    path = write(tmp_path / "a.csv", "Frase;Idiom;y\nHe pulled some strings;pull strings;1.0\n")
    options = ["--column", "target=frase", "--column", "label=y", "--label", "1=idiomatic"]
    run("convert", path, *options, "--language", "en", "--out", tmp_path / "b.jsonl")
    expected = {
        "id": "1",
        "language": "EN",
        "mwe": "pull strings",
        "previous": "",
        "target": "He pulled some strings",
        "next": "",
        "label": 0,
        "spans": [[3, 9], [15, 22]],
    }
    assert json.loads((tmp_path / "b.jsonl").read_text()) == expected
    again = tmp_path / "c.parquet"
    run("convert", tmp_path / "b.jsonl", "--span-format", "characters", "--out", again)
    assert pq.read_table(again).to_pylist() == [expected]


@pytest.mark.parametrize(
    ("options", "spans"),
    [([], [[]]), (["--missing-span", "skip"], []), (["--missing-span", "sentence"], [[[0, 4]]])],
)
def test_convert_follows_the_choice_for_a_missing_span(tmp_path, options, spans):
    path = write(tmp_path / "a.csv", "mwe,target\ntop dog,Nope\n")
    run("convert", path, *options, "--out", tmp_path / "b.parquet")
    assert pq.read_table(tmp_path / "b.parquet")["spans"].to_pylist() == spans


def test_convert_never_overwrites_its_input(tmp_path):
    path = write(tmp_path / "a.jsonl", '{"mwe": "a", "target": "a", "note": "mine"}')
    with pytest.raises(InputError, match="this is an input"):
        run("convert", path, "--out", path)
    assert "mine" in (tmp_path / "a.jsonl").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--column", "target"], "write ROLE=NAME"),
        (["--column", "taget=x"], 'Did you mean "target"'),
        (["--label", "1=idiomatik"], 'Did you mean "idiomatic"'),
        (["--label", "1=idiomatic", "--label", "1=literal"], "both meanings"),
        (["--span-format", "offsets"], "Choose from"),
        (["--encoding", "klingon"], "unknown encoding"),
    ],
)
def test_mistaken_option_is_explained(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        run("check", write(tmp_path / "a.csv", corpus()), *options)


def test_check_counts_lost_rows_by_expression_and_suggests_a_language_first(tmp_path):
    rows = [["olla pihalla", f"Hän on pihalla {i} kertaa.", "idiom"] for i in range(3)]
    rows += [
        ["olla pihalla", "Koira saa olla pihalla.", "literal"],
        ["top dog", "A top dog.", "idiom"],
    ]
    path = write(tmp_path / "a.csv", [["mwe", "target", "label"], *rows])
    output = run("check", path)
    assert "3 of 4      olla pihalla" in output
    assert output.index("--language CODE") < output.index("--missing-span skip")
    result = json.loads(run("check", path, "--json"))
    assert result["not_found_by_expression"] == [{"mwe": "olla pihalla", "not_found": 3, "rows": 4}]
    assert found(path, "--language", "FI")["span_not_found"] == []


def test_convert_takes_numbered_columns_skipped_labels_and_tags(tmp_path):
    path = write(tmp_path / "a.tsv", "top dog\tA <b>top dog</b>\tI\ntop dog\tA top dog\t\n")
    columns = ["--column", "mwe=1", "--column", "target=2", "--column", "label=3"]
    options = ["--label", "I=idiomatic", "--label", "=skip", "--span-format", "inline"]
    run("convert", path, "--no-header", *columns, *options, "--out", tmp_path / "b.jsonl")
    example = json.loads((tmp_path / "b.jsonl").read_text())
    assert (example["target"], example["spans"], example["label"]) == ("A top dog", [[2, 9]], 0)
