"""Choosing on folds of training and reporting on dev, with real training of a tiny model."""

import csv
import json
import re

import pytest

from idiomsearch.experiment.ensembles import read_ensemble, read_ensemble_predictions
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.report.comparison import compare
from idiomsearch.report.site import Site
from tests import tiny
from tests.ensemble.helpers import build
from tests.report.helpers import table, tiles, view
from tests.search.helpers import command, story, write_space
from tests.synthetic import make_experiment

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def searches(tmp_path_factory, backbone):
    """Two searches whose data differs only in dev's labels, each with what it printed."""
    found = []
    for flipped in (False, True):
        folder = tmp_path_factory.mktemp("held_out")
        task = tiny.write_task(folder / "task")
        if flipped:
            rows = list(csv.reader((task / "dev.csv").read_text().splitlines()))
            for row in rows[1:]:
                row[-1] = "literal" if row[-1] == "idiomatic" else "idiomatic"
            with (task / "dev.csv").open("w", newline="") as file:
                csv.writer(file).writerows(rows)
        space = write_space(
            folder,
            backbone,
            task,
            {"learning_rate": {"low": 1e-3, "high": 6e-3, "log": True}},
            data={"path": str(task), "folds": 2, "hold_out_dev": True},
            search={
                "trials": 3,
                "startup_trials": 2,
                "first_rung_epochs": 4,
                "reserve_seeds": [49],
            },
            ensemble={"estimate_folds": 2},
        )
        printed = command("search", space, "--out", folder / "out")
        found.append((ExperimentFolder(folder / "out"), printed))
    return found


def test_devs_labels_change_nothing_that_is_chosen(searches):
    (true, _), (flipped, _) = searches
    assert story(true.trials()) == story(flipped.trials())
    checkpoints = [[t.outcome.checkpoints for t in e.trials()] for e in (true, flipped)]
    assert checkpoints[0] == checkpoints[1]
    ours, theirs = read_ensemble(true), read_ensemble(flipped)
    chosen = {"method", "members", "combiners", "comparison", "rules"}
    assert ours.model_dump(include=chosen) == theirs.model_dump(include=chosen)
    assert read_ensemble_predictions(true) == read_ensemble_predictions(flipped)
    assert theirs.scores["dev"].f1 < 0.5 < ours.scores["dev"].f1


def test_dev_is_the_score_to_quote_everywhere(searches, tmp_path):
    experiment, printed = searches[0]
    summary = json.loads((experiment.root / "summary.json").read_bytes())
    score = f"{summary['scores'][summary['quote']]['f1']:.3f}"
    assert summary["quote"] == "dev"
    assert f"The score to quote, on dev: macro F1 {score}" in printed
    assert "Dev F1" not in printed and "dev: A search chose" not in printed
    assert tiles(view(experiment, "progress"))["Ensemble, F1 on dev"].value == score
    assert table(view(experiment, "tables"), "systems")[1]["Dev"].main == score
    command("export", experiment.root, "--out", tmp_path / "export")
    assert (
        f"The score to quote, on dev: macro F1 {score}"
        in (tmp_path / "export" / "README.md").read_text()
    )


def test_dev_is_submitted_and_compared_under_its_own_name(searches, tmp_path):
    experiment, out = searches[0][0], tmp_path / "dev.zip"
    task = experiment.manifest().space.data.path
    words = "--zero-shot", experiment.root, "--data", task, "--split", "dev", "--out", out
    assert "stored predictions" in command("submission", *words)
    (pair,) = compare([experiment.root, out], split="dev").pairs
    assert (pair.split, pair.caveats[0].kind) == ("dev", "held_out")
    assert pair.first_f1 == pair.second_f1 == read_ensemble(experiment).scores["dev"].f1


def test_no_page_calls_the_folds_dev(searches):
    site = Site([str(searches[0][0].root)])
    for name in ("leaderboard", "stability", "trial"):
        text = re.sub(r"<.*?>", " ", site.view({"view": name}))
        assert not re.findall(r"Dev\b.{0,30}|[Oo]n dev\b.{0,30}", text), name


def test_a_dev_too_small_to_tell_the_leaders_apart_is_said_first(tmp_path):
    shape = {"proposals": 4, "statuses": ["complete"], "skill": 0}
    small = make_experiment(tmp_path / "small", **shape)
    (warning,) = (str(note) for note in build(small).notes if note.kind == "close_leaders")
    assert "too small" in warning and "--set folds=5 --set hold_out_dev=true" in warning
    assert warning in " ".join(command("status", small.root).split())
    assert view(small, "leaderboard")[0].text == warning
    assert "too small" not in str(
        build(make_experiment(tmp_path / "folds", folds=2, **shape)).caveats
    )


def test_a_clear_leader_brings_no_warning(tmp_path):
    shape = {"proposals": 1, "statuses": ["complete"]}
    good = make_experiment(tmp_path / "good", skill=3, **shape)
    assert not build(good, make_experiment(tmp_path / "noise", skill=0, seed=1, **shape)).notes
