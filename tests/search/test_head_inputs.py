"""`relatedness` and `feature_columns`, from a search space to an export's predictions."""

import shutil

import pandas as pd
import pytest

from idiomsearch import Experiment, Predictor
from idiomsearch.config.space import SearchSpace
from idiomsearch.errors import InputError
from idiomsearch.models.relatedness import _SentenceEncoder
from tests import tiny
from tests.search.helpers import command, write_space

SEARCH = {"sampler": "grid", "pruning": False, "collapse_threshold": 0}


@pytest.fixture
def rated(tmp_path):
    """The tiny task with a rating that gives the label away, far from 0 and 1."""
    folder = tiny.write_task(tmp_path / "task")
    for file in folder.iterdir():
        rows = pd.read_csv(file)
        literal = rows["label"] == "literal" if "label" in rows else rows.index % 2
        rows.assign(Rating=5000 + 100.5 * literal).to_csv(file, index=False)
    return folder


def predicted(model, file):
    command("predict", model, file, "--out", file.parent.parent / "out.csv", "--force")
    return pd.read_csv(file.parent.parent / "out.csv")


def stored(experiment, split):
    return Experiment(experiment).ensemble().predictions.to_pandas().query(f"split == '{split}'")


@pytest.mark.cluster
def test_relatedness_is_computed_once_and_exported(tmp_path, backbone, task, monkeypatch):
    monkeypatch.setattr("idiomsearch.training.stopping.final_collapse", lambda *arguments: None)
    encoder, out = tiny.make_backbone(tmp_path / "encoder", "bert"), tmp_path / "experiment"
    parameters = {"relatedness": encoder, "head": ["ridge", "span_prediction"], "epochs": 4}
    space = write_space(
        tmp_path, backbone, task, parameters, search=SEARCH, ensemble={"method": "mean"}
    )
    assert encoder in command("prefetch", space)
    command("search", space, "--out", out, "--trials", 1)
    with monkeypatch.context() as patch:
        patch.delattr(_SentenceEncoder, "vectors")
        patch.setenv("IDIOMSEARCH_CACHE", str(tmp_path / "empty"))
        command("search", out, "--trials", 2)
    assert len(Experiment(out).ensemble().members) == 2

    expected = stored(out, "test")["idiomatic_probability"].tolist()
    command("refit", out, "--data", task, "--out", tmp_path / "refit")
    assert stored(tmp_path / "refit", "test")["idiomatic_probability"].tolist() == expected
    command("export", out, "--out", tmp_path / "export")
    for folder in (out, encoder):
        shutil.rmtree(folder)
    shutil.copytree(task, tmp_path / "task")
    found = predicted(tmp_path / "export", tmp_path / "task" / "test.csv")
    assert found["IdiomaticProbability"].tolist() == pytest.approx(expected, abs=1e-4)
    row = pd.read_csv(task / "test.csv").iloc[0]
    alone = Predictor.load(tmp_path / "export").predict(row.target, row.mwe, language=row.language)
    assert alone.idiomatic_probability == pytest.approx(expected[0], abs=1e-4)


def test_own_columns_are_learnt_from_and_then_required(tmp_path, backbone, rated, monkeypatch):
    parameters = {"feature_columns": ["rating"], "head": ["span", "ridge"], "epochs": 3}
    parameters["ridge_feature_penalty"] = 1
    space, out = write_space(tmp_path, backbone, rated, parameters, search=SEARCH), tmp_path / "out"
    command("search", space, "--out", out)
    assert Experiment(out).trials()["dev_f1"].to_pylist() == [1, 1]  # a tenth of the cues mislead

    command("export", out, "--out", export := tmp_path / "export")
    assert "numeric columns: rating" in (export / "README.md").read_text()
    assert predicted(export, rated / "test.csv")["Label"].tolist() == [0, 1] * 6
    predictor, row = Predictor.load(export), {"sentence": "a red salt", "expression": "red salt"}
    assert predictor.predict(**row, features={"rating": 5000}).usage == "idiomatic"
    assert predictor.predict_many([row | {"rating": 5100.5}])[0].usage == "literal"
    with pytest.raises(InputError, match='Example 1, column "rating": no number'):
        predictor.predict(**row)

    rows = pd.read_csv(rated / "dev.csv")
    rows.assign(Rating=1).to_csv(rated / "dev.csv", index=False)
    with pytest.raises(InputError, match='column "rating" of dev has changed'):
        command("search", space, "--out", out)
    rows.drop(columns="Rating").to_csv(rated / "dev.csv", index=False)
    with pytest.raises(InputError, match=r'dev.csv: no column "rating"'):
        predicted(export, rated / "dev.csv")


@pytest.mark.parametrize(
    ("written", "choices"),
    [
        ("a", ("a",)),
        (["b", "a"], ("a, b",)),
        ("b,a", ("a, b",)),
        ([], (None,)),
        ([None, "a"], (None, "a")),
        ([["a", "b"], ["a"], []], ("a, b", "a", None)),
        ({"choices": ["a", "b"]}, ("a", "b")),
    ],
)
def test_a_list_of_columns_is_one_value(written, choices):
    domains = {"feature_columns": written}
    space = SearchSpace.model_validate({"parameters": domains, "variants": {"one": domains}})
    space = SearchSpace.model_validate_json(space.model_dump_json())
    assert [domain.choices for domain in space.domains()] == [choices] * 2


def test_relatedness_true_is_the_default_encoder_in_conditions_too():
    parameters = {"relatedness": [False, True]}
    parameters["dropout"] = {"choices": 0.5, "when": {"relatedness": True}}
    space = SearchSpace.model_validate({"parameters": parameters})
    off, on = (space.resolve(point)[0] for point in space.corners("relatedness"))
    assert (off.relatedness, off.dropout, on.dropout) == (None, None, 0.5)
    assert "MiniLM" in on.relatedness
