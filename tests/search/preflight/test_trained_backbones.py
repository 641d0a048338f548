"""A trained model as the backbone of a second experiment."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from torch.testing import assert_close

from idiomsearch import Experiment
from idiomsearch.errors import InputError
from idiomsearch.inference.trained_backbone import save_encoder
from idiomsearch.models.backbone import Backbone
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.device import Device
from idiomsearch.models.inputs import Inputs
from idiomsearch.models.weights import read_tensors
from tests import tiny
from tests.inference.experiments import add_ensemble, run_experiment
from tests.search.helpers import command, write_space

pytestmark = pytest.mark.cluster

SEARCH = {"collapse_threshold": 0, "sampler": "grid", "pruning": False}
SECOND = {"epochs": 3, "train_layers": 1, "learning_rate": [3e-3, 4e-3]}


@pytest.fixture(scope="module")
def origin(tmp_path_factory, task, backbone):
    """An experiment and its export. It also learnt a row of dev and an expression of test."""
    folder = tmp_path_factory.mktemp("origin")
    data = shutil.copytree(task, folder / "data")
    train, dev, test = (pd.read_csv(data / f"{name}.csv") for name in ("train", "dev", "test"))
    plural = test[:1].assign(id=902, label="literal", language="EN", mwe=test.mwe[0] + "s")
    plural["target"] = "we saw " + plural.mwe
    pd.concat([train, dev[:1].assign(id=901), plural]).to_csv(data / "train.csv", index=False)
    trials = [
        {"backbone": backbone, "keep_layers": 2, "evaluations_per_epoch": 1},
        {"backbone": backbone, "head": "ridge"},
    ]
    add_ensemble(run_experiment(folder / "first", data, trials))
    command("export", folder / "first", "--out", folder / "export")
    return folder


@pytest.fixture
def here(origin, tmp_path, monkeypatch):
    shutil.copytree(origin, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def search(here, backbone, task, *options, out="second"):
    space = write_space(here, backbone, task, SECOND, search=SEARCH)
    return command("search", space, "--out", out, *options)


@pytest.mark.parametrize("family", ["xlm-roberta", "rembert", "modernbert"])
def test_the_saved_encoder_computes_what_the_trial_did(family, tmp_path, task, monkeypatch):
    monkeypatch.setattr("idiomsearch.training.stopping.final_collapse", lambda *arguments: None)
    ids = {f"{name}_token_id": 0 for name in ("bos", "eos", "cls", "sep")}
    backbone = tiny.make_backbone(tmp_path / "model", family, **ids)
    parameters = {"backbone": backbone, "keep_layers": 2, "epochs": 1, "weight_decay": 1}
    first = run_experiment(tmp_path / "first", task, [parameters])
    save_encoder(f"{first.root}:t0000", tmp_path / "saved", trust_remote_code=False)

    (trial,), pinned = first.trials(), Backbone.pin(backbone)
    weights = read_tensors(first.weights_file(trial, trial.outcome.checkpoints["*"].step))
    trained = Classifier.load(pinned, trial.configuration, weights, Device.choose(gpu=False))
    batch = trained.batch(
        Inputs.of(first.examples(), pinned, trial.configuration, cache=False), [100]
    )
    saved = Backbone.pin(str(tmp_path / "saved")).model()
    types = {"token_type_ids": batch.types[None]} if family == "rembert" else {}
    with torch.no_grad():
        found = saved(batch.ids[None], **types).last_hidden_state[0, batch.read]
        assert_close(found, trained.encode(batch), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", ["first:t0000", "export:t0000"])
def test_the_second_experiment_stands_by_itself(name, here, task, caplog):
    search(here, name, task, "--trials", 1)
    test, dev = (pd.read_csv(task / f"{split}.csv") for split in ("test", "dev"))
    rows = (dev.mwe == dev.mwe[0]).sum()
    for said in (caplog.text, " ".join(Experiment("second").ensemble().caveats)):
        assert f"dev: {rows} of the 40 rows have an expression that is also in the train" in said
        assert "dev: 1 of the 40 rows have a sentence that is also in the training" in said
        assert "dev: 39 of the 40 rows have a sentence on which the model was chosen" in said
    assert f"test: {(test.mwe == test.mwe[0]).sum()} of the 12 rows have an expr" in caplog.text

    for folder in ("first", "export"):
        shutil.rmtree(folder)
    search(here, name, task, "--trials", 2)
    Path("second").rename("moved")
    assert Experiment("moved").trials()["status"].to_pylist() == ["complete"] * 2
    command("refit", "moved", "--data", task, "--out", "refit")
    expected = Experiment("moved").ensemble().predictions.to_pandas().query("split == 'test'")
    shutil.rmtree("moved")
    command("export", "refit", "--out", "final")
    command("predict", "final", task / "test.csv", "--out", "out.csv")
    found = pd.read_csv("out.csv")["IdiomaticProbability"].tolist()
    assert found == pytest.approx(expected["idiomatic_probability"].tolist(), abs=1e-4)

    for model in ("refit", "final"):
        with pytest.raises(InputError, match=f'its backbone was trained on .*"{test.mwe[0]}"'):
            command(
                "submission",
                "--zero-shot",
                model,
                "--data",
                task,
                "--split",
                "test",
                "--out",
                "a.zip",
            )


def test_what_a_backbone_saw_is_passed_on_to_a_third_experiment(here, task):
    search(here, "first:t0000", task, "--trials", 1)
    search(here, "second:t0001", task, "--trials", 1, out="third")
    assert Experiment("third").ensemble().scores["estimated"]["seen_sentences"] == 1


def test_a_stock_export_passes_on_what_it_has_seen(here, task):
    command("export", "first", "--out", "stock", "--format", "transformers")
    search(here, str(here / "stock" / "t0000"), task, "--trials", 1)
    entry = "--zero-shot", "second", "--data", task, "--split", "dev", "--out", "a.zip"
    with pytest.raises(InputError, match="its backbone was trained on expressions of dev"):
        command("submission", *entry)


def test_a_search_goes_on_after_the_first_experiment_has_moved(here, task):
    search(here, "first:t0000", task, "--trials", 1)
    Path("first").rename("elsewhere")
    search(here, "elsewhere:t0000", task, "--trials", 2)
    assert len(Experiment("second").trials()) == 2


def test_a_member_of_an_export_of_the_first_release(tmp_path):
    export = Path(__file__).parents[2] / "formats" / "1" / "export"
    spec = json.loads((export / "export.json").read_text())
    save_encoder(f"{export}:{spec['trials'][0]['member']}", tmp_path, trust_remote_code=False)
    seen = pd.read_parquet(tmp_path / "trained-on.parquet")
    assert seen["mwe"].tolist() == spec["training"]["expressions"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("first", "Name it, as in .*first:t0001"),
        ("frist:t0000", "frist is not an experiment or an export"),
        ("first:t0009", 'no trial "t0009". These have weights, the best first: "t000'),
        ("export:t0009", 'no member "t0009". Name one of "t000'),
        ("first:t0001", "trained only its head"),
        ("export/pretrained", "this is untrained"),
    ],
)
def test_a_wrong_name_is_explained(name, message, here, task):
    with pytest.raises(InputError, match=message):
        search(here, name, task)
    assert not Path("second").exists()


def test_deleted_weights_are_explained(here, task):
    shutil.rmtree("first/attempts/t0000")
    with pytest.raises(InputError, match="weights of t0000 are gone"):
        search(here, "first:t0000", task)


def test_an_exports_pretrained_model_is_said_to_be_untrained(here, task, caplog):
    search(here, "export/pretrained/1", task, "--dry-run")
    assert "this is untrained" in caplog.text
    search(here, "export:t0000", task, "--dry-run")
    assert "in that of a trained backbone" in caplog.text
    assert not Path("second").exists()
