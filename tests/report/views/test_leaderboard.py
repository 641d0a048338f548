"""Objectives, costs, the user's own parameters, and pruned or resumed trials."""

import re

import pytest

from idiomsearch.experiment.lease import Lease
from idiomsearch.experiment.standings import describe
from idiomsearch.report.site import Site
from idiomsearch.report.study import export_studies
from idiomsearch.report.views import VIEWS
from idiomsearch.tables.table import cell_text
from tests.report.helpers import rewrite, table, tiles, view, with_ensemble, with_own_parts
from tests.synthetic import make_experiment


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    made = make_experiment(tmp_path_factory.mktemp("own"), proposals=8, statuses=["complete"])
    return with_own_parts(with_ensemble(made))


def plot(blocks, name):
    return next((block for block in blocks if getattr(block, "name", "") == name), None)


def test_the_best_is_that_of_the_objective_in_every_view(own):
    best, blocks = max(own.trials(), key=lambda t: t.outcome.objective), view(own, "leaderboard")
    first = table(blocks, "configurations")[0]
    assert first["Configuration"].text == best.config_id
    assert first["Dev accuracy"].value == best.outcome.objective
    assert first["Dev F1"].value == best.outcome.dev_f1
    assert table(blocks, "trials")[0]["Trial"].text == best.trial_id
    (line,) = (m for m in plot(blocks, "parallel_coordinates").marks if m.legend == "best")
    assert line.tips == [f"{best.config_id}: {best.outcome.objective:.3f}"]
    assert table(view(own, "tables"), "systems")[0]["System"] == f"best trial ({best.trial_id})"
    tile = tiles(view(own, "progress"))["Best configuration, accuracy"]
    assert (tile.value, tile.detail) == (f"{best.outcome.objective:.3f}", best.trial_id)


def test_importance_is_that_for_the_objective(tmp_path):
    made = make_experiment(tmp_path, proposals=30, statuses=["complete"], expressions=2)
    for trial in with_own_parts(made).trials():
        plain, span = trial.configuration.input_form == "plain", trial.configuration.head == "span"
        rewrite(made, trial, dev_f1=0.5 + 0.3 * plain, objective=0.5 + 0.3 * span)
    assert plot(view(made, "leaderboard"), "importance").y.ticks[0][1] == "Head"


def test_costs_are_shown_where_they_were_recorded(own, finished):
    blocks, trials = view(own, "leaderboard"), own.trials()
    costs = {
        row["Configuration"].text: (cell_text(row["Size"]), row["GFLOPs"].value)
        for row in table(blocks, "configurations")
    }
    assert costs == {trial.config_id: ("278M", trial.outcome.gflops) for trial in trials}
    line, dots = plot(blocks, "cost").marks
    assert sorted(dots.points) == [(t.outcome.gflops, t.outcome.dev_f1) for t in trials]
    assert line.points[-1] == max(dots.points, key=lambda point: point[1])

    blocks = view(finished, "leaderboard")
    assert plot(blocks, "cost") is None and "GFLOPs" not in table(blocks, "configurations")[0]


def test_the_users_parameter_is_shown_only_where_it_is_used(own):
    rows = table(view(own, "leaderboard"), "trials")
    shown = {row["Trial"].text: cell_text(row["Focal: gamma"]) for row in rows}
    assert (shown["t0000"], shown["t0001"], shown["t0003"]) == ("–", "0.25", "0.75")
    site = Site([str(own.root)])
    for name in VIEWS:
        assert not re.search(r"\b(nan|None|unset)\b", site.view({"view": name})), name
    assert "focal__gamma" in site.view({"view": "trial", "trial": "t0001"})
    assert b"focal__gamma" in export_studies([w.results() for w in site.watchers.values()])


def test_a_pruned_configuration_has_its_score_and_numbers_are_the_terminals(finished):
    pruned = next(trial for trial in finished.trials() if trial.status == "pruned")
    rows = table(view(finished, "leaderboard"), "configurations")
    (row,) = (row for row in rows if row["Status"].text == "pruned")
    assert cell_text(row["Dev F1"]) == f"{pruned.outcome.dev_f1:.3f}"
    in_the_terminal = describe(pruned.configuration, ["learning_rate"])
    assert f"learning_rate={cell_text(row['Learning rate'])}" == in_the_terminal


def test_a_resumed_trials_time_leaves_out_the_pause(tmp_path):
    experiment = make_experiment(tmp_path, proposals=1, statuses=["running"])
    experiment.write_trial(experiment.trials()[0].model_copy(update={"attempts": 2}))
    with Lease(experiment.root):
        (row,) = table(view(experiment, "progress"), "running")
    assert row["Time"].value == 30
