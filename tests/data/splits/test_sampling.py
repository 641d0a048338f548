"""`seen_share` and `max_rows`."""

import pandas as pd
import pytest

from idiomsearch.config.data import DataSettings
from idiomsearch.data.corpora import load_corpora
from idiomsearch.evaluation.exposure import Exposure
from idiomsearch.evaluation.sets import sets_of
from tests import tiny

ROWS = pd.DataFrame(
    {"mwe": f"{adjective} {noun}", "target": f"Case {case} is a {adjective} {noun}."}
    | {"label": "literal" if case < 3 else "idiomatic"}
    for adjective in tiny.ADJECTIVES[:2]
    for noun in tiny.NOUNS
    for case in range(12)
)


def arranged(folder, rows=ROWS, **settings):
    rows.to_csv(folder / "corpus.csv", index=False)
    return load_corpora(DataSettings(path=str(folder / "corpus.csv"), folds=3, **settings))


def folds(examples):
    return dict(zip(*examples.select(["target", "fold"]).to_pydict().values(), strict=True))


@pytest.mark.parametrize(("share", "divided"), [(0, 0), (0.25, 5), (0.9, 18), (1, 20)])
def test_that_share_of_the_rows_is_divided_and_counts_as_seen(tmp_path, share, divided):
    examples = arranged(tmp_path, seen_share=share)
    spread = examples.to_pandas().groupby("mwe")["fold"].nunique()
    assert sorted(spread) == [1] * (20 - divided) + [3] * divided
    seen = Exposure.of_examples(examples).seen(sets_of(examples)["cross-validation"])
    assert (seen.expressions.sum(), seen.sentences.sum()) == (12 * divided, 0)


def test_each_fold_has_as_many_rows_of_each_expression_and_label(tmp_path):
    examples = arranged(tmp_path, seen_share=1, setting="one_shot").to_pandas()
    assert set(examples["role"]) == {"select"}
    assert set(examples.groupby(["label", "mwe", "fold"]).size()) == {1, 3}


def test_copies_of_a_sentence_stay_in_one_fold(tmp_path):
    examples = arranged(tmp_path, pd.concat([ROWS, ROWS[::5]]), seen_share=1).to_pandas()
    assert len(examples) == 288 and examples.groupby("target")["fold"].nunique().max() == 1


def test_a_sample_keeps_the_folds_and_the_labels_share_in_any_order_of_rows(tmp_path):
    whole = folds(arranged(tmp_path, seen_share=1))
    sample = arranged(tmp_path, seen_share=1, max_rows=60)
    assert folds(sample).items() <= whole.items()
    assert sample.to_pandas()["label"].value_counts().to_dict() == {0: 45, 1: 15}
    assert folds(arranged(tmp_path, ROWS[::-1], seen_share=1, max_rows=60)) == folds(sample)


def test_one_shot_examples_and_tests_are_never_sampled(tmp_path):
    settings = {"setting": "one_shot", "hold_out_dev": True}
    whole, sample = (
        arranged(tmp_path, **settings, max_rows=rows).to_pandas()["role"].value_counts().to_dict()
        for rows in (None, 30)
    )
    assert sample == whole | {"select": 30}
