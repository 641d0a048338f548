import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from idiomsearch.cli import app
from idiomsearch.search import doctor
from idiomsearch.training import checkup
from tests.search.helpers import start

WITHOUT_RAY = (
    "import sys; sys.modules['ray'] = sys.modules['optuna'] = None; "
    "from idiomsearch.cli import main; main()"
)


@pytest.mark.cluster
def test_a_working_machine_is_ready():
    process = start("doctor", "--json")
    stdout, stderr = process.communicate(timeout=300)
    result = json.loads(stdout)
    assert (process.returncode, result["ready"]) == (0, True), stderr
    assert result["checks"]["ray"]["status"] == result["checks"]["training"]["status"] == "ok"


@pytest.mark.cluster
def test_without_ray_it_says_so_and_still_trains():
    command = [sys.executable, "-c", WITHOUT_RAY, "doctor", "--json"]
    checks = json.loads(subprocess.check_output(command, text=True))["checks"]
    assert checks["ray"]["status"] == "warning"
    assert "Not installed: Ray and Optuna" in checks["ray"]["detail"]
    figures = checks["training"]["figures"]
    assert figures["fallback"] is None
    assert figures["step_seconds"] > 0 and figures["stock_step_seconds"] > 0


@pytest.fixture
def examine(monkeypatch):
    """The command, with the two slow checks answered at once."""
    monkeypatch.setattr(doctor, "_ray", lambda: doctor.Finding("ok", "Started."))
    timed = checkup.TrainingCheckup("cpu", "fp32", None, 0.1, 0.2)
    monkeypatch.setattr(checkup, "check_training", lambda device: timed)
    return lambda: CliRunner().invoke(app, ["doctor"])


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("echo 'Tesla T4, 15360 MiB, 535.1'", ["T4, 15360 MiB, driver 535.1", "Install a CUDA"]),
        ("echo 'Driver/library version mismatch'; exit 18", ["version mismatch", "Reboot"]),
    ],
)
def test_a_card_that_cannot_be_used_is_a_problem_with_a_remedy(
    script, expected, examine, tmp_path, monkeypatch
):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr("torch.backends.cuda.is_built", lambda: False)
    result = examine()
    assert result.exit_code == 1
    assert all(part in result.stdout for part in [*expected, "training  ok", "Not ready"])


def test_little_room_and_a_fast_path_that_gives_way_are_warnings(examine, monkeypatch):
    monkeypatch.setattr(doctor, "usable_memory", lambda: 2 * 10**9)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=10**9))
    slow = checkup.TrainingCheckup("cpu", "fp32", "its output differs", 0.2, 0.2)
    monkeypatch.setattr(checkup, "check_training", lambda device: slow)
    result = examine()
    assert result.exit_code == 0 and result.stdout.count(" warning ") == 3
    for part in ("2.0 GB free", "IDIOMSEARCH_CACHE", "its output differs"):
        assert part in result.stdout
