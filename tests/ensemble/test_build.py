import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from sklearn.metrics import f1_score

from idiomsearch.ensemble.build import build_ensemble
from idiomsearch.errors import InputError, StorageError
from idiomsearch.experiment.ensembles import (
    list_ensembles,
    member_trials,
    read_ensemble,
    trials_of,
)
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.retention import Retention
from tests.ensemble.helpers import build, expected, retrain, rows_of, stored, trial_probabilities
from tests.synthetic import make_experiment


@pytest.fixture
def experiment(tmp_path):
    """t0002 collapsed and t0003 is its reseed; t0005 is pruned and t0007 failed."""
    return make_experiment(tmp_path / "a", proposals=7, holdout=6)


def f1(experiment, split, labels):
    gold = rows_of(experiment.examples(), split)["label"]
    return pytest.approx(f1_score(gold, labels, average="macro"))


def rewrite(experiment, trial_id, change):
    file = experiment.predictions_file(trial_id)
    file.write_table(change(file.read_table()))


def test_scores_equal_scikit_learns_on_the_stored_predictions(experiment):
    record = build(experiment, method="mean", rules=["capitalised"])
    dev, holdout = stored(experiment, "dev"), stored(experiment, "holdout")
    assert record.scores["fitted"].f1 == f1(experiment, "dev", dev["label"])
    assert record.scores["estimated"].f1 == f1(experiment, "dev", dev["estimated_label"])
    assert record.scores["holdout"].f1 == f1(experiment, "holdout", holdout["label"])
    mean = trial_probabilities(experiment, [member.name for member in record.members], "dev")
    assert record.without_rules["fitted"].f1 == f1(experiment, "dev", mean < 0.5)

    examples = experiment.examples()
    commoner = np.bincount(rows_of(examples, "train")["label"]).argmax()
    baselines = {baseline.name: baseline.scores["dev"].f1 for baseline in record.baselines}
    assert baselines["majority_class"] == f1(experiment, "dev", [commoner] * len(dev))
    assert baselines["rules_only"] == f1(experiment, "dev", rows_of(examples, "dev")["capitalised"])


def test_the_default_has_no_rules_but_reports_each_and_every_combiner(experiment):
    record = build(experiment)
    assert set(stored(experiment, "test")["decided_by"].to_pylist()) == {"model"}
    effects = {effect.rule: effect.applied for effect in record.rule_effects}
    assert effects == {"capitalised": False, "pool": False, "capitalised + pool": False}
    assert {"vote", "stacker"} < {row.method for row in record.comparison}


def test_only_the_default_ensemble_is_the_summary(experiment):
    default = build(experiment)
    build(experiment, name="a-vote", method="vote")
    assert list_ensembles(experiment) == ["default", "a-vote"]
    assert read_ensemble(experiment) == default
    assert json.loads((experiment.root / "summary.json").read_bytes())["name"] == "default"
    with pytest.raises(InputError, match='Did you mean "a-vote"'):
        read_ensemble(experiment, "avote")


def test_only_complete_trials_can_be_members(experiment):
    record = build(experiment, method="mean", member_threshold=0)
    assert {m.name for m in record.members} == {"t0000", "t0001", "t0003", "t0004", "t0006"}
    with pytest.raises(InputError, match=r't0002: this trial is collapsed.*instead: "t0000"'):
        build(experiment, members=["t0002"])


def test_without_a_complete_trial_there_is_an_error_and_no_ensemble(tmp_path):
    empty = make_experiment(tmp_path, proposals=3, statuses=["pruned", "unstable", "running"])
    with pytest.raises(InputError, match="no trial is complete"):
        build(empty)
    assert list_ensembles(empty) == []


def test_predictions_are_joined_by_split_and_id(experiment):
    build(experiment, name="before")
    for trial_id in ("t0000", "t0003", "t0004"):
        rewrite(experiment, trial_id, lambda table: table.sort_by("idiomatic_probability"))
    build(experiment)
    for split in ("dev", "test"):
        assert stored(experiment, split).equals(stored(experiment, split, "before"))


def test_a_trial_that_lacks_a_dev_prediction_is_left_out_and_named(experiment):
    rewrite(experiment, "t0001", lambda table: table[1:])
    record = build(experiment)
    assert "t0001" not in [member.name for member in record.members]
    assert any("t0001 are damaged" in caveat for caveat in record.caveats)
    with pytest.raises(StorageError, match="t0001 are damaged"):
        build(experiment, members=["t0001"])


def test_a_split_that_a_member_lacks_is_left_out_and_named(experiment):
    rewrite(experiment, "t0001", lambda table: table.filter(pc.field("split") != "test"))
    record = build(experiment, method="vote", members=["t0000", "t0001"])
    assert record.splits == ("holdout", "dev")
    assert any("test: No predictions are stored" in caveat for caveat in record.caveats)
    assert "test" in build(experiment, members=["t0000"]).splits


def test_holdout_labels_change_nothing_but_the_holdout_score(experiment):
    before, examples = build(experiment), experiment.examples().to_pandas()
    examples.loc[examples.split == "holdout", "label"] = 1 - examples.label
    experiment.write_examples(pa.Table.from_pandas(examples, experiment.examples().schema))
    after = build(experiment)
    assert (after.combiners, after.comparison) == (before.combiners, before.comparison)
    assert after.scores["holdout"].f1 < 0.5 < before.scores["holdout"].f1


@pytest.mark.parametrize("method", ["auto", "stacker"])
@pytest.mark.parametrize(("expressions", "rows", "proposals"), [(1, 1, 1), (1, 12, 2), (3, 4, 1)])
def test_a_tiny_dev_set_still_gives_an_ensemble(tmp_path, method, expressions, rows, proposals):
    tiny = make_experiment(
        tmp_path, proposals=proposals, expressions=expressions, rows_per_expression=rows
    )
    record = build(tiny, method=method)
    assert len(stored(tiny, "test")) == expressions * rows
    assert (record.scores["estimated"] is None) == (expressions == 1)
    assert any("too few rows" in c for c in record.caveats) == (method == "stacker")


def test_a_cross_validated_member_is_a_complete_set_of_folds(tmp_path):
    folded = make_experiment(tmp_path, proposals=2, statuses=["collapsed", "complete"], folds=3)
    (folded.root / "records" / "t0006.json").delete()
    record = build(folded)
    ids = ("t0001", "t0002", "t0003")  # the reseed of the first fold, and the other two
    assert [member.trial_ids for member in record.members] == [ids]
    for split in ("cross-validation", "test"):
        mean = trial_probabilities(folded, ids, split)
        assert stored(folded, split)["idiomatic_probability"].to_numpy() == expected(record, mean)


def test_a_complete_retrained_trial_takes_its_originals_place(experiment):
    second = retrain(experiment, retrain(experiment, "t0000"))
    retrain(experiment, "t0001", status="collapsed")
    record = build(experiment, method="mean", members=["t0000", "t0001"])
    assert {member.name for member in record.members} == {second, "t0001"}


def test_borrowed_members_are_spared_while_an_ensemble_uses_them(experiment, tmp_path):
    lender = make_experiment(tmp_path / "b", proposals=2, holdout=6, seed=1)
    record = build(experiment, lender, method="mean", members=["t0000", "b:t0000"])
    both = [trial_probabilities(e, ["t0000"], "test") for e in (experiment, lender)]
    ours = stored(experiment, "test")["idiomatic_probability"].to_numpy()
    assert ours == expected(record, np.mean(both, axis=0))
    assert member_trials(experiment) == member_trials(lender) == {"t0000"}

    moved = ExperimentFolder(shutil.copytree(tmp_path / "a", tmp_path / "moved"))
    homes = {m.name: trials_of(moved, m)[0].root for m in record.members}
    assert homes == {"t0000": moved.root, "b:t0000": lender.root}

    build(experiment, members=["t0001"])
    assert (member_trials(experiment), member_trials(lender)) == ({"t0001"}, set())


def test_experiments_on_other_data_are_refused(experiment, tmp_path):
    with pytest.raises(InputError, match="its train and dev data is not that of"):
        build(experiment, make_experiment(tmp_path / "b", proposals=1, data_seed=5))


def test_a_split_with_other_sentences_in_another_experiment_is_left_out(experiment, tmp_path):
    other = make_experiment(tmp_path / "b", proposals=1, holdout=6)
    manifest = other.manifest()
    checksums = manifest.checksums | {"test": "other"}
    other.write_manifest(manifest.model_copy(update={"checksums": checksums}))
    assert build(experiment, other, members=["b:t0000"]).splits == ("holdout", "dev")


def test_the_one_shot_rule_is_refused_in_zero_shot(experiment):
    with pytest.raises(InputError, match="zero-shot"):
        build(experiment, rules=["one_shot"])


def test_a_budget_of_nothing_spares_what_any_ensemble_uses(tmp_path):
    home, borrower = (
        make_experiment(tmp_path / name, proposals=4, statuses=["complete"], weights=True)
        for name in "ab"
    )
    build(home, name="named", members=["t0001"])
    build(borrower, home, members=["a:t0003"])
    Retention(home, 0, home.trials()).enforce()
    assert [t.trial_id for t in home.trials() if home.has_weights(t)] == ["t0001", "t0003"]


def test_a_default_that_goes_back_to_the_spaces_settings_says_what_it_drops(experiment, caplog):
    build(experiment, rules=["capitalised"])
    assert not caplog.text
    build_ensemble([experiment], experiment.manifest().space.ensemble)
    assert "had rules=['capitalised']" in caplog.text


def test_scored_rows_that_are_in_training_are_counted_beside_the_scores(experiment):
    assert not any("also in the training data" in caveat for caveat in build(experiment).caveats)
    examples = experiment.examples()
    leak = (
        rows_of(examples, "dev")[:1]
        .set_column(0, "split", [["train"]])
        .set_column(1, "role", [["train"]])
    )
    experiment.write_examples(pa.concat_tables([leak, examples]))
    caveats = " ".join(build(experiment).caveats)
    copies = (
        pc.utf8_lower(rows_of(examples, "dev")["target"])
        .to_pylist()
        .count(leak["target"][0].as_py().lower())
    )
    assert f"dev: {copies} of the 160 rows have a sentence" in caveats
    assert "dev: 8 of the 160 rows have an expression" in caveats
