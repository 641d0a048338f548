import re
import statistics

import pyarrow.compute as pc
import pytest
from sklearn import metrics

from idiomsearch.config.ensemble import EnsembleSettings
from idiomsearch.ensemble.build import build_ensemble
from idiomsearch.experiment.ensembles import read_ensemble
from idiomsearch.experiment.lease import Lease
from idiomsearch.report.blocks import Note
from idiomsearch.report.plots import Plot
from idiomsearch.report.site import Site
from idiomsearch.report.views import TABS, VIEWS
from idiomsearch.tables.render import caption
from idiomsearch.tables.table import Table
from tests.report.helpers import predicted, rewrite, rows_of, table, tiles, view, with_ensemble
from tests.synthetic import make_experiment


def f1(experiment, trial_id, split):
    gold = [row["label"] for row in rows_of(experiment, split)]
    return metrics.f1_score(gold, predicted(experiment, trial_id, split), average="macro")


def note(blocks, name):
    return caption(next(b for b in blocks if getattr(b, "name", "") == name))


def configure(experiment, trial, **parameters):
    configuration = type(trial.configuration)(**parameters)
    changes = {"configuration": configuration, "config_id": configuration.config_id}
    experiment.write_trial(trial.model_copy(update=changes))


@pytest.mark.parametrize(
    "shape",
    [
        {"statuses": []},
        {"statuses": ["failed"]},
        {"statuses": ["running"]},
        {"statuses": ["unstable"], "proposals": 1},
        {"statuses": ["complete"], "proposals": 1, "expressions": 1, "rows_per_expression": 1},
        {"statuses": ["complete"], "proposals": 2, "folds": 2},
        {"statuses": ["complete"], "proposals": 2, "languages": [""]},
    ],
    ids=str,
)
def test_every_view_says_something_about_an_unusual_experiment(tmp_path, shape):
    site = Site([str(make_experiment(tmp_path, **{"proposals": 3} | shape).root)])
    for name in TABS:
        html = site.view({"view": name})
        assert "<section" in html or 'class="note' in html, name
        assert not re.search(r"\b(nan|inf|None)\b", html), name


def test_trials_that_never_scored_dev_are_shown_on_the_splits_that_they_did(tmp_path):
    experiment = make_experiment(tmp_path, proposals=2, statuses=["complete"], holdout=4)
    experiment.write_examples(experiment.examples().filter(pc.field("split") != "dev"))
    for trial in experiment.trials():
        rewrite(experiment, trial, dev_f1=None, f1_by_language={}, curve=())
    site = Site([str(experiment.root)])
    assert all(site.view({"view": name}) for name in VIEWS)
    (row,) = table(site.blocks({"view": "tables"}), "systems")
    assert row["Holdout"].value == pytest.approx(f1(experiment, "t0000", "holdout"))


def test_time_left_is_the_mean_proposal_times_those_to_come(tmp_path):
    experiment = make_experiment(
        tmp_path, proposals=3, statuses=["complete", "complete", "running"]
    )
    experiment.write_manifest(experiment.manifest().model_copy(update={"proposals": 12}))
    with Lease(experiment.root):
        blocks = view(experiment, "progress")
    # Nine proposals of 65 s, and 35 s more of the one that has run for 30.
    assert tiles(blocks)["Time left"].value == "≈ 10 min"
    assert tiles(blocks)["Search"].value == "Running"
    assert [row["Trial"].text for row in table(blocks, "running")] == ["t0002"]
    assert tiles(view(experiment, "progress"))["Search"].value == "Interrupted"


def test_failures_are_grouped_by_cause(tmp_path):
    experiment = make_experiment(tmp_path, proposals=3, statuses=["failed"])
    rewrite(experiment, experiment.trials()[0], reason="out of memory")
    blocks = view(experiment, "progress")
    causes = [(row["Cause"], row["Trials"]) for row in table(blocks, "failures")]
    assert causes == [("RuntimeError: an invented failure", 2), ("out of memory", 1)]
    assert any(isinstance(block, Note) and "3 failed" in block.text for block in blocks)


def test_a_configuration_shows_the_mean_and_spread_of_its_seeds(finished):
    best = table(view(finished, "leaderboard"), "configurations")[0]
    ours = [t for t in finished.trials() if t.config_id == best["Configuration"].text]
    scores = [f1(finished, t.trial_id, "dev") for t in ours if t.status == "complete"]
    assert best["Dev F1"].value == pytest.approx(statistics.fmean(scores))
    assert best["Dev F1"].spread == pytest.approx(statistics.stdev(scores))


def test_the_parameter_that_decides_the_score_is_the_most_important(tmp_path):
    experiment = make_experiment(tmp_path, proposals=30, statuses=["complete"], expressions=2)
    for number, trial in enumerate(experiment.trials()):
        good = trial.configuration.input_form == "plain"
        rewrite(experiment, trial, dev_f1=0.5 + 0.3 * good + number / 1000)
    plot = next(
        b for b in view(experiment, "leaderboard") if getattr(b, "name", "") == "importance"
    )
    assert plot.y.ticks[0][1] == "Input form"


def test_a_parameter_that_only_one_head_reads_is_not_shown_for_the_others(tmp_path):
    experiment = make_experiment(tmp_path, proposals=3, statuses=["complete"])
    span, plain, tagged = experiment.trials()
    configure(experiment, span, head="span")
    configure(experiment, plain, head="neamer", feature_entity=False)
    configure(experiment, tagged, head="neamer")
    rows = table(view(experiment, "leaderboard"), "trials")
    shown = {row["Trial"].text: row["Feature entity"] for row in rows}
    assert shown == {"t0000": None, "t0001": "no", "t0002": "yes"}


def test_collapses_count_in_the_rates_and_each_chain_is_listed(finished):
    blocks = view(finished, "stability")
    assert tiles(blocks)["Collapse rate"].detail == "7 of 22 trials"
    assert table(blocks, "success_by_rate")[0]["All"].of == (15, 22)
    chains = [[tag.text for tag in row["Chain"]] for row in table(blocks, "reseeds")]
    assert chains == [["collapsed", "complete"], ["collapsed"] * 5, ["collapsed", "complete"]]


def test_a_head_without_a_learning_rate_is_not_shown_under_one(tmp_path):
    experiment = make_experiment(tmp_path, proposals=2, statuses=["complete"])
    first, second = experiment.trials()
    configure(experiment, first, head="ridge")
    configure(experiment, second, head="span", learning_rate=1e-3)
    blocks = view(experiment, "stability")
    (row,) = table(blocks, "success_by_rate")
    assert list(row) == ["Backbone", "0.001", "All"]
    assert (row["0.001"].of, row["All"].of) == ((1, 1), (2, 2))
    (plot,) = (block for block in blocks if isinstance(block, Plot))
    assert [x for m in plot.marks if m.kind == "dots" for x, _ in m.points] == [1e-3]

    configure(experiment, second, head="ridge", input_form="plain")
    assert "learning rate" not in Site([str(experiment.root)]).view({"view": "stability"})


def test_a_chain_of_reseeds_has_no_learning_rate_if_its_head_has_none(tmp_path):
    experiment = make_experiment(tmp_path, proposals=1, statuses=["collapsed"])
    configure(experiment, experiment.trials()[0], head="ridge")
    assert table(view(experiment, "stability"), "reseeds")[0]["Learning rate"] is None


def test_a_collapse_before_any_score_is_counted_but_not_drawn(tmp_path):
    experiment = make_experiment(tmp_path, proposals=1, statuses=["collapsed"])
    rewrite(experiment, experiment.trials()[0], dev_f1=None, curve=())
    plot = next(block for block in view(experiment, "stability") if isinstance(block, Plot))
    assert sum(len(marks.points) for marks in plot.marks if marks.kind == "dots") == 1
    assert "Not drawn: 1 trial that collapsed before any score" in plot.note


def test_disagreement_is_the_share_of_rows_that_two_members_label_differently(finished):
    first, second = (member.name for member in read_ensemble(finished).members[:2])
    apart = metrics.hamming_loss(*(predicted(finished, name, "dev") for name in (first, second)))
    assert table(view(finished, "ensemble"), "disagreement")[0][second].value == pytest.approx(
        apart
    )


def test_the_error_analysis_agrees_with_scikit_learn(finished):
    rows, said = rows_of(finished, "dev"), predicted(finished, "t0000", "dev")
    gold, blocks = [row["label"] for row in rows], view(finished, "mistakes", system="t0000")
    matrix = [
        [row["Called idiomatic"].text, row["Called literal"].text]
        for row in table(blocks, "confusion_dev")
    ]
    assert matrix == metrics.confusion_matrix(gold, said).tolist()

    english = [(r["label"], s) for r, s in zip(rows, said, strict=True) if r["language"] == "EN"]
    expected = metrics.f1_score(*zip(*english, strict=True), average="macro")
    assert table(blocks, "by_language_dev")[0]["Macro F1"].value == pytest.approx(expected)

    probabilities = predicted(finished, "t0000", "dev", "idiomatic_probability")
    area = metrics.roc_auc_score([label == 0 for label in gold], probabilities)
    assert f"{area:.3f}" in next(b for b in blocks if isinstance(b, Plot)).note

    wrong = [row["Wrong"].text for row in table(blocks, "by_expression_dev")]
    assert wrong == sorted(wrong, reverse=True)
    assert sum(wrong) == metrics.zero_one_loss(gold, said, normalize=False)


def test_a_folds_trial_is_judged_on_its_own_rows_only(tmp_path):
    experiment = make_experiment(tmp_path, proposals=1, statuses=["complete"], folds=2)
    shown = tiles(view(experiment, "mistakes", system="t0001"))
    assert shown["Rows"].value == "80"
    assert (
        shown["Macro F1 on cross-validation"].value
        == f"{experiment.trials()[1].outcome.dev_f1:.3f}"
    )


def test_every_dev_score_is_marked_as_selected_and_no_hold_out_score_is(finished):
    checked = 0
    for name in VIEWS:
        for block in view(finished, name):
            if isinstance(block, Table | Plot):
                words = (
                    block.columns if isinstance(block, Table) else [block.x.label, block.y.label]
                )
                if any(word.startswith("Dev") for word in words):
                    assert {"selected", "estimated"} & {c.kind for c in block.caveats}, block.name
                    checked += 1
    assert checked > 10
    held_out = tiles(view(finished, "mistakes", split="holdout"))["Macro F1 on holdout"]
    assert held_out.caveats[0].kind == "held_out"


def test_heads_are_compared_with_all_else_equal_where_the_search_allows_it(tmp_path):
    experiment = make_experiment(tmp_path, proposals=3, statuses=["complete"], holdout=4)
    best, middle, worst = sorted(experiment.trials(), key=lambda trial: -trial.outcome.dev_f1)
    configure(experiment, best, head="span", learning_rate=1e-4, input_form="plain")
    configure(experiment, middle, head="span", learning_rate=1e-5)
    configure(experiment, worst, head="first_token", learning_rate=1e-5)
    blocks = view(experiment, "tables")

    scores = {row["Head"]: row["Holdout"].value for row in table(blocks, "by_head")}
    expected = {"span": middle, "first_token": worst}
    assert scores == pytest.approx(
        {k: f1(experiment, t.trial_id, "holdout") for k, t in expected.items()}
    )
    (pair,) = table(blocks, "by_head_paired_holdout")
    assert pair["Difference"].value == pytest.approx(scores[pair["First"]] - scores[pair["Second"]])
    assert "All other hyperparameters are the same" in note(blocks, "by_head")
    assert "other hyperparameters differ" in note(blocks, "by_input_form")


def test_training_labels_are_counted_by_feature(finished):
    capitalised = [row["label"] for row in rows_of(finished, "train") if row["capitalised"]]
    rows = {row["Feature"]: row for row in table(view(finished, "tables"), "feature_labels")}
    counts = rows["Capitalised"]["Idiomatic"], rows["Capitalised"]["Not idiomatic"]
    assert counts == (capitalised.count(0), capitalised.count(1))
    assert rows["All"]["Total"] == 160


def test_experiments_are_paired_only_on_the_same_rows(tmp_path):
    shape = {"proposals": 1, "statuses": ["complete"]}
    first = make_experiment(tmp_path / "a" / "run", **shape)
    second = make_experiment(tmp_path / "b" / "run", seed=1, **shape)
    other = make_experiment(tmp_path / "other", data_seed=5, **shape)
    blocks = Site([str(e.root) for e in (first, second, other)]).blocks({"view": "experiments"})
    rows = table(blocks, "experiments_dev")
    names = [f"{name} (best trial)" for name in ("run", "run~2", "other")]
    assert [row["System"] for row in rows] == names
    (pair,) = table(blocks, "compared_dev")
    gap = f1(first, "t0000", "dev") - f1(second, "t0000", "dev")
    assert pair["Difference"].value == pytest.approx(gap)
    assert "different true labels" in blocks[-1].text


def test_an_ensemble_still_shows_when_a_members_experiment_is_gone(tmp_path):
    shape = {"proposals": 2, "statuses": ["complete"]}
    home = with_ensemble(make_experiment(tmp_path / "home", **shape))
    lender = make_experiment(tmp_path / "lender", seed=1, **shape)
    settings = EnsembleSettings(method="mean", top_members=4, estimate_folds=2)
    build_ensemble([home, lender], settings, "joint")
    lender.root.delete()
    assert len(table(view(home, "ensemble", ensemble="joint"), "weights")) == 4
    assert sum(row["Dev all"] is None for row in table(view(home, "tables"), "models")) == 2


def test_an_ensemble_with_rules_says_so_and_is_also_scored_without_them(tmp_path):
    experiment = make_experiment(tmp_path, proposals=3, statuses=["complete"], holdout=8)
    with_ensemble(experiment, rules=["capitalised", "pool"])
    record, blocks = read_ensemble(experiment), view(experiment, "tables")
    assert record.scores["holdout"].f1 != record.without_rules["holdout"].f1
    expected = {
        "ensemble default + rules": record.scores,
        "ensemble default, no rules": record.without_rules,
    }
    systems = {row["System"]: row for row in table(blocks, "systems")}
    languages = {row["System"]: row for row in table(blocks, "languages_holdout")}
    for label, scores in expected.items():
        assert systems[label]["Holdout"].value == pytest.approx(scores["holdout"].f1)
        assert systems[label]["Dev, estimated"].value == scores["estimated"].f1
        assert languages[label]["PT"].value == pytest.approx(scores["holdout"].by_language["PT"])
    assert "ensemble default + rules: The pool rule" in note(blocks, "systems")
    assert "holdout: It has fewer than 10 expressions (8)" in note(blocks, "paired_holdout")
    shown = [row["Value"] for row in table(view(experiment, "reproducibility"), "ensembles")]
    assert set(record.caveats) <= set(shown)


def test_a_head_that_never_trained_is_not_passed_over_in_silence(tmp_path):
    experiment = make_experiment(tmp_path, proposals=2, statuses=["complete", "unstable"])
    for trial in experiment.trials():
        configure(experiment, trial, head="span" if trial.status == "complete" else "first_token")
    words = note(view(experiment, "tables"), "by_head")
    assert "No run of first_token is complete (trials: 5 collapsed)" in words


def test_retraining_a_member_does_not_lower_the_collapse_rate(tmp_path):
    experiment = make_experiment(tmp_path, proposals=1, statuses=["collapsed"])
    again = {"trial_id": "t0002", "purpose": "retrain", "retrain_of": "t0001", "reseed_of": None}
    experiment.write_trial(experiment.trials()[1].model_copy(update=again))
    assert tiles(view(experiment, "stability"))["Collapse rate"].detail == "1 of 2 trials"
    facts = {r["Item"]: r["Value"] for r in table(view(experiment, "reproducibility"), "search")}
    assert facts["Collapse rate"] == "50.0% (1 of 2)"


def test_the_best_trial_has_an_estimate_to_set_beside_the_ensembles(tmp_path):
    finished = with_ensemble(make_experiment(tmp_path, proposals=6), estimate_folds=10)
    best = next(row for row in read_ensemble(finished).comparison if row.method == "best")
    row = table(view(finished, "tables"), "systems")[0]
    assert row["Dev"].value == pytest.approx(best.fitted.f1)
    assert row["Dev, estimated"].value == best.estimated.f1


def test_a_backbone_that_was_cut_short_is_not_named_as_the_whole(tmp_path):
    experiment = make_experiment(tmp_path, proposals=2, statuses=["complete"])
    for trial, layers in zip(experiment.trials(), (None, 6), strict=True):
        configure(experiment, trial, keep_layers=layers)
    names = {row["Backbone"] for row in table(view(experiment, "tables"), "by_backbone")}
    assert names == {"xlm-roberta-base", "xlm-roberta-base, 6-layer cut"}
