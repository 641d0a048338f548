"""Damage is noticed, put down to its trial, and mended by the command that the message gives."""

import logging
import shlex
import shutil
from pathlib import Path

import pytest

import idiomsearch
from idiomsearch.errors import StorageError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.rungs import read_cutoffs
from idiomsearch.storage import Location
from tests.search.helpers import command, run_inline, story, train_with, write_space

pytestmark = pytest.mark.cluster

RATES = {"learning_rate": {"low": 2.9e-3, "high": 3e-3}, "epochs": 6}


@pytest.fixture(scope="module")
def sound(tmp_path_factory, backbone, task):
    folder = tmp_path_factory.mktemp("sound")
    settings = {"trials": 3, "startup_trials": 1, "pruning": False}
    space = write_space(folder, backbone, task, RATES, search=settings, ensemble={"method": "mean"})
    experiment = run_inline(space, out=folder / "out")
    assert "t0002" in experiment.ensemble().members
    return experiment


@pytest.fixture
def out(sound, tmp_path):
    return shutil.copytree(sound.path, tmp_path / "my search")


@pytest.fixture
def launched(monkeypatch):
    return train_with(monkeypatch)


def cut_short(file):
    file.write_bytes(file.read_bytes()[:-200])


def zeroed(file):
    content = file.read_bytes()
    file.write_bytes(content[:-200] + bytes(200))


def follow(message):
    command(*shlex.split(message.partition("run: idiomsearch ")[2].splitlines()[0]))


def probabilities(experiment):
    return idiomsearch.Experiment(experiment).ensemble().predictions["idiomatic_probability"]


@pytest.mark.parametrize("damage", [cut_short, zeroed])
def test_damaged_weights_are_not_exported_and_are_trained_again(damage, sound, out, launched):
    damage(next(out.glob("attempts/t0002/*/weights-*")))
    with pytest.raises(StorageError, match="member t0002"):
        idiomsearch.Predictor.load(out).predict("we saw a red stone", "red stone")
    with pytest.raises(StorageError, match="member t0002") as refusal:
        command("export", out, "--out", out.parent / "export")
    follow(str(refusal.value))
    assert [job.trial.retrain_of for job in launched] == ["t0002"]
    command("export", out, "--out", out.parent / "export")
    assert probabilities(out) == probabilities(sound.path)


@pytest.mark.parametrize("damage", [cut_short, Path.unlink])
def test_damaged_predictions_block_no_ensemble_and_are_made_again(
    damage, sound, out, launched, caplog
):
    damage(out / "predictions" / "t0002.parquet")
    ensemble = idiomsearch.build_ensemble(out)
    assert "t0002" not in ensemble.members and "t0002 are damaged" in " ".join(ensemble.caveats)
    with pytest.raises(StorageError, match="t0002 are damaged"):
        idiomsearch.build_ensemble(out, name="named", members=["t0002"])
    follow(next(caveat for caveat in ensemble.caveats if "damaged" in caveat))
    caplog.clear()
    with caplog.at_level(logging.WARNING):
        assert probabilities(out) == probabilities(sound.path)
        assert len(idiomsearch.Experiment(out).predictions()) == len(sound.predictions())
    assert not caplog.text
    command("retrain", out)
    assert [job.trial.retrain_of for job in launched] == ["t0002"]


@pytest.mark.parametrize("damage", [cut_short, Path.unlink])
def test_a_damaged_or_deleted_record_comes_back_with_no_training(damage, sound, out, launched):
    damage(out / "records" / "t0002.json")
    command("search", out)
    assert ExperimentFolder(out).trials() == ExperimentFolder(sound.path).trials()
    assert not launched


def test_with_no_spare_copy_the_same_proposal_is_trained_again(sound, out, launched):
    shutil.rmtree(out / "spare-records")  # 0.1.0 kept none
    cut_short(out / "records" / "t0002.json")
    with pytest.raises(StorageError, match="trial t0002 is damaged") as refusal:
        command("status", out)
    follow(str(refusal.value))
    again, before = (story(ExperimentFolder(path).trials()) for path in (out, sound.path))
    assert [trial[1:] for trial in again] == [before[index][1:] for index in (0, 2, 1)]


def test_a_record_from_a_newer_version_is_not_taken_for_damage(out, launched):
    shutil.rmtree(out / "spare-records")
    file = out / "records" / "t0002.json"
    file.write_text(newer := file.read_text().replace('"pooling": "span"', '"pooling": "future"'))
    with pytest.raises(StorageError, match="Upgrade idiomsearch"):
        command("search", out)
    assert file.read_text() == newer


def test_torn_rungs_prune_nothing(out):
    (out / "rungs.json").write_text("[0.7")
    assert read_cutoffs(Location(out)) == []
