"""What the executors promise, and the life of Ray Train's worker groups."""

import os
import re
import time

import psutil
import pytest
import ray

import idiomsearch
from idiomsearch.errors import IdiomSearchError, StorageError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import Outcome
from idiomsearch.search.ray import groups
from idiomsearch.search.runtime.request import Request
from idiomsearch.search.runtime.worker import pulsing, train_job
from idiomsearch.threads import patient_threads
from tests import tiny
from tests.search.helpers import (
    make_driver,
    story,
    train_on_ray_with,
    train_with,
    wait_until,
    write_space,
)

pytestmark = [pytest.mark.own_process, pytest.mark.cluster]

TWO_WORKERS = {"workers": 2, "cpus": 0.5}


@pytest.fixture(autouse=True)
def _nothing_stays_reserved(local_ray):
    yield
    wait_until(lambda: not reserved(), seconds=30)


def reserved():
    return [g for g in ray.util.placement_group_table().values() if g["state"] != "REMOVED"]


def test_all_three_give_the_same_search_and_each_goes_on_with_anothers(
    backbone, task, tmp_path, monkeypatch
):
    def work(job):
        for outcome in train_job(job):
            yield outcome.model_copy(update={"node": str(os.getpid())})

    train_on_ray_with(monkeypatch, work)
    rates = {"learning_rate": {"low": 5e-3, "high": 2e-2}, "train_layers": [0, None], "epochs": 5}
    overflows = {"learning_rate": 1e30, "train_layers": None}
    settings = {"startup_trials": 5, "first_rung_epochs": 3, "collapse_threshold": 0}
    settings |= {"try_first": [overflows], "reserve_seeds": [7]}
    space = write_space(tmp_path, backbone, task, rates | {"dropout": 0.2}, search=settings)

    def search(name, executor, trials=12):
        out = tmp_path / name
        found = idiomsearch.run_search(space, out=out, executor=executor, trials=trials)
        files = {re.sub(r"-\w+", "", str(file.relative_to(out))) for file in out.rglob("*")}
        names = {name for name in files if not name.startswith("logs/")}
        predictions = found.predictions(), found.ensemble().predictions
        return story(ExperimentFolder(out).trials()), predictions, names

    inline = search("inline", "inline")
    trials = ExperimentFolder(tmp_path / "inline").trials()
    assert {trial.status for trial in trials} == {"complete", "pruned", "collapsed"}
    assert any(trial.reseed_of for trial in trials)
    assert search("warm", "warm") == inline == search("train", "train")
    for name in ("warm", "train"):  # one process trained them all
        assert (
            len({trial.outcome.node for trial in ExperimentFolder(tmp_path / name).trials()}) == 1
        )

    # New processes take over here, so no result depends on what its process trained before.
    for executor, trials in (("inline", 3), ("warm", 6), ("train", 9), ("inline", 12)):
        mixed = search("mixed", executor, trials)
    assert mixed == inline
    runs = ExperimentFolder(tmp_path / "mixed").manifest().runs
    assert [run.executor for run in runs] == ["inline", "warm", "train", "inline"]


def test_preprocessing_gives_on_a_worker_what_it_gives_inline(
    backbone, task, tmp_path, monkeypatch
):
    def work(job):
        yield Outcome(status="collapsed")

    train_with(monkeypatch, work)
    train_on_ray_with(monkeypatch, work)
    entities = tiny.write_entities(tmp_path / "entities.conll")
    ner = {"ner_train": entities, "ner_learning_rate": 1e-2, "ner_epochs": 5}
    ner["tagger"] = tiny.make_backbone(tmp_path / "tagger", tags=["O", "B-LOC", "I-LOC"])
    settings = {"ner": ner, "search": {"reserve_seeds": []}}
    space = write_space(tmp_path, backbone, task, {"ner_stage": True}, **settings)
    found = []
    for executor in ("warm", "inline"):
        with pytest.raises(IdiomSearchError, match="no ensemble"):
            idiomsearch.run_search(space, out=tmp_path / executor, executor=executor)
        experiment = ExperimentFolder(tmp_path / executor)
        found.append((experiment.examples(), experiment.manifest().ner_stages[backbone].entity_f1))
    assert found[0] == found[1]
    assert found[0][0]["entity"].null_count == 0 and found[0][1] > 0.9


@pytest.mark.parametrize("executor", ["warm", "train"])
def test_a_workers_storage_error_stops_the_search_with_its_own_message(
    executor, backbone, task, tmp_path, monkeypatch
):
    def work(job):
        yield from ()
        raise StorageError("weights: the disk is full.")

    train_on_ray_with(monkeypatch, work)
    space = write_space(tmp_path, backbone, task, search={"retries": 0})
    with pytest.raises(StorageError, match=r"^weights: the disk is full\.$"):
        idiomsearch.run_search(space, out=tmp_path / "out", executor=executor)
    [trial] = ExperimentFolder(tmp_path / "out").trials()
    assert (trial.status, trial.outcome.error_kind) == ("failed", "storage")


@pytest.mark.parametrize("executor", ["warm", "train"])
def test_a_stalled_worker_is_ended_and_its_trial_tried_again(
    executor, backbone, task, tmp_path, monkeypatch, capsys
):
    def work(job):
        if job.trial.attempts == 1:
            with pulsing(job):
                psutil.Process().suspend()
                time.sleep(600)  # the signal may reach another thread first
        yield Outcome(status="collapsed")

    train_on_ray_with(monkeypatch, work)
    settings = {"search": {"reserve_seeds": []}, "resources": {"stall_seconds": 2}}
    space = write_space(tmp_path, backbone, task, **settings)
    with pytest.raises(IdiomSearchError, match="no ensemble"):
        idiomsearch.run_search(space, out=tmp_path / "out", executor=executor)
    [trial] = ExperimentFolder(tmp_path / "out").trials()
    assert (trial.status, trial.attempts) == ("collapsed", 2)
    assert "is tried again: its worker made no progress" in capsys.readouterr().err


def test_one_of_two_workers_that_is_killed_or_raises_is_the_cause_and_not_its_partner(
    backbone, task, tmp_path, monkeypatch, capsys
):
    def work(job):
        from torch import distributed

        if distributed.get_rank() == 1:
            if job.trial.attempts == 1:
                psutil.Process().kill()
            raise ValueError("a mistake")
        distributed.barrier()  # it fails here in turn, or is stuck
        yield Outcome()

    train_on_ray_with(monkeypatch, work)
    space = write_space(tmp_path, backbone, task, search={"retries": 1}, resources=TWO_WORKERS)
    with pytest.raises(IdiomSearchError, match="because ValueError: a mistake"):
        idiomsearch.run_search(space, out=tmp_path / "out")
    assert "t0001 is tried again: its worker was lost" in capsys.readouterr().err


def test_workers_wait_for_each_other_for_longer_than_stall_seconds(
    backbone, task, tmp_path, monkeypatch
):
    def work(job):
        import torch

        backend = torch.distributed.group.WORLD._get_backend(torch.device("cpu"))
        yield Outcome(status="collapsed", reason=str(backend.options._timeout.total_seconds()))

    train_on_ray_with(monkeypatch, work)
    resources = TWO_WORKERS | {"stall_seconds": 5000}
    space = write_space(tmp_path, backbone, task, search={"reserve_seeds": []}, resources=resources)
    with pytest.raises(IdiomSearchError, match="no ensemble"):
        idiomsearch.run_search(space, out=tmp_path / "out")
    [trial] = ExperimentFolder(tmp_path / "out").trials()
    assert float(trial.outcome.reason) > 5000


def test_every_worker_of_a_private_ray_starts_with_threads_that_do_not_spin():
    variables = ray.get_runtime_context().runtime_env["env_vars"]
    assert variables.items() >= patient_threads().items()


def test_a_group_waits_for_room_and_is_released_when_it_has_no_work(
    backbone, task, tmp_path, monkeypatch
):
    def work(job):
        yield Outcome(status="collapsed", reason=str(os.getpid()))

    monkeypatch.setenv("RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S", "0.5")
    job = make_driver(write_space(tmp_path, backbone, task), tmp_path / "out").launch()
    others = ray.util.placement_group([{"CPU": ray.cluster_resources()["CPU"]}])
    ray.get(others.ready())
    before = len(ray.util.placement_group_table())

    @ray.remote(num_cpus=0)
    def outcomes(pass_on):
        return list(pass_on(job))

    with groups.worker_groups(Request(1, 1, 0), work) as pass_on:
        answer = outcomes.remote(pass_on)
        # Train asks three times and gives up, so the fourth request is a new group's.
        wait_until(lambda: len(ray.util.placement_group_table()) >= before + 4)
        ray.util.remove_placement_group(others)
        [outcome] = ray.get(answer, timeout=200)
        assert outcome.status == "collapsed" and reserved()
        wait_until(
            lambda: not reserved() and not psutil.pid_exists(int(outcome.reason)), seconds=90
        )
