"""A model is known by its content, never by its path or its trial's number."""

import json
import shutil
from pathlib import Path

import pytest
from safetensors.torch import load_file, save_file

import idiomsearch
from idiomsearch.errors import InputError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import Outcome
from idiomsearch.report.results import Options
from idiomsearch.report.site import Site
from idiomsearch.report.views.commands import commands
from tests.own_code import write_examples
from tests.safety.helpers import content
from tests.search.helpers import command, run_inline, train_with, write_space


def replace_weights(backbone):
    weights = load_file(file := Path(backbone, "model.safetensors"))
    save_file({name: -tensor for name, tensor in weights.items()}, file, {"format": "pt"})


def as_format_2(file, *lacking):
    """Without what only format 3 stores."""
    record = json.loads(Path(file).read_text())
    for part in (record, *record.get("members", ())):
        for name in lacking:
            part.pop(name, None)
    Path(file).write_text(json.dumps(record | {"format_version": 2}))


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("change", ["backbone", "settings"])
def test_a_refit_of_an_earlier_experiment_in_that_place_stays_as_it_is(
    project, train, change, is_old
):
    train("B", "./backbone", "data", "--set", "ridge_penalty=1")
    command("refit", "B", "--all-data", "--out", "F")
    if is_old:
        as_format_2("F/records/t0001.json", "repeats")
    shutil.rmtree("B")
    if change == "backbone":
        replace_weights("backbone")
    train("B", "./backbone", "data", "--set", f"ridge_penalty={1 + (change == 'settings')}")
    before = content("F")
    with pytest.raises(InputError, match=r"a refit of an earlier .*B.*another --out"):
        command("refit", "B", "--all-data", "--out", "F")
    assert content("F") == before


def test_the_same_experiment_made_again_is_the_same(project, train, monkeypatch):
    train("B", "./backbone", "data")
    command("ensemble", "A", "B", "--member", "B:t0001")
    command("refit", "A", "--all-data", "--out", "F")
    shutil.rmtree("B")
    train("B", "./backbone", "data")
    launched = train_with(monkeypatch)
    command("refit", "A", "--all-data", "--out", "F")
    assert not launched


USES = [
    "refit A --all-data --out F",
    "retrain A",
    "export A --out out",
    "predict A data/test.csv --out out.csv",
]


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("change", ["backbone", "settings"])
def test_a_borrowed_trial_that_is_another_now_is_refused(project, train, change, is_old):
    shutil.copytree("backbone", "other")
    train("B", "./other", "data")
    command("ensemble", "A", "B", "--member", "B:t0001")
    if is_old:
        as_format_2("A/ensembles/default/ensemble.json", "digests")
        command("export", "A", "--out", "still")
    before = idiomsearch.Experiment("A").ensemble().fitted_f1
    shutil.rmtree("B")
    if change == "backbone":
        replace_weights("other")
    train("B", "./other", "data", *["--set", "keep_layers=1"] * (change == "settings"))
    for words in USES:
        with pytest.raises(InputError, match="its t0001 is gone, or is not the trial"):
            command(*words.split())
    assert idiomsearch.Experiment("A").ensemble().fitted_f1 == before


def test_a_deleted_trials_number_does_not_make_its_successor_a_member(project, train):
    command("ensemble", "A", "--member", "t0002", "--name", "mine")
    for folder in ("records", "spare-records"):
        Path("A", folder, "t0002.json").unlink()
    train("A", "./backbone", "data", "--set", "ridge_penalty=1", "--revise")
    assert ExperimentFolder("A").by_id()["t0002"].configuration.ridge_penalty == 1
    for words in USES:
        with pytest.raises(InputError, match="its t0002 is gone, or is not the trial"):
            command(*words.split(), "--ensemble", "mine")


@pytest.fixture
def edited(project):
    """The experiment `C` with two configurations of a feature, whose file has been edited since."""
    _, file = write_examples(project)
    parameters = {"head": "ridge", "own_features": "early", "early__words": [1, 2]}
    search = {"collapse_threshold": 0, "pruning": False, "trials": 2}
    space = write_space(project, "./backbone", project / "data", parameters, search=search)
    run_inline(space, out="C", code=file)
    file.write_text(file.read_text().replace("<= words", "> words"))
    return file


def rows(experiment):
    listed = json.loads(command("status", experiment, "--json"))["leaderboard"]
    return sorted((row["status"], row["config_id"]) for row in listed)


def test_edited_code_is_another_configuration(edited, capsys):
    with pytest.raises(InputError, match=r"the checksum of early was .* Add --revise"):
        run_inline("C", code=edited)
    earlier = {config_id for _, config_id in rows("C")}
    searched = run_inline("C", code=edited, revise=True)
    assert "That adds 2 trials" in capsys.readouterr().err
    run_inline("C", code=edited, revise=True, overrides={"seeds": [0, 1]})
    trials = searched.trials().to_pandas()
    assert sorted(trials.groupby("config_id").seed.apply(list)) == [[0], [0], [0, 1], [0, 1]]
    assert {config_id for status, config_id in rows("C") if status == "outdated"} == earlier
    assert {"t0001", "t0002"}.isdisjoint(searched.ensemble().members)
    assert len(run_inline("C", code=edited).trials()) == 6


def test_seeds_of_old_and_new_code_that_share_an_id_are_told_apart(edited):
    """As format 2 stored them."""
    run_inline("C", code=edited, revise=True)
    expected = rows("C")
    for trial in (experiment := ExperimentFolder("C")).trials():
        experiment.write_trial(
            trial.model_copy(update={"config_id": trial.configuration.config_id})
        )
    assert rows("C") == expected and len(expected) == 4


def test_members_are_not_trained_again_with_edited_code(edited):
    shutil.rmtree("C/attempts")
    for words in ("refit C --all-data --out F", "retrain C"):
        with pytest.raises(InputError, match='the feature "early" has been edited'):
            command(*words.split(), "--code", edited)


def test_a_trial_that_was_cut_off_does_not_go_on_with_edited_code(edited):
    cut_off = (experiment := ExperimentFolder("C")).by_id()["t0002"]
    experiment.write_trial(cut_off.model_copy(update={"outcome": Outcome(), "ended_at": None}))
    trials = run_inline("C", code=edited, revise=True).trials()
    assert trials["status"].to_pylist() == ["complete", "failed", "complete", "complete"]


def test_an_ensemble_has_one_version_of_a_feature(edited, train):
    train("D", "./backbone", "data", "--set", "own_features=early", "--code", edited)
    with pytest.raises(InputError, match='two versions of your feature "early"'):
        command("ensemble", "C", "D")


def test_an_outdated_trial_does_not_stop_retrain_or_swell_the_reports_command(edited):
    run_inline("C", code=edited, revise=True)
    Path("C/predictions/t0001.parquet").unlink()
    shutil.rmtree("C/attempts")
    command("retrain", "C", "--code", edited)
    assert idiomsearch.Predictor.load("C", code=edited).predict("a red moon", "red moon").spans
    assert "--trials 2 " in commands(Site(["C"], Options()).watchers["C"].results())


def test_a_refit_goes_on_after_its_source_has_moved(project, monkeypatch):
    command("refit", "A", "--all-data", "--out", "F")
    Path("A").rename("moved")
    launched = train_with(monkeypatch)
    assert "original ensemble" in command("refit", "moved", "--all-data", "--out", "F")
    assert not launched


def test_a_trial_that_format_2_had_only_queued_gets_its_code(project):
    _, file = write_examples(project)
    parameters = {"head": "ridge", "own_features": "early"}
    space = write_space(project, "./backbone", project / "data", parameters)
    run_inline(space, out="C", code=file, overrides={"collapse_threshold": 0})
    (trial,) = (experiment := ExperimentFolder("C")).trials()
    experiment.write_trial(trial.model_copy(update={"outcome": Outcome(), "code": ()}))
    run_inline("C", code=file)
    assert experiment.trials()[0].code == trial.code != ()
