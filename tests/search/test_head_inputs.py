"""`relatedness` and `feature_columns`, from a search space to an export's predictions."""

import shutil

import pandas as pd
import pytest

from idiomsearch import Experiment, Predictor
from idiomsearch.models.relatedness import _SentenceEncoder
from tests import tiny
from tests.search import without_ray
from tests.search.helpers import write_space
from tests.search.without_ray import command

SEARCH = {"sampler": "grid", "pruning": False, "collapse_threshold": 0}


def predicted(model, file):
    command("predict", model, file, "--out", file.parent.parent / "out.csv")
    return pd.read_csv(file.parent.parent / "out.csv")


def stored(experiment, split):
    return Experiment(experiment).ensemble().predictions.to_pandas().query(f"split == '{split}'")


def test_relatedness_is_computed_once_and_exported(tmp_path, backbone, task, monkeypatch):
    without_ray.install(monkeypatch)
    encoder, out = tiny.make_backbone(tmp_path / "encoder", "bert"), tmp_path / "experiment"
    parameters = {"relatedness": encoder, "head": ["ridge", "span"], "epochs": 4}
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
