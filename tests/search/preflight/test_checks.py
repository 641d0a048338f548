"""What is refused before any training starts, and what may change between two runs."""

import shutil

import pytest

from idiomsearch import InputError, run_search
from idiomsearch.config.space_file import load_space
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.search.dry_run import dry_run
from idiomsearch.search.options import RunOptions
from tests import tiny
from tests.search.helpers import make_driver, write_space


@pytest.fixture
def data(tmp_path, task):
    return shutil.copytree(task, tmp_path / "data")


@pytest.fixture
def begun(tmp_path, backbone, data):
    file = write_space(tmp_path, backbone, data, {"markers": [False, True]})
    make_driver(file, tmp_path / "out")
    return file, tmp_path / "out"


@pytest.mark.parametrize(
    ("overrides", "difference"),
    [
        ({"epochs": 9}, "epochs was 8 and is 9"),
        ({"markers": True}, r"markers was \[false, true\] and is true"),
        ({"rdrop": 1}, "rdrop was unset and is 1"),
        ({"seeds": [5]}, r"seeds was \[0\] and is \[5\]"),
        ({"reserve_seeds": [7]}, "reserve_seeds was .* Add --revise"),
    ],
)
def test_an_incompatible_space_is_refused_with_the_difference(begun, overrides, difference):
    file, out = begun
    with pytest.raises(InputError, match=difference):
        run_search(file, out=out, overrides=overrides)


@pytest.mark.parametrize("split", ["train", "dev"])
def test_changed_data_is_refused(begun, data, split):
    file = data / f"{split}.csv"
    file.write_text(file.read_text().replace(",literal", ",idiomatic", 1))
    with pytest.raises(InputError, match=f"the {split} data has changed"):
        run_search(begun[0], out=begun[1])


def test_resources_a_longer_reserve_and_new_unlabelled_files_are_fine(begun, data):
    shutil.copy(data / "test.csv", data / "later.csv")
    driver = make_driver(*begun, cpus=2, reserve_seeds=[49, 81, 100, 121, 7])
    splits = driver.experiment.examples()["split"].unique().to_pylist()
    assert sorted(splits) == ["dev", "later", "test", "train"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"backbone": "nobody/no-such-model"}, "can't be downloaded"),
        ({"keep_layers": 7}, "keep_layers is 7, but .* has 3"),
        ({"ner_stage": True}, "ner_stage needs files"),
        ({"path": "no-such-folder"}, "no-such-folder"),
    ],
)
def test_a_mistake_is_reported_before_anything_is_written(
    tmp_path, backbone, task, overrides, message
):
    with pytest.raises(InputError, match=message):
        run_search(write_space(tmp_path, backbone, task), out=tmp_path / "out", overrides=overrides)
    assert not (tmp_path / "out").exists()


def test_a_folder_of_other_files_is_left_alone(tmp_path, backbone, data):
    with pytest.raises(InputError, match="holds other files"):
        run_search(write_space(tmp_path, backbone, data), out=data)
    assert sorted(file.name for file in data.iterdir()) == ["dev.csv", "test.csv", "train.csv"]


MT5 = {"d_ff": 48, "d_kv": 16, "num_decoder_layers": 1}


@pytest.mark.parametrize(
    ("family", "changes", "parameters", "message"),
    [
        ("mt5", MT5, {"train_layers": 1}, "train_layers is 1, but .* has 0 separate layers"),
        ("mt5", MT5, {}, "doesn't work as a text encoder"),
        ("bert", {"vocab_size": 20}, {}, r"has \d+ tokens but only 20 embeddings"),
        ("gpt2", {}, {"head": ["span", "first_token"]}, "reads the first token"),
    ],
)
def test_a_search_and_its_dry_run_refuse_the_same_backbones(
    tmp_path, task, family, changes, parameters, message
):
    backbone = tiny.make_backbone(tmp_path / "model", family, **changes)
    file = write_space(tmp_path, backbone, task, {"keep_layers": None, "head": "span"} | parameters)
    out = tmp_path / "out"
    with pytest.raises(InputError, match=message) as searched:
        run_search(file, out=out)
    with pytest.raises(InputError) as dry:
        dry_run(load_space(file), ExperimentFolder(out), RunOptions())
    assert str(dry.value) == str(searched.value)
    assert not out.exists()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [({"workers": 2}, "--executor warm"), ({"backbone": "./no-such-model"}, "no model here")],
)
def test_a_dry_run_refuses_an_executor_or_a_folder_as_the_search_does(
    tmp_path, backbone, task, overrides, message
):
    space = load_space(write_space(tmp_path, backbone, task), overrides)
    with pytest.raises(InputError, match=message):
        dry_run(space, ExperimentFolder(tmp_path / "out"), RunOptions(executor="warm"))
