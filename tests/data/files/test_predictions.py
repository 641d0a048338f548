import pytest

from idiomsearch.config.data import DataSettings
from idiomsearch.data.files.predictions import read_predictions
from idiomsearch.errors import InputError
from idiomsearch.storage import Location
from tests.data.helpers import write

ABOVE = ["", "# model: big\n", "model,big\ndate,2026-01-02\n\n", "Results\n\n", "model,big,\n,,\n"]
LABELS = [int(number % 4 == 0) for number in range(40)]


def read(tmp_path, above, header, row):
    """`row` is a template. Its `n` counts from 1, and its `again` does so in each split."""
    rows = [
        row.format(n=i + 1, again=i % 20 + 1, split=["dev", "test"][i // 20], label=x, p=1 - x)
        for i, x in enumerate(LABELS)
    ]
    file = write(tmp_path / "theirs.csv", above + "\n".join([header, *rows]))
    settings = DataSettings(labels={"0": "idiomatic", "1": "literal"})
    return read_predictions(Location(file), settings).by_setting[None]


@pytest.mark.parametrize("above", ABOVE)
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("ID,Prediction", "{n},{label}"),
        ("Sentence,Prediction", "word{n},{label}"),
        ("ID,Language,IdiomaticProbability", "{n},EN,{p}"),
        ("ID,split,p_idiomatic", "{again},{split},{p}"),
    ],
)
def test_numbered_predictions_are_not_taken_for_tokens(tmp_path, above, header, row):
    found = read(tmp_path, above, header, row)
    assert [1 - each for each in found["probability"].to_pylist()] == LABELS


@pytest.mark.parametrize("above", ABOVE)
def test_an_unknown_column_is_named_whatever_stands_above_the_header(tmp_path, above):
    with pytest.raises(InputError, match='no predictions among the columns "ID", "Language"'):
        read(tmp_path, above, "ID,Language,Output", "{n},EN,{label}")
