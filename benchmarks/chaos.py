"""Kill and suspend workers, nodes and drivers at random, and compare with an undisturbed search.

    python -m benchmarks.chaos

It needs SeaweedFS's `weed` on the PATH. All stays on loopback.
"""

import argparse
import itertools
import json
import random
import subprocess
import tempfile
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from idiomsearch.experiment.ensembles import read_ensemble
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import Trial
from idiomsearch.experiment.remaining_work import work_left
from tests import tiny
from tests.cluster import helpers as cluster_
from tests.cluster.bucket import s3_server
from tests.search.helpers import start, story, wait_until, write_space

PARAMETERS = {
    "learning_rate": {"low": 3e-4, "high": 2e-2, "log": True},
    "epochs": 6,
    "evaluations_per_epoch": 2,
}
SEARCH = {"trials": 6, "startup_trials": 3, "first_rung_epochs": 3, "reserve_seeds": [49]}
SEARCH |= {"seeds": [0, 1], "finalists": 1, "finalist_seeds": [7], "retries": 100}
RESOURCES = {"cpus": 1, "gpus": 0, "concurrency": 1, "resume_seconds": 0, "stall_seconds": 60}


class Victim:
    """One search, with its driver and a worker node of its own."""

    def __init__(self, cluster: cluster_.Nodes, space: Path, out: str, executor: str) -> None:
        self.experiment, self._cluster = ExperimentFolder(out), cluster
        self._name = self.experiment.root.name
        self._command = "search", space, "--out", out, "--executor", executor
        self._command += "--set", f"custom_resources={{{self._name}: 1}}"
        self._log = (space.parent / f"{self._name}.log").open("a")
        self._finished: dict[str, Trial] = {}
        self._started: set[psutil.Process] = set()
        self._pulses: set[str] = set()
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
            self.wait_for_progress()  # only the new driver can record any

        _pause([psutil.Process(old.pid)], overtake)
        assert old.wait(120) != 0
        self._pulses.clear()

    def wait_for_progress(self) -> bool:
        """Until a live worker has made an evaluation. False if the search ends first."""

        def position() -> set[tuple[str, int]]:
            running = [t for t in self._trials() if t.status == "running" and t.outcome.curve]
            return {(t.attempt, len(t.outcome.curve)) for t in running}

        before, deadline = position(), time.monotonic() + 1200
        while self._driver.poll() is None and not (position() - before and self._workers()):
            assert time.monotonic() < deadline, f"{self._name} makes no progress"
            time.sleep(0.5)
        self._started.update(self._node.processes())
        return self._driver.poll() is None

    def results(self) -> object:
        """Wait for the end, and check that all is well."""
        assert self._driver.wait(900) == 0, Path(self._log.name).read_text()[-3000:]
        assert work_left(self.experiment).state == "finished"
        wait_until(lambda: not self._node.at_work(), seconds=120)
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
        """The processes that have trained for this search, and aren't dead or frozen."""
        for trial in (trial for trial in self._trials() if trial.status == "running"):
            self._pulses.update((self.experiment.attempt_folder(trial) / "pulses").stamps())
        return [
            p for p in self._node.processes() if f"{p.pid}.json" in self._pulses and _is_awake(p)
        ]

    def _add_node(self) -> None:
        # Room for two, since an overtaken driver's worker still holds its share.
        options = "--cpus", 2, "--resources", json.dumps({self._name: 2})
        node = cluster_.extra_node(self._cluster, f"node{time.monotonic_ns()}", *options)
        self._node = self._nodes.enter_context(node)

    def _start_driver(self) -> None:
        given = self._cluster.environment
        streams = {"stdout": subprocess.DEVNULL, "stderr": self._log}
        self._driver = start(
            *self._command, "--address", given["RAY_ADDRESS"], env=given, **streams
        )


BLOWS = {
    Victim.kill_worker: 4,
    Victim.pause_worker: 5,
    Victim.freeze_worker: 1,
    Victim.kill_node: 2,
    Victim.pause_node: 5,
    Victim.kill_driver: 2,
    Victim.pause_driver: 5,
    Victim.overtake_driver: 1,
}
"""How often each comes in a round of 25."""


def _is_awake(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() not in (psutil.STATUS_ZOMBIE, psutil.STATUS_STOPPED)
    return False


def _each(processes: list[psutil.Process], act: Callable[[psutil.Process], None]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            act(process)


def _pause(processes: list[psutil.Process], meanwhile: Callable[[], None]) -> None:
    _each(processes, psutil.Process.suspend)
    meanwhile()
    _each(processes, psutil.Process.resume)


def torment(
    cluster: cluster_.Nodes, space: Path, root: str, executor: str, seed: int
) -> list[object]:
    """Deal one round of blows. If a search ends first, another takes the rest."""
    name, results = f"{executor}_{'bucket' if '://' in root else 'folder'}", []
    chance = random.Random(f"{seed} {name}")
    blows = [blow for blow, count in BLOWS.items() for _ in range(count)]
    chance.shuffle(blows)
    while blows:
        victim = Victim(cluster, space, f"{root}/{name}_{len(results) + 1}", executor)
        while blows and victim.wait_for_progress():
            print(
                f"{time.strftime('%X')} {name}, {len(blows)} left: {blows[-1].__name__}", flush=True
            )
            blows.pop()(victim)
            time.sleep(chance.uniform(0, 0.5))
        results.append(victim.results())
        print(f"{time.strftime('%X')} {name}: a search has ended", flush=True)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        bucket = stack.enter_context(s3_server(Path(tempfile.mkdtemp(dir=scratch))))
        home = Path(tempfile.mkdtemp(dir=scratch))
        cluster = stack.enter_context(cluster_.connected_cluster(home, 1, cpus=0))
        model, task = str(tiny.make_backbone(scratch / "model")), tiny.write_task(scratch / "task")
        space = write_space(scratch, model, task, PARAMETERS, search=SEARCH, resources=RESOURCES)
        pool = stack.enter_context(ThreadPoolExecutor(2))
        calm = pool.submit(lambda: Victim(cluster, space, str(scratch / "calm"), "warm").results())
        rounds = [
            pool.submit(torment, cluster, space, str(root), executor, seed)
            for root, executor in itertools.product((bucket, scratch), ("train", "warm"))
        ]
        for done in as_completed([calm, *rounds]):
            if done.exception():  # at once, while the other rounds go on
                traceback.print_exception(done.exception())
        results = [result for each in rounds for result in each.result()]
        assert all(result == calm.result() for result in results), "a search differs"
    print(
        f"{len(rounds) * sum(BLOWS.values())} blows to {len(results)} searches. No finished trial "
        "was lost or repeated, no process was left, and each search equals the undisturbed one."
    )


if __name__ == "__main__":
    main()
