"""The GPU tests, the doctor's training part and the training benchmark, into one JSON file.

    make test-gpu

It takes under ten minutes, and needs no Ray, Optuna, network or installed project.
"""

import argparse
import importlib.metadata
import json
import os
import platform
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import torch

_SECONDS = 570
_CHECKUP = """
import dataclasses, json
from idiomsearch.models.device import Device
from idiomsearch.training.checkup import check_training
print(json.dumps(dataclasses.asdict(check_training(Device.choose()))))
"""


def parts(shape: str, steps: int) -> dict[str, list[str]]:
    """Python's arguments for each part, the most important first."""
    benchmark = ["-m", "benchmarks.training", "--json", "--random", shape, "--steps", str(steps)]
    return {
        "checkup": ["-c", _CHECKUP],
        "tests": ["-m", "pytest", "-q", "--tb=short", "-m", "gpu", "tests/gpu"],
        "short_inputs": [*benchmark, "--against", "padded_to_batch"],
        "with_context": [*benchmark, "--context", "--against", "padded_to_batch"],
        "flash_attention": [*benchmark, "--flash", "--against"],
        "compile": [*benchmark, "--compile", "--against"],
    }


def run(arguments: list[str], seconds: float) -> dict[str, Any]:
    """In a process of its own, since an error on a card can spoil all later work in a process."""
    if seconds <= 0:
        return {"status": "out of time"}
    began = time.monotonic()
    with subprocess.Popen(
        [sys.executable, *arguments],
        env={"CUDA_VISIBLE_DEVICES": "0", **os.environ, "HF_HUB_OFFLINE": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            return {"status": "out of time"}
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    part: dict[str, Any] = {"status": "passed", "seconds": round(time.monotonic() - began)}
    if process.returncode or "pytest" in arguments:
        part["output"] = (output + errors)[-20_000:].splitlines()
    else:
        part["result"] = json.loads(output.splitlines()[-1])
    if process.returncode or part.get("result", {}).get("fallback"):
        part["status"] = "failed"
    return part


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("gpu-report.json"))
    parser.add_argument("--cpu", action="store_true", help="rehearse with a small model")
    options = parser.parse_args()
    if not (options.cpu or torch.cuda.is_available()):
        parser.error('PyTorch finds no card that it can use. "idiomsearch doctor" says why.')
    deadline, card = time.monotonic() + _SECONDS, None
    if torch.cuda.is_available():
        card = torch.cuda.get_device_properties(0)
    report: dict[str, Any] = {
        "platform": platform.platform(),
        "versions": {name: importlib.metadata.version(name) for name in ("torch", "transformers")},
        "card": card and {"name": card.name, "bytes": card.total_memory},
        "parts": {},
    }
    # Trainer needs about 20 GB for XLM-R large with context.
    shape = "small" if not card else "large" if card.total_memory > 30e9 else "base"
    report["shape"] = shape
    for name, arguments in parts(shape, steps=100 if card else 1).items():
        report["parts"][name] = run(arguments, deadline - time.monotonic())
        options.out.write_text(json.dumps(report, indent=2))
        print(f"{name}: {report['parts'][name]['status']}", flush=True)
    print(f"The report is in {options.out}.")
    return any(part["status"] != "passed" for part in report["parts"].values())


if __name__ == "__main__":
    sys.exit(main())
