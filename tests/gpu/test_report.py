import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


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
