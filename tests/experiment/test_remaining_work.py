"""A search says "finished" exactly when the same command would do nothing."""

import contextlib
import json
import random
import re
import shutil

import pytest

import idiomsearch
from idiomsearch.experiment.ensembles import list_ensembles, read_ensemble
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.remaining_work import work_left
from idiomsearch.report.site import Site
from idiomsearch.storage import Location
from tests import tiny
from tests.search.helpers import command, run_inline, train_with, write_space
from tests.search.pretend_training import pretend

RATES = {"learning_rate": {"low": 1e-5, "high": 1e-3, "log": True}}


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return tiny.write_task(tmp_path_factory.mktemp("task"))


@contextlib.contextmanager
def killed_after(changes):
    """The driver makes only so many more changes to the folder. Its lease ends with it."""
    ask = Location._ask_guard

    def counted(location):
        nonlocal changes
        if location.guard and (changes := changes - 1) < 0:
            raise Killed
        ask(location)

    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(Killed):
        patch.setattr(Location, "_ask_guard", counted)
        yield


def search(*arguments):
    with contextlib.suppress(idiomsearch.IdiomSearchError):
        command("search", *arguments)


def results(folder):
    experiment = ExperimentFolder(folder)
    trials = [(t.point, t.seed, t.fold, t.purpose, t.status) for t in experiment.trials()]
    ensembles = [read_ensemble(experiment, name) for name in list_ensembles(experiment)]
    summary = (experiment.root / "summary.json").exists() and bool(ensembles)
    return trials, [(e.candidates, e.members) for e in ensembles], summary


@pytest.mark.parametrize(
    "seed", [pytest.param(s, marks=[pytest.mark.cluster] * (s not in (1, 3))) for s in range(9)]
)
def test_finished_is_said_exactly_when_nothing_is_left(seed, tmp_path, backbone, task, monkeypatch):
    chance = random.Random(seed)

    def work(job):
        trial = job.trial
        fate = random.Random(f"{seed} {trial.point} {trial.seed} {trial.fold}").random()
        if fate < 0.15 * (seed % 2):
            raise RuntimeError("it always fails")
        is_pruned = job.prunable and trial.proposal and fate > 0.8
        status = "collapsed" if 0.2 < fate < 0.4 else "pruned" if is_pruned else "complete"
        return pretend(job, status, [0.9, 0.7, 0.95][trial.proposal] if seed >= 8 else None)

    launched = train_with(monkeypatch, work)
    settings = {"trials": 3, "startup_trials": 2, "seeds": [0, 1][: 1 + seed // 2 % 2]}
    settings |= {"finalists": chance.randrange(3), "finalist_seeds": [7], "reserve_seeds": [49]}
    data = {"path": str(task), "folds": [None, 2, 4][seed // 4]}
    sections = {"search": settings, "data": data, "ensemble": {"estimate_folds": 2}}
    space = write_space(tmp_path, backbone, task, RATES, **sections)
    out, copy, states = tmp_path / "out", tmp_path / "copy", []
    search(space, "--out", tmp_path / "whole")
    while not states or states[-1] in ("interrupted", "failed"):
        assert len(states) < 60
        with killed_after(chance.randrange(4, 110)):
            search(space, "--out", out)
        if not ExperimentFolder(out).exists():
            continue
        states.append(work_left(ExperimentFolder(out)).state)
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(out, copy)
        launched.clear()
        search(copy)
        does_nothing = not launched and results(copy) == results(out)
        assert (states[-1] == "finished") == does_nothing
        if states[-1] == "ended with failures":
            assert results(copy) == results(out)
    assert results(out) == results(tmp_path / "whole")


def test_seeds_finalists_and_the_ensemble_count_as_work(tmp_path, backbone, task, monkeypatch):
    def dies_in_its_second_trial(job):
        if job.trial.trial_id == "t0002":
            raise Killed
        return pretend(job)

    train_with(monkeypatch, dies_in_its_second_trial)
    settings = {"seeds": [0, 1, 2], "finalists": 1, "finalist_seeds": [7]}
    out = tmp_path / "my search"
    with pytest.raises(Killed):
        command("search", write_space(tmp_path, backbone, task, search=settings), "--out", out)
    status = json.loads(command("status", out, "--json"))
    assert status["state"] == "interrupted"
    assert status["work_left"] == {"to_train": 3, "to_retry": 0, "ensemble": True}
    assert f"run: idiomsearch search '{out}'" in command("status", out)

    site = Site([str(out)])
    pages = [site.view({"view": view}) for view in ("progress", "leaderboard", "reproducibility")]
    shown = [json.dumps(status), command("status", out), *(re.sub("<.*?>", "", p) for p in pages)]
    shown.append(str(idiomsearch.Experiment(out).trials()["status"].to_pylist()))
    assert all("interrupted" in text and "running" not in text.lower() for text in shown)

    train_with(monkeypatch, pretend)
    assert len(run_inline(out).trials()) == 4
    assert work_left(ExperimentFolder(out)).state == "finished"


def test_a_space_with_nothing_more_to_propose_is_finished(tmp_path, backbone, task, monkeypatch):
    train_with(monkeypatch, pretend)
    monkeypatch.setattr("idiomsearch.search.proposals.sampler.Proposer.budget", lambda self: 5)
    run_inline(write_space(tmp_path, backbone, task), out=tmp_path / "out")
    assert work_left(ExperimentFolder(tmp_path / "out")).state == "finished"
