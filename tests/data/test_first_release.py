"""An experiment that 0.1.0 began keeps its examples, though its file is read otherwise today."""

import pytest

from idiomsearch.config.space import SearchSpace
from idiomsearch.data.builder import make_examples
from idiomsearch.data.examples import checksums
from idiomsearch.errors import InputError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.search.checks import check_experiment, load_examples
from idiomsearch.search.opening import open_experiment
from tests.data.helpers import write

HEADER = ["mwe", "preceding sentence", "sentence", "label"]
ROWS = [
    ["big fish", "Hi.", "It is big. Fish fear a <b>big fish</b>.", "literal"],
    ["big fish", "Hi.", "Code:\n```\nis a <b>big fish</b>", "idiomatic"],
    ["顔が広い", "Hi.", "先生は<b>顔が広くて</b>、いい。", "idiomatic"],
    ["top dog", "Hi.", "The <b>top dog</b> barks.", "literal"],
    ["top dog", "Hi.", "She is <b>top dog</b>.", "idiomatic"],
]
# What 0.1.0 made of those: tags as text, no context, no fence, and the third row not found.
STORED = [
    ("train", "1", "big fish", ROWS[0][2], 1, [[6, 15]]),
    ("train", "2", "big fish", "Code:\n\nis a <b>big fish</b>", 0, [[15, 23]]),
    ("dev", "4", "top dog", ROWS[3][2], 1, [[7, 14]]),
    ("dev", "5", "top dog", ROWS[4][2], 0, [[10, 17]]),
]


def space_of(data):
    return SearchSpace.model_validate(SearchSpace(data=data).model_dump())


@pytest.fixture
def begun(tmp_path):
    """The experiment, and a function that goes on with it and returns its examples."""
    write(tmp_path / "data/train.csv", [HEADER, *ROWS])
    data = {"path": str(tmp_path / "data"), "missing_span": "skip"}
    names = ("split", "id", "mwe", "target", "label", "spans")
    examples = make_examples(dict(zip(names, row, strict=True)) for row in STORED)
    experiment = ExperimentFolder(tmp_path / "out")
    experiment.write_examples(examples)
    experiment.write_manifest(
        Manifest(space=space_of(data), proposals=1, checksums=checksums(examples))
    )

    def go_on(**changes):
        space = space_of(data | changes)
        open_experiment(experiment, space, load_examples(space, experiment), {}, 1)
        return experiment.examples()

    return experiment, go_on


@pytest.mark.parametrize("changes", [{}, {"encoding": "cp1251"}])
def test_it_goes_on_with_its_stored_examples(begun, caplog, changes):
    experiment, go_on = begun
    manifest, before = experiment.manifest(), experiment.examples()
    space = space_of(dict(manifest.space.data) | changes)
    experiment.write_manifest(manifest.model_copy(update={"space": space}))
    assert go_on(**changes) == before == go_on(**changes)
    assert "train.csv, row 4: not among the examples that version 0.1.0 stored" in caplog.text


def test_a_new_file_to_predict_is_read_in_todays_way_and_may_not_change(begun, tmp_path):
    _, go_on = begun
    write(tmp_path / "data/test.csv", [HEADER, ROWS[4]])
    assert go_on()["target"].to_pylist()[4:] == ["She is top dog."]
    assert len(go_on()) == 5
    write(tmp_path / "data/test.csv", [HEADER, ROWS[3]])
    with pytest.raises(InputError, match="the test data has changed"):
        go_on()


@pytest.mark.parametrize(
    "rows",
    [
        ROWS[:-1],
        [*ROWS, ROWS[-1]],
        [*ROWS, ["hot air", "Hi.", "All <b>hot air</b>.", "idiomatic"]],
        [*ROWS[:-1], ["top dog", "Hi.", "She is <b>top dog</b>.", "literal"]],
        [*ROWS[:-1], ["top dog", "Hi.", "She is <b>top dog</b>!", "idiomatic"]],
    ],
)
def test_other_rows_are_refused(begun, tmp_path, rows):
    write(tmp_path / "data/train.csv", [HEADER, *rows])
    with pytest.raises(InputError, match="data has changed"):
        begun[1]()


def test_another_split_is_refused(begun):
    with pytest.raises(InputError, match="data has changed"):
        begun[1](folds=2)


def test_an_experiment_begun_today_is_held_to_its_checksums(tmp_path):
    path = write(tmp_path / "a.csv", [HEADER, *ROWS])
    space, experiment = space_of({"path": path}), ExperimentFolder(tmp_path / "out")
    manifest = open_experiment(experiment, space, load_examples(space, experiment), {}, 1)
    assert not manifest.first_reader
    assert check_experiment(experiment, space, load_examples(space, experiment)) == manifest
