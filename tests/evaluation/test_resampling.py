import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import f1_score

from idiomsearch.evaluation.resampling import bootstrap_interval, holm, permutation_test
from idiomsearch.metrics import macro_f1


def noisy(rng, gold, errors, runs=1):
    """Probabilities [runs, rows] that are wrong on about this share of the rows."""
    return 1.0 - (gold ^ (rng.random((runs, len(gold))) < errors))


def case(seed, expressions, rows=5):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(expressions), rng.integers(1, rows + 1, expressions))
    gold = rng.integers(2, size=len(groups))
    return gold, noisy(rng, gold, 0.15), noisy(rng, gold, rng.uniform(0.1, 0.5)), groups


@pytest.mark.parametrize("seed", range(6))
def test_with_few_expressions_p_is_that_of_trying_every_swap(seed):
    gold, first, second, groups = case(seed, 9)

    def gap(swapped):
        a, b = np.where(
            np.array(swapped, bool)[groups], (second[0], first[0]), (first[0], second[0])
        )
        return round(macro_f1(gold, a < 0.5) - macro_f1(gold, b < 0.5), 12)

    gaps = np.array([gap(swapped) for swapped in itertools.product((0, 1), repeat=9)])
    difference, _, p = permutation_test(gold, first, second, groups)
    assert difference == pytest.approx(gaps[0])
    assert p == pytest.approx((abs(gaps) >= abs(gaps[0])).mean())


def test_with_many_it_is_close_to_scipys():
    rng, gold, groups = np.random.default_rng(0), np.arange(120) % 2, np.arange(120)
    first, second = noisy(rng, gold, 0.2), noisy(rng, gold, 0.26)
    expected = stats.permutation_test(
        (first[0], second[0]),
        lambda a, b: macro_f1(gold, a < 0.5) - macro_f1(gold, b < 0.5),
        permutation_type="samples",
        n_resamples=4000,
        rng=np.random.default_rng(0),
    )
    assert 0.02 < expected.pvalue < 0.9
    assert permutation_test(gold, first, second, groups)[2] == pytest.approx(
        expected.pvalue, abs=0.03
    )


@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.integers(0, 999), st.integers(2, 40), st.sampled_from([1, 3]), st.sampled_from([1, 1.4]))
def test_the_interval_leaves_out_zero_just_if_p_is_under_five_percent(seed, size, runs, widen):
    gold, first, second, groups = case(seed, size)
    first = noisy(np.random.default_rng(seed), gold, 0.1, runs)
    difference, (low, high), p = permutation_test(gold, first, second, groups, widen=widen)
    assert (p < 0.05) == (not low <= 0 <= high)
    assert low <= difference + 1e-9 and difference - 1e-9 <= high
    mirrored = permutation_test(gold, second, first, groups, widen=widen)
    assert (mirrored[0], *mirrored[1], mirrored[2]) == pytest.approx((-difference, -high, -low, p))


def test_the_rows_of_an_expression_count_as_one_piece_of_evidence():
    gold = np.arange(200) % 2
    right = 1.0 - gold[None]
    wrong = np.where(np.arange(200) < 30, gold, right)
    assert permutation_test(gold, right, wrong, np.arange(200))[2] < 0.001
    assert permutation_test(gold, right, wrong, np.arange(200) // 10)[2] == 0.25


def test_a_lead_that_comes_from_one_lucky_seed_is_not_significant():
    rng, gold, groups = np.random.default_rng(0), np.arange(2000) % 2, np.arange(2000) // 10
    usual = noisy(rng, gold, 0.3, 3)
    steady = noisy(rng, gold, 0.23, 3)
    lucky = np.concatenate([noisy(rng, gold, 0.3, 2), noisy(rng, gold, 0.09)])
    found = [permutation_test(gold, side, usual, groups) for side in (steady, lucky)]
    assert found[0][0] == pytest.approx(found[1][0], abs=0.015)
    assert found[0][2] < 0.01 and found[1][2] > 0.1


def test_another_metric_is_tested_in_its_own_terms():
    gold, first, second, groups = case(1, 12)
    right = [np.bincount(groups, (side[0] < 0.5) == gold) for side in (first, second)]
    expected = stats.permutation_test(right, lambda a, b: sum(a - b), permutation_type="samples")
    difference, _, p = permutation_test(
        gold, first, second, groups, metric=lambda given: np.mean((given < 0.5) == gold)
    )
    assert (difference, p) == pytest.approx((expected.statistic / len(gold), expected.pvalue))


def test_holms_method():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]) == [1, 1] and holm([]) == []


def test_the_bootstrap_draws_whole_expressions():
    gold, run, _, groups = case(0, 40, rows=12)
    rng, rows = np.random.default_rng(1), [np.flatnonzero(groups == g) for g in range(40)]
    samples = (np.concatenate([rows[g] for g in rng.integers(40, size=40)]) for _ in range(1500))
    scores = [macro_f1(gold[drawn], run[0, drawn] < 0.5) for drawn in samples]
    low, high = bootstrap_interval(gold, run, groups)
    assert [low, high] == pytest.approx(np.quantile(scores, [0.025, 0.975]), abs=0.008)
    assert low < f1_score(gold, run[0] < 0.5, average="macro") < high
