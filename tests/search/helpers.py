"""Small search spaces, and the driver run without Ray."""

import io
import json
import subprocess
import sys
import time

from idiomsearch.config.own_code import Code
from idiomsearch.config.space_file import load_space
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.search.checks import check_search
from idiomsearch.search.driver import Driver
from idiomsearch.search.opening import open_experiment
from idiomsearch.search.options import RunOptions
from idiomsearch.search.progress import Progress
from idiomsearch.search.proposals import Proposer
from idiomsearch.search.request import Request
from idiomsearch.training.loop import train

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


def make_driver(file, out, code=(), **overrides):
    code = Code.load(code)
    space, experiment = load_space(file, overrides, code=code.parts), ExperimentFolder(out)
    space, examples, models = check_search(space, experiment, RunOptions(code=code))
    experiment.recover()
    manifest = open_experiment(experiment, space, examples, models, Proposer(space).budget())
    return Driver(experiment, manifest, Request(1, 1, 0), Progress(io.StringIO()), code=code)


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
        time.sleep(0.02)
