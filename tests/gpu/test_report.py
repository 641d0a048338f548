import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import gpu


@pytest.fixture
def run_bare(tmp_path):
    """Run a command from the checkout, as on a machine that has no Ray or Optuna."""
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\nsys.modules.update(dict.fromkeys(['ray', 'optuna', 'openpyxl', 'pooch']))"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "CUDA_VISIBLE_DEVICES": ""}
    return lambda *command: subprocess.run(
        command, cwd=Path(__file__).parents[2], env=environment, capture_output=True, text=True
    )


@pytest.mark.cluster
def test_gpu_tests_are_collected_without_ray(run_bare):
    done = run_bare(sys.executable, "-m", "pytest", "-m", "gpu", "--collect-only", "-q")
    assert done.returncode == 0, done.stdout
    assert "test_step_never_waits_for_the_card" in done.stdout


@pytest.mark.cluster
@pytest.mark.long
def test_the_report_is_written_without_ray(run_bare, tmp_path):
    done = run_bare(sys.executable, "-m", "benchmarks.gpu", "--cpu", "--out", tmp_path / "r.json")
    parts = json.loads((tmp_path / "r.json").read_text())["parts"]
    assert done.returncode == 0, parts
    assert parts["checkup"]["result"]["fallback"] is None
    assert parts["with_context"]["result"]["speedup"]["padded_to_batch"] > 0
    assert parts["sharing"]["result"]["together"] > 0
    assert len(done.stdout.splitlines()) <= 24


def summary(**results):
    parts = {name: {"status": "out of time"} for name in gpu.parts("large", 100)}
    parts |= {name: {"status": "passed", "result": result} for name, result in results.items()}
    report = {"card": {"name": "Card", "bytes": 8e10}, "versions": {"torch": "2"}, "shape": "large"}
    return [" ".join(line.split()) for line in gpu.summary(report | {"parts": parts})]


def test_the_summary_sets_the_whole_card_beside_trainer():
    speeds = {"idiomsearch": 600, "padded_to_batch": 400}
    lines = summary(
        checkup={"precision": "bf16", "fallback": None},
        short_inputs={"results": {name: {"examples_per_second": n} for name, n in speeds.items()}},
        sharing={"share": 0.15, "fit": 6, "run": 4, "together": 1400},
    )
    assert "Results equal stock yes, in bf16" in lines
    assert "Trials that fit the card 6, at 15% of it each" in lines
    assert "one trial 600.0 400.0 1.50x" in lines
    assert "whole card, 4 at once 1400.0 400.0 3.50x" in lines
    assert "one trial, compile out of time" in lines


def test_the_summary_claims_nothing_that_was_not_shown():
    assert "Results equal stock unknown: out of time" in summary()
    wrong = {"precision": "bf16", "fallback": "Off by 9%."}
    assert "Results equal stock NO. Off by 9%." in summary(checkup=wrong)
