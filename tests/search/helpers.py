"""Small search spaces, and ways to run them: as a command, by the driver, or as a process."""

import functools
import io
import json
import subprocess
import sys
import time
from unittest import mock

from typer.testing import CliRunner

import idiomsearch
from idiomsearch.cli import app
from idiomsearch.config.own_code import Code
from idiomsearch.config.space_file import load_space
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.search.checks import check_search
from idiomsearch.search.folder_setup import open_experiment
from idiomsearch.search.options import RunOptions
from idiomsearch.search.proposals.planner import Planner
from idiomsearch.search.proposals.sampler import Proposer
from idiomsearch.search.runtime.driver import Driver
from idiomsearch.search.runtime.progress import Progress
from idiomsearch.search.runtime.request import Request
from idiomsearch.search.runtime.worker import train_job
from idiomsearch.training.loop import train

TRAINING = ("search", "train", "refit", "retrain", "ablate", "audit")
LEARNS = {
    "learning_rate": 3e-3,
    "batch_size": 8,
    "keep_layers": 1,
    "input_form": "plain",
    "epochs": 8,
    "evaluations_per_epoch": 1,
}


def write_space(folder, backbone, task, parameters=None, **sections):
    document = {
        "data": {"path": str(task)},
        "parameters": {"backbone": backbone} | LEARNS | (parameters or {}),
        "resources": {"cpus": 1, "gpus": 0, "concurrency": 1},
    }
    file = folder / "space.yaml"
    file.write_text(json.dumps(document | sections))
    return file


def command(*words):
    """What a command prints. One that trains does so inline."""
    words = list(map(str, words))
    if words[0] in TRAINING and "--executor" not in words:
        words += ["--executor", "inline"]
    with _lease_at_once():
        return CliRunner().invoke(app, words, catch_exceptions=False).stdout


def run_inline(space, **options):
    with _lease_at_once():
        return idiomsearch.run_search(space, executor="inline", **options)


def _lease_at_once():
    return mock.patch("idiomsearch.experiment.lease._SETTLE_SECONDS", 0)


def train_with(monkeypatch, work=train_job):
    """Have `work` train the inline executor's jobs. Returns a list that gets each of them."""
    launched = []

    def noted(job):
        launched.append(job)
        return work(job)

    monkeypatch.setattr("idiomsearch.search.runtime.inline.train_job", noted)
    return launched


def train_on_ray_with(monkeypatch, work):
    from idiomsearch.search.ray import executor, trainable

    monkeypatch.setattr(executor, "trainable", functools.partial(trainable.trainable, work=work))


def make_driver(file, out, code=(), **overrides):
    code = Code.load(code)
    space, experiment = load_space(file, overrides, code=code.parts), ExperimentFolder(out)
    space, examples, models, _ = check_search(space, experiment, RunOptions(code=code))
    experiment.recover()
    manifest = open_experiment(experiment, space, examples, models, (), Proposer(space).budget())
    planner = Planner(space, experiment.trials(), manifest.proposals)
    return Driver(experiment, manifest, planner, Request(1, 1, 0), Progress(io.StringIO()), code)


def begin(file, out):
    """Make the experiment here, so that a new process needn't import torch to check its models."""
    make_driver(file, out)


def work(driver, job):
    for outcome in train(job, driver.experiment.examples()):
        driver.report(job.trial.trial_id, outcome)


def run_serially(driver):
    while (job := driver.launch()) is not None:
        work(driver, job)
        driver.finish(job.trial.trial_id)
    return driver.experiment.trials()


def story(trials):
    """What was proposed, on which seed, and how it went."""
    return [
        (t.trial_id, t.point, t.seed, t.status, t.outcome.dev_f1, [e.loss for e in t.outcome.curve])
        for t in trials
    ]


def start(*arguments, **options):
    command = [sys.executable, "-m", "idiomsearch", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, **pipes | options)


def wait_until(condition, process=None, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process is None or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
