"""Format 2 called the folds `dev`, and pooled a held-out dev and a scored corpus as `holdout`."""

import json
import shutil
from pathlib import Path

import huggingface_hub.constants
import pandas as pd
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import f1_score

import idiomsearch
from tests.search.helpers import command, run_inline

HERE = Path(__file__).parent


@pytest.fixture
def written(tmp_path, monkeypatch):
    """The summary that the release wrote. A copy of its folder is the working directory."""
    monkeypatch.chdir(shutil.copytree(HERE / "folds-2", tmp_path / "copy"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(HERE / "2" / "hub"))
    return json.loads(Path("experiment/summary.json").read_text())


def test_its_sets_are_told_apart_and_no_file_changes(written):
    examples = pd.read_parquet(file := "experiment/examples.parquet")
    cosines = [[0.5, 0.25]] * len(examples)  # as relatedness would have left them
    pq.write_table(pq.read_table(file).append_column("relatedness:encoder", [cosines]), file)
    before = {file: file.read_bytes() for file in Path().rglob("*.*")}
    experiment = idiomsearch.Experiment("experiment")
    ensemble, by_corpus = experiment.ensemble(), written["scores"]["holdout"]["by_corpus"]
    assert {key: (score["set"], score["f1"]) for key, score in ensemble.scores.items()} == {
        "dev": ("dev", pytest.approx(by_corpus["task"])),
        "news": ("news", pytest.approx(by_corpus["news"])),
        **{
            key: ("cross-validation", pytest.approx(written["scores"][key]["f1"]))
            for key in ("estimated", "fitted")
        },
    }
    best = json.loads(command("status", "experiment", "--json"))["leaderboard"][0]
    rows = experiment.examples().to_pandas().query("role == 'select'")
    rows = rows.merge(experiment.predictions().to_pandas(), on=["split", "id"])
    rows = rows[rows.trial_id.isin(best["trials"])]
    assert len(rows) == 96
    assert best["dev_f1"] == pytest.approx(f1_score(rows.label_x, rows.label_y, average="macro"))
    assert before == {file: file.read_bytes() for file in Path().rglob("*.*")}


def test_it_goes_on_from_its_files_with_the_folds_that_it_drew(written):
    old = idiomsearch.Experiment("experiment")
    examples, scores = old.examples(), old.ensemble().scores
    new = run_inline("space.yaml", out="experiment", overrides={"seeds": [0, 1]}, revise=True)
    assert new.examples() == examples and len(new.trials()) == 8
    again = idiomsearch.build_ensemble(new, name="again", members=["t0001", "t0003"])
    assert {k: s["f1"] for k, s in again.scores.items()} == {k: s["f1"] for k, s in scores.items()}
    rows = pd.read_parquet("experiment/examples.parquet")
    said = pd.read_parquet("experiment/predictions")
    assert len(said.merge(rows, on=["split", "id"])) == len(said)
