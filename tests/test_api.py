"""The Python API, beyond what `test_notebook.py` and the tests of each package show."""

from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

import idiomsearch
from idiomsearch import InputError
from tests import tiny
from tests.search.helpers import command, run_inline, train_with
from tests.search.pretend_training import pretend
from tests.synthetic import make_experiment


def test_a_dictionary_is_a_space_and_a_notebook_shows_text_as_text(tmp_path, backbone, monkeypatch):
    train_with(monkeypatch, pretend)
    rates = np.array([1e-4, 1e-3])
    space = {"parameters": {"backbone": backbone, "learning_rate": rates, "epochs": range(1, 3)}}
    task, out = tiny.write_task(tmp_path / "task"), tmp_path / "<b>"
    experiment = run_inline(space, data=task, out=out, overrides={"warmup": 0.1})
    assert len(experiment.trials()) == 4 and "warmup" not in space["parameters"]
    page = experiment._repr_html_()
    assert page.count("<td>complete</td>") == 4 and "&lt;b&gt;: finished" in page


def test_score_and_compare_read_files(tmp_path):
    (tmp_path / "ours.csv").write_text("id,label\n1,idiomatic\n2,literal\n3,literal\n")
    (tmp_path / "gold.csv").write_text("id,label\n1,idiomatic\n2,literal\n3,idiomatic\n")
    (result,) = idiomsearch.score(tmp_path / "ours.csv", tmp_path / "gold.csv")
    assert result["f1"] == pytest.approx(2 / 3) and result["rows"] == 3
    (tmp_path / "best.csv").write_text((tmp_path / "gold.csv").read_text())
    files = tmp_path / "ours.csv", tmp_path / "best.csv"
    (pair,) = idiomsearch.compare(*files, gold=tmp_path / "gold.csv")["pairs"]
    assert pair["difference"] == pytest.approx(-1 / 3)


@pytest.mark.parametrize("written", [str, Path, lambda file: [file]], ids=["text", "path", "list"])
def test_one_file_of_predictions_needs_no_list(tmp_path, monkeypatch, written):
    experiment = idiomsearch.Experiment(str(make_experiment(tmp_path / "mine", proposals=1).root))
    monkeypatch.setattr("idiomsearch.report.folder.write_report", write_report := Mock())
    experiment.report(tmp_path / "report", predictions=written("theirs.csv"))
    assert write_report.call_args.args[2].files == ("theirs.csv",)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: idiomsearch.run_search("demo", trials="many"), 'argument "trials"'),
        (lambda: idiomsearch.run_search("demo", trails=2), 'Did you mean "trials"'),
        (lambda: idiomsearch.run_search(5), 'argument "space"'),
        (lambda: idiomsearch.run_search("demo", overrides=["epochs=2"]), 'argument "overrides"'),
        (lambda: idiomsearch.run_search({"parameters": {"epoch": 1}}), 'Did you mean "epochs"'),
        (lambda: idiomsearch.Experiment(None), 'argument "path"'),
        (lambda: idiomsearch.build_ensemble([3]), "3: no experiment here"),
        (lambda: idiomsearch.build_ensemble("a", "b"), "Give 'b' as NAME=VALUE, or several"),
        (lambda: idiomsearch.Predictor.load(None), 'argument "path"'),
        (lambda: idiomsearch.score("ours.csv"), 'argument "gold"'),
    ],
)
def test_a_wrong_argument_is_an_input_error(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_version_is_the_command_s():
    assert command("--version").split() == ["idiomsearch", idiomsearch.__version__]
