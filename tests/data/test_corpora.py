"""Several corpora in one experiment, and corpora that are given from Python."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from idiomsearch.config.data import DataSettings
from idiomsearch.data.arguments import with_data
from idiomsearch.data.corpora import load_corpora
from idiomsearch.errors import InputError
from tests.data.helpers import corpus, load_data, write


def load(data=None, **keys):
    return load_corpora(*with_data(DataSettings(**keys), data))


def sizes(examples):
    return Counter((row["corpus"], row["split"]) for row in examples.to_pylist())


def frame(rows):
    return pd.DataFrame(rows[1:], columns=rows[0])


@pytest.fixture
def task(tmp_path):
    """Expressions 0 to 9 in train, 10 to 14 in dev, and 15 to 19 in test."""
    for name, count, first in (("train", 10, 0), ("dev", 5, 10), ("test", 5, 15)):
        write(tmp_path / "task" / f"{name}.csv", corpus(count, first=first))
    return str(tmp_path / "task")


@pytest.fixture
def extra(tmp_path):
    return write(tmp_path / "extra.csv", corpus(10, first=100))


TASK = {("task", "train"): 60, ("task", "dev"): 30, ("task", "test"): 30}


def test_corpora_are_joined_and_each_gives_some_dev(task, extra):
    examples = load([task, extra])
    assert sizes(examples) == TASK | {("extra", "train"): 48, ("extra", "dev"): 12}
    keys = [(row["split"], row["id"]) for row in examples.to_pylist()]
    assert len(set(keys)) == len(keys)
    assert {"1", "extra:1"} <= {identifier for _, identifier in keys}


def test_one_corpus_is_read_as_before_and_has_no_name(task):
    assert load([task]) == load_data(task, DataSettings())
    assert set(load(task)["corpus"].to_pylist()) == {""}


@pytest.mark.parametrize(
    ("use", "keys", "expected"),
    [
        ("train", {}, TASK | {("extra", "train"): 60}),
        ("dev", {}, TASK | {("extra", "dev"): 60}),
        ("score", {}, TASK | {("extra", "extra"): 60}),
        (
            "train",
            {"folds": 3},
            {("task", "cross-validation"): 90, ("task", "test"): 30, ("extra", "train"): 60},
        ),
    ],
)
def test_a_corpus_is_put_to_its_use(task, extra, use, keys, expected):
    examples = load(path=task, corpora={"extra": {"path": extra, "use": use}}, **keys)
    assert sizes(examples) == expected


@pytest.mark.parametrize("keys", [{}, {"folds": 2}, {"hold_out_dev": True}, {"holdout": 0.4}])
@pytest.mark.parametrize("setting", ["zero_shot", "one_shot"])
def test_a_corpus_that_is_only_scored_never_trains_or_chooses(task, extra, setting, keys):
    corpora = {"task": {"path": task, "use": "train"}, "extra": {"path": extra, "use": "score"}}
    found = sizes(load(corpora=corpora, setting=setting, **keys))
    assert {key: n for key, n in found.items() if key[0] == "extra"} == {("extra", "extra"): 60}
    assert found.get(("task", "dev")) or found["task", "cross-validation"]


def test_a_shared_expression_goes_to_the_side_that_has_it(tmp_path, task, caplog):
    rows = [[mwe, f"More. {text}", label] for mwe, text, label in corpus(20)[1:]]
    examples = load([task, write(tmp_path / "b.csv", corpus(0) + rows)]).to_pylist()
    train, dev = ({e["mwe"] for e in examples if e["split"] == s} for s in ("train", "dev"))
    assert not train & dev
    assert "not zero-shot" not in caplog.text


def test_each_corpus_has_its_own_columns_labels_language_and_weight(tmp_path, task):
    rows = [["mwe", "Frase", "label"]] + [[m, s, int(u == "literal")] for m, s, u in corpus()[1:]]
    own = {"columns": {"target": "Frase"}, "labels": {"0": "idiomatic", "1": "literal"}}
    corpora = {"b": own | {"language": "it", "weight": 0.5, "use": "train"}}
    examples = load([task, write(tmp_path / "b.csv", rows)], corpora=corpora, language="en")
    kinds = {(e["corpus"], e["language"], e["weight"]) for e in examples.to_pylist()}
    assert kinds == {("task", "EN", 1), ("b", "IT", 0.5)}


def test_options_for_another_corpus_leave_the_shared_task_as_published(tmp_path):
    rows = [["mwe", "Frase", "label"]] + [[m, s, int(u != "literal")] for m, s, u in corpus()[1:]]
    data = ["sample", write(tmp_path / "b.csv", rows)]
    keys = {"columns": {"target": "Frase"}, "labels": {"1": "idiomatic", "0": "literal"}}
    joined = [e["label"] for e in load(data, **keys).to_pylist() if e["corpus"] == "sample"]
    assert joined == load("sample")["label"].to_pylist()
    with pytest.raises(InputError, match='no column "Idioma", which was given for language'):
        load(data, **keys | {"columns": {"target": "Frase", "language": "Idioma"}})


def test_lone_files_named_for_splits_are_those_splits(task):
    paths = {name: f"{task}/{name}.csv" for name in ("train", "dev", "test")}
    examples = load(list(paths.values()))
    assert examples == load(paths)
    assert sizes(examples) == {("train", "train"): 60, ("dev", "dev"): 30, ("test", "test"): 30}


def test_names_of_corpora_and_of_splits_to_predict_are_kept_apart(tmp_path, task):
    write(tmp_path / "b/task/train.csv", corpus(first=100))
    write(tmp_path / "b/task/test.csv", corpus(1, first=200))
    assert sizes(load([task, tmp_path / "b/task"]))["b_task", "b_task_test"] == 6
    with pytest.raises(InputError, match="Give each once"):
        load([task, task])


def test_given_data_replaces_the_corpora_and_says_so(task, extra, caplog):
    corpora = {"mine": {"path": extra, "weight": 2}, "task": {"path": task}}
    assert set(load(extra, corpora=corpora)["weight"].to_pylist()) == {2}
    assert 'replaces the space\'s corpora "task"' in caplog.text


class Dataset(list):
    """As much of a Hugging Face dataset as is read."""

    features = property(lambda self: {"label": SimpleNamespace(names=["literal", "idiomatic"])})

    def with_format(self, kind):
        return self


def as_dataset(rows):
    return Dataset({"mwe": m, "sentence": s, "label": int(u != "literal")} for m, s, u in rows[1:])


@pytest.mark.parametrize(
    "convert",
    [
        frame,
        lambda rows: frame(rows).set_index("mwe").astype({"label": "category"}),
        lambda rows: frame(rows).convert_dtypes().assign(previous=pd.NA, next=np.nan),
        lambda rows: frame(rows).to_dict("records"),
        lambda rows: pa.Table.from_pandas(frame(rows)),
        as_dataset,
    ],
)
def test_a_table_gives_the_examples_of_the_same_file(task, extra, convert):
    assert load(convert(corpus(10, first=100)), path="sample") == load(extra)
    splits = {"train": corpus(10), "validation": corpus(5, first=10), "test": corpus(5, first=15)}
    assert load({name: convert(rows) for name, rows in splits.items()}) == load(task)


def test_tables_and_paths_are_joined_by_name(task):
    data = {"task": task, "mine": frame(corpus(10, first=100))}
    found = sizes(load(data, corpora={"mine": {"use": "score"}}))
    assert found == TASK | {("mine", "mine"): 60}


def test_spans_may_be_numpy_arrays():
    table = frame(corpus()).assign(spans=[np.array([np.array([0, 3])], dtype=object)] * 120)
    assert load(table, span_format="characters")["spans"][0].as_py() == [[0, 3]]
    with pytest.raises(InputError, match=r"data, row 1: .*\[0, 300\) is not a range"):
        load(table.assign(spans=[[(0, 300)]] * 120), span_format="characters")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (7, "this int can't be read"),
        ([], "this list can't be read"),
        ({"sentence": ["A top dog."]}, "this dict can't be read"),
        (np.zeros((2, 2)), "this ndarray can't be read"),
        (pd.Series(["A top dog."]), "data"),
        ([{"mwe": "a", "sentence": "a"}, 3], "data, row 2: 3 is not a dictionary"),
        (pd.DataFrame(), "data: it is empty"),
        (pd.DataFrame({"mwe": ["a"]}), "data: no column for the sentence"),
        (frame(corpus(0)), "data: no rows"),
    ],
)
def test_wrong_data_is_an_input_error(data, message):
    with pytest.raises(InputError, match=message):
        load(data)
