"""Hugging Face stores a class as a number, and its name in the table's metadata."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from idiomsearch.config.data import DataSettings
from idiomsearch.data.corpus import examples_in, open_sources, read_examples
from idiomsearch.data.files.answers import read_gold
from idiomsearch.data.files.formats.memory import MemoryTable
from idiomsearch.data.files.sources import Source
from idiomsearch.errors import InputError
from idiomsearch.storage import Location
from tests.data.helpers import write

OWN = ["idiom", "sentence"]
TASK = ["ID", "Language", "MWE", "Previous", "Target", "Next"]


def described(table, **features):
    return table.replace_schema_metadata(
        {"huggingface": json.dumps({"info": {"features": features}})}
    )


def labelled(values, header=OWN, names=("literal", "idiomatic")):
    columns = {name: [f"a{i}" for i in range(len(values))] for name in header}
    feature = {"names": names, "_type": "ClassLabel"}
    return described(pa.table(columns | {"Label": values}), Label=feature)


def saved(path, table):
    pq.write_table(table, path)
    return str(path)


@pytest.fixture(params=["file", "table", "stream"])
def labels(request, tmp_path):
    def read(table, split=None, **options):
        if request.param == "file":
            file = Location(saved(tmp_path / "a.parquet", table))
        else:
            file = MemoryTable.of(table if request.param == "table" else table.to_reader(), "data")
        settings = DataSettings(**options)
        rows = examples_in(
            open_sources([Source(file, split)], settings), settings, need_labels=True
        )
        return [row["label"] for row in rows]

    return read


@pytest.mark.parametrize("header", [OWN, TASK])
def test_names_win_over_numbers(labels, header):
    assert labels(labelled([1, 0, 1, 0], header)) == [0, 1, 0, 1]


def test_minus_one_is_no_label(labels):
    assert labels(labelled([1, -1, None], TASK), "test") == [0, None, None]


def test_other_names_need_a_meaning_even_in_the_tasks_columns(labels):
    table = labelled([1, 0], TASK, ["no", "yes"])
    with pytest.raises(InputError, match=r'"yes" \(1 row\), "no" \(1 row\).*--label VALUE'):
        labels(table)
    assert labels(table, labels={"yes": "idiomatic", "no": "literal"}) == [0, 1]


def test_number_without_a_name_is_refused(labels):
    with pytest.raises(InputError, match="unnamed class 1"):
        labels(labelled([0, 1], TASK, ["literal"]))


def test_damaged_metadata_is_refused(labels):
    with pytest.raises(InputError, match="metadata is damaged"):
        labels(labelled([0, 1], TASK).replace_schema_metadata({"huggingface": "{"}))


def test_gold_files_are_read_by_name(tmp_path):
    gold = saved(tmp_path / "dev_gold.parquet", labelled([1, 0], ["ID", "DataID", "Language"]))
    assert read_gold(Location(gold), DataSettings())["label"].to_pylist() == [0, 1]
    write(tmp_path / "train.csv", "mwe,target,label\nb,b,literal\n")
    write(tmp_path / "dev.csv", "id,mwe,target\na0,a,a\na1,a,a\n")
    rows = read_examples(str(tmp_path), DataSettings())
    assert [row["label"] for row in rows if row["split"] == "dev"] == [0, 1]


TAGS = {"names": ["B-IDIOM", "I-IDIOM", "O"], "_type": "ClassLabel"}


@pytest.mark.parametrize("feature", [[TAGS], {"feature": TAGS, "_type": "List"}])
def test_lists_of_tags_are_read_by_name(tmp_path, feature):
    table = pa.table({"tokens": [["A", "top", "dog"]], "tags": [[2, 0, 1]]})
    [row] = read_examples(
        saved(tmp_path / "a.parquet", described(table, tags=feature)), DataSettings()
    )
    assert (row["mwe"], row["spans"]) == ("top dog", [[2, 9]])
