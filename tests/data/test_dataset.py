import json
import shutil
from collections import Counter

import pytest

from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import EXAMPLE_SCHEMA, checksums
from idiomsearch.data.files.sources import data_location
from idiomsearch.errors import InputError
from tests.data.helpers import corpus, load_data, write


def load(path, **options):
    return load_data(str(path), DataSettings(**options)).to_pylist()


def sizes(rows):
    return Counter(row["split"] for row in rows)


def test_sample_serves_both_settings():
    table = load_data("sample", DataSettings())
    assert table.schema == EXAMPLE_SCHEMA
    assert sizes(table.to_pylist()) == {"train": 192, "dev": 70, "eval": 30}
    rows = load("sample", setting="one_shot")
    assert all(row["spans"] for row in rows)
    assert all((row["label"] is None) == (row["split"] == "eval") for row in rows)
    assert {row["expression"] for row in rows if row["one_shot"]} == {
        row["expression"] for row in rows if row["split"] != "train"
    }


@pytest.mark.parametrize("given", ["", "SubTaskA", "SubTaskA/Data"])
def test_official_folder_is_found_from_any_level_with_its_test_data(tmp_path, given):
    shutil.copytree(str(data_location("sample")), tmp_path / "SubTaskA")
    write(tmp_path / "SubTaskA/TestData/test.csv", "ID,MWE,Target\n1001,odd duck,An odd duck\n")
    write(
        tmp_path / "SubTaskA/TestData/train_one_shot.csv",
        "DataID,Language,MWE,Setting,Previous,Target,Next,Label\nx,EN,odd duck,,,Odd ducks,,0\n",
    )
    rows = load(tmp_path / given, setting="one_shot")
    assert sizes(rows) == {"train": 192 + 32 + 1, "dev": 70, "eval": 30, "test": 1}


def test_folder_keeps_its_splits_and_reports_a_file_that_it_leaves_out(tmp_path, caplog):
    write(tmp_path / "idioms_train.csv", corpus(3))
    write(tmp_path / "validation.tsv", corpus(2, first=3))
    write(tmp_path / "new.csv", [row[:2] for row in corpus(1, first=9)])
    write(tmp_path / "meta.json", '{"version": 2}')
    assert sizes(load(tmp_path)) == {"train": 18, "dev": 12, "new": 6}
    assert "meta.json" in caplog.text


def test_split_column_is_respected(tmp_path):
    header, *rows = corpus(2)
    names = ["Train", "train", "valid", "valid", "test", "test"] * 2
    rows = [[*row, name] for row, name in zip(rows, names, strict=True)]
    path = write(tmp_path / "a.csv", [[*header, "split"], *rows])
    assert sizes(load(path)) == {"train": 4, "dev": 4, "test": 4}


def test_missing_span_stops_skips_or_uses_the_sentence(tmp_path, caplog):
    path = write(tmp_path / "a.csv", [*corpus(5), ["cold feet", "It is not here.", "literal"]])
    with pytest.raises(InputError, match=r"a\.csv, row 32: the expression is not found"):
        load(path)
    assert len(load(path, missing_span="skip")) == 30
    assert "row 32: skipped" in caplog.text
    assert [row["id"] for row in load(path, missing_span="sentence") if not row["spans"]] == ["31"]


def test_row_to_predict_is_never_skipped(tmp_path):
    write(tmp_path / "train.csv", corpus(5))
    write(tmp_path / "test.csv", "mwe,target\ncold feet,It is not here.\n")
    assert sizes(load(tmp_path, missing_span="skip"))["test"] == 1


def test_given_spans_are_used_only_when_their_form_is_named(tmp_path, caplog):
    header, *rows = corpus(5)
    path = write(tmp_path / "a.csv", [[*header, "spans"], *([*row, "[0, 3]"] for row in rows)])
    assert load(path)[0]["spans"] == [[9, 16]]
    assert "--span-format" in caplog.text
    assert load(path, span_format="characters")[0]["spans"] == [[0, 3]]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (corpus(1), {}, "too few expressions"),
        (corpus(3), {"folds": 4}, "too few expressions"),
        (corpus(0), {}, "no rows under the header"),
        (corpus(5, rows_each=1), {}, "every training row is idiomatic"),
        ([*corpus(2), ["a", "a", ""]], {}, "row 14: no label"),
        ([*corpus(2), ["a", "", "literal"]], {}, "row 14: no sentence"),
        ([*corpus(2), ["a" * 301, "a", "literal"]], {}, "row 14: an expression of 301 characters"),
        ([row[:2] for row in corpus()], {}, "no column for the label"),
        (corpus(), {"columns": {"previous": "sentense"}}, 'Did you mean "sentence"'),
        (corpus(), {"columns": {"sentence": "x"}}, "unknown role"),
        (corpus(), {"span_format": "characters"}, "no column for the spans"),
        ("id,mwe,text,label\n1,a,a,literal\n1,b,b,idiom\n", {}, 'rows 2, 3: both have the ID "1"'),
    ],
)
def test_unusable_data_is_refused_with_the_cause(tmp_path, content, options, message):
    with pytest.raises(InputError, match=message):
        load(write(tmp_path / "a.csv", content), **options)


def test_dev_row_without_a_gold_label_is_refused(tmp_path):
    shutil.copytree(str(data_location("sample")), tmp_path, dirs_exist_ok=True)
    write(tmp_path / "Data/dev_gold.csv", "ID,DataID,Language,Label\n1001,x,EN,0\n")
    with pytest.raises(InputError, match='row 3: ID "1002" has no label'):
        load(tmp_path)


def test_checksums_follow_the_content_and_not_the_format(tmp_path):
    def sums(train_name, train):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        write(folder / train_name, train)
        write(folder / "dev.csv", corpus(2, first=5))
        return checksums(load_data(str(folder), DataSettings()))

    header, *rows = corpus(2)
    original = sums("train.csv", [header, *rows])
    as_json = json.dumps([dict(zip(header, row, strict=True)) for row in rows])
    assert sums("train.json", as_json) == original
    rows[0][2] = "literal"
    changed = sums("train.csv", [header, *rows])
    assert changed["train"] != original["train"]
    assert changed["dev"] == original["dev"]


@pytest.mark.parametrize("name", ["devset.csv", "Validation Data.csv", "dev_gold.csv"])
def test_dev_file_is_known_by_its_usual_names(tmp_path, name):
    write(tmp_path / "trainset.csv", corpus(5))
    write(tmp_path / name, corpus(2, first=5))
    assert sizes(load(tmp_path)) == {"train": 30, "dev": 12}


def test_file_named_for_train_and_test_is_not_trained_on(tmp_path, caplog):
    write(tmp_path / "train.csv", corpus(5))
    write(tmp_path / "train_test.csv", corpus(2, first=5))
    assert sizes(load(tmp_path))["train_test"] == 12
    assert "train_test (12) are only scored" in caplog.text


def test_split_that_cannot_be_read_is_not_passed_over(tmp_path):
    write(tmp_path / "train.csv", corpus(5))
    write(tmp_path / "dev.ods", b"PK")
    with pytest.raises(InputError, match=r"dev\.ods: this kind of file can't be read"):
        load(tmp_path)


def test_files_joined_into_one_split_are_named(tmp_path, caplog):
    write(tmp_path / "train.csv", corpus(5))
    write(tmp_path / "train_old.csv", corpus(5))
    assert len(load(tmp_path)) == 60
    assert "train is joined from train.csv, train_old.csv" in caplog.text


def with_splits(*names):
    """Each name has an expression of its own."""
    header, *rows = corpus(len(names))
    return [[*header, "Set"], *([*row, names[i // 6]] for i, row in enumerate(rows))]


def test_misspelt_split_is_reported(tmp_path, caplog):
    path = write(tmp_path / "a.csv", with_splits("Training set", "trian", "dev-set"))
    assert sizes(load(path)) == {"train": 6, "dev": 6, "trian": 6}
    assert "trian (6) are only scored" in caplog.text


def test_test_rows_in_a_folders_training_file_are_not_trained_on(tmp_path):
    write(tmp_path / "train.csv", with_splits("train", "train", "test"))
    with pytest.raises(InputError, match='row 14: its split is "test"'):
        load(tmp_path)
    assert len(load(tmp_path, columns={"split": ""})) == 18


def test_labels_in_a_file_and_in_its_gold_file_must_agree(tmp_path):
    write(tmp_path / "train.csv", corpus(2))
    write(tmp_path / "dev.csv", "id,mwe,text,label\n1,a,a,\n2,b,b,literal\n")
    write(tmp_path / "dev_gold.csv", "id,label\n1,idiomatic\n2,literal\n")
    assert [row["label"] for row in load(tmp_path) if row["split"] == "dev"] == [0, 1]
    write(tmp_path / "dev_gold.csv", "id,label\n1,idiomatic\n2,idiomatic\n")
    with pytest.raises(InputError, match='row 3: ID "2" has the other label'):
        load(tmp_path)


def test_hidden_test_labels_are_no_labels(tmp_path):
    write(tmp_path / "train.csv", corpus(5))
    write(tmp_path / "test.csv", "mwe,text,label\na,a,-1\nb,b,?\n")
    assert [row["label"] for row in load(tmp_path) if row["split"] == "test"] == [None, None]


@pytest.mark.parametrize(("cell", "reported"), [("9-16", False), ("10-17", True), ("9-12", True)])
def test_ranges_that_cut_words_are_reported(tmp_path, caplog, cell, reported):
    header, *rows = corpus(5)
    path = write(tmp_path / "a.csv", [[*header, "spans"], *([*row, cell] for row in rows)])
    load(path, span_format="characters")
    assert ("inside a word" in caplog.text) == reported
