"""Searches on several corpora, and on tables from Python."""

import json

import pandas as pd
import pytest
from sklearn.metrics import f1_score

import idiomsearch
from idiomsearch.config.configuration import Configuration
from idiomsearch.config.space_file import load_space
from idiomsearch.data.builder import make_examples
from idiomsearch.training.splits import Splits
from tests.search.helpers import command, run_inline, train_with, write_space

pytestmark = pytest.mark.cluster


@pytest.fixture
def launched(monkeypatch):
    return train_with(monkeypatch)


@pytest.fixture
def other(task):
    """The same rows and IDs, with other expressions."""
    rows = pd.concat([pd.read_csv(task / name) for name in ("train.csv", "dev.csv")])
    rows["target"] = [t.replace(m, f"{m} x") for t, m in zip(rows.target, rows.mwe, strict=True)]
    return rows.assign(mwe=rows.mwe + " x", id=range(1, len(rows) + 1))


def test_a_repeated_data_joins_corpora_and_scores_each(tmp_path, backbone, task, other, launched):
    other.to_csv(tmp_path / "other.csv", index=False)
    space, out = write_space(tmp_path, backbone, task), tmp_path / "out"
    command("search", space, "--data", task, "--data", tmp_path / "other.csv", "--out", out)
    experiment = idiomsearch.Experiment(out)
    predicted = experiment.predictions().to_pandas().query("split == 'dev'")
    rows = experiment.examples().to_pandas().merge(predicted, on=["split", "id"], validate="1:1")
    scores = {n: f1_score(r.label_x, r.label_y, average="macro") for n, r in rows.groupby("corpus")}
    assert scores.keys() == {task.name, "other"}
    [trial] = experiment.trials().to_pylist()
    assert {name: trial[f"dev_f1_corpus_{name}"] for name in scores} == pytest.approx(scores)
    status = json.loads(command("status", out, "--json"))
    assert status["leaderboard"][0]["f1_by_corpus"] == pytest.approx(scores)
    assert status["ensemble"]["scores"]["fitted"]["by_corpus"] == pytest.approx(scores)
    shown = command("status", out, "--details")
    assert shown.count(" other ") == 2  # the leaderboard, and the ensemble's scores
    experiment.export(tmp_path / "model")
    card = (tmp_path / "model/README.md").read_text()
    assert "| other |" in card and f"| {scores['other']:.3f} |" in card


def test_a_search_on_tables_goes_on_without_them(tmp_path, backbone, task, other, launched):
    rates = {"learning_rate": {"low": 2.9e-3, "high": 3e-3}}
    space = write_space(tmp_path, backbone, task, rates, search={"trials": 1, "pruning": False})
    data, out = {"task": task, "mine": other}, tmp_path / "out"
    before = run_inline(space, data=data, out=out).examples()
    assert run_inline(out, trials=2).examples() == before
    assert len(launched) == 2
    with pytest.raises(idiomsearch.InputError, match="data has changed"):
        run_inline(space, data=data | {"mine": other[1:]}, out=out)
    with pytest.raises(idiomsearch.InputError, match="weights have changed"):
        weighed = {"corpora": {"mine": {"weight": 2}}}
        run_inline(space, data=data, out=out, overrides=weighed, revise=True)


def test_a_corpus_weighs_in_the_loss():
    rows = [("train", 3.0), ("train", 1.0), ("select", 3.0)]
    examples = make_examples(
        {"mwe": "a", "target": "a", "label": 0, "role": role, "weight": w} for role, w in rows
    )
    assert list(Splits(examples, None).weights(Configuration())) == [1.5, 0.5, 0]


def test_a_misspelt_key_of_a_corpus_is_named():
    with pytest.raises(idiomsearch.InputError, match='Did you mean "weight"'):
        load_space({"data": {"corpora": {"a": {"wieght": 2}}}})
