import pytest

from idiomsearch.config.data import DataSettings
from idiomsearch.data.batches import stream_examples
from idiomsearch.errors import InputError
from tests.data.helpers import write


def test_every_row_comes_in_order_with_its_own_columns(tmp_path):
    text = (
        "ID,MWE,Target,Label,Note,Note\n1,top dog,A top dog,??, a,b\n\n1,top dog,No,,,\n2,a,,,,\n"
    )
    batches = list(stream_examples(write(tmp_path / "a.csv", text), DataSettings(), batch_rows=2))
    rows = [row for batch in batches for row in batch.examples.to_pylist()]
    assert [(row["id"], row["spans"], row["label"]) for row in rows] == [
        ("1", [[2, 9]], None),
        ("1", [], None),
        ("2", [], None),
    ]
    assert [batch.row_numbers for batch in batches] == [[2, 4], [5]]
    assert batches[0].raw.select(["Note", "Note_6"]).to_pylist()[0] == {"Note": " a", "Note_6": "b"}


def test_first_batch_comes_before_the_last_row_is_read(tmp_path):
    path = write(tmp_path / "a.csv", "mwe,target\n" + "a,a\n" * 50 + "too,many,cells\n")
    batches = stream_examples(path, DataSettings(), batch_rows=10)
    assert next(batches).examples.num_rows == 10
    with pytest.raises(InputError, match="row 52"):
        list(batches)
