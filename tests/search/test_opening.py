"""What is refused before any training starts, and what may change between two runs."""

import shutil

import pytest

from idiomsearch import InputError, run_search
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
        ({"reserve_seeds": [7]}, "reserve_seeds .* may only be extended"),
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
        ({"backbone": "nobody/no-such-model"}, "can't be had"),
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
