"""The time and peak memory of `predict` from an export, on a file and on one ten times as long.

The model is tiny, so that what is measured is the way of the rows through the product.
Run from the repository's root: python -m benchmarks.prediction
"""

import argparse
import csv
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests import tiny

MAX_TIME_RATIO, MAX_MEMORY_RATIO = 13, 1.25


def write_export(folder: Path) -> None:
    from idiomsearch.inference.export import export_ensemble
    from tests.inference.experiments import add_ensemble, run_experiment

    trials = [{"backbone": tiny.make_backbone(folder / "backbone")}]
    add_ensemble(run_experiment(folder / "run", tiny.write_task(folder / "data"), trials))
    export_ensemble(folder / "run", folder / "export")


def write_rows(file: Path, rows: int) -> None:
    with file.open("w", newline="") as stream:
        names = ["id", "language", "mwe", "previous", "target", "next"]
        writer = csv.DictWriter(stream, names, extrasaction="ignore")
        writer.writeheader()
        for start in range(0, rows, 1000):
            writer.writerows(tiny.make_rows("test", min(1000, rows - start), tiny.NOUNS, start))


def measure(folder: Path, sizes: tuple[int, ...]) -> list[tuple[float, int]]:
    """For each size the seconds, and the process's peak bytes so far."""
    from idiomsearch.inference.files import predict_file
    from idiomsearch.inference.loaded_ensemble import LoadedEnsemble
    from idiomsearch.inference.spec import open_spec

    loaded, results = LoadedEnsemble(open_spec(folder / "export")), []
    predict_file(loaded, folder / "data" / "dev.csv", folder / "out.csv")  # loads the models
    for rows in sizes:
        write_rows(folder / "rows.csv", rows)
        start = time.perf_counter()
        predict_file(loaded, folder / "rows.csv", folder / "out.csv")
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        results.append(
            (time.perf_counter() - start, peak << (0 if sys.platform == "darwin" else 10))
        )
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4000, help="in the shorter file")
    rows = parser.parse_args().rows
    sizes = rows, 10 * rows
    # A fresh process for each step, so that training takes no part in the peak.
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, pool:
        pool.submit(write_export, Path(folder)).result()
        results = pool.submit(measure, Path(folder), sizes).result()
    for size, (seconds, peak) in zip(sizes, results, strict=True):
        print(f"{size:,} rows: {seconds:.1f} s, {peak / 1e9:.2f} GB")
    longer, larger = (large / small for small, large in zip(*results, strict=True))
    print(f"ratio: {longer:.1f}x the time, {larger:.2f}x the memory")
    if longer > MAX_TIME_RATIO or larger > MAX_MEMORY_RATIO:
        sys.exit(f"Over the goal of {MAX_TIME_RATIO}x the time and {MAX_MEMORY_RATIO}x the memory.")


if __name__ == "__main__":
    main()
