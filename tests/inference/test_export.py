import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import get_args

import pandas as pd
import pyarrow.compute as pc
import pytest
import safetensors.torch
import torch
from typer.testing import CliRunner

from idiomsearch.cli import app
from idiomsearch.config.ensemble import Method
from idiomsearch.errors import InputError, StorageError
from idiomsearch.experiment.ensembles import read_ensemble_predictions
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.inference import memory
from idiomsearch.inference.export import export_ensemble
from idiomsearch.inference.loaded_ensemble import LoadedEnsemble
from idiomsearch.inference.predictor import Predictor
from idiomsearch.inference.spec import open_spec
from tests import tiny
from tests.inference.experiments import add_ensemble, run_experiment


def stored(experiment, name="default"):
    examples, predictions = experiment.examples(), read_ensemble_predictions(experiment, name)
    untagged = examples.set_column(
        examples.schema.get_field_index("entity"), "entity", [[False] * len(examples)]
    )
    return [
        (untagged.filter(pc.field("split") == s), predictions.filter(pc.field("split") == s))
        for s in ("dev", "test")
    ]


def assert_reproduces(export, splits):
    loaded = LoadedEnsemble(open_spec(export))
    for examples, expected in splits:
        found = loaded.predict_examples(examples)
        assert found["idiomatic_probability"].to_pylist() == pytest.approx(
            expected["idiomatic_probability"].to_pylist(), abs=1e-5
        )
        assert found["decided_by"].to_pylist() == expected["decided_by"].to_pylist()


@pytest.fixture(scope="module")
def export(tmp_path_factory, trained):
    out = tmp_path_factory.mktemp("export")
    result = CliRunner().invoke(app, ["export", str(trained.root), "--out", str(out), "--json"])
    assert len(json.loads(result.stdout)["members"]) == 4
    return out


def test_export_reproduces_every_head_and_the_entity_feature(trained, export):
    assert any(trained.examples()["entity"].to_pylist())
    assert_reproduces(export, stored(trained))


@pytest.mark.cluster
def test_predict_needs_no_network_model_cache_or_ray(tmp_path, task, trained, export):
    script = """
import os, sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        os._exit(3)
sys.addaudithook(refuse)
from idiomsearch.cli import app
app(sys.argv[1:], standalone_mode=False)
assert not {"ray", "optuna"} & sys.modules.keys()
"""
    empty = {"HF_HOME": str(tmp_path / "hub"), "IDIOMSEARCH_CACHE": str(tmp_path / "cache")}
    words = ["predict", export, task / "dev.csv", "--out", tmp_path / "out.csv"]
    environment = os.environ | empty | {"HF_HUB_OFFLINE": "0"}
    subprocess.run([sys.executable, "-c", script, *words], env=environment, check=True)
    expected = stored(trained)[0][1]["idiomatic_probability"].to_pylist()
    found = pd.read_csv(tmp_path / "out.csv").IdiomaticProbability
    assert list(found) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("method", get_args(Method))
def test_export_reproduces_every_combiner(tmp_path, trained, method):
    add_ensemble(trained, method, method=method)
    export_ensemble(trained.root, tmp_path, method)
    assert_reproduces(tmp_path, stored(trained, method))


def test_each_language_is_served_by_its_own_checkpoint(tmp_path, task, backbone):
    trial = {"backbone": backbone, "checkpoint_per_language": True}
    trial["trial"] = {"stop_at": {"*": 3, "PT": 1, "GL": 2}}
    experiment = run_experiment(tmp_path / "run", task, [trial])
    add_ensemble(experiment)
    assert len(export_ensemble(experiment.root, tmp_path / "out").trials[0].weights) == 3
    assert_reproduces(tmp_path / "out", stored(experiment))


def test_export_reproduces_folds_and_rules(tmp_path, task, backbone):
    trials = [{"backbone": backbone, "trial": {"fold": fold}} for fold in range(2)]
    experiment = run_experiment(tmp_path / "run", task, trials, folds=2, setting="one_shot")
    add_ensemble(experiment, "plain")
    add_ensemble(experiment, "ruled", rules=["one_shot", "capitalised", "pool"])
    for name in ("plain", "ruled"):
        export_ensemble(experiment.root, tmp_path / name, name)
        assert_reproduces(tmp_path / name, stored(experiment, name))
    card = (tmp_path / "plain" / "README.md").read_text()
    assert "| estimated on cross-validation |" in card and "| Cross-validation F1 |" in card


def test_export_outlives_its_experiments_and_a_pickled_linked_backbone(tmp_path, task, trained):
    source = tmp_path / "source"
    model = Path(tiny.make_backbone(source / "model"))
    weights = model / "model.safetensors"
    torch.save(safetensors.torch.load_file(weights), model / "pytorch_model.bin")
    weights.unlink()
    (model / "tokenizer.json").rename(source / "blob")
    (model / "tokenizer.json").symlink_to(source / "blob")
    lender = ExperimentFolder(shutil.copytree(str(trained.root), source / "lender"))
    home = run_experiment(source / "home", task, [{"backbone": str(model)}])
    assert len(add_ensemble(home, "default", lender).members) == 5
    expected = stored(home)

    export_ensemble(home.root, tmp_path / "out")
    shutil.rmtree(source)
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    assert not list(moved.rglob("*.bin"))
    assert_reproduces(moved, expected)


def test_members_beyond_the_memory_budget_give_the_same(trained, export, monkeypatch):
    monkeypatch.setattr(memory, "CPU_BYTES", 0)
    assert_reproduces(export, stored(trained))


def test_each_backbone_and_tagger_is_held_once_beside_a_card(trained, export):
    assert len(list((export / "pretrained").iterdir())) == 3
    summary = json.loads((trained.root / "summary.json").read_bytes())
    assert f"{summary['scores']['estimated']['f1']:.3f}" in (export / "README.md").read_text()


def test_missing_weights_point_to_retrain(tmp_path, trained):
    copy = shutil.copytree(str(trained.root), tmp_path / "run")
    shutil.rmtree(copy / "attempts" / "t0001")
    with pytest.raises(InputError, match=r"t0001.*idiomsearch retrain \S+ --ensemble default"):
        export_ensemble(copy, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_borrowed_member_whose_experiment_was_searched_anew_is_refused(tmp_path, trained):
    home, lender = (
        ExperimentFolder(shutil.copytree(str(trained.root), tmp_path / n)) for n in "ab"
    )
    add_ensemble(home, "default", lender, members=["b:t0000"])
    lender.write_trial(lender.trials()[2].model_copy(update={"trial_id": "t0000"}))
    with pytest.raises(InputError, match="its t0000 is gone, or is not the trial"):
        export_ensemble(home.root, tmp_path / "out")


def test_export_says_if_trials_are_newer_or_the_data_is_the_sample(tmp_path, trained, caplog):
    copy = ExperimentFolder(shutil.copytree(str(trained.root), tmp_path / "run"))
    manifest = copy.manifest()
    data = manifest.space.data.model_copy(update={"path": "sample"})
    space = manifest.space.model_copy(update={"data": data})
    copy.write_manifest(manifest.model_copy(update={"space": space}))
    add_ensemble(copy)
    later = {"trial_id": "t0004", "ended_at": time.time()}
    copy.write_trial(copy.trials()[0].model_copy(update=later))
    export_ensemble(copy.root, tmp_path / "out")
    assert "older than 1 of the complete trials" in caplog.text
    assert "model-labelled" in (tmp_path / "out" / "README.md").read_text()


def test_folder_that_is_in_use_is_left_alone(tmp_path, trained):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(InputError, match="new or empty"):
        export_ensemble(trained.root, tmp_path)
    assert (tmp_path / "README.md").read_text() == "mine"


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("export.json", '"format_version": ', '"format_version": 100', "Upgrade idiomsearch"),
        ("export.json", '"runs_own_code": false', '"runs_own_code": true', "--trust-remote-code"),
        ("export.json", "weights/1-", "weights/lost-", "missing from the export"),
        ("pretrained/1/config.json", "gelu", "relu", "files have changed"),
    ],
)
def test_export_that_cannot_be_relied_on_is_refused(tmp_path, export, file, old, new, message):
    copy = shutil.copytree(export, tmp_path / "copy")
    (copy / file).write_text((copy / file).read_text().replace(old, new))
    with pytest.raises((InputError, StorageError), match=message):
        Predictor.load(copy)


def test_damaged_weights_are_named_with_their_member_and_a_remedy(tmp_path, trained, export):
    run = shutil.copytree(str(trained.root), tmp_path / "run")
    for file in (run / "attempts" / "t0001").rglob("*.safetensors"):
        file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(StorageError, match=r"member t0001.*retrain \S+ --ensemble default"):
        export_ensemble(run, tmp_path / "out")
    for file in (shutil.copytree(export, tmp_path / "copy") / "weights").iterdir():
        file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(StorageError, match=r"member t000\d. Copy the export again"):
        Predictor.load(tmp_path / "copy").predict("we saw a red lamp", "red lamp")
