"""The planner on made-up outcomes. `test_run.py` has the same with real training."""

import math

import pytest

from idiomsearch.config.space import SearchSpace
from idiomsearch.experiment.records import Evaluation, Outcome
from idiomsearch.experiment.standings import standings
from idiomsearch.search.proposals.planner import Planner
from idiomsearch.search.proposals.sampler import Proposer

RATES = {"learning_rate": {"low": 1e-6, "high": 1e-2, "log": True}}


def space_of(parameters=RATES, data=None, **search):
    return SearchSpace.model_validate(
        {"parameters": parameters, "search": search, "data": data or {}}
    )


def ended(trial, status="complete", f1=0.7):
    evaluation = Evaluation(
        step=1, epoch=1, seconds=1, loss=0.5, dev_f1=f1, f1_by_language={}, one_class=False
    )
    outcome = Outcome(status=status, dev_f1=f1, curve=(evaluation,))
    return trial.model_copy(update={"outcome": outcome})


def play(space, judge=ended, *, earlier=(), stop_after=None):
    planner = Planner(space, earlier, Proposer(space).budget())
    while len(planner.trials) != stop_after and (trial := planner.next_trial()) is not None:
        planner.record(trial)
        planner.record(judge(trial))
    return list(planner.trials.values())


def by_rate(trial):
    """Best at 1e-4; collapses above 1e-3; pruned below 1e-5."""
    rate = trial.configuration.learning_rate
    status = "collapsed" if rate > 1e-3 else "pruned" if rate < 1e-5 else "complete"
    return ended(trial, status, 0.9 - abs(math.log10(rate) + 4) / 10)


@pytest.mark.parametrize("sampler", ["tpe", "random"])
def test_a_search_cut_off_anywhere_goes_on_as_an_uninterrupted_one(sampler):
    space = space_of(trials=10, sampler=sampler, startup_trials=3, seeds=[0, 1], finalists=2)
    whole = play(space, by_rate)
    assert {trial.status for trial in whole} == {"complete", "pruned", "collapsed"}
    for cut in range(1, len(whole), 4):
        assert play(space, by_rate, earlier=whole[:cut]) == whole


def test_more_trials_extend_a_search_without_changing_its_beginning():
    short = play(space_of(trials=7, startup_trials=3), by_rate)
    long = space_of(trials=12, startup_trials=3)
    assert play(long, by_rate, earlier=short) == play(long, by_rate)


def test_the_sampler_seed_changes_the_proposals():
    first, second = (play(space_of(trials=3, sampler_seed=seed)) for seed in (0, 1))
    assert not {t.config_id for t in first} & {t.config_id for t in second}


def test_tpe_takes_an_unstable_configuration_for_one_that_scored_zero():
    def proposals(status, f1):
        def judge(trial):
            high = trial.configuration.learning_rate > 1e-4
            return ended(trial, status, f1) if high else ended(trial)

        trials = play(space_of(trials=15, reserve_seeds=[49]), judge)
        return [trial.point for trial in trials if not trial.reseed_of]

    assert proposals("collapsed", 0.99) == proposals("complete", 0) != proposals("complete", 0.99)


@pytest.mark.parametrize("sampler", ["tpe", "random", "grid"])
def test_a_finite_space_is_used_up_without_repeats(sampler):
    parameters = {
        "head": ["span", "first_token"],
        "pooling": {"choices": ["span", "span+first_token"], "when": {"head": "span"}},
        "seed": [3, 4],
    }
    trials = play(space_of(parameters, trials=50, sampler=sampler, startup_trials=2))
    found = [(t.configuration.head, t.configuration.pooling, t.seed) for t in trials]
    heads = [("first_token", "span"), ("span", "span"), ("span", "span+first_token")]
    assert sorted(found) == [(*head, seed) for head in heads for seed in (3, 4)]


def test_reseeds_take_the_reserve_in_order_and_cost_no_proposal():
    def judge(trial):
        return ended(trial, "collapsed" if trial.seed in (0, 1, 49) else "complete")

    trials = play(space_of(trials=1, seeds=[0, 1]), judge)
    assert [(t.seed, t.planned_seed, t.reseed_of) for t in trials] == [
        (0, 0, None),
        (49, 0, "t0001"),
        (81, 0, "t0002"),
        (1, 1, None),
        (100, 1, "t0004"),
    ]
    (standing,) = standings(trials, space_of())
    assert (standing.status, len(standing.runs), standing.count("collapsed")) == ("complete", 2, 3)


def test_only_the_first_seed_can_be_pruned_and_that_skips_the_rest():
    space = space_of(trials=2, seeds=[0, 1, 2])
    trials = play(space, lambda t: ended(t, "pruned" if t.proposal else "complete"))
    assert [(t.proposal, t.seed) for t in trials] == [(0, 0), (0, 1), (0, 2), (1, 0)]
    assert [Planner(space, trials, 2).may_prune(t) for t in trials] == [True, False, False, True]


def test_a_failure_is_not_reseeded():
    trials = play(space_of(trials=1), lambda trial: ended(trial, "failed"))
    assert [trial.seed for trial in trials] == [0]


def test_the_best_configuration_is_confirmed_on_fresh_seeds():
    trials = play(space_of({"epochs": [1, 2, 3]}, finalists=1, finalist_seeds=[7, 8]), _by_epochs)
    finalists = [t for t in trials if t.purpose == "finalist"]
    assert [(t.configuration.epochs, t.seed) for t in finalists] == [(3, 7), (3, 8)]
    assert standings(trials, space_of())[0].fresh_f1 == pytest.approx(0.79)


def _by_epochs(trial):
    return ended(trial, f1=0.5 + trial.configuration.epochs / 10 - (trial.seed > 0) / 100)


def test_each_seed_runs_on_every_fold():
    trials = play(space_of(data={"folds": 3}, trials=1, seeds=[0, 1]))
    assert [(t.seed, t.fold) for t in trials] == [(s, f) for s in (0, 1) for f in range(3)]


def test_the_trials_left_are_those_that_a_search_goes_on_to_train():
    space = space_of(data={"folds": 2}, trials=3, seeds=[0, 1], finalists=1, finalist_seeds=[7, 8])
    trials = play(space)
    assert len(trials) == 3 * 2 * 2 + 2 * 2
    for done in range(len(trials) + 1):
        assert Planner(space, trials[:done], 3).trials_left() == len(trials) - done


def test_the_seeds_of_a_single_configuration_start_together():
    planner = Planner(space_of({"learning_rate": 1e-4}, seeds=[0, 1, 2]), [], 1)
    while (trial := planner.next_trial()) is not None:
        planner.record(trial)
    assert [trial.seed for trial in planner.trials.values()] == [0, 1, 2]
