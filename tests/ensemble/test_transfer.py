import pyarrow.compute as pc
import pytest

from idiomsearch.ensemble.transfer import transfer_ensemble
from idiomsearch.errors import InputError
from idiomsearch.experiment.ensembles import member_trials, read_ensemble
from tests.ensemble.helpers import build, expected, retrain, stored, trial_probabilities
from tests.synthetic import make_experiment

PAIR = {"members": ["t0000", "t0001"]}


def test_a_refit_keeps_the_weights_and_takes_its_rules_from_the_new_data(tmp_path):
    source = make_experiment(tmp_path / "a", proposals=2, one_shot=True, holdout=12)
    target = make_experiment(tmp_path / "b", proposals=4, one_shot=True, data_seed=3)
    old = build(source, method="stacker", rules=["one_shot"], **PAIR)
    mapping = {"t0000": "t0004", "t0001": "t0000"}
    new = transfer_ensemble(old, target, mapping)
    assert read_ensemble(target) == new
    assert new.combiners["*"].weights == {
        mapping[name]: weight for name, weight in old.combiners["*"].weights.items()
    }
    shots = target.examples().filter(pc.field("one_shot")).to_pandas().groupby("expression").label
    assert new.rules.one_shot_labels == shots.first()[shots.nunique() == 1].to_dict()
    assert (new.scores["estimated"], new.comparison) == (None, ())
    assert f"{old.scores[old.quote].f1:.3f}" in " ".join(new.caveats)


def test_retraining_one_member_leaves_the_others_in_place(tmp_path):
    home = make_experiment(tmp_path, proposals=4)
    old = build(home, method="mean", **PAIR)
    new_id = retrain(home, "t0000", like="t0004")
    transfer_ensemble(old, home, {"t0000": new_id})
    assert member_trials(home) == {new_id, "t0001"}
    mean = trial_probabilities(home, ["t0004", "t0001"], "test")
    assert stored(home, "test")["idiomatic_probability"].to_numpy() == expected(old, mean)


def test_borrowed_members_with_the_same_id_are_told_apart(tmp_path):
    home, lender, target = (make_experiment(tmp_path / n, proposals=2, seed=ord(n)) for n in "abc")
    old = build(home, lender, method="mean", members=["t0000", "b:t0000"])
    new = transfer_ensemble(old, target, {"t0000": "t0000", f"{lender.root}:t0000": "t0001"})
    assert {(m.name, m.experiment) for m in new.members} == {("t0000", None), ("t0001", None)}


def test_a_target_without_dev_gets_predictions_and_no_scores(tmp_path):
    source, target = (make_experiment(tmp_path / name, proposals=1) for name in "ab")
    target.write_examples(target.examples().filter(pc.field("split") != "dev"))
    new = transfer_ensemble(build(source), target, {"t0000": "t0000"})
    assert (new.splits, new.scores["fitted"]) == (("test",), None)


def test_a_member_with_no_successor_is_not_taken_for_the_trial_of_its_number(tmp_path):
    source = make_experiment(tmp_path / "a", proposals=1)
    target = make_experiment(tmp_path / "b", proposals=3, seed=1)
    with pytest.raises(InputError, match="t0000 is gone, or is not the trial"):
        transfer_ensemble(build(source), target, {})
