"""Whether this machine is ready for a search. Ray and Optuna need not be installed."""

import importlib.metadata
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from idiomsearch.errors import IdiomSearchError, count_of
from idiomsearch.search.machine import gpu_problem, usable_memory

_GB = 10**9
_ENOUGH_MEMORY = 4 * _GB  # for a small backbone, with the driver and Ray
_ENOUGH_DISK = 5 * _GB
_DRIVER_SECONDS = 20


@dataclass(frozen=True)
class Finding:
    """The result of one check. A `warning` limits what can be done; a `problem` needs mending."""

    status: Literal["ok", "warning", "problem"]
    detail: str
    remedy: str | None = None
    figures: dict[str, Any] = field(default_factory=dict)


def examine() -> Iterator[tuple[str, Finding]]:
    """Each check's name and result. One that breaks is a problem, and the others still run."""
    checks: dict[str, Callable[[], Finding]] = {
        "pytorch": _pytorch,
        "gpu": _gpu,
        "memory": _memory,
        "disk": _disk,
        "ray": _ray,
        "training": _training,
    }
    for name, check in checks.items():
        try:
            with redirect_stdout(sys.stderr):  # standard output is for the results alone
                finding = check()
        except IdiomSearchError as error:
            finding = Finding("problem", "The check failed.", str(error))
        except Exception as error:  # a broken installation can raise anything
            remedy = "Install idiomsearch into a new virtual environment, and check again."
            finding = Finding("problem", f"{type(error).__name__}: {error}", remedy)
        yield name, finding


def _pytorch() -> Finding:
    import torch
    import transformers

    build = f"built for CUDA {torch.version.cuda}" if torch.version.cuda else "no CUDA"
    versions = {"torch": torch.__version__, "transformers": transformers.__version__}
    versions |= {"python": platform.python_version(), "platform": platform.platform()}
    detail = "PyTorch {torch} ({build}), transformers {transformers}, Python {python}, {platform}."
    figures = versions | {"cuda": torch.version.cuda}
    return Finding("ok", detail.format(build=build, **versions), figures=figures)


def _gpu() -> Finding:
    import torch

    cards, problem = _nvidia_cards(), gpu_problem()
    listed = "; ".join(cards)
    if problem is None:
        return Finding("ok", f"{listed or torch.cuda.get_device_name()}.", figures={"cards": cards})
    if not cards:
        return Finding("ok", "No NVIDIA card with a driver was found, so trials use the CPUs.")
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        remedy = "Unset CUDA_VISIBLE_DEVICES to train on it."
        return Finding("warning", f"Hidden from PyTorch: {listed}.", remedy, {"cards": cards})
    return Finding("problem", f"PyTorch can't use: {listed}.", problem, {"cards": cards})


def _nvidia_cards() -> list[str]:
    """The cards that NVIDIA's driver lists. A CPU build of PyTorch would see none."""
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=name,memory.total,driver_version", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True, timeout=_DRIVER_SECONDS)
    if answer.returncode:
        cause = (answer.stdout + answer.stderr).strip().partition("\n")[0].rstrip(".")
        if "No devices were found" in cause:
            return []
        raise IdiomSearchError(f"nvidia-smi fails ({cause}). Reboot, or install the driver again.")
    return [", driver ".join(line.rsplit(", ", 1)) for line in answer.stdout.splitlines()]


def _memory() -> Finding:
    free = usable_memory()
    detail, figures = f"{free / _GB:.1f} GB free.", {"free_bytes": free}
    if free >= _ENOUGH_MEMORY:
        return Finding("ok", detail, figures=figures)
    remedy = "A small search needs about 4 GB. End other programs, or raise the job's memory limit."
    return Finding("warning", detail, remedy, figures)


def _disk() -> Finding:
    from huggingface_hub.constants import HF_HUB_CACHE

    from idiomsearch.models.cache import cache_folder

    places = {
        "experiments": (Path.cwd(), "--out"),
        "the cache": (cache_folder(), "IDIOMSEARCH_CACHE"),
        "models": (Path(HF_HUB_CACHE), "HF_HOME"),
        "temporary files": (Path(tempfile.gettempdir()), "TMPDIR"),
    }
    free, remedies = {}, []
    for use, (path, setting) in places.items():
        existing = next(each for each in (path, *path.parents) if each.exists())
        free[use] = shutil.disk_usage(existing).free
        if not os.access(existing, os.W_OK):
            remedies.append(f"{path} can't be written to: choose another folder with {setting}.")
        elif free[use] < _ENOUGH_DISK:
            remedies.append(f"{path} has under 5 GB: make room, or choose another with {setting}.")
    detail = ", ".join(f"{size / _GB:,.0f} GB for {use}" for use, size in free.items())
    remedy = " ".join(remedies) or None
    return Finding("warning" if remedy else "ok", f"Free: {detail}.", remedy, {"free_bytes": free})


def _ray() -> Finding:
    missing = [name for name in ("Ray", "Optuna") if not importlib.util.find_spec(name.lower())]
    if missing:
        remedy = "Install idiomsearch with its dependencies."
        effect = "No search can run, but predicting can."
        if missing == ["Ray"]:
            effect = "Searches need --executor inline."
        return Finding("warning", f"Not installed: {' and '.join(missing)}. {effect}", remedy)

    from idiomsearch.search.ray.capacity import possible_nodes
    from idiomsearch.search.ray.session import ray_session
    from idiomsearch.search.ray.workers import check_workers
    from idiomsearch.search.runtime.interruption import interruptible

    began = time.monotonic()
    with ray_session("local"), interruptible():
        check_workers()
        seconds, cpus = time.monotonic() - began, possible_nodes(may_scale=False)[0].cpus
    version = importlib.metadata.version("ray")
    detail = f"Ray {version} started a worker in {seconds:.0f} s, and has {count_of(cpus, 'CPU')}."
    return Finding("ok", detail, figures={"seconds": seconds, "cpus": cpus})


def _training() -> Finding:
    from idiomsearch.models.device import Device
    from idiomsearch.training.checkup import check_training

    result = check_training(Device.choose(gpu=gpu_problem() is None))
    place = f"On {result.device} in {result.precision}"
    if result.fallback:
        detail = f"{place}, the fast path can't be used: {result.fallback.rstrip('.')}."
        remedy = "Trials will use stock transformers, which is slower. Try another PyTorch version."
        return Finding("warning", detail, remedy, asdict(result))
    detail = (
        f"{place}, the fast path agrees with stock transformers. A step of a random model takes "
        f"{1000 * result.step_seconds:.0f} ms, against {1000 * result.stock_step_seconds:.0f} ms."
    )
    return Finding("ok", detail, figures=asdict(result))
