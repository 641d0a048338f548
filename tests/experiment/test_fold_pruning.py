import pytest

from idiomsearch.experiment.ensembles import read_ensemble
from idiomsearch.experiment.fold_pruning import why_behind
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.remaining_work import work_left
from idiomsearch.experiment.standings import standings
from tests import tiny
from tests.search.helpers import command, train_with, write_space
from tests.search.pretend_training import pretend
from tests.synthetic import make_experiment

SCORES = [
    [0.90, 0.90, 0.70, 0.70],  # the leader, whose first folds are the easy ones
    [0.84, 0.83, 0.99, 0.99],  # clearly behind on those, though above the leader's mean
    [0.87, 0.86, 0.67, 0.99],  # it takes three folds to be sure
    [0.80, 0.91, 0.65, 0.70],  # behind, but not steadily
]


@pytest.fixture
def search(tmp_path, backbone, monkeypatch):
    def run(**settings):
        train_with(
            monkeypatch, lambda job: pretend(job, f1=SCORES[job.trial.proposal][job.trial.fold])
        )
        task, rates = (
            tiny.write_task(tmp_path / "task"),
            {"learning_rate": [1e-5, 2e-5, 3e-5, 4e-5]},
        )
        data, ensemble = {"path": str(task), "folds": 4}, {"estimate_folds": 2}
        space = write_space(
            tmp_path, backbone, task, rates, data=data, search=settings, ensemble=ensemble
        )
        command("search", space, "--out", tmp_path / "out")
        return ExperimentFolder(tmp_path / "out")

    return run


def endings(experiment, purpose="search"):
    trials = [trial for trial in experiment.trials() if trial.purpose == purpose]
    return ["".join(t.status[0] for t in trials if t.proposal == n) for n in range(4)]


def test_a_configuration_clearly_behind_on_the_same_folds_skips_the_rest(search):
    experiment = search(seeds=[0, 1], finalists=1, finalist_seeds=[7])
    assert endings(experiment) == ["cccccccc", "cp", "ccp", "cccccccc"]
    assert endings(experiment, "finalist") == ["cccc", "", "", ""]
    ranked = [
        (s.trials[0].proposal, s.status)
        for s in standings(experiment.trials(), experiment.manifest().space)
    ]
    assert ranked == [(0, "complete"), (3, "complete"), (1, "pruned"), (2, "pruned")]
    pruned = next(trial for trial in experiment.trials() if trial.status == "pruned")
    assert "2 of 4 folds: it scores 0.065 less on them" in pruned.outcome.reason
    assert (work_left(experiment).state, read_ensemble(experiment).candidates) == ("finished", 5)


def test_the_reason_names_the_leader_as_the_terminals_leaderboard_does(tmp_path):
    experiment = make_experiment(tmp_path, proposals=2, folds=3, statuses=["complete"])
    trials = [
        trial.model_copy(
            update={"outcome": trial.outcome.model_copy(update={"dev_f1": f1, "counts": {}})}
        )
        for trial, f1 in zip(experiment.trials(), [0.9, 0.9, 0.9, 0.6, 0.6], strict=False)
    ]
    assert why_behind(trials[-1], trials, experiment.manifest().space).endswith("that of t0000")


def test_without_pruning_every_fold_is_trained(search):
    assert endings(search(pruning=False)) == ["cccc"] * 4


def test_a_finalist_counts_although_its_first_searched_seed_was_pruned(search):
    experiment = search(trials=1)

    def like(proposal, status, f1, purpose="search"):
        for trial in experiment.trials()[: 1 if status == "pruned" else None]:
            outcome = trial.outcome.model_copy(
                update={"status": status, "dev_f1": f1, "counts": {}}
            )
            changes = {"proposal": proposal, "purpose": purpose, "outcome": outcome}
            names = {"trial_id": f"{trial.trial_id}-{f1}", "planned_seed": int(10 * f1)}
            yield trial.model_copy(update=changes | names)

    trials = [
        *like(0, "pruned", 0.5),
        *like(1, "complete", 0.9),
        *like(0, "complete", 0.7, "finalist"),
    ]
    (standing,) = standings(trials, experiment.manifest().space)
    assert (standing.fresh_f1, standing.score) == pytest.approx((0.7, 0.8))
