"""What `predict_many` takes, and the language that is assumed."""

import pandas as pd
import pyarrow as pa
import pytest

from idiomsearch import InputError, Predictor
from idiomsearch.config.data import DataSettings
from idiomsearch.inference.files import predict_file
from idiomsearch.inference.loaded_ensemble import LoadedEnsemble
from idiomsearch.inference.spec import open_spec

ROWS = [
    {"sentence": "we saw truly red lamp truly there .", "expression": "red lamp"},
    {"sentence": "red lamp and plainly red lamp .", "expression": "red lamp", "spans": [(21, 29)]},
]


@pytest.fixture(scope="module")
def loaded(trained):
    """As if it had been trained with --language pt."""
    spec = open_spec(trained.root)
    training = spec.training.model_copy(update={"language": "pt"})
    return LoadedEnsemble(spec.model_copy(update={"training": training}))


def test_tables_give_what_dictionaries_do(loaded):
    predictor, frame = Predictor(loaded), pd.DataFrame(ROWS)
    expected = predictor.predict_many(ROWS)
    assert [p.spans for p in expected] == [((13, 21),), ((21, 29),)]
    renamed = frame.rename(columns={"sentence": "Target", "expression": "MWE"})
    for table in (frame.assign(text="other"), renamed, pa.Table.from_pandas(frame)):
        assert predictor.predict_many(table) == expected
    assert predictor.predict_many(frame[:0]) == []


def test_a_sentence_is_cleaned_alike_with_and_without_its_spans(loaded):
    row = {"sentence": " we saw\xa0a cafe\u0301 red lamp there .", "expression": "red lamp"}
    located, given = Predictor(loaded).predict_many([row, row | {"spans": [(16, 24)]}])
    assert (given.sentence, given.spans) == ("we saw a café red lamp there .", ((14, 22),))
    assert given.idiomatic_probability == pytest.approx(located.idiomatic_probability, abs=1e-6)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS[0], "this dict can't be read"),
        (None, "this NoneType can't be read"),
        (["a red lamp"], "Example 1: 'a red lamp' is not a dictionary"),
        ([ROWS[0] | {"spans": [(30, 99)]}], r"\[30, 99\) is not a range in a sentence of 35"),
        ([ROWS[0] | {"spans": [(-2, 4)]}], "is not a range"),
        ([ROWS[0] | {"spans": (13, 21)}], "Give pairs of whole numbers"),
        ([ROWS[0] | {"language": 7}], '"language" is 7'),
        (pd.DataFrame([ROWS[0] | {"spans": [(30, 99)]}]), r"rows, row 1: .*is not a range"),
        ([ROWS[0], {"expression": "a"}], "Example 2: the sentence is None"),
        (pd.DataFrame({"sentence": ["a"]}), "no column for the expression"),
    ],
)
def test_a_wrong_argument_is_an_input_error(loaded, rows, message):
    with pytest.raises(InputError, match=message):
        Predictor(loaded).predict_many(rows)


def test_the_training_language_is_assumed_with_one_warning(loaded, tmp_path, caplog):
    def warnings():
        count = caplog.text.count("are taken to be PT, as in training")
        caplog.clear()
        return count

    file, out = tmp_path / "a.csv", tmp_path / "out.csv"
    pd.DataFrame(ROWS).drop(columns="spans").to_csv(file, index=False)
    predict_file(loaded, file, out)
    assert (warnings(), set(pd.read_csv(out).Language)) == (1, {"PT"})
    predict_file(loaded, file, out, DataSettings(language="pt"))
    Predictor(loaded).predict_many([ROWS[0] | {"language": "EN"}])
    assert warnings() == 0
    Predictor(loaded).predict_many(ROWS)
    assert warnings() == 1
