"""The watchdog by itself. `tests/cluster/test_failures.py` has it with Ray."""

import io
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from idiomsearch.experiment.progress import stages_of
from idiomsearch.models import pulse
from idiomsearch.search.runtime import trial_loop, worker
from idiomsearch.search.runtime.progress import Progress
from tests import tiny
from tests.search.helpers import command, make_driver, run_serially, work, write_space


@pytest.fixture
def watched(tmp_path, backbone, task, monkeypatch):
    """A driver with one launched job, the workers that were ended, and a way to pass time."""
    clock, ended = SimpleNamespace(now=0), []
    for module in (trial_loop, worker):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    driver = make_driver(write_space(tmp_path, backbone, task), tmp_path / "out")
    dog = trial_loop.Watchdog(driver, ended.append)

    def wait(minutes, step=1, meanwhile=lambda: None):
        for _ in range(minutes // step):
            clock.now += 60 * step
            meanwhile()
            dog.look()

    return driver, driver.launch(), ended, wait


def test_a_stalled_worker_is_ended_and_its_trial_is_tried_again(watched):
    driver, job, ended, wait = watched
    with worker.pulsing(job):
        wait(14)
        assert not ended
        wait(2)
    assert [each.pid for each in ended] == [psutil.Process().pid]
    driver.finish(job.trial.trial_id)
    (trial,) = run_serially(driver)
    assert (trial.status, trial.attempts) == ("complete", 2)


def test_waiting_for_a_worker_slow_progress_and_a_suspension_are_no_stall(watched):
    _, job, ended, wait = watched
    wait(60)
    with worker.pulsing(job):
        for _ in range(4):
            wait(10)
            pulse.beat()
        wait(600, step=300)
    assert not ended


def test_every_step_and_every_scored_batch_is_progress(watched, monkeypatch):
    driver, job, *_ = watched
    beats = []
    monkeypatch.setattr(pulse, "listeners", [lambda: beats.append(1)])
    work(driver, job)
    driver.finish(job.trial.trial_id)
    curve = driver.experiment.trials()[0].outcome.curve
    assert len(beats) >= curve[-1].step + len(curve)


def test_only_the_very_process_is_ended():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        created_at = psutil.Process(process.pid).create_time()
        worker.Worker(node="", pid=process.pid, created_at=created_at - 60).end()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.1)
        worker.Worker(node="", pid=process.pid, created_at=created_at).end()
        assert process.wait(30) == -9


def test_a_long_stage_shows_its_progress_and_is_no_stall(watched):
    driver, job, ended, wait = watched
    log = io.StringIO()

    def shown():
        return stages_of(driver.experiment, [job.trial])

    with worker.pulsing(job):
        with pulse.stage("Frozen layers", 40, of_rows=True) as count:
            count.began = 0
            wait(30, meanwhile=lambda: pulse.beat(1))
            Progress(log).show_stages(shown)
        assert shown() == []
    assert log.getvalue() == "t0001 Frozen layers: 75%, about 10 min left\n"
    assert not ended


def test_every_long_stage_is_counted_to_its_end(tmp_path, backbone, task, monkeypatch):
    monkeypatch.setenv("IDIOMSEARCH_CACHE", str(tmp_path / "cache"))
    counts = {}
    monkeypatch.setattr(
        pulse, "listeners", [lambda: counts.update({c.name: c for c in pulse.counts})]
    )
    ner = {"tagger": tiny.make_backbone(tmp_path / "tagger", tags=["O", "B-LOC"]), "ner_epochs": 1}
    ner["ner_train"] = tiny.write_entities(tmp_path / "entities.conll", 40)
    parameters = {"train_layers": 0, "head": "ridge", "relatedness": backbone, "ner_stage": True}
    search = {"collapse_threshold": 0}
    space = write_space(tmp_path, backbone, task, parameters, ner=ner, search=search)
    command("search", space, "--out", tmp_path / "out")
    names = (
        "Tagging",
        "Relatedness",
        "NER stage",
        "Frozen layers for training",
        "Span vectors for training",
        "Frozen layers for test",
        "Span vectors for test",
        "Predicting test",
    )
    assert {name: c.done / c.total for name, c in counts.items()} == dict.fromkeys(names, 1)
