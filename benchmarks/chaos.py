"""Kill and suspend workers, nodes and drivers at random, and compare with an undisturbed search.

    python -m benchmarks.chaos

It needs SeaweedFS's `weed` on the PATH. All stays on loopback. docs/cluster.md has the figure.
"""

import argparse
import itertools
import random
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from idiomsearch.experiment.ensembles import read_ensemble
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import Trial
from idiomsearch.experiment.work import work_left
from tests import tiny
from tests.cluster import helpers as cluster_
from tests.cluster.bucket import s3_server
from tests.search.helpers import start, story, wait_until, write_space

PARAMETERS = {
    "learning_rate": {"low": 1e-5, "high": 2e-2, "log": True},
    "epochs": 6,
    "evaluations_per_epoch": 2,
}
SEARCH = {"trials": 10, "startup_trials": 4, "first_rung_epochs": 3, "reserve_seeds": [49]}
SEARCH |= {"seeds": [0, 1], "finalists": 1, "finalist_seeds": [7], "retries": 100}
RESOURCES = {"cpus": 1, "gpus": 0, "concurrency": 1, "resume_seconds": 0, "stall_seconds": 15}


class Victim:
    """One search, with its driver and its one worker node. Each public method is a blow."""

    def __init__(self, cluster: cluster_.Nodes, space: Path, out: str, executor: str) -> None:
        self.experiment, self._cluster = ExperimentFolder(out), cluster
        self._command = "search", space, "--out", out, "--executor", executor
        self._log = (space.parent / "drivers.log").open("a")
        self._finished: dict[str, Trial] = {}
        self._started: set[psutil.Process] = set()
        self._nodes = ExitStack()
        self._add_node()
        self._start_driver()

    def kill_worker(self) -> None:
        _each(self._workers(), psutil.Process.kill)

    def pause_worker(self) -> None:
        _pause(self._workers(), lambda: time.sleep(2))

    def freeze_worker(self) -> None:
        """It is never woken, so the watchdog has to end it."""
        _each(self._workers(), psutil.Process.suspend)

    def kill_node(self) -> None:
        self._node.kill()
        self._add_node()

    def pause_node(self) -> None:
        _pause(self._node.processes(), lambda: time.sleep(2))

    def kill_driver(self) -> None:
        self._driver.kill()
        self._driver.wait()
        self._start_driver()

    def pause_driver(self) -> None:
        _pause([psutil.Process(self._driver.pid)], lambda: time.sleep(2))

    def overtake_driver(self) -> None:
        """It wakes only after a second driver has taken the experiment and launched a trial."""
        old = self._driver

        def overtake() -> None:
            self._start_driver()
            self.wait_for_progress()

        _pause([psutil.Process(old.pid)], overtake)
        assert old.wait(120) != 0

    def wait_for_progress(self) -> bool:
        """Until an attempt that is under way has made an evaluation. False if the search ends."""

        def position() -> set[tuple[str, int]]:
            running = [t for t in self._trials() if t.status == "running" and t.outcome.curve]
            return {(t.attempt, len(t.outcome.curve)) for t in running}

        before = position()
        wait_until(lambda: position() - before or self._driver.poll() is not None, seconds=600)
        self._started.update(self._node.processes())
        return self._driver.poll() is None

    def results(self) -> object:
        """Wait for the end, and check that all is well."""
        assert self._driver.wait(900) == 0, Path(self._log.name).read_text()[-3000:]
        assert work_left(self.experiment).state == "finished"
        cluster_.wait_until_idle(self._node)
        self._nodes.close()
        wait_until(lambda: not any(map(cluster_.is_alive, self._started)), seconds=60)
        predictions = self.experiment.predictions().to_pydict()
        return story(self._trials()), predictions, read_ensemble(self.experiment).scores

    def _trials(self) -> list[Trial]:
        """Also checks that no trial which had finished has since been lost or trained again."""
        trials = {trial.trial_id: trial for trial in self.experiment.trials()}
        assert all(trials.get(name) == trial for name, trial in self._finished.items())
        self._finished = {name: t for name, t in trials.items() if t.status != "running"}
        return list(trials.values())

    def _workers(self) -> list[psutil.Process]:
        running = [trial for trial in self._trials() if trial.status == "running"]
        files = [
            f for t in running for f in (self.experiment.attempt_folder(t) / "pulses").stamps()
        ]
        return [process for process in self._node.processes() if f"{process.pid}.json" in files]

    def _add_node(self) -> None:
        # The second CPU is for a driver that overtakes one whose worker still holds the first.
        name = f"node{time.monotonic_ns()}"
        self._node = self._nodes.enter_context(
            cluster_.extra_node(self._cluster, name, "--cpus", 2)
        )

    def _start_driver(self) -> None:
        given = self._cluster.environment
        streams = {"stdout": subprocess.DEVNULL, "stderr": self._log}
        self._driver = start(
            *self._command, "--address", given["RAY_ADDRESS"], env=given, **streams
        )


BLOWS = {
    Victim.kill_worker: 5,
    Victim.pause_worker: 4,
    Victim.freeze_worker: 2,
    Victim.kill_node: 2,
    Victim.pause_node: 4,
    Victim.kill_driver: 3,
    Victim.pause_driver: 4,
    Victim.overtake_driver: 1,
}
"""How often each comes in a round of 25."""


def _each(processes: list[psutil.Process], act: Callable[[psutil.Process], None]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            act(process)


def _pause(processes: list[psutil.Process], meanwhile: Callable[[], None]) -> None:
    _each(processes, psutil.Process.suspend)
    meanwhile()
    _each(processes, psutil.Process.resume)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--executor", choices=["warm", "train"], action="append")
    parser.add_argument("--storage", choices=["folder", "bucket"], action="append")
    options = parser.parse_args()
    chance, dealt, began = random.Random(options.seed), Counter[str](), time.monotonic()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(s3_server(Path(tempfile.mkdtemp(dir=scratch))))
        home = Path(tempfile.mkdtemp(dir=scratch))
        cluster = stack.enter_context(cluster_.connected_cluster(home, 1, cpus=0))
        model, task = str(tiny.make_backbone(scratch / "model")), tiny.write_task(scratch / "task")
        space = write_space(scratch, model, task, PARAMETERS, search=SEARCH, resources=RESOURCES)
        calm = Victim(cluster, space, str(scratch / "calm"), "warm").results()

        roots = {"folder": str(scratch), "bucket": "s3://bucket"}
        for executor, storage in itertools.product(
            options.executor or ["warm", "train"], options.storage or roots
        ):
            blows = [blow for blow, count in BLOWS.items() for _ in range(count)]
            chance.shuffle(blows)
            while blows:  # another search, if one ends too soon
                out = f"{roots[storage]}/{executor}-{len(blows)}"
                victim = Victim(cluster, space, out, executor)
                while blows and victim.wait_for_progress():
                    time.sleep(chance.uniform(0, 0.5))
                    blow = blows.pop()
                    print(f"{time.monotonic() - began:5.0f} s  {out}: {blow.__name__}", flush=True)
                    blow(victim)
                    dealt[blow.__name__] += 1
                assert victim.results() == calm, f"{out} differs from the undisturbed search"
                dealt["searches"] += 1
    searches = dealt.pop("searches")
    print(
        f"{dealt.total()} blows to {searches} searches: {dict(dealt)}. No finished trial was lost "
        "or repeated, no process was left, and each search equals the undisturbed one."
    )


if __name__ == "__main__":
    main()
