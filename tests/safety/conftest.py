import shutil

import pytest

from tests import tiny
from tests.search.helpers import command


@pytest.fixture(scope="session")
def train():
    """Trains a model that takes one step, from whatever the folder `backbone` holds now."""

    def train(out, backbone, data, *more):
        values = [f"backbone={backbone}", "head=ridge", "collapse_threshold=0", "gpus=0"]
        flags = [word for value in values for word in ("--set", value)]
        return command("train", "--data", data, "--out", out, *flags, *more)

    return train


@pytest.fixture(scope="session")
def _project(tmp_path_factory, backbone, train):
    folder = tmp_path_factory.mktemp("safety")
    (project := folder / "project").mkdir()
    shutil.copytree(backbone, project / "backbone")
    data = tiny.write_task(project / "data")
    train(project / "A", project / "backbone", data, "--set", "seeds=[0]")
    train(project / "A", project / "backbone", data, "--set", "keep_layers=1", "--revise")
    command("export", project / "A", "--out", project / "X")
    project.rename(folder / "clean")
    return folder


@pytest.fixture
def project(_project, monkeypatch):
    """The working folder: `data`, `backbone`, the experiment `A` of two trials, its export `X`."""
    shutil.rmtree(_project / "project", ignore_errors=True)
    monkeypatch.chdir(shutil.copytree(_project / "clean", _project / "project"))
    return _project / "project"
