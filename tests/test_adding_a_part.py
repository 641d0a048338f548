"""Follows "Adding a part" in docs/architecture.md, on a copy of the package."""

import json
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pandas as pd
import pytest

from idiomsearch.evaluation.calibration import calibrated
from idiomsearch.experiment.ensembles import Calibration

pytestmark = pytest.mark.cluster

ROOT = Path(__file__).parents[1]


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(ROOT / "idiomsearch", tmp_path / "idiomsearch")
    return shutil.copytree(ROOT / "tests" / "formats" / "1", tmp_path, dirs_exist_ok=True)


def follow(copy, heading, *, after):
    """Write the section's module, and put its one line after the given one."""
    section = (ROOT / "docs" / "architecture.md").read_text().partition(f"### {heading}\n")[2]
    folder, name = re.search(r"a module in `(\S+)`.*`(\w+\.py)`", section).groups()
    code = re.search(r"```python\n(.*?) *```", section, re.S)[1]
    (copy / "idiomsearch" / folder / name).write_text(textwrap.dedent(code))
    line, file = re.search(r"Add `(.*?)` to `\w+` in `(\S+)`", section).groups()
    file = copy / "idiomsearch" / file
    file.write_text(file.read_text().replace(after, f"{after}\n    {line}", 1))


def run(copy, command):
    words = [sys.executable, "-m", "idiomsearch", *command.split()]
    return subprocess.check_output(words, cwd=copy, text=True)


def test_a_combiner_is_one_file_and_one_line(copy, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(copy / "hub"))
    follow(copy, "A combiner", after='"vote",')
    assert "median" in run(copy, "ensemble --help")
    record = json.loads(run(copy, "ensemble experiment --method median --top 3 --json"))
    assert [row["method"] for row in record["comparison"]][:4] == ["mean", "vote", "median", "best"]

    run(copy, "export experiment --out exported")
    run(copy, "predict exported task/test.csv --out found.csv")
    found, stored = (
        pd.read_csv(copy / "found.csv"),
        pd.read_parquet(copy / "experiment/predictions"),
    )
    members = [member["name"] for member in record["members"]]
    stored = stored[(stored.split == "test") & stored.trial_id.isin(members)]
    medians = stored.groupby("id").idiomatic_probability.median()[found.ID.astype(str)]
    expected = calibrated(Calibration(**record["calibration"]), medians.to_numpy())
    assert list(found.IdiomaticProbability) == pytest.approx(list(expected), abs=1e-4)


def test_a_view_is_one_file_and_one_line(copy):
    follow(copy, "A view", after="for view in (")
    run(copy, "report experiment --out report")
    assert 'data-view="seeds">Seeds<' in (copy / "report" / "report.html").read_text()
    trials = pd.read_parquet(copy / "experiment" / "trials.parquet")
    assert list(pd.read_csv(copy / "report" / "tables" / "seeds.csv").Seed) == list(trials.seed)


def test_a_head_and_a_feature_are_one_file_and_one_line_each(copy, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(copy / "hub"))
    follow(copy, "A head", after="HEADS = {")
    follow(copy, "A feature", after='"""Put square brackets round the expression."""')
    before = pd.read_parquet(copy / "experiment/trials.parquet")
    changes = "head=maximum learning_rate=0.003 locality_features=true feature_question=true "
    changes += "feature_entity=false"
    flags = " ".join(f"--set {change}" for change in changes.split()) + " --executor inline"
    run(copy, f"search experiment --revise --trials {before.proposal.nunique() + 1} {flags}")
    after = pd.read_parquet(copy / "experiment/trials.parquet")
    assert list(after.config_id[: len(before)]) == list(before.config_id)
    new = after[len(before) :]
    assert set(new["head"]) == {"maximum"} and new.feature_question.all()
    assert new.dev_f1.notna().all()
