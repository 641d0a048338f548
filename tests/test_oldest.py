"""A user's first commands. CI runs them on the lowest versions (`make test-oldest`)."""

import subprocess
import sys

import pandas as pd
import pytest

from idiomsearch.experiment.folder import ExperimentFolder
from tests import tiny
from tests.search.helpers import command, write_space


@pytest.mark.cluster
@pytest.mark.long
def test_a_search_on_ray_is_reported_exported_and_predicts(backbone, tmp_path):
    task, out, export = tiny.write_task(tmp_path / "task"), tmp_path / "out", tmp_path / "export"
    rates = {"learning_rate": {"low": 3e-3, "high": 5e-3}}
    space = write_space(tmp_path, backbone, task, rates, search={"trials": 3, "startup_trials": 2})
    subprocess.run([sys.executable, "-m", "idiomsearch", "search", space, "--out", out], check=True)
    command("report", out, "--out", tmp_path / "report")
    assert (tmp_path / "report/report.html").exists()

    command("export", out, "--out", export)
    pd.read_csv(task / "dev.csv").to_excel(sheet := tmp_path / "dev.xlsx", index=False)
    for model in (out, export):
        command("predict", model, sheet, "--out", tmp_path / f"{model.name}.csv")
    ours, exported = (pd.read_csv(tmp_path / name) for name in ("out.csv", "export.csv"))
    pd.testing.assert_frame_equal(ours, exported, atol=1e-5)
    assert len(ours) == 40
    assert "failed" not in [trial.status for trial in ExperimentFolder(out).trials()]
