import numpy as np
import pyarrow as pa
import pytest

from idiomsearch.config.ensemble import EnsembleSettings
from idiomsearch.ensemble.combiners import COMBINERS, combine, fit_combiners
from idiomsearch.ensemble.estimate import choose, compare, expression_folds, out_of_fold
from idiomsearch.evaluation.sets import Set
from idiomsearch.evaluation.systems import System
from idiomsearch.metrics import OBJECTIVES
from tests.ensemble.helpers import evidence

SETTINGS = EnsembleSettings(estimate_folds=4)
EXPRESSIONS = np.repeat(np.arange(50), 10)
FOLDS = expression_folds(EXPRESSIONS, SETTINGS)


def set_of(expressions, **columns):
    blank = dict.fromkeys(["id", "target", "corpus"], [""] * len(expressions))
    return Set(
        "dev",
        "select",
        pa.table(blank | columns | dict.fromkeys(["mwe", "expression"], expressions)),
    )


def compared(seen, metric=None):
    names = [f"term{number:02}" for number in EXPRESSIONS]
    on = set_of(names, label=1 - seen.idiomatic, language=seen.languages)
    fitted, estimates = fit_combiners(seen, SETTINGS), out_of_fold(seen, FOLDS, SETTINGS)

    def system(method):
        own = combine(fitted[method], seen.languages, seen.by_name())
        plain = System(method, {}, lambda on: own)
        return plain.estimated(lambda on: estimates[method], len(seen.names), SETTINGS)

    return compare(fitted, {method: system(method) for method in fitted}, on, metric)


def of_skill(*skills):
    rng = np.random.default_rng(0)
    gold = rng.random(500) < 0.5
    logits = np.array(skills)[:, None] * (2 * gold - 1) + rng.normal(size=(len(skills), 500))
    return evidence(1 / (1 + np.exp(-logits)), gold)


@pytest.mark.cluster
def test_with_pure_noise_the_fitted_score_rises_and_the_estimate_stays_at_chance():
    fitted, estimated = [], []
    for members in (2, 20, 200):
        runs = []
        for seed in range(4):
            rng = np.random.default_rng(seed)
            runs.append(compared(evidence(rng.random((members, 500)), rng.random(500) < 0.5)))
        fitted.append(np.mean([[row.fitted.f1 for row in run] for run in runs], axis=0))
        estimated.append(np.mean([[row.estimated.f1 for row in run] for run in runs], axis=0))
    assert (np.diff(fitted, axis=0) > 0).all()  # for every combiner
    assert fitted[-1].min() > 0.55
    # A stacker on noise leans to one label, and for that chance is under 0.5 in macro F1.
    unstacked = ["stacker" not in method for method in COMBINERS]
    assert np.array(estimated)[:, unstacked] == pytest.approx(0.5, abs=0.035)
    assert np.max(estimated) < 0.535


def test_an_expressions_labels_have_no_part_in_its_own_estimate():
    seen = of_skill(*[0.3] * 12)
    flipped = evidence(seen.probabilities, seen.idiomatic ^ (EXPRESSIONS == 7))
    before, after = (out_of_fold(e, FOLDS, SETTINGS) for e in (seen, flipped))
    for method in COMBINERS:
        assert list(before[method][EXPRESSIONS == 7]) == list(after[method][EXPRESSIONS == 7])
    assert list(before["probability_stacker"]) != list(after["probability_stacker"])


def test_the_mean_is_the_default_though_a_lone_trial_is_a_little_ahead():
    lone = of_skill(1)
    copies = np.repeat(lone.probabilities, 3, axis=0)
    copies[1:, :10] = ~lone.idiomatic[:10]  # its whole lead is on one expression
    comparison = compared(evidence(copies, lone.idiomatic))
    scores = {row.method: row.estimated.f1 for row in comparison}
    assert scores["best"] > scores["mean"]
    assert choose(comparison, SETTINGS)[0] == "mean"


def test_a_wider_mean_is_the_default_when_many_trials_err_independently():
    assert choose(compared(of_skill(*[0.5] * 10)), SETTINGS)[0] == "top10"


def test_a_lone_trial_is_the_default_when_it_is_clearly_ahead():
    assert choose(compared(of_skill(1.5, 0, 0, 0, 0, 0)), SETTINGS)[0] == "best"


def test_an_expressions_spellings_are_one_unit_of_chance():
    spellings = ["spill the beans", "spill beans", "night owl", "night owls", "red tape"]
    assert set_of(spellings, language=["EN"] * 5).groups.tolist() == [2, 2, 0, 0, 1]


def test_the_combiner_is_chosen_by_the_searchs_objective():
    """One row in ten is literal. The trials find them all, among more false alarms, and have the
    better F1. A stacker calls every row idiomatic, and is right more often."""
    rng = np.random.default_rng(0)
    idiomatic = np.arange(500) % 10 > 0
    seen = evidence([np.where(idiomatic & (rng.random(500) > 0.25), 0.6, 0.4)] * 3, idiomatic)
    assert choose(compared(seen), SETTINGS)[0] == "mean"
    assert choose(compared(seen, OBJECTIVES["accuracy"]), SETTINGS)[0] == "probability_stacker"
