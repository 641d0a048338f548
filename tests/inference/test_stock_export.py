"""The options of an export. `test_every_road.py` checks what it predicts."""

import pytest

import idiomsearch
from idiomsearch.errors import InputError
from tests import tiny
from tests.inference.experiments import add_ensemble


def test_an_unknown_format_is_refused(trained, tmp_path):
    with pytest.raises(InputError, match='Did you mean "transformers"'):
        idiomsearch.Experiment(str(trained.root)).export(tmp_path, format="transformer")


def test_a_budget_takes_the_best_members_that_fit(trained):
    trials = {trial.trial_id: trial.outcome for trial in trained.trials()}
    tokens = sum(len(f"{r['target']} {r['mwe']}".split()) + 3 for r in tiny.task_rows()[:136]) / 136
    layer = 4 * (32 * 32 + 32) + 2 * 32 * 48 + 48 + 32 + 4 * 32
    assert trials["t0003"].gflops == pytest.approx(2 * 2 * layer * tokens / 1e9)
    budget = 2.5 * trials["t0002"].gflops
    names = [m.name for m in add_ensemble(trained, "cheap", max_gflops=budget).members]
    left = budget - sum(trials[name].gflops for name in names)
    assert names[0] == max(trials, key=lambda name: trials[name].dev_f1)
    assert 0 <= left < min(trials[name].gflops for name in trials.keys() - names)
    with pytest.raises(InputError, match="the cheapest member costs"):
        add_ensemble(trained, "free", max_gflops=1e-9)
