import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from idiomsearch.metrics import counts_by, f1_of_counts, macro_f1


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1)), min_size=1, max_size=12))
def test_macro_f1_equals_scikit_learns(pairs):
    gold, predicted = zip(*pairs, strict=True)
    expected = pytest.approx(f1_score(gold, predicted, average="macro"))
    agreed = pairs.count((0, 0)), pairs.count((1, 1))
    assert macro_f1(gold, predicted) == expected
    assert f1_of_counts(*agreed, len(pairs) - sum(agreed)) == expected


def test_rows_of_unknown_language_count_in_none():
    counts = counts_by([0, 1, 0, 1, 0], [0, 1, 1, 0, 1], ["EN", "EN", "PT", "PT", ""])
    assert counts == {"EN": (1, 1, 0), "PT": (0, 0, 2)}
