"""A configuration has one score: of its folds' rows together, once all are in."""

import json

import pytest
from sklearn.metrics import f1_score

from idiomsearch.experiment.standings import standings
from idiomsearch.report.plots import Plot
from tests.report.helpers import rewrite, table, tiles, view
from tests.search.helpers import command
from tests.synthetic import make_experiment


@pytest.fixture
def experiment(tmp_path):
    return make_experiment(tmp_path, proposals=3, statuses=["complete"], folds=3)


def test_the_terminal_the_tables_and_the_charts_give_the_pooled_score(experiment):
    best = json.loads(command("status", experiment.root, "--json"))["leaderboard"][0]
    said = experiment.predictions(best["trials"]).to_pandas().query("split == 'cross-validation'")
    rows = experiment.examples().to_pandas().merge(said, on=["split", "id"], validate="1:1")
    pooled = f1_score(rows.label_x, rows.label_y, average="macro")
    folds = [experiment.by_id()[key].outcome.dev_f1 for key in best["trials"]]
    assert best["dev_f1"] == pytest.approx(pooled) and abs(pooled - sum(folds) / 3) > 1e-4
    assert f"{pooled:.3f}" in command("status", experiment.root)
    leader = table(view(experiment, "leaderboard"), "configurations")[0]
    assert leader["Cross-validation F1"].value == pytest.approx(pooled)
    paper = table(view(experiment, "tables"), "systems")[0]
    assert paper["Cross-validation"].value == pytest.approx(pooled)
    progress = view(experiment, "progress")
    assert tiles(progress)["Best configuration, macro F1"].value == f"{pooled:.3f}"
    (chart,) = (block for block in progress if isinstance(block, Plot))
    assert chart.marks[0].points[-1][1] == pytest.approx(pooled)


@pytest.mark.parametrize("others", ["running", "dropped"])
def test_a_configuration_with_one_fold_in_has_no_score_and_comes_last(experiment, others):
    first, *rest = experiment.trials()[:3]
    rewrite(experiment, first, dev_f1=1.0, counts={"all": (20, 20, 0)})
    for trial in rest:
        if others == "running":
            rewrite(experiment, trial, status="running")
        else:
            (experiment.root / "records" / f"{trial.trial_id}.json").delete()
    *_, last = standings(experiment.trials(), experiment.manifest().space)
    assert (last.config_id, last.score, last.is_ranked) == (first.config_id, None, False)
    assert last.status == {"running": "running", "dropped": "incomplete"}[others]
    assert "1.000" not in command("status", experiment.root)
