"""How long each view of the dashboard takes to answer, on a large synthetic experiment.

Run from the repository's root: python -m benchmarks.dashboard
It calls the web application in this process, so Serve's proxy and the browser are not in it.
"""

import argparse
import statistics
import sys
import tempfile
import time

from starlette.testclient import TestClient

from idiomsearch.config.ensemble import EnsembleSettings
from idiomsearch.ensemble.build import build_ensemble
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.report.server.app import DashboardApp
from idiomsearch.report.views import VIEWS
from tests.synthetic import make_experiment

ROWS_PER_EXPRESSION = 20
REPEATS = 3
GOAL_SECONDS = 1.0
QUERIES = {name: f"/view?view={name}" for name in VIEWS} | {
    "sentences": "/data?split=dev",
    "votes": "/data?split=dev&system=ensemble:default",
}


def write_experiment(folder: str, trials: int, rows: int) -> ExperimentFolder:
    experiment = make_experiment(
        folder,
        proposals=trials * 7 // 8,  # one proposal in seven collapses, and is reseeded
        expressions=rows // ROWS_PER_EXPRESSION,
        rows_per_expression=ROWS_PER_EXPRESSION,
        unlabelled=(),
    )
    build_ensemble([experiment], EnsembleSettings(method="mean", estimate_folds=2))
    return experiment


def touch_a_trial(experiment: ExperimentFolder) -> None:
    """As when a trial ends: every view has to be made again."""
    trial = experiment.trials()[0]
    outcome = trial.outcome.model_copy(update={"dev_f1": trial.outcome.dev_f1 - 1e-6})
    experiment.write_trial(trial.model_copy(update={"outcome": outcome}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--rows", type=int, default=10_000, help="of dev")
    parser.add_argument("--folder", help="keep the experiment here, and reuse it if it is there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or scratch
        if not (experiment := ExperimentFolder(folder)).exists():
            write_experiment(folder, options.trials, options.rows)
        client = TestClient(DashboardApp([folder]), base_url="http://localhost")

        def seconds(query: str, *, changed: bool = False) -> float:
            if changed:
                touch_a_trial(experiment)
            start = time.perf_counter()
            client.get(query).raise_for_status()
            return time.perf_counter() - start

        rows = experiment.examples()["split"].to_pylist().count("dev")
        print(f"{len(experiment.trials()):,} trials, {rows:,} dev rows; medians of {REPEATS}")
        print(f"{'view':16}{'first':>8}{'changed':>9}{'same':>8}")
        slowest = 0.0
        for name, query in QUERIES.items():
            first = seconds(query)
            changed = statistics.median(seconds(query, changed=True) for _ in range(REPEATS))
            same = statistics.median(seconds(query) for _ in range(REPEATS))
            print(f"{name:16}{first:7.2f}s{changed:8.2f}s{same:7.2f}s")
            slowest = max(slowest, changed, same)
    if slowest > GOAL_SECONDS:
        sys.exit(f"Over the goal of {GOAL_SECONDS:g} s once warm.")


if __name__ == "__main__":
    main()
