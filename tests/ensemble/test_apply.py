import itertools

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import f1_score

from idiomsearch.config.data import DataSettings
from idiomsearch.data.dataset import load_data
from idiomsearch.ensemble.apply import apply_ensemble, apply_rules, combine
from idiomsearch.ensemble.estimate import METHODS
from idiomsearch.ensemble.rules import decide, make_rules
from idiomsearch.experiment.ensembles import Combiner, Rules, read_ensemble
from tests import tiny
from tests.ensemble.helpers import build, rows_of, stored, trial_probabilities
from tests.synthetic import make_experiment


def vote(*probabilities):
    members = {f"m{number}": [p] for number, p in enumerate(probabilities)}
    return combine({"*": Combiner(kind="vote", weights=dict.fromkeys(members, 1))}, [""], members)[
        0
    ]


def examples(expressions, capitalised):
    return pa.table({"expression": list(expressions), "capitalised": capitalised})


def test_a_majority_wins_however_sure_the_minority_is():
    for size in (1, 3, 5, 6):
        for yes in set(range(size + 1)) - {size / 2}:
            for high, low in itertools.product((0.5, 1), (0, 0.499)):
                assert (vote(*[high] * yes, *[low] * (size - yes)) >= 0.5) == (yes > size / 2)


def test_a_tied_vote_goes_to_the_mean_probability():
    assert vote(0.9, 0.4) > 0.5 > vote(0.6, 0.1)


def test_each_language_reads_only_its_own_members():
    combiners = {
        "EN": Combiner(kind="mean", weights={"a": 3, "b": 1}),
        "*": Combiner(kind="mean", weights={"c": 1}),
    }
    members = {"a": [0.8, np.nan], "b": [0.4, np.nan], "c": [np.nan, 0.2]}
    assert combine(combiners, ["EN", "IT"], members) == pytest.approx([0.7, 0.2])


def test_one_shot_examples_outrank_capitals_and_pooling_takes_the_rest():
    rules = Rules(applied=("one_shot", "capitalised", "pool"), one_shot_labels={"a": 0})
    rows = examples("abbbc", [True, True, False, False, None])
    decisions = decide(rules, rows, [0.1, 0.9, 0.9, 0.3, 0.4]).to_pydict()
    assert decisions["idiomatic_probability"] == pytest.approx([1, 0, 0.6, 0.6, 0.4])
    assert decisions["label"] == [0, 1, 0, 0, 1]
    assert decisions["decided_by"] == [
        "rule:one_shot",
        "rule:capitalised",
        "rule:pool",
        "rule:pool",
        "model",
    ]


def test_without_rules_the_model_decides_and_a_half_is_idiomatic():
    decisions = decide(Rules(), examples("aa", [True, True]), [0.5, 0.49]).to_pydict()
    assert (decisions["label"], decisions["decided_by"]) == ([0, 1], ["model"] * 2)


def test_the_one_shot_table_has_only_training_examples_that_agree():
    table = pa.table(
        {
            "split": ["train"] * 5 + ["dev"],
            "expression": list("aabbcd"),
            "mwe": list("aabbcd"),
            "language": ["EN"] * 6,
            "label": [1, 1, 0, 1, 0, 0],
            "one_shot": [True] * 4 + [False, True],
        }
    )
    assert make_rules(["one_shot"], table, "one_shot").one_shot_labels == {"a": 1}


@pytest.mark.parametrize(("second", "agreed"), [(0, False), (1, True)])
def test_the_one_shot_rule_weighs_the_examples_of_every_spelling(second, agreed):
    names = ["spill the beans", "spill beans", "to spill the beans"]
    table = pa.table(
        {
            "split": ["train", "train", "dev"],
            "expression": names,
            "mwe": names,
            "language": ["EN"] * 3,
            "label": [1, second, 0],
            "one_shot": [True, True, False],
        }
    )
    labels = make_rules(["one_shot"], table, "one_shot").one_shot_labels
    assert labels == (dict.fromkeys(names, 1) if agreed else {})


def test_the_one_shot_rule_follows_examples_of_test_expressions_in_any_folder(tmp_path):
    data = tiny.write_task(tmp_path)
    mwe = tiny.task_rows()[-1]["mwe"]
    with (data / "train.csv").open("a") as file:
        file.write(f"shot,EN,{mwe},,we saw the {mwe} today .,,literal\n")
    table = load_data(str(data), DataSettings(setting="one_shot"))
    assert make_rules(["one_shot"], table, "one_shot").one_shot_labels == {mwe: 1}


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    return make_experiment(tmp_path_factory.mktemp("apply"), one_shot=True, proposals=6)


@pytest.mark.parametrize("method", METHODS)
def test_a_stored_record_applied_in_batches_gives_the_stored_predictions(experiment, method):
    build(experiment, method=method, rules=["capitalised"], estimate_folds=2)
    record, test = read_ensemble(experiment), rows_of(experiment.examples(), "test")
    members = {m.name: trial_probabilities(experiment, m.trial_ids, "test") for m in record.members}
    decisions = pa.concat_tables(
        apply_ensemble(record, test[n : n + 53], {k: p[n : n + 53] for k, p in members.items()})
        for n in range(0, len(test) + 53, 53)  # the last batch is empty
    )
    assert decisions.equals(stored(experiment, "test").select(decisions.column_names))


def test_rules_alone_give_the_known_figures_on_one_shot_dev(public_data):
    official = load_data(str(public_data / "semeval2022"), DataSettings(setting="one_shot"))
    dev = rows_of(official, "dev")
    rules = make_rules(["one_shot", "capitalised"], official, "one_shot")
    decisions = apply_rules(rules, dev, np.ones(len(dev)))
    covered = decisions["decided_by"].to_numpy() == "rule:one_shot"
    right = decisions["label"].to_numpy() == dev["label"].to_numpy()
    assert (right[covered].sum(), covered.sum()) == (412, 419)
    assert round(f1_score(dev["label"], decisions["label"], average="macro"), 3) == 0.896
