"""What the driver and Ray Tune cost for each trial, measured with trials that take no time.

Run from the repository's root: python -m benchmarks.driver
A trial reports one evaluation and writes its predictions and its outcome, as a real one does. The
clock runs from the end of the first trial, which starts the worker, to the end of the search.
"""

import argparse
import functools
import io
import sys
import tempfile
import time
from collections.abc import Iterator
from types import SimpleNamespace

from idiomsearch.config.space import SearchSpace
from idiomsearch.experiment.folder import ExperimentFolder, write_json
from idiomsearch.experiment.lease import Lease
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.experiment.records import PREDICTION_SCHEMA, Evaluation, Outcome
from idiomsearch.search.options import RunOptions
from idiomsearch.search.proposals.planner import Planner
from idiomsearch.search.ray.session import ray_session
from idiomsearch.search.ray.trainable import trainable
from idiomsearch.search.ray.tuner import run_tuner
from idiomsearch.search.runtime.driver import Driver
from idiomsearch.search.runtime.progress import Progress
from idiomsearch.search.runtime.request import Request
from idiomsearch.search.runtime.trial_loop import run_trials
from idiomsearch.training.job import Job

GOAL_RATIO = 2.0
PARAMETERS = {
    "backbone": "none",
    "learning_rate": {"low": 1e-5, "high": 1e-3, "log": True},
    "warmup": {"low": 0.0, "high": 0.3},
    "batch_size": [8, 16, 32],
    "input_form": ["plain", "expression"],
}


def instant(job: Job) -> Iterator[Outcome]:
    f1 = 0.9 - abs(job.trial.configuration.warmup - 0.1)
    scores = {"dev_f1": f1, "f1_by_language": {"EN": f1}}
    curve = (Evaluation(step=1, epoch=1, seconds=0, loss=0.5, one_class=False, **scores),)
    yield Outcome(curve=curve)
    job.predictions_file.write_table(PREDICTION_SCHEMA.empty_table())
    write_json(job.outcome_file, outcome := Outcome(status="complete", curve=curve, **scores))
    yield outcome


def seconds_per_trial(trials: int, sampler: str, executor: str) -> float:
    space = SearchSpace.model_validate({"parameters": PARAMETERS, "search": {"sampler": sampler}})
    manifest = Manifest(space=space, proposals=trials, checksums={}, revisions={"none": "none"})
    request = Request(workers=1, cpus=1, gpus=0)
    with tempfile.TemporaryDirectory() as folder:
        experiment = ExperimentFolder(folder)
        experiment.write_manifest(manifest)
        planner = Planner(space, [], trials)
        driver = Driver(experiment, manifest, planner, request, Progress(io.StringIO()))
        with trainable(executor, request, instant) as trains, Lease(experiment.root) as lease:
            train = functools.partial(run_tuner, trains)
            tune = SimpleNamespace(train=train, capacity=lambda on_a_card: 1, end_worker=None)
            run_trials(driver, tune, lease, RunOptions())
            ended = time.time()
        records = experiment.trials()
    if [trial.status for trial in records] != ["complete"] * trials:
        sys.exit(f"Not every trial was complete: {records[-1].outcome.reason}")
    return (ended - (records[0].ended_at or 0)) / (trials - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--sampler", nargs="+", default=["random", "tpe"])
    parser.add_argument("--executor", choices=["warm", "train"], default="warm")
    arguments = parser.parse_args()
    missed = False
    with ray_session("local"):
        for sampler in arguments.sampler:
            costs = []
            for trials in arguments.trials:
                costs.append(seconds_per_trial(trials, sampler, arguments.executor))
                print(f"{sampler:<7}{trials:>6} trials {costs[-1] * 1000:8.0f} ms each", flush=True)
            print(f"{sampler:<7}last to first: {costs[-1] / costs[0]:.2f}")
            missed |= sampler == "random" and costs[-1] > GOAL_RATIO * costs[0]
    sys.exit(missed)


if __name__ == "__main__":
    main()
