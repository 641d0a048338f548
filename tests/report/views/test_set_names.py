"""No page passes folds or training rows off as the data's own dev."""

import pytest

from idiomsearch.report.blocks import Note, Picker
from idiomsearch.report.site import Site
from idiomsearch.tables.render import caption
from idiomsearch.tables.table import Table
from tests.report.helpers import rewrite, table, tiles, view, with_ensemble
from tests.synthetic import make_experiment

SMALL = {"proposals": 1, "statuses": ["complete"], "rows_per_expression": 2}


def captions(blocks):
    return {block.name: caption(block) for block in blocks if isinstance(block, Table)}


def test_folds_of_train_and_dev_are_called_cross_validation(tmp_path):
    found = captions(view(make_experiment(tmp_path / "run", folds=2, **SMALL), "tables"))
    for name in ("systems", "by_head", "languages_cross-validation", "models"):
        assert "cross-validation: A search chose" in found[name]
        assert "dev" not in found[name].replace("deviation", "")


def test_a_trials_score_is_given_as_that_of_its_fold(tmp_path):
    experiment = make_experiment(tmp_path, folds=2, **SMALL)
    assert "Macro F1 on fold 1" in tiles(view(experiment, "trial", trial="t0001"))
    blocks = view(experiment, "mistakes")
    menu = next(block for block in blocks if isinstance(block, Picker) and block.key == "system")
    assert menu.options["t0001"].endswith("on fold 1)")


@pytest.mark.parametrize(("folds", "name"), [(2, "Cross-validation"), (None, "Validation")])
def test_training_rows_are_called_cross_validation_only_with_folds(tmp_path, folds, name):
    experiment = make_experiment(tmp_path, folds=folds, hold_out_dev=True, holdout=4, **SMALL)
    assert list(table(view(experiment, "tables"), "systems")[0])[-2:] == [name, "Dev"]


def test_an_ensemble_that_is_called_dev_keeps_its_name(tmp_path):
    experiment = make_experiment(tmp_path, hold_out_dev=True, holdout=4, **SMALL)
    assert "Ensemble dev" in tiles(view(with_ensemble(experiment, "dev"), "ensemble"))


@pytest.mark.parametrize("name", ["ensemble", "tables"])
def test_a_missing_fold_is_given_as_the_reason_for_no_scores(tmp_path, name):
    experiment = make_experiment(tmp_path, folds=2, **SMALL)
    rewrite(experiment, experiment.trials()[1], status="failed")
    notes = (block.text for block in view(experiment, name) if isinstance(block, Note))
    assert "no configuration is complete on every fold" in " ".join(notes)


def test_a_comparison_names_the_systems_whose_scores_are_of_another_kind(tmp_path):
    kinds = {"plain": {"expressions": 6}, "folded": {"folds": 2}, "shot": {"one_shot": True}}
    roots = [str(make_experiment(tmp_path / n, **SMALL, **kinds[n]).root) for n in kinds]
    found = captions(Site(roots).blocks({"view": "experiments"}))
    assert "experiments_cross-validation" in found
    assert (
        "shot (best trial) on dev: 40 of the 40 rows have an expression" in found["experiments_dev"]
    )
    assert "plain (best trial) on dev: It has fewer than 10 expressions" in found["experiments_dev"]
