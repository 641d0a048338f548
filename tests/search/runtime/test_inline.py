"""The inline executor. `tests/search/ray/test_executors.py` compares it with the other two."""

import json
import os
import signal
import subprocess
import sys
import threading

import pytest
import torch

from idiomsearch import InputError, SearchInterrupted
from idiomsearch.errors import StorageError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.lease import Lease
from idiomsearch.models import pulse, relatedness
from idiomsearch.search.runtime import inline
from idiomsearch.search.runtime.worker import train_job
from tests.search.helpers import command, run_inline, story, train_with, write_space
from tests.search.pretend_training import pretend

DEMO_WITHOUT_RAY = """
import sys
sys.modules["ray"] = None
import idiomsearch

tiny = {"backbone": sys.argv[1], "keep_layers": 2, "epochs": 3, "collapse_threshold": 0}
experiment = idiomsearch.run_search("demo", executor="inline", trials=2, overrides=tiny)
print(len(experiment.ensemble().members))
idiomsearch.run_search(experiment.path)  # it is finished, so no executor is needed
try:
    idiomsearch.run_search(experiment.path, trials=3)
except idiomsearch.IdiomSearchError as error:
    print(error)
"""

HEAD_WITH_A_BREAKPOINT = """
import idiomsearch
import torch

@idiomsearch.head("mine")
class Mine(idiomsearch.Head):
    def __init__(self, configuration, hidden_size, dropout):
        super().__init__(configuration)
        self.output = torch.nn.Linear(hidden_size, 1)

    def forward(self, hidden, batch):
        scores = batch.in_span.to(hidden) @ self.output(hidden)[:, 0]
        if len(scores) == 8:  # a batch of training, and not the check before it
            breakpoint()
        return scores
"""


@pytest.fixture
def space(tmp_path, backbone, task):
    resources = {"cpus": 1, "gpus": 0, "resume_seconds": 0}
    search = {"seeds": [1, 81], "collapse_threshold": 0}
    return write_space(tmp_path, backbone, task, {"epochs": 3}, search=search, resources=resources)


def at_batch(monkeypatch, trial_id, number, action):
    """Do something in the middle of a trial's first attempt."""

    def work(job):
        beats = iter(range(number, -1_000_000, -1))

        def listener():
            if next(beats) == 0 and (job.trial.trial_id, job.trial.attempts) == (trial_id, 1):
                action()

        pulse.listeners.insert(0, listener)
        try:
            yield from train_job(job)
        finally:
            pulse.listeners.remove(listener)

    train_with(monkeypatch, work)


def test_the_demo_runs_where_ray_cannot_be_imported(tmp_path, backbone):
    script = [sys.executable, "-c", DEMO_WITHOUT_RAY, backbone]
    members, refusal = subprocess.check_output(script, cwd=tmp_path, text=True).splitlines()
    assert int(members) >= 1
    assert "Ray can't be imported" in refusal and "--executor inline" in refusal


@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "time"])
def test_a_search_that_is_stopped_within_a_trial_ends_as_an_uninterrupted_one(
    stop, space, tmp_path, monkeypatch, capsys
):
    def action():
        if stop == "time":
            monkeypatch.setattr("idiomsearch.search.options.parse_duration", lambda text: 0)
        else:
            signal.raise_signal(signal.Signals[stop])

    at_batch(monkeypatch, "t0002", 20, action)
    out = tmp_path / "out"
    with pytest.raises(SearchInterrupted, match=rf"run: idiomsearch search {out} --executor inl"):
        run_inline(space, out=out, time_limit="1h")
    assert "t0001 complete" in capsys.readouterr().err
    statuses = ExperimentFolder(out).root / "trials.parquet"
    assert statuses.read_table()["status"].to_pylist() == ["complete", "interrupted"]
    assert len(ExperimentFolder(out).trials()[1].outcome.curve) == 1
    assert not pulse.listeners and not (out / "lease.json").exists()

    run_inline(out)
    train_with(monkeypatch)
    run_inline(space, out=tmp_path / "whole")
    assert story(ExperimentFolder(out).trials()) == story(
        ExperimentFolder(tmp_path / "whole").trials()
    )


def test_a_lost_lease_stops_the_search_and_fails_no_trial(space, tmp_path, monkeypatch):
    leases, enter = [], Lease.__enter__
    monkeypatch.setattr(Lease, "__enter__", lambda self: leases.append(self) or enter(self))
    at_batch(monkeypatch, "t0001", 3, lambda: setattr(leases[0], "lost", True))
    with pytest.raises(StorageError, match="another search has taken it over"):
        run_inline(space, out=tmp_path / "out")
    assert [trial.status for trial in ExperimentFolder(tmp_path / "out").trials()] == ["running"]


def test_an_error_is_tried_again_and_its_traceback_is_in_the_log(space, tmp_path, monkeypatch):
    at_batch(monkeypatch, "t0001", 3, lambda: 1 / 0)
    trials = run_inline(space, out=tmp_path / "out").trials().to_pydict()
    assert (trials["status"], trials["attempts"]) == (["complete"] * 2, [2, 1])
    (log,) = (tmp_path / "out/logs").iterdir()
    assert "Traceback" in log.read_text() and "ZeroDivisionError" in log.read_text()


def test_the_callers_torch_is_given_back_and_changes_no_result(space, tmp_path, monkeypatch):
    def state():
        settings = torch.get_num_threads(), torch.get_default_dtype(), torch.is_grad_enabled()
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        random = torch.get_rng_state().tolist()
        return settings, handlers, random, dict(os.environ), sys.stdout, set(threading.enumerate())

    run_inline(space, out=tmp_path / "plain")
    threads = []
    at_batch(monkeypatch, "t0001", 3, lambda: threads.append(torch.get_num_threads()))
    before = torch.get_num_threads()
    try:
        torch.set_num_threads(3)
        torch.set_default_dtype(torch.float64)
        with torch.inference_mode(), torch.autocast("cpu"):
            hers = state()
            run_inline(space, out=tmp_path / "out")
            assert state() == hers
    finally:
        torch.set_num_threads(before)
        torch.set_default_dtype(torch.float32)
    assert threads == [1]
    assert story(ExperimentFolder(tmp_path / "out").trials()) == story(
        ExperimentFolder(tmp_path / "plain").trials()
    )


def test_the_callers_default_device_is_set_aside(space, tmp_path, monkeypatch):
    def work(job):
        assert torch.ones(1).device.type == "cpu"
        yield from pretend(job)

    train_with(monkeypatch, work)
    with torch.device("meta"):
        trials = run_inline(space, out=tmp_path / "again").trials()
        assert torch.ones(1).is_meta
    assert trials["status"].to_pylist() == ["complete"] * 2


def test_the_card_is_given_back_with_its_share_and_its_random_state(space, tmp_path, monkeypatch):
    card = {"fraction": 0.9, "random": "hers", "cached": False}
    for name, function in {
        "is_available": lambda: True,
        "current_device": lambda: 0,
        "get_per_process_memory_fraction": lambda: card["fraction"],
        "set_per_process_memory_fraction": lambda share: card.update(fraction=share),
        "get_rng_state": lambda device: card["random"],
        "set_rng_state": lambda state, device: card.update(random=state),
        "empty_cache": lambda: card.update(cached=False),
    }.items():
        monkeypatch.setattr(torch.cuda, name, function)
    monkeypatch.setattr(inline, "card_problem", lambda: None)
    monkeypatch.setattr(relatedness.loaded_encoder, "cache_clear", lambda: card.pop("encoder", 0))

    def work(job):
        card.update(fraction=job.gpu_share, random="ours", cached=True, encoder=True)
        return pretend(job)

    launched = train_with(monkeypatch, work)
    run_inline(space, out=tmp_path / "out", overrides={"gpus": 0.25})
    assert [(job.gpu, job.gpu_share) for job in launched] == [(True, 0.25)] * 2
    assert ExperimentFolder(tmp_path / "out").manifest().runs[0].concurrency == 1
    assert card == {"fraction": 0.9, "random": "hers", "cached": False}


@pytest.mark.cluster
def test_a_breakpoint_in_her_head_opens_and_quitting_stops_the_search(space, tmp_path):
    (code := tmp_path / "mine.py").write_text(HEAD_WITH_A_BREAKPOINT)
    words = "search", space, "--out", tmp_path / "out", "--code", code, "--set", "head=mine"
    result = subprocess.run(
        [sys.executable, "-m", "idiomsearch", *words, "--executor", "inline"],
        input="p len(scores) * 111\nquit\n",
        capture_output=True,
        text=True,
    )
    assert "(Pdb) 888" in result.stdout
    assert result.returncode == 75 and "Stopped from the debugger" in result.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--set", "workers=2"], "--executor inline: it has one worker"),
        (["--address", "auto"], "--address needs Ray"),
        (["--track", "tensorboard"], "--track needs Ray"),
        (["--dashboard"], "--dashboard needs Ray"),
        (["--set", "accelerator=T4"], "accelerator needs Ray"),
        (["--set", "custom_resources={disk: 1}"], "custom_resources needs Ray"),
    ],
)
def test_what_needs_ray_is_refused_by_name(words, message, space, tmp_path):
    with pytest.raises(InputError, match=message):
        command("search", space, "--out", tmp_path / "out", *words)
    assert not (tmp_path / "out").exists()


def test_tunes_callbacks_and_a_refit_on_several_workers_are_refused(space, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="callbacks needs Ray"):
        run_inline(space, out=tmp_path / "out", callbacks=[object()])
    train_with(monkeypatch, pretend)
    run_inline(space, out=tmp_path / "out")
    with pytest.raises(InputError, match="it has one worker"):
        command(
            "refit", tmp_path / "out", "--all-data", "--out", tmp_path / "new", "--set=workers=2"
        )
    assert not (tmp_path / "new").exists()


def test_train_runs_each_seed(tmp_path, backbone, task, monkeypatch):
    launched = train_with(monkeypatch, pretend)
    keys = "--set", f"backbone={backbone}", "--set", "seeds=[4, 5]"
    ending = json.loads(
        command("train", "--data", task, "--out", tmp_path / "out", *keys, "--json")
    )
    assert ending["state"] == "finished" and [job.trial.seed for job in launched] == [4, 5]
    assert launched[0].threads == torch.get_num_threads()
