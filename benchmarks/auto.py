"""`auto` beside `quick` and `cpu-zero-shot` on four corpora, and how it keeps to its budgets.

    python -m benchmarks.auto DATA OUT

DATA is as for `benchmarks.corpora`. Each search begins with an empty cache, and one that OUT has
already is not run again. Download the models first, with `idiomsearch prefetch`.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path

from benchmarks.commands import busy_process
from benchmarks.corpora import TASKS
from idiomsearch import Experiment

CORPORA = ("zero_shot", "one_shot", "dodiom", "small_magpie")
SEARCHES = {
    "auto": ("--budget", "15m"),
    "quick": ("quick",),
    # It would set a fifth of the rows aside as a second test, and so have fewer than the others.
    "cpu-zero-shot": ("cpu-zero-shot", "--set", "hold_out_dev=false"),
}
BUDGETS = {3: "dodiom", 10: "whole_magpie", 30: "whole_magpie"}


def measured(data: Path, folder: Path, task: str, *words: str, is_busy: bool = False) -> dict:
    """The search's seconds, and its ensemble's macro F1 on the test file."""
    if not (result := folder / "result.json").exists():
        given = TASKS[task](data).write(folder.parent / task)
        command = [sys.executable, "-m", "idiomsearch", "search", *words, *given]
        with busy_process() if is_busy else nullcontext():
            began = time.perf_counter()
            subprocess.run(
                [*command, "--out", folder / "experiment"],
                env=os.environ | {"IDIOMSEARCH_CACHE": str(folder / "cache")},
                stdout=sys.stderr,
                check=True,
            )
            seconds = time.perf_counter() - began
        f1 = Experiment(folder / "experiment").ensemble().scores["test"]["f1"]
        result.write_text(json.dumps({"seconds": seconds, "f1": f1}))
    return json.loads(result.read_text())


def side_by_side(data: Path, out: Path, tasks: list[str], searches: list[str]) -> None:
    scores = {search: [] for search in searches}
    for task in tasks:
        for search in searches:
            found = measured(data, out / f"{task}-{search}", task, *SEARCHES[search])
            scores[search].append(found["f1"])
            print(f"{task}, {search}: {found['f1']:.3f} in {found['seconds']:.0f} s", flush=True)
    for search, each in scores.items():
        print(f"{search}: {statistics.fmean(each):.3f} on average")


def budgets(data: Path, out: Path, wanted: list[int]) -> None:
    for minutes in wanted:
        for is_busy, company in ((False, "alone"), (True, "busy")):
            task, budget = BUDGETS[minutes], ("--budget", f"{minutes}m")
            found = measured(data, out / f"{minutes}m-{company}", task, *budget, is_busy=is_busy)
            share = found["seconds"] / 60 / minutes
            print(f"{task}, {minutes} min, {company}: {found['f1']:.3f} in {share:.0%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--corpora", choices=CORPORA, nargs="*", default=CORPORA)
    parser.add_argument("--searches", choices=SEARCHES, nargs="+", default=list(SEARCHES))
    parser.add_argument("--budgets", choices=BUDGETS, type=int, nargs="*", default=list(BUDGETS))
    options = parser.parse_args()
    if options.corpora:
        side_by_side(options.data, options.out, options.corpora, options.searches)
    budgets(options.data, options.out, options.budgets)


if __name__ == "__main__":
    main()
