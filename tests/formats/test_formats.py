"""What any release stored opens whole. The expected values are those that the release wrote."""

import json
import re
import shutil
from pathlib import Path

import huggingface_hub.constants
import pandas as pd
import pytest
from typer.testing import CliRunner

import idiomsearch
from idiomsearch.cli import app
from idiomsearch.ensemble.judging import open_ensemble
from idiomsearch.experiment.ensembles import read_ensemble
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.manifest import FORMAT_VERSION
from idiomsearch.inference.spec import EXPORT_FORMAT
from idiomsearch.report.site import Site
from idiomsearch.report.views import VIEWS
from tests.search.helpers import make_driver, run_serially

HERE = Path(__file__).parent
VERSIONS = sorted(int(folder.name) for folder in HERE.glob("[0-9]*"))


@pytest.fixture(params=VERSIONS)
def stored(request, tmp_path, monkeypatch):
    """A copy of a fixture, as the working directory and the model cache."""
    folder = shutil.copytree(HERE / str(request.param), tmp_path / "copy")
    monkeypatch.chdir(folder)
    monkeypatch.setattr(
        huggingface_hub.constants, "HF_HUB_CACHE", str(HERE / str(request.param) / "hub")
    )
    return folder


def code():
    """The user's own files that the fixture was searched with."""
    return sorted(file.name for file in Path().glob("*.py"))


def flags():
    return " ".join(f"--code {name}" for name in code())


def run(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False).stdout


SUPERSEDED = {"low", "high", "p_value", "tied_with_best", "baselines", "scores"}
"""Of an ensemble of format 1 or 2: the bootstrap's tests, and scores that are worked out anew."""
REWORDED = {"caveats", "warning", "hold_out_dev", "quote"}


def assert_holds(record, file, but=()):
    """Every value in the file is in the record, which may have gained others."""

    def check(ours, theirs):
        if isinstance(theirs, dict):
            for key, value in theirs.items():
                if key not in but:
                    check(ours[key], value)
        elif isinstance(theirs, list):
            for pair in zip(ours, theirs, strict=True):
                check(*pair)
        else:
            assert ours == theirs

    check(record.model_dump(mode="json"), json.loads(Path(file).read_text()))


def test_the_current_formats_have_a_fixture():
    assert VERSIONS[-1] == FORMAT_VERSION
    export = json.loads((HERE / str(FORMAT_VERSION) / "export" / "export.json").read_text())
    assert export["format_version"] == EXPORT_FORMAT


def test_every_record_opens_whole(stored):
    experiment = ExperimentFolder.open("experiment")
    assert_holds(experiment.manifest(), "experiment/experiment.json", {"first_reader"})
    for trial in experiment.trials():
        assert_holds(trial, f"experiment/records/{trial.trial_id}.json")
    for name in ("default", "ruled"):
        file = Path(f"experiment/ensembles/{name}/ensemble.json")
        written, shown = json.loads(file.read_text()), open_ensemble(experiment, name)
        is_old = written["format_version"] < 3
        assert_holds(read_ensemble(experiment, name), file, SUPERSEDED | REWORDED if is_old else ())
        for part in ("scores", "without_rules"):
            for key, score in written[part].items():
                assert getattr(shown, part)[key].f1 == pytest.approx(score["f1"])
        for ours, theirs in zip(shown.baselines, written["baselines"], strict=True):
            assert ours.scores["dev"].f1 == pytest.approx(theirs.get("scores", theirs)["dev"]["f1"])
        assert any("exemplar head" in caveat for caveat in shown.caveats)
    written = pd.read_parquet("experiment/trials.parquet")
    assert {"complete", "collapsed"} <= set(written.status)
    pd.testing.assert_frame_equal(
        idiomsearch.Experiment("experiment").trials().to_pandas()[written.columns], written
    )


@pytest.mark.parametrize(
    ("model", "name"), [("experiment", "default"), ("experiment", "ruled"), ("export", "default")]
)
def test_it_predicts_what_it_stored(stored, model, name):
    run(f"predict {model} task/test.csv --ensemble {name} --out found.csv {flags()}")
    expected = pd.read_parquet(f"experiment/ensembles/{name}/predictions.parquet")
    expected, found = expected[expected.split == "test"], pd.read_csv("found.csv")
    assert list(found.DecidedBy) == list(expected.decided_by)
    assert list(found.IdiomaticProbability) == pytest.approx(
        list(expected.idiomatic_probability), abs=1e-4
    )


def test_it_is_shown_and_gives_the_same_ensemble_again(stored):
    summary = json.loads(Path("experiment/summary.json").read_text())
    assert json.loads(run("status experiment --json"))["state"] == "finished"
    site = Site(["experiment"])
    assert all(site.blocks({"view": name}) for name, view in VIEWS.items() if view.tab)
    again = idiomsearch.build_ensemble("experiment")
    assert again.fitted_f1 == pytest.approx(summary["scores"]["fitted"]["f1"])
    assert any("exemplar head" in caveat for caveat in again.caveats)
    assert again.holdout_f1 == pytest.approx(summary["scores"]["holdout"]["f1"])


def test_its_search_goes_on(stored):
    before = ExperimentFolder("experiment").trials()
    after = run_serially(
        make_driver("space.yaml", "experiment", code(), reserve_seeds=[49, 81, 100])
    )
    assert after[:-1] == before
    assert (after[-1].seed, after[-1].status) == (100, "collapsed")
    assert ExperimentFolder("experiment").manifest().format_version == FORMAT_VERSION


def test_it_goes_on_when_the_examples_have_gained_columns(stored):
    whole = ExperimentFolder("experiment").examples()
    ExperimentFolder("experiment").write_examples(whole.drop_columns(["the", "capitalised"]))
    after = run_serially(
        make_driver("space.yaml", "experiment", code(), reserve_seeds=[49, 81, 100])
    )
    assert after[-1].seed == 100
    assert ExperimentFolder("experiment").examples().select(whole.column_names) == whole


def test_it_goes_on_with_its_stored_examples_when_its_files_are_read_otherwise(stored):
    rows = Path("task/train.csv").read_text().splitlines()
    Path("task/train.csv").write_text("\n".join(rows[:-1]))
    experiment = ExperimentFolder("experiment")
    examples, is_first = experiment.examples(), experiment.manifest().format_version == 1
    with pytest.raises(idiomsearch.InputError, match="data has changed") as refusal:
        run(f"search space.yaml --out experiment {flags()}")
    assert ("Version 0.1.0 began it" in str(refusal.value)) == is_first
    remedy = str(refusal.value).rpartition("run: idiomsearch ")[2]
    run(f"{remedy} --set reserve_seeds=[49,81,100] --executor inline")
    assert experiment.trials()[-1].seed == 100 and experiment.examples() == examples


def test_a_stored_config_id_is_the_one_that_counts(stored):
    experiment = ExperimentFolder("experiment")
    experiment.write_trial(experiment.trials()[0].model_copy(update={"config_id": "c-kept"}))
    assert idiomsearch.Experiment("experiment").trials()["config_id"][0].as_py() == "c-kept"


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("experiment/experiment.json", "status experiment"),
        ("experiment/experiment.json", "search space.yaml --out experiment"),
        ("experiment/ensembles/default/ensemble.json", "export experiment --out out"),
        ("export/export.json", "predict export task/test.csv --out out.csv"),
    ],
)
def test_a_newer_format_is_refused_and_left_as_it_is(stored, file, command):
    Path(file).write_text(newer := json.dumps({"format_version": 1000, "unheard_of": True}))
    with pytest.raises(idiomsearch.InputError, match=r"format 1000.*Upgrade idiomsearch"):
        run(f"{command} {flags()}" if command.startswith("search") else command)
    assert Path(file).read_text() == newer


@pytest.mark.parametrize("key", ["method", "kind"])
@pytest.mark.parametrize("model", ["experiment", "export"])
def test_an_unknown_combiner_is_refused_by_name(stored, model, key):
    file = Path(model, "export.json" if model == "export" else "ensembles/default/ensemble.json")
    file.write_text(re.sub(rf'"{key}": "\w+"', f'"{key}": "unheard_of"', file.read_text()))
    message = rf'{file.name}: .*unknown {key} "unheard_of".*Upgrade idiomsearch'
    with pytest.raises(idiomsearch.IdiomSearchError, match=message):
        run(f"predict {model} task/test.csv --out out.csv")
