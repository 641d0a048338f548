"""The memory that saving and loading a trial's state takes, as a multiple of the state's size.

python -m benchmarks.state FOLDER    # or s3://BUCKET/FOLDER
"""

import argparse
import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor

import torch

from idiomsearch.models.weights import read_tensors, write_tensors
from idiomsearch.storage import Location

_TENSORS, _NUMBERS = 250, 10**6  # 1 GB


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << (10 * (sys.platform != "darwin"))


def times_the_state(file: Location, saving: bool) -> float:
    before = peak_bytes()
    if saving:
        write_tensors(file, {str(index): torch.ones(_NUMBERS) for index in range(_TENSORS)})
    else:
        assert sum(tensor.max() for tensor in read_tensors(file).values()) == _TENSORS
    return (peak_bytes() - before) / (4 * _TENSORS * _NUMBERS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Location)
    file = parser.parse_args().folder / "benchmark-state.safetensors"
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:  # a fresh peak for each
        for name in ("saving", "loading"):
            print(f"{name}: {pool.submit(times_the_state, file, name == 'saving').result():.2f}")
    file.delete()


if __name__ == "__main__":
    main()
