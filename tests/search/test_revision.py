"""Changing the space of an experiment, and trying hand-picked configurations first."""

import json
import shutil
from pathlib import Path

import pytest

import idiomsearch
from idiomsearch import InputError
from idiomsearch.experiment.ensembles import read_ensemble
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.remaining_work import work_left
from idiomsearch.report.site import Site
from idiomsearch.search.runtime.inline import InlineExecutor
from tests import tiny
from tests.experiment.test_remaining_work import Killed, killed_after, results
from tests.search.helpers import command, run_inline, train_with, write_space
from tests.search.pretend_training import pretend

RATES = {"learning_rate": {"low": 1e-4, "high": 1e-3, "log": True}}
WIDER = {"learning_rate": {"low": 1e-5, "high": 1e-2, "log": True}}


@pytest.fixture
def launched(monkeypatch):
    return train_with(monkeypatch, pretend)


@pytest.fixture
def search(tmp_path, backbone, task, launched):
    def run(parameters, out="out", revise=False, **settings):
        space = write_space(tmp_path, backbone, task, parameters, search=settings)
        run_inline(space, out=tmp_path / out, revise=revise)
        return ExperimentFolder(tmp_path / out).trials()

    return run


@pytest.mark.cluster
def test_two_revisions_with_kills_end_as_those_without(search, launched, tmp_path):
    steps = [
        (RATES, {"trials": 3}),
        (WIDER | {"epochs": [8, 9]}, {"trials": 6, "seeds": [0, 1]}),
        (RATES | {"head": ["span", "first_token"]}, {"trials": 9, "seeds": [0, 1, 2]}),
    ]
    for number, (parameters, settings) in enumerate(steps):
        arguments = {"revise": number > 0, "startup_trials": 2} | settings
        search(parameters, "calm", **arguments)
        for changes in (3, 40, 75) if number else ():
            with killed_after(changes):
                search(parameters, **arguments)
            assert changes == 3 or work_left(ExperimentFolder(tmp_path / "out")).to_train
        done = [t for t in ExperimentFolder(tmp_path / "out").trials() if t.status == "complete"]
        launched.clear()
        trials = search(parameters, **arguments)
        assert all(trial in trials for trial in done)
        assert not {job.trial.trial_id for job in launched} & {t.trial_id for t in done}
    assert results(tmp_path / "out") == results(tmp_path / "calm")
    assert len({(t.config_id, t.seed) for t in trials}) == len(trials)
    experiment = ExperimentFolder(tmp_path / "out")
    assert read_ensemble(experiment).candidates == len(trials)
    assert len(experiment.manifest().space_changes) == 2
    page = Site([str(experiment.root)]).view({"view": "reproducibility"})
    assert "seeds was [0] and is [0, 1]" in page and "seeds was [0, 1] and is [0, 1, 2]" in page


def test_it_says_what_changes_and_only_what_fits_gets_new_seeds(search, capsys):
    search({"epochs": [1, 2, 3]}, sampler="grid")
    trials = search({"epochs": [2, 3, 4]}, revise=True, sampler="grid", seeds=[0, 1])
    assert sorted((t.configuration.epochs, t.seed) for t in trials[3:]) == [
        (2, 1), (3, 1), (4, 0), (4, 1),
    ]  # fmt: skip
    said = capsys.readouterr().err
    assert "epochs was [1, 2, 3] and is [2, 3, 4]" in said and "That adds 4 trials" in said
    assert "leaves out 1 earlier trial." in said


@pytest.mark.cluster
def test_earlier_results_guide_the_sampler_in_the_wider_space(search, monkeypatch):
    def proposals(best_epochs, out):
        def work(job):
            return pretend(job, f1=0.9 if job.trial.configuration.epochs == best_epochs else 0.55)

        train_with(monkeypatch, work)
        search(RATES | {"epochs": [1, 2]}, out, trials=12, sampler="random")
        later = search(WIDER | {"epochs": [1, 2], "warmup": [0.05, 0.1]}, out, True, trials=13)
        return later[-1].configuration.epochs

    assert (proposals(1, "one"), proposals(2, "two")) == (1, 2)


@pytest.mark.parametrize(
    ("before", "after", "added"),
    [
        (({}, {}), ({"locality_features": [False, True], "feature_entity": False}, {}), 1),
        (({}, {"seeds": [0, 1]}), ({"seed": [0, 1, 2]}, {}), 1),
        (({"seed": [0, 1]}, {}), ({}, {"seeds": [0, 1, 2]}), 1),
    ],
)
def test_a_model_that_is_written_another_way_is_not_trained_again(search, before, after, added):
    first = search(before[0], **before[1])
    assert len(search(after[0], revise=True, **after[1])) == len(first) + added


def test_what_failed_or_was_cut_off_outside_the_new_space_is_left(search, monkeypatch, tmp_path):
    def work(job):
        if job.trial.configuration.epochs > 1:
            raise RuntimeError("too large") if job.trial.configuration.epochs == 2 else Killed
        return pretend(job)

    launched = train_with(monkeypatch, work)
    with pytest.raises(Killed):
        search({"epochs": [1, 2, 3]}, try_first=[{"epochs": n} for n in (1, 2, 3)])
    launched.clear()
    trials = search({"epochs": 1}, revise=True)
    assert [t.status for t in trials] == ["complete", "failed", "failed"] and not launched
    assert work_left(ExperimentFolder(tmp_path / "out")).state == "finished"


def test_a_change_needs_the_flag_and_other_data_is_always_refused(search, tmp_path):
    search(RATES, trials=1)
    with pytest.raises(InputError, match=r"learning_rate was .*Add --revise"):
        search(WIDER, trials=1)
    for change in ("folds=2", "setting=one_shot", "collapse_threshold=0.4"):
        with pytest.raises(InputError, match="could not be compared"):
            command("search", tmp_path / "out", "--revise", "--set", change)
    with pytest.raises(InputError, match="there is no experiment"):
        search(RATES, "elsewhere", revise=True)


@pytest.mark.cluster
def test_an_earlier_backbone_still_predicts_and_a_new_one_is_checked(search, tmp_path, monkeypatch):
    train_with(monkeypatch)
    other = str(tiny.make_backbone(tmp_path / "other", "bert"))
    search({}, collapse_threshold=0)
    with pytest.raises(InputError, match="keep_layers is 40"):
        search({"keep_layers": 40}, revise=True, collapse_threshold=0)
    search({"backbone": other}, revise=True, collapse_threshold=0)
    idiomsearch.build_ensemble(tmp_path / "out", method="mean", top_members=2)
    predictor = idiomsearch.Predictor.load(tmp_path / "out")
    assert predictor.predict("It is a gold mine.", "gold mine").usage in ("idiomatic", "literal")


def test_a_dropped_backbone_may_be_gone_even_if_its_trial_was_cut_off(
    search, backbone, tmp_path, monkeypatch
):
    def killed(job):
        raise Killed

    gone = shutil.copytree(backbone, tmp_path / "gone")
    (gone / "config.json").write_text((gone / "config.json").read_text() + " ")  # no mere move
    train_with(monkeypatch, killed)
    with pytest.raises(Killed):
        search({"backbone": str(gone)})
    shutil.rmtree(gone)
    train_with(monkeypatch, pretend)
    needed = []

    monkeypatch.setattr(InlineExecutor, "get_ready", lambda _, __, models: needed.extend(models))
    assert [t.status for t in search({}, revise=True)] == ["failed", "complete"]
    assert needed == [backbone]


@pytest.mark.cluster
def test_an_experiment_of_format_1_can_be_revised_and_refit(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[1] / "formats/1", tmp_path / "1")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "1/hub"))
    monkeypatch.chdir(tmp_path / "1")
    before = ExperimentFolder("experiment").trials()
    seeds = [*ExperimentFolder("experiment").manifest().space.search.seeds, 77]
    run_inline("experiment", overrides={"seeds": seeds}, revise=True)
    after = ExperimentFolder("experiment").trials()
    assert after[: len(before)] == before and after[len(before)].seed == 77
    final = idiomsearch.Experiment("experiment").refit("final", all_data=True, executor="inline")
    assert "dev" not in final.examples()["split"].to_pylist()


def test_hand_picked_configurations_run_first_with_every_seed(search):
    picked = [{"learning_rate": 0.5, "epochs": 2}, {"warmup": 0.2}, {"seed": 5}]
    trials = search(RATES, trials=4, seeds=[0, 1], try_first=picked)
    assert [(t.proposal, t.seed) for t in trials[:5]] == [(0, 0), (0, 1), (1, 0), (1, 1), (2, 5)]
    first, second, last = (trials[n].configuration for n in (0, 2, -1))
    assert (first.learning_rate, first.epochs, second.warmup) == (0.5, 2, 0.2)
    assert 1e-4 <= second.learning_rate <= 1e-3 and (last.epochs, last.warmup) == (8, 0.05)
    assert search(RATES, trials=4, seeds=[0, 1], try_first=picked) == trials


def test_an_entry_follows_a_revision_of_what_it_leaves_open(search):
    picked = [{"learning_rate": 0.5}]
    search(RATES | {"epochs": 1}, trials=1, try_first=picked)
    trials = search(RATES | {"epochs": 2}, revise=True, trials=2, seeds=[0, 1], try_first=picked)
    tried = [(t.configuration.learning_rate, t.configuration.epochs, t.seed) for t in trials]
    assert tried == [(0.5, 1, 0), (0.5, 2, 0), (0.5, 2, 1)]


def test_the_best_of_another_experiment_run_first(search, tmp_path):
    best = sorted(search(RATES, "first", trials=4), key=lambda t: -t.outcome.dev_f1)[:2]
    entry = {"experiment": str(tmp_path / "first"), "best": 2}
    trials = search({"epochs": [1, 2]}, try_first=[entry], sampler="grid")
    assert [t.config_id for t in trials[:2]] == [t.config_id for t in best] and len(trials) == 4
    shutil.rmtree(tmp_path / "first")
    assert len(run_inline(tmp_path / "out").trials()) == 4


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"learing_rate": 1}, 'line 1: try_first: unknown parameter "learing_rate". Did you'),
        ({"epochs": [1, 2]}, "give epochs one value"),
        ({"train_layers": 2}, "keep_layers is only 1"),
        ({"keep_layers": 40}, "keep_layers is 40"),
        ("nowhere", "no experiment here"),
    ],
)
def test_a_wrong_entry_is_refused_before_the_search(search, launched, entry, message):
    with pytest.raises(InputError, match=message):
        search(RATES, try_first=[entry])
    assert not launched


@pytest.mark.parametrize("sampler", ["grid", "tpe"])
def test_a_range_with_a_step_has_just_its_values(search, sampler):
    steps = {"warmup": {"low": 0.1, "high": 0.3, "step": 0.1}}
    steps["epochs"] = {"low": 2, "high": 6, "step": 4}
    tried = [t.configuration for t in search(steps, sampler=sampler, startup_trials=2)]
    assert sorted((c.warmup, c.epochs) for c in tried) == [
        (warmup, epochs) for warmup in (0.1, 0.2, 0.3) for epochs in (2, 6)
    ]


def test_train_takes_one_configuration_on_several_seeds(launched, backbone, task, tmp_path):
    common = "--data", task, "--out", tmp_path / "out", "--set", f"backbone={backbone}"
    with pytest.raises(InputError, match=r"--set learning_rate=0.0001 .*--set pooling=span"):
        command("train", "quick", *common)
    status = json.loads(command("train", *common, "--set", "seeds=[3, 4]", "--json"))
    assert status["state"] == "finished" and len(status["leaderboard"]) == 1
    assert [(job.trial.seed, job.prunable) for job in launched] == [(3, False), (4, False)]
    command("train", *common, "--set", "seeds=3", "--set", "warmup=0.3", "--revise")
    assert [job.trial.configuration.warmup for job in launched[2:]] == [0.3]


def test_a_refit_is_not_told_to_revise(search, tmp_path, monkeypatch):
    search({"epochs": 1}, "other")
    search({"epochs": 2}, collapse_threshold=0)
    with pytest.raises(InputError, match="it holds another experiment"):
        command("refit", tmp_path / "out", "--all-data", "--out", tmp_path / "other")
    refit = "refit", tmp_path / "out", "--all-data", "--out", tmp_path / "final"
    with monkeypatch.context() as patch:
        patch.setattr("idiomsearch.search.retraining.execute", lambda *_, **__: False)
        with pytest.raises(idiomsearch.SearchInterrupted):
            command(*refit)
    search({"epochs": 3}, revise=True, collapse_threshold=0)
    with pytest.raises(InputError, match="A refit can't be revised"):
        command(*refit)


def test_a_space_without_data_goes_on_only_with_the_stored_settings(
    tmp_path, backbone, task, monkeypatch
):
    train_with(monkeypatch, pretend)
    space, out = write_space(tmp_path, backbone, task, data={}), ("--out", tmp_path / "out")
    command("search", space, *out, "--data", task, "--set", "holdout=0.3", "--language", "EN")
    assert "finished" in command("search", space, *out, "--revise", "--json")
    assert "finished" in command("search", space, *out, "--set", "holdout=0.3", "--language", "EN")
    for revise in ([], ["--revise"]):
        with pytest.raises(idiomsearch.InputError, match="No data is given"):
            command("search", space, *out, "--set", "holdout=0", *revise)
