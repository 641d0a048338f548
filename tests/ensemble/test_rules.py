import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import f1_score

from idiomsearch.config.data import DataSettings
from idiomsearch.ensemble.combiners import COMBINERS, combine
from idiomsearch.ensemble.rules import apply_rules, calibrate, decide, make_rules
from idiomsearch.experiment.ensembles import Rules, read_ensemble
from tests import tiny
from tests.data.helpers import load_data
from tests.ensemble.helpers import build, rows_of, stored, trial_probabilities
from tests.synthetic import make_experiment


def examples(expressions, capitalised, lost=()):
    spans = [[] if place in lost else [[0, 1]] for place in range(len(expressions))]
    return pa.table({"expression": list(expressions), "capitalised": capitalised, "spans": spans})


def test_a_row_without_its_expression_is_marked_and_not_pooled():
    rows = examples("aaa", [False] * 3, lost=[2])
    decisions = decide(Rules(applied=("pool",)), rows, [0.9, 0.7, 0.1]).to_pydict()
    assert decisions["idiomatic_probability"] == pytest.approx([0.8, 0.8, 0.1])
    assert decisions["decided_by"] == ["rule:pool", "rule:pool", "fallback:whole_sentence"]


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


@pytest.mark.parametrize("method", COMBINERS)
def test_a_stored_record_applied_in_batches_gives_the_stored_predictions(experiment, method):
    build(experiment, method=method, rules=["capitalised"], estimate_folds=2)
    record, test = read_ensemble(experiment), rows_of(experiment.examples(), "test")
    members = {m.name: trial_probabilities(experiment, m.trial_ids, "test") for m in record.members}

    def decided(rows):
        given = {name: probabilities[rows] for name, probabilities in members.items()}
        combined = combine(record.combiners, test[rows]["language"], given)
        return calibrate(record.calibration, apply_rules(record.rules, test[rows], combined))

    decisions = pa.concat_tables(
        decided(slice(n, n + 53))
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
