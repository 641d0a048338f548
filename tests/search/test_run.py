"""Whole searches, and what follows them."""

import shutil

import pandas as pd
import pytest
from sklearn.metrics import f1_score

import idiomsearch
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.standings import standings
from idiomsearch.inference.export import export_ensemble
from idiomsearch.search.options import RunOptions
from idiomsearch.search.retraining import refit, retrain
from tests import tiny
from tests.search.helpers import write_space

INLINE = RunOptions(executor="inline")
EDGE = 0.1  # over half of the seeds collapse at this learning rate


@pytest.fixture(scope="module")
def searched(tmp_path_factory, backbone, task):
    """One rate that learns, one at the edge of stability, and one that overflows."""
    folder = tmp_path_factory.mktemp("search")
    file = write_space(
        folder,
        backbone,
        task,
        {"learning_rate": [3e-3, EDGE, 1e30]},
        search={"seeds": [2, 3, 4], "reserve_seeds": list(range(10, 22)), "pruning": False},
        ensemble={"method": "stacker"},
        resources={"cpus": 1, "gpus": 0},
    )
    return idiomsearch.run_search(file, out=folder / "out", executor="inline")


@pytest.fixture(scope="module")
def trials(searched):
    return pd.read_parquet(f"{searched.path}/trials.parquet").set_index("trial_id")


def test_a_collapse_that_training_produced_is_made_good_on_a_reserve_seed(trials):
    edge = trials[trials.learning_rate == EDGE]
    rescued = edge[(edge.status == "complete") & edge.reseed_of.notna()]
    assert len(rescued) and (rescued.seed >= 10).all()
    collapsed = trials.loc[rescued.reseed_of]
    assert (collapsed.status == "collapsed").all()
    assert list(collapsed.config_id) == list(rescued.config_id)


def test_an_exhausted_reserve_leaves_the_configuration_unstable(searched, trials):
    overflowing = trials[trials.learning_rate == 1e30]
    assert sorted(overflowing.seed) == [2, 3, 4, *range(10, 22)]
    assert set(overflowing.reason) == {"the loss is not finite"}
    last = standings((folder := ExperimentFolder(searched.path)).trials(), folder.manifest().space)[
        -1
    ]
    assert (last.configuration.learning_rate, last.status, last.count("collapsed")) == (
        1e30,
        "unstable",
        15,
    )


def test_only_complete_trials_are_members(searched, trials):
    ensemble = searched.ensemble()
    assert ensemble.method == "stacker" and len(ensemble.members) >= 3
    assert set(trials.loc[list(ensemble.members)].status) == {"complete"}


def test_scores_are_scikit_learns_on_the_stored_predictions(searched, trials):
    gold = searched.examples().to_pandas()[["split", "id", "language", "label"]]
    predictions = pd.read_parquet(f"{searched.path}/predictions")
    joined = predictions.merge(gold, on=["split", "id"], suffixes=("", "_gold"))
    assert set(joined[joined.split == "test"].trial_id) == set(
        trials[trials.status == "complete"].index
    )
    for trial_id, rows in joined[joined.split == "dev"].groupby("trial_id"):
        assert len(rows) == 40
        for column, part in [("dev_f1", rows), ("dev_f1_PT", rows[rows.language == "PT"])]:
            expected = f1_score(part.label_gold, part.label, average="macro")
            assert trials.loc[trial_id, column] == pytest.approx(expected)

    ensemble = searched.ensemble()
    rows = ensemble.predictions.to_pandas().merge(gold, on=["split", "id"], suffixes=("", "_gold"))
    rows = rows[rows.split == "dev"]
    assert ensemble.fitted_f1 == pytest.approx(
        f1_score(rows.label_gold, rows.label, average="macro")
    )


def test_the_api_builds_an_ensemble_and_predicts_with_it(searched):
    vote = idiomsearch.build_ensemble(searched, name="vote", method="vote", top_members=3)
    assert (vote.method, len(vote.members)) == ("vote", 3)
    predictor = idiomsearch.Predictor.load(searched.path)
    assert predictor.predict("we saw truly red moon truly there .", "red moon").label == 0
    assert predictor.predict("we saw plainly red moon plainly there .", "red moon").label == 1
    with pytest.raises(idiomsearch.InputError, match='Did you mean "method"'):
        idiomsearch.build_ensemble(searched, metod="vote")


@pytest.fixture(scope="module")
def refitted(searched, tmp_path_factory):
    folder = tmp_path_factory.mktemp("refit")
    data = tiny.write_task(folder / "data", train=128, seed=1)
    idiomsearch.build_ensemble(searched, name="safe", members=_safe_members(searched))
    refit(ExperimentFolder(searched.path), "safe", data, ExperimentFolder(folder / "out"), INLINE)
    return folder / "out"


def test_a_refit_keeps_each_members_seed_and_stopping_point(searched, refitted):
    originals = {trial.trial_id: trial for trial in ExperimentFolder(searched.path).trials()}
    trials = ExperimentFolder(refitted).trials()
    assert [trial.retrain_of for trial in trials] == _safe_members(searched)
    for trial in trials:
        original = originals[trial.retrain_of]
        assert (trial.seed, trial.configuration) == (original.seed, original.configuration)
        assert trial.outcome.checkpoints["*"].epoch == original.outcome.checkpoints["*"].epoch
        assert trial.outcome.checkpoints["*"].step > original.outcome.checkpoints["*"].step


def test_a_member_without_weights_is_retrained_as_a_new_trial(refitted, tmp_path):
    experiment = ExperimentFolder(copy := shutil.copytree(refitted, tmp_path / "copy"))
    lost, kept = experiment.trials()
    # As when the original experiment's member was its first trial too.
    experiment.write_trial(kept.model_copy(update={"retrain_of": lost.trial_id}))
    before = idiomsearch.Experiment(copy).ensemble("safe")
    experiment.attempts_folder(lost.trial_id).delete()
    with pytest.raises(idiomsearch.InputError, match="retrain"):
        idiomsearch.Predictor.load(copy, "safe")
    with pytest.raises(idiomsearch.InputError, match="--set epochs: this key can't be set here"):
        retrain(experiment, "safe", INLINE, {"epochs": 1})
    record = retrain(experiment, "safe", INLINE, {"concurrency": 1})
    assert experiment.manifest().runs[-1].concurrency == 1
    new = experiment.trials()[-1]
    assert (new.trial_id, new.retrain_of) == ("t0003", lost.trial_id)
    assert experiment.has_weights(new)
    assert {member.name for member in record.members} == {kept.trial_id, new.trial_id}
    assert record.scores["fitted"].f1 == before.fitted_f1


def test_a_stored_experiment_cannot_grant_itself_remote_code(refitted, tmp_path):
    experiment = ExperimentFolder(shutil.copytree(refitted, tmp_path / "copy"))
    file = experiment.root / "experiment.json"
    file.write_bytes(file.read_bytes().replace(b'remote_code": false', b'remote_code": true'))
    with pytest.raises(idiomsearch.InputError, match="--trust-remote-code"):
        export_ensemble(experiment.root, tmp_path / "export", "safe")
    with pytest.raises(idiomsearch.InputError, match="--set trust_remote_code=true"):
        refit(
            experiment,
            "safe",
            "sample",
            ExperimentFolder(tmp_path / "out"),
            INLINE,
        )


def _safe_members(searched):
    trials = searched.trials().to_pandas()
    return list(trials[(trials.learning_rate == 3e-3) & (trials.status == "complete")].trial_id[:2])
