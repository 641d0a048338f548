"""The time and peak memory of `idiomsearch ensemble` on synthetic experiments of two sizes.

Run from the repository's root: python -m benchmarks.ensembles
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time

ROWS_PER_EXPRESSION = 20
MAX_SECONDS, MAX_BYTES = 60, 2e9


def write_experiment(folder: str, trials: int, rows: int) -> None:
    from tests.synthetic import make_experiment

    make_experiment(
        folder,
        proposals=trials,
        statuses=["complete"],
        expressions=rows // ROWS_PER_EXPRESSION,
        rows_per_expression=ROWS_PER_EXPRESSION,
    )


def measure(trials: int, rows: int) -> tuple[float, int]:
    """Seconds and peak bytes of the whole command, imports included."""
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, because a child's peak memory starts at its parent's.
        writer = multiprocessing.Process(target=write_experiment, args=(folder, trials, rows))
        writer.start()
        writer.join()
        start = time.perf_counter()
        command = [sys.executable, "-m", "idiomsearch", "ensemble", folder]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status or writer.exitcode:
            sys.exit("The command failed.")
        return time.perf_counter() - start, usage.ru_maxrss * (
            1 if sys.platform == "darwin" else 1024
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--rows", type=int, default=10_000, help="of dev, and as many of test")
    options = parser.parse_args()
    results = []
    for trials in (max(1, options.trials // 10), options.trials):
        seconds, peak = measure(trials, options.rows)
        results.append((seconds, peak))
        print(f"{trials} trials, {options.rows:,} dev rows: {seconds:.1f} s, {peak / 1e9:.2f} GB")
    (small_seconds, small_peak), (seconds, peak) = results
    print(f"ratio: {seconds / small_seconds:.1f}x the time, {peak / small_peak:.1f}x the memory")
    if seconds > MAX_SECONDS or peak > MAX_BYTES:
        sys.exit(f"Over the goal of {MAX_SECONDS} s and {MAX_BYTES / 1e9:g} GB.")


if __name__ == "__main__":
    main()
