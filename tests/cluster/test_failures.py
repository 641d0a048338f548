"""Kills in mid-search, and placement. The head has one CPU, so a leak stalls the next trial."""

import json
import os
import time

import psutil
import pytest
import ray

import idiomsearch
from idiomsearch.errors import IdiomSearchError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import Outcome
from idiomsearch.search.ray import workers
from tests.cluster.helpers import connected_cluster, extra_node, wait_until_idle
from tests.search.helpers import (
    begin,
    make_driver,
    run_serially,
    start,
    story,
    train_on_ray_with,
    wait_until,
    write_space,
)

pytestmark = [pytest.mark.cluster, pytest.mark.own_process]

LONG = {"epochs": 6, "evaluations_per_epoch": 12, "batch_size": 1}  # seconds, in which to kill it
SEARCH = {"sampler": "grid", "collapse_threshold": 0, "hopeless_epochs": None}
ALWAYS_SAVE = {"resume_seconds": 0}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with connected_cluster(tmp_path_factory.mktemp("home"), 1) as cluster:
        yield cluster


def search_from_outside(cluster, space, out):
    begin(space, out)
    address = cluster.environment["RAY_ADDRESS"]
    return start("search", space, "--out", out, "--address", address, env=cluster.environment)


def under_way(experiment):
    """The trials that have saved a state, by their node."""
    running = (trial for trial in experiment.trials() if trial.status == "running")
    return {trial.outcome.node: trial for trial in running if len(trial.outcome.curve) >= 2}


def test_trials_go_on_from_their_state_when_a_worker_and_a_node_are_killed(
    cluster, backbone, task, tmp_path
):
    parameters = LONG | {"learning_rate": [3e-3, 4e-3], "epochs": 4}
    search = SEARCH | {"pruning": False}
    space = write_space(tmp_path, backbone, task, parameters, search=search, resources=ALWAYS_SAVE)
    experiment, cut = ExperimentFolder(tmp_path / "out"), {}

    def kill_each_once():
        for name, trial in under_way(experiment).items():
            if name not in cut and trial.attempts == 1:
                cut[name] = trial
                if name == "doomed-1":
                    doomed.kill()
                else:
                    cluster.titled("ray::RayTrainWorker")[0].kill()
        return len(cut) == 2

    with (
        extra_node(cluster, "doomed") as doomed,
        search_from_outside(cluster, space, experiment.root) as driver,
    ):
        try:
            wait_until(kill_each_once, driver, 900)
            _, progress = driver.communicate(timeout=600)
        finally:
            driver.kill()

    assert driver.returncode == 0, progress
    assert progress.count("is tried again: its worker was lost") == 2
    trials = {trial.trial_id: trial for trial in experiment.trials()}
    for before in cut.values():
        after = trials[before.trial_id]
        assert after.attempts == 2
        assert after.outcome.curve[:2] == before.outcome.curve[:2]  # the times too: not redone
    assert story(trials.values()) == story(run_serially(make_driver(space, tmp_path / "calm")))
    wait_until_idle(cluster)


def test_a_killed_driver_leaves_no_process_and_the_next_finishes_each_trial_once(
    cluster, backbone, task, tmp_path
):
    # In this seed's order the one rate that learns comes first, and the next is pruned.
    parameters = LONG | {"learning_rate": [1e-8, 2e-8, 3e-3]}
    search = SEARCH | {
        "trials": 2,
        "first_rung_epochs": 5,
        "reduction_factor": 4,
        "sampler_seed": 4,
    }
    space = write_space(tmp_path, backbone, task, parameters, search=search, resources=ALWAYS_SAVE)
    experiment = ExperimentFolder(tmp_path / "out")
    with search_from_outside(cluster, space, experiment.root) as driver:
        try:
            wait_until(lambda: under_way(experiment) and len(experiment.trials()) == 2, driver, 900)
        finally:
            driver.kill()
    finished = experiment.trials()[0]
    wait_until_idle(cluster)

    idiomsearch.run_search(space, out=str(experiment.root))
    trials = experiment.trials()
    assert trials[0] == finished
    assert [(t.status, t.attempts) for t in trials] == [("complete", 1), ("pruned", 2)]
    wait_until_idle(cluster)


@pytest.fixture
def search_with(backbone, task, tmp_path, monkeypatch):
    """A search whose trials do some other work than training, and end in no ensemble."""

    def search(work, count, executor="train", **resources):
        train_on_ray_with(monkeypatch, work)
        settings = {"trials": count, "retries": 1, "reserve_seeds": []}
        rates = {"learning_rate": {"low": 1e-4, "high": 1e-3}}
        space = write_space(tmp_path, backbone, task, rates, search=settings, resources=resources)
        with pytest.raises(IdiomSearchError, match=r"no ensemble|Every trial has failed"):
            idiomsearch.run_search(space, out=tmp_path / "out", executor=executor)
        return ExperimentFolder(tmp_path / "out").trials()

    return search


def test_a_lost_controller_frees_its_workers_and_an_error_reaches_the_driver(cluster, search_with):
    def work(job):
        if job.trial.attempts == 1:
            siblings = psutil.Process().parent().children()
            next(p for p in siblings if "ray::TrainController" in "".join(p.cmdline())).kill()
            time.sleep(600)
        raise ValueError("a mistake")

    [trial] = search_with(work, 1)
    assert (trial.status, trial.attempts) == ("failed", 2)
    assert trial.outcome.reason == "ValueError: a mistake"
    wait_until_idle(cluster)


@pytest.mark.parametrize(
    ("executor", "gpus", "cards"),
    [("train", 0.5, ["0", "0"]), ("warm", None, ["0", "1"])],
)
def test_trials_run_side_by_side_on_pretended_gpus(
    executor, gpus, cards, cluster, search_with, tmp_path, monkeypatch
):
    def gpu_problem():
        return "its card is hidden" if os.environ.get("CUDA_VISIBLE_DEVICES") == "" else None

    monkeypatch.setattr(workers, "gpu_problem", gpu_problem)
    (meeting := tmp_path / "meeting").mkdir()

    def work(job):
        (meeting / job.trial.trial_id).touch()
        deadline = time.monotonic() + 200
        while len(list(meeting.iterdir())) < len(cards):
            assert time.monotonic() < deadline, "the others never came"
            time.sleep(0.1)
        seen = [job.node, job.gpu, os.environ["CUDA_VISIBLE_DEVICES"], len(ray.get_gpu_ids())]
        yield Outcome(status="collapsed", reason=json.dumps(seen))

    as_in_older_rays = {"RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "1"}
    with extra_node(
        cluster, "gpu", "--cpus", 2, "--gpus", len(set(cards)), **as_in_older_rays
    ) as node:
        trials = search_with(work, len(cards), executor, gpus=gpus)
        wait_until_idle(node)
    seen = sorted(json.loads(trial.outcome.reason) for trial in trials)
    assert seen == [["gpu-1", True, card, 1] for card in cards]


@pytest.mark.parametrize("executor", ["warm", "train"])
def test_trials_go_to_the_node_with_their_card_and_their_custom_resource(
    executor, cluster, search_with
):
    def work(job):
        taken = ray.util.get_current_placement_group().bundle_specs
        yield Outcome(status="collapsed", reason=json.dumps([job.node, taken]))

    offers = json.dumps({"accelerator_type:T4": 1, "fast_disk": 1})
    asked = {"accelerator": "T4", "custom_resources": {"fast_disk": 0.5}, "gpus": 0}
    with extra_node(cluster, "special", "--resources", offers):
        [trial] = search_with(work, 1, executor, **asked)
    taken = [{"CPU": 1, "accelerator_type:T4": 0.001, "fast_disk": 0.5}]
    assert json.loads(trial.outcome.reason) == ["special-1", taken]
