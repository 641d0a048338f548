"""The seconds that a trial spends outside the model, with each executor.

Run from the repository's root: python -m benchmarks.startup
It runs the `demo` search one trial at a time, with an empty cache each time. A trial's time runs
from the end of the one before, so the driver's work between them counts.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile

from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import Trial

GOAL_SECONDS = 1.0


def search(executor: str, workers: int, count: int) -> list[Trial]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "idiomsearch", "search", "demo", "--out", f"{folder}/out"]
        command += ["--executor", executor, "--trials", str(count)]
        for setting in (f"workers={workers}", "cpus=1", "gpus=0", "concurrency=1"):
            command += ["--set", setting]
        empty_cache = os.environ | {"IDIOMSEARCH_CACHE": f"{folder}/cache"}
        subprocess.run(command, env=empty_cache, stdout=subprocess.DEVNULL, check=True)
        return ExperimentFolder(f"{folder}/out").trials()


def seconds_outside_the_model(trials: list[Trial]) -> list[float]:
    ends = itertools.pairwise([trials[0].started_at, *(trial.ended_at or 0 for trial in trials)])
    return [b - a - t.outcome.model_seconds for t, (a, b) in zip(trials, ends, strict=True)]


def results(trials: list[Trial]) -> list[object]:
    return [(t.point, t.outcome.dev_f1, [e.loss for e in t.outcome.curve]) for t in trials]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4)
    count = max(2, parser.parse_args().trials)
    searches, missed = {}, False
    for executor, workers in (("warm", 1), ("train", 1), ("train", 2)):
        searches[executor, workers] = trials = search(executor, workers, count)
        first, *later = seconds_outside_the_model(trials)
        listed = ", ".join(f"{seconds:.2f}" for seconds in later)
        print(f"{executor}, {workers} worker(s): first {first:.1f} s, then {listed} s", flush=True)
        missed |= executor == "train" and max(later) >= GOAL_SECONDS
    same = results(searches["warm", 1]) == results(searches["train", 1])
    print(
        f"With one worker, train's losses and scores {'equal' if same else 'DIFFER from'} warm's."
    )
    sys.exit(missed or not same)


if __name__ == "__main__":
    main()
