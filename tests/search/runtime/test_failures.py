"""A bad configuration is gone past, and a fault that fails every trial stops the search."""

import json
import shutil

import pytest

import idiomsearch
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import Outcome
from tests.search.helpers import command, run_inline, train_with, write_space
from tests.search.pretend_training import pretend
from tests.search.proposals.test_planner import RATES, by_rate, ended, play, space_of


def failed(trial, kind):
    return trial.model_copy(update={"outcome": Outcome(status="failed", error_kind=kind)})


def test_the_sampler_leaves_a_value_that_always_fails():
    def judge(trial):
        if trial.configuration.batch_size == 48:
            return failed(trial, "other")
        return ended(trial, f1=by_rate(trial).outcome.dev_f1)

    trials = play(space_of(RATES | {"batch_size": [8, 16, 32, 48]}, trials=150), judge)
    assert 0 < sum(trial.status == "failed" for trial in trials) <= 30


def test_a_lost_worker_does_not_steer_the_sampler():
    def points(judge):
        space = space_of(trials=12, startup_trials=3)
        return [t.point for t in play(space, lambda t: judge(t) if t.proposal % 3 else ended(t))]

    lost = points(lambda trial: failed(trial, "lost_worker"))
    assert lost == points(lambda trial: failed(trial, "storage"))
    assert lost != points(lambda trial: failed(trial, "other"))


@pytest.mark.cluster
def test_failures_that_begin_in_mid_search_stop_it_with_the_cause(
    tmp_path, backbone, task, monkeypatch
):
    model, out = shutil.copytree(backbone, tmp_path / "model"), tmp_path / "out"

    def work(job):
        if job.trial.proposal == 1 and job.trial.attempts == 1:
            model.rename(tmp_path / "elsewhere")
        job.backbone.config()
        return pretend(job)

    launched = train_with(monkeypatch, work)
    space = write_space(tmp_path, str(model), task, RATES, search={"trials": 12})
    with pytest.raises(idiomsearch.IdiomSearchError, match=r"3 proposals.*no model here") as stop:
        command("search", space, "--out", out)
    assert (stop.value.exit_status, len(launched)) == (1, 1 + 3 * 3)
    assert idiomsearch.Experiment(out).ensemble().members == ("t0001",)
    assert json.loads(command("status", out, "--json"))["state"] == "interrupted"

    (tmp_path / "elsewhere").rename(model)
    assert set(run_inline(out).trials()["status"].to_pylist()) == {"complete"}


@pytest.mark.parametrize("sampler", ["tpe", "random"])
def test_a_bad_value_stops_neither_a_search_nor_its_next_run(
    sampler, tmp_path, backbone, task, monkeypatch
):
    def work(job):
        if job.trial.configuration.batch_size == 48:
            raise RuntimeError("out of memory")
        return pretend(job)

    launched = train_with(monkeypatch, work)
    settings = {"trials": 20, "sampler": sampler, "seeds": [0, 1], "pruning": False}
    space = write_space(tmp_path, backbone, task, RATES | {"batch_size": [32, 48]}, search=settings)
    status = json.loads(command("search", space, "--out", tmp_path / "out", "--json"))
    assert (status["state"], status["proposed"]) == ("ended with failures", 20)
    bad = [t for t in ExperimentFolder(tmp_path / "out").trials() if t.status == "failed"]
    assert len(bad) >= 3 and {trial.seed for trial in bad} == {0}

    launched.clear()
    assert (
        json.loads(command("search", tmp_path / "out", "--trials", 22, "--json"))["proposed"] == 22
    )
    assert [job.trial.trial_id for job in launched if job.trial.proposal < 20] == [
        trial.trial_id for trial in bad
    ]
