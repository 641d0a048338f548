"""A project with its own model can be moved."""

import shutil

import pytest

import idiomsearch
from idiomsearch.models.backbone import Backbone, _digest
from idiomsearch.storage import Location
from tests import tiny
from tests.search.helpers import command, run_inline, write_space

pytestmark = pytest.mark.cluster


def probability(model):
    predictor = idiomsearch.Predictor.load(model)
    return predictor.predict("we saw truly red stone truly", "red stone").idiomatic_probability


@pytest.fixture
def project(tmp_path, backbone, task, monkeypatch):
    """The working folder, with its data, model and an experiment of one trial."""
    shutil.copytree(backbone, tmp_path / "old" / "models" / "mine")
    shutil.copytree(task, tmp_path / "old" / "task")
    monkeypatch.chdir(tmp_path / "old")
    write_space(tmp_path / "old", "models/mine", "task", {"seed": [0, 1, 2], "epochs": 6})
    command("search", "space.yaml", "--out", "runs/first", "--trials", 1)
    return tmp_path / "old"


def test_a_moved_project_predicts_exports_and_resumes(project, tmp_path, monkeypatch):
    before, new = probability("runs/first"), tmp_path / "new name"
    monkeypatch.chdir(tmp_path)
    project.rename(new)
    for name in ("README.md", "notes.txt", "trainer_state.json"):
        (new / "models" / "mine" / name).write_text("{}")
    assert probability(new / "runs" / "first") == before
    command("export", new / "runs" / "first", "--out", "export")
    assert probability("export") == before
    command("search", new / "runs" / "first", "--trials", 2)
    monkeypatch.chdir(new)
    trials = run_inline("space.yaml", out="runs/first").trials()
    assert (len(trials), len(trials["config_id"].unique())) == (3, 1)


def test_a_model_that_moved_alone_is_named_once_and_other_files_are_refused(project, tmp_path):
    before = probability("runs/first")
    (project / "models" / "mine").rename(tmp_path / "renamed")
    with pytest.raises(idiomsearch.InputError, match="with its new path"):
        probability("runs/first")
    other = tiny.make_backbone(tmp_path / "other", initializer_range=0.3)
    with pytest.raises(idiomsearch.InputError, match="isn't the search that was begun"):
        command("search", "runs/first", "--set", f"backbone={other}")
    command("search", "runs/first", "--set", f"backbone={tmp_path / 'renamed'}")
    assert probability("runs/first") == before


@pytest.mark.parametrize("had", [[], ["training_args.bin"], ["README.md"]])
def test_a_digest_of_all_files_as_the_first_release_took_it_still_holds(had, backbone, tmp_path):
    folder = shutil.copytree(backbone, tmp_path / "model")
    for name in had:
        (folder / name).write_text("then")
    revision = _digest(Location(folder), ["*"])
    if "README.md" not in had:
        (folder / "README.md").write_text("later")
    assert Backbone.pin(str(folder), revision).revision == revision
