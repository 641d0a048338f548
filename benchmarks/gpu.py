"""Whether a card gives stock results, its speed beside `Trainer`, and how many trials it holds.

    make test-gpu

It takes under ten minutes, and needs no Ray, Optuna, network or installed project.
"""

import argparse
import importlib.metadata
import json
import os
import platform
import re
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
        "sharing": ["-m", "tests.gpu.sharing", shape, "15" if steps > 1 else "1"],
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


def summary(report: dict[str, Any]) -> list[str]:
    """The answers, in one screen. A part that gave no result says why in its place."""
    parts, card = report["parts"], report["card"]
    results = {name: part["result"] for name, part in parts.items() if "result" in part}
    where = f"{card['name']}, {card['bytes'] / 1e9:.0f} GB" if card else "A rehearsal on the CPU"
    lines = [f"{where}; torch {report['versions']['torch']}; a random {report['shape']} XLM-R", ""]

    def add(label: str, answer: str) -> None:
        lines.append(f"{label:28}{answer}")

    def speed(name: str, contender: str) -> float | None:
        measured = results.get(name, {}).get("results", {}).get(contender)
        return measured and measured["examples_per_second"]

    def add_speed(label: str, name: str, ours: float | None, trainer: float | None) -> None:
        beside = f"{trainer:9.1f}{ours / trainer:7.2f}x" if ours and trainer else ""
        add(label, f"{ours:11.1f}{beside}" if ours else parts[name]["status"])

    if checkup := results.get("checkup"):
        agrees = f"yes, in {checkup['precision']}"
        add("Results equal stock", f"NO. {checkup['fallback']}" if checkup["fallback"] else agrees)
    else:
        add("Results equal stock", f"unknown: {parts['checkup']['status']}")
    counts = [line for line in parts["tests"].get("output", []) if re.search(r" in [\d.]+s", line)]
    add("GPU tests", counts[-1] if counts else parts["tests"]["status"])
    sharing = results.get("sharing", {})
    if sharing.get("share"):
        add("Trials that fit the card", f"{sharing['fit']}, at {sharing['share']:.0%} of it each")
    else:
        why = parts["sharing"]["status"] if card else "no card"
        add("Trials that fit the card", f"unknown: {why}")

    lines.append("")
    add("Examples a second", f"{'idiomsearch':>11}{'Trainer':>9}{'ratio':>8}")
    trainer = speed("short_inputs", "padded_to_batch")
    add_speed("one trial", "short_inputs", speed("short_inputs", "idiomsearch"), trainer)
    at_once = f"whole card, {sharing.get('run', 'several')} at once"
    add_speed(at_once, "sharing", sharing.get("together"), trainer)
    in_context = speed("with_context", "idiomsearch"), speed("with_context", "padded_to_batch")
    add_speed("one trial, with context", "with_context", *in_context)
    for name in ("flash_attention", "compile"):
        add_speed(f"one trial, {name}", name, speed(name, "idiomsearch"), trainer)
    return [*lines, "Trainer runs alone, and pads to the batch."]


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
    print("", *summary(report), sep="\n")
    print(f"The report is in {options.out}.")
    return any(part["status"] != "passed" for part in report["parts"].values())


if __name__ == "__main__":
    sys.exit(main())
