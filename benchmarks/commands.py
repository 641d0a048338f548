"""Whole commands: alone, beside one busy process, and beside an earlier release.

    python -m benchmarks.commands --data semeval2022 --earlier OTHER/.venv/bin/python

Each search begins with an empty cache. Download the models first, with `idiomsearch prefetch`.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from idiomsearch import Experiment, build_ensemble
from idiomsearch.data.files.sources import official_folders

PARTS = ("predict", "quick", "cpu-zero-shot")


def seconds(python: str, *words: object, is_busy: bool = False) -> float:
    with tempfile.TemporaryDirectory() as cache, busy_process() if is_busy else nullcontext():
        began = time.perf_counter()
        subprocess.run(
            [python, "-m", "idiomsearch", *map(str, words)],
            env=os.environ | {"IDIOMSEARCH_CACHE": cache},
            cwd=cache,  # or either Python would import the checkout that this is run from
            stdout=sys.stderr,
            check=True,
        )
        return time.perf_counter() - began


@contextmanager
def busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def show(name: str, ours: float, beside: str, theirs: float) -> None:
    print(f"{name}: {ours:.1f} s, {ours / theirs:.2f} times {beside} ({theirs:.1f} s)", flush=True)


def predicting(python: str, model: Path, file: str, *more: str, is_busy: bool = False) -> float:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out.csv")
        return seconds(python, "predict", model, file, "--out", out, *more, is_busy=is_busy)


def predict(dev: str, earlier: str, scratch: Path) -> None:
    """The demo's ensemble. The three take turns, and each gets its median of three."""
    seconds(earlier, "search", "demo", "--out", demo := scratch / "demo")
    ways = (earlier, False), (sys.executable, False), (sys.executable, True)
    turns = [[predicting(p, demo, dev, is_busy=is_busy) for p, is_busy in ways] for _ in range(3)]
    before, alone, busy = map(statistics.median, zip(*turns, strict=True))
    show("predict, alone", alone, "the earlier release", before)
    show("predict, beside a busy process", busy, "alone", alone)


def searched(space: str, data: str, earlier: str, scratch: Path) -> float:
    before, alone = (
        seconds(python, "search", space, "--data", data, "--out", scratch / f"{space}-{name}")
        for name, python in (("earlier", earlier), ("alone", sys.executable))
    )
    show(f"{space}, alone", alone, "the earlier release", before)
    return alone


def quick(data: str, earlier: str, scratch: Path) -> None:
    alone, out = searched("quick", data, earlier, scratch), scratch / "quick-busy"
    busy = seconds(sys.executable, "search", "quick", "--data", data, "--out", out, is_busy=True)
    show("quick, beside a busy process", busy, "alone", alone)


def zero_shot(data: str, dev: str, earlier: str, scratch: Path) -> None:
    searched("cpu-zero-shot", data, earlier, scratch)
    before, now = (Experiment(scratch / f"cpu-zero-shot-{name}") for name in ("earlier", "alone"))
    both = before.ensemble().predictions.join(
        now.ensemble().predictions, ["split", "id"], join_type="inner", right_suffix=" now"
    )
    differing = (both["label"].to_numpy() != both["label now"].to_numpy()).sum()
    print(f"cpu-zero-shot: {differing} of {len(both):,} labels differ from the earlier release's")
    deepest = now.trials().sort_by([("keep_layers", "descending")])["trial_id"][0].as_py()
    build_ensemble(now, name="deepest", members=[deepest])
    whole, one = (
        predicting(sys.executable, Path(now.path), dev, "--ensemble", name)
        for name in ("default", "deepest")
    )
    show("cpu-zero-shot, predict", whole, "its deepest member", one)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", required=True, help="the shared task's folder")
    parser.add_argument("--earlier", required=True, help="a Python that has an earlier release")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    options = parser.parse_args()
    if not (folders := official_folders(options.data)):
        parser.error(f"{options.data} is not the shared task's folder.")
    data, dev = str(Path(options.data).resolve()), str(folders[0] / "dev.csv")
    earlier = str(Path(options.earlier).absolute())
    with tempfile.TemporaryDirectory() as scratch:
        if "predict" in options.only:
            predict(dev, earlier, Path(scratch))
        if "quick" in options.only:
            quick(data, earlier, Path(scratch))
        if "cpu-zero-shot" in options.only:
            zero_shot(data, dev, earlier, Path(scratch))


if __name__ == "__main__":
    main()
