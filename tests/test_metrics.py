import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from idiomsearch.metrics import (
    Difference,
    bootstrap_interval,
    f1_by_language,
    f1_of_counts,
    macro_f1,
    paired_comparison,
)


def clustered(seed=0, groups=30, size=10):
    rng = np.random.default_rng(seed)
    expressions = np.repeat(np.arange(groups), size)
    gold = rng.integers(2, size=len(expressions))
    wrong = rng.random(len(gold)) < rng.beta(1, 3, size=groups)[expressions]
    return gold, gold ^ wrong, expressions


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1)), min_size=1, max_size=12))
def test_macro_f1_equals_scikit_learns(pairs):
    gold, predicted = zip(*pairs, strict=True)
    expected = pytest.approx(f1_score(gold, predicted, average="macro"))
    agreed = pairs.count((0, 0)), pairs.count((1, 1))
    assert macro_f1(gold, predicted) == expected
    assert f1_of_counts(*agreed, len(pairs) - sum(agreed)) == expected


def test_rows_of_unknown_language_count_in_none():
    scores = f1_by_language([0, 1, 0, 1, 0], [0, 1, 1, 0, 1], ["EN", "EN", "PT", "PT", ""])
    assert scores == {"EN": 1, "PT": 0}


def test_interval_agrees_with_a_plain_bootstrap_of_expressions():
    gold, predicted, expressions = clustered()
    rng, rows = np.random.default_rng(7), np.arange(300).reshape(30, 10)
    samples = [rows[rng.integers(30, size=30)].ravel() for _ in range(3000)]
    expected = np.quantile([macro_f1(gold[s], predicted[s]) for s in samples], [0.025, 0.975])
    assert bootstrap_interval(gold, predicted, expressions) == pytest.approx(expected, abs=0.01)


def test_copies_of_an_expressions_rows_do_not_narrow_the_interval():
    columns = clustered()
    copied = [np.tile(column, 20) for column in columns]
    assert bootstrap_interval(*copied) == pytest.approx(bootstrap_interval(*columns))


def test_one_expression_gives_no_interval():
    assert bootstrap_interval([0, 1], [0, 1], ["a", "a"]) is None
    assert paired_comparison([0, 1], [0, 1], [1, 0], ["a", "a"]) == Difference(1, None, None, None)


def test_a_system_does_not_differ_from_itself():
    gold, predicted, expressions = clustered()
    assert paired_comparison(gold, predicted, predicted, expressions) == Difference(0, 0, 0, 1)


def test_pairing_finds_a_steady_gain_that_overlapping_intervals_hide():
    gold, worse, expressions = clustered()
    better = worse.copy()
    mended = np.flatnonzero(worse != gold)[::6]
    better[mended] = gold[mended]
    assert bootstrap_interval(gold, better, expressions)[0] < macro_f1(gold, worse)
    gain = paired_comparison(gold, better, worse, expressions)
    assert 0 < gain.low < gain.difference < gain.high
    assert gain.p_value < 0.01


def test_a_comparison_of_means_is_as_wide_as_the_runs_differ():
    gold, lucky, expressions = clustered()
    unlucky = np.where(np.arange(len(gold)) % 3 == 0, 1 - gold, lucky)
    scores = [f1_score(gold, run, average="macro") for run in (lucky, unlucky)]
    steady = paired_comparison(gold, [lucky, lucky], [lucky, lucky], expressions)
    mixed = paired_comparison(gold, [lucky, unlucky], [lucky, lucky], expressions)
    assert (steady.difference, steady.low, steady.high) == (0, 0, 0)
    assert mixed.difference == pytest.approx((scores[1] - scores[0]) / 2)
    # A quarter of the samples draw the lucky run twice, and a quarter the unlucky one.
    assert mixed.high >= 0 and mixed.low < scores[1] - scores[0]
