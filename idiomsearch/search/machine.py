"""What this machine offers a trial: its free memory, and a GPU that PyTorch can use."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from idiomsearch.models.gpu import card_problem

_MEMORY_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # cgroups 2 and 1


def usable_memory(root: Path = Path("/")) -> int:
    """Free bytes, within any limit that a container, Slurm or systemd sets for this process."""
    limits = [int(psutil.virtual_memory().available)]
    groups = root / "proc/self/cgroup"
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controller, group = line.split(":", 2)
        folder = root / f"sys/fs/cgroup/{controller}{group}"
        for each in (folder, *folder.parents):
            with suppress(KeyError, OSError, ValueError):  # no limit is set there
                limit = int((each / _MEMORY_LIMIT_FILES[controller]).read_text())
                limits.append(limit - min(psutil.Process().memory_info().rss, limit // 2))
    return min(limits)


def gpu_problem() -> str | None:
    """Why PyTorch can't use a GPU here, with the remedy. None if it can."""
    import torch

    if sys.platform == "darwin":
        return "idiomsearch trains on CUDA cards only, not on Apple's GPU."
    if not torch.backends.cuda.is_built():
        return f"PyTorch {torch.__version__} is a CPU build. Install a CUDA build from pytorch.org."
    return card_problem()


def hide_gpus() -> None:
    """Keep this process off every card. Ray shows them even to a worker that asked for none."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
