import itertools

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold, cross_validate, train_test_split

from idiomsearch.config.ensemble import EnsembleSettings
from idiomsearch.ensemble.combiners import combine, fit_combiners
from idiomsearch.errors import InputError
from idiomsearch.experiment.ensembles import FittedCombiner
from tests.ensemble.helpers import evidence

GOLD = [1, 0] * 5


def fit(method, seen, **settings):
    return fit_combiners(seen, EnsembleSettings(**settings))[method]


def with_mistakes(*counts):
    return evidence([[g ^ (row < count) for row, g in enumerate(GOLD)] for count in counts], GOLD)


def noisy(seed, rows=120):
    rng = np.random.default_rng(seed)
    gold = rng.random(rows) < 0.35
    logits = rng.uniform(0.2, 1, (5, 1)) * (2 * gold - 1) + rng.normal(size=(5, rows))
    return evidence(1 / (1 + np.exp(-logits)), gold)


def vote(*probabilities):
    members = {f"m{number}": [p] for number, p in enumerate(probabilities)}
    return combine(
        {"*": FittedCombiner(kind="vote", weights=dict.fromkeys(members, 1))}, [""], members
    )[0]


def test_a_majority_wins_however_sure_the_minority_is():
    for size in (1, 3, 5, 6):
        for yes in set(range(size + 1)) - {size / 2}:
            for high, low in itertools.product((0.5, 1), (0, 0.499)):
                assert (vote(*[high] * yes, *[low] * (size - yes)) >= 0.5) == (yes > size / 2)


def test_a_tied_vote_goes_to_the_mean_probability():
    assert vote(0.9, 0.4) > 0.5 > vote(0.6, 0.1)


def test_each_language_reads_only_its_own_members():
    combiners = {
        "EN": FittedCombiner(kind="mean", weights={"a": 3, "b": 1}),
        "*": FittedCombiner(kind="mean", weights={"c": 1}),
    }
    members = {"a": [0.8, np.nan], "b": [0.4, np.nan], "c": [np.nan, 0.2]}
    assert combine(combiners, ["EN", "IT"], members) == pytest.approx([0.7, 0.2])


def test_a_kind_without_a_formula_is_refused_and_not_averaged():
    with pytest.raises(InputError, match='kind "top3" is unknown'):
        combine({"*": FittedCombiner(kind="top3", weights={"a": 1})}, ["EN"], {"a": [0.9]})


@pytest.mark.parametrize(
    ("settings", "members"),
    [
        ({}, ["m3", "m1", "m2"]),
        ({"top_members": 2}, ["m3", "m1"]),
        ({"member_threshold": 0.55}, ["m3", "m1", "m2", "m0"]),
        ({"member_threshold": 0.55, "top_members": 1}, ["m3"]),
        ({"member_threshold": 0.99}, ["m3"]),
    ],
)
def test_members_are_taken_by_rank_and_threshold(settings, members):
    assert list(fit("mean", with_mistakes(4, 2, 2, 1, 6), **settings)["*"].weights) == members


def test_a_language_without_dev_data_follows_its_neighbour():
    gold, languages = [1, 0] * 3, ["EN"] * 4 + ["PT"] * 2
    seen = evidence([[1, 0, 1, 0, 0, 1], [0, 1, 0, 1, 1, 0]], gold, languages)
    combiners = fit("best_per_language", seen, neighbours={"gl": "pt", "EN": "PT", "CA": "ES"})
    served = {language: list(combiner.weights) for language, combiner in combiners.items()}
    assert served == {"*": ["m0"], "EN": ["m0"], "PT": ["m1"], "GL": ["m1"]}


def test_greedy_selection_takes_a_member_twice_when_that_helps():
    # Only two parts of m0 to one of m1 get the first two rows right together.
    seen = evidence([[0.4, 0.7, 0.1, 0.4], [0.8, 0.2, 0.1, 0.6]], [1, 1, 0, 0])
    assert fit("greedy", seen)["*"].weights == {"m0": 2, "m1": 1}


def test_the_label_stacker_predicts_as_the_papers_recipe_in_scikit_learn():
    kinds = set()
    for seed in range(6):
        seen = noisy(seed)
        combiners = fit("stacker", seen, top_members=5)
        kinds.add(combiners["*"].kind)
        features = (seen.probabilities.T >= 0.5).astype(float)
        x, x_out, y, y_out = train_test_split(
            features, seen.idiomatic, test_size=0.1, stratify=seen.idiomatic, random_state=0
        )
        folds = StratifiedKFold(3, shuffle=True, random_state=0)
        runs = [
            cross_validate(model, x, y, cv=folds, scoring="f1_macro", return_estimator=True)
            for model in (LogisticRegression(), RidgeClassifier())
        ]
        models = max(runs, key=lambda run: run["test_score"].mean())["estimator"]
        model = max(models, key=lambda m: f1_score(y_out, m.predict(x_out), average="macro"))
        ours = combine(combiners, seen.languages, seen.by_name())
        assert list(ours >= 0.5) == list(model.predict(features))
        assert combiners["*"].intercept == pytest.approx(np.ravel(model.intercept_)[0], abs=1e-4)
    assert kinds == {"logistic", "ridge"}


def test_the_probability_stackers_coefficients_give_scikit_learns_probabilities():
    seen = noisy(0)
    features = seen.probabilities.T.astype(float)
    expected = LogisticRegression().fit(features, seen.idiomatic).predict_proba(features)[:, 1]
    combiners = fit("probability_stacker", seen, top_members=5)
    assert combine(combiners, seen.languages, seen.by_name()) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("gold", [GOLD, [1] * 40, [1] * 4 + [0] * 40])
def test_stackers_with_too_few_rows_of_a_label_vote_or_average(gold):
    seen = evidence([gold, gold], gold)
    assert fit("stacker", seen)["*"].kind == "vote"
    assert fit("probability_stacker", seen)["*"].kind == "mean"


def test_the_label_stacker_fits_on_the_fewest_rows_that_it_accepts_and_one_member():
    gold = [1] * 5 + [0] * 15
    assert fit("stacker", evidence([gold], gold))["*"].weights["m0"] > 0
