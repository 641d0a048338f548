import math

import pytest

from idiomsearch.config.search import SearchSettings
from idiomsearch.experiment.records import Evaluation
from idiomsearch.training.stopping import chance_loss, early_collapse, final_collapse, pruning


def curve(*points):
    """Two evaluations an epoch, ten steps apart, from pairs of loss and one-class."""
    return [
        Evaluation(
            step=10 * i,
            epoch=i / 2,
            seconds=i,
            loss=loss,
            dev_f1=0.35,
            f1_by_language={},
            one_class=one_class,
        )
        for i, (loss, one_class) in enumerate(points, 1)
    ]


def stopped_at(evaluations, warmup=10, **settings):
    verdicts = (
        early_collapse(evaluations[:n], SearchSettings(**settings), warmup, math.log(2))
        for n in range(1, len(evaluations) + 1)
    )
    return next((n for n, verdict in enumerate(verdicts, 1) if verdict), None)


def test_three_evaluations_at_chance_after_warmup_are_hopeless():
    stuck = curve(*[(0.693, True)] * 9)
    assert stopped_at(stuck) == 4
    assert stopped_at(stuck, warmup=40) == 7
    assert stopped_at(stuck, hopeless_epochs=2) == 6
    assert stopped_at(stuck, hopeless_epochs=None) is None


@pytest.mark.parametrize(
    "points",
    [
        [(0.693, True), (0.693, True), (0.693, True), (0.69, False), (0.6, False)],
        [(0.693, True), (0.69, True), (0.67, True), (0.66, True), (0.66, True), (0.66, True)],
        [(3.0, True), (2.5, True), (2.0, True), (1.5, True), (1.2, True), (0.9, False)],
    ],
    ids=["recovers in time", "loss under chance", "loss still falling"],
)
def test_slow_starter_is_left_alone(points):
    assert stopped_at(curve(*points)) is None


def test_chance_is_the_entropy_of_the_labels():
    assert chance_loss(0.5) == pytest.approx(math.log(2))
    assert chance_loss(0.25) == pytest.approx(0.5623, abs=1e-4)


def test_ending_on_one_class_is_a_collapse_whatever_the_best_score():
    one, both = curve((0.7, True), (0.5, False))
    assert "one class" in final_collapse(one, 0.9, SearchSettings())
    assert "under 0.5" in final_collapse(both, 0.49, SearchSettings())
    assert final_collapse(both, 0.5, SearchSettings()) is None


@pytest.mark.parametrize(("objective", "said"), [(None, "F1 0.536"), (0.58, "score 0.580")])
def test_the_reason_for_pruning_names_the_epoch_and_both_scores(objective, said):
    scores = {"dev_f1": 0.536, "objective": objective}
    lagging = [evaluation.model_copy(update=scores) for evaluation in curve((0.6, False))]
    reason = pruning(lagging, SearchSettings(first_rung_epochs=0.5), [0.609])
    assert reason == f"stopped after epoch 0.5: {said}, and 0.609 was needed to continue"


def test_the_reason_for_pruning_does_not_give_one_rounded_score_twice():
    lagging = [e.model_copy(update={"dev_f1": 0.7316, "epoch": 0.502}) for e in curve((0.6, False))]
    reason = pruning(lagging, SearchSettings(first_rung_epochs=0.5), [0.7324])
    assert reason == "stopped after epoch 0.5: F1 0.732, and slightly more was needed to continue"
