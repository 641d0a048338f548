import gc
import itertools
import weakref
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
import pytest
import torch
import torch.distributed.nn  # if first imported once a group exists, it keeps the group for ever
from sklearn.metrics import f1_score
from torch.testing import assert_close

from idiomsearch.experiment.folder import read_json
from idiomsearch.experiment.records import Outcome
from idiomsearch.experiment.rungs import write_cutoffs
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.device import Device
from idiomsearch.models.inputs import Inputs
from idiomsearch.models.weights import read_tensors, write_tensors
from idiomsearch.training import team
from idiomsearch.training.job import STATE_FILE
from idiomsearch.training.loop import train
from tests import tiny

ALWAYS_SAVE = {"resources": {"resume_seconds": 0}}


def finish(job, examples):
    *_, outcome = train(job, examples)
    return outcome


def results(job):
    """All that a trial leaves behind, times apart."""
    outcome = read_json(job.outcome_file, Outcome)
    files = [file for file in job.folder.children() if file.name.startswith("weights")]
    return {
        "curve": torch.tensor([[e.step, e.loss, e.dev_f1] for e in outcome.curve]),
        "weights": {file.name: read_tensors(file) for file in files},
        "predictions": job.predictions_file.read_table()["idiomatic_probability"].to_numpy().copy(),
    }


def test_score_predictions_and_weights_come_from_each_languages_checkpoint(
    backbone, tiny_examples, tmp_path
):
    job = tiny.make_job(
        tmp_path, backbone, checkpoint_per_language=True, evaluation_steps=2, average_decay=0.5
    )
    outcome = finish(job, tiny_examples)
    steps = {language: checkpoint.step for language, checkpoint in outcome.checkpoints.items()}
    assert steps["GL"] == steps["PT"] != steps["EN"]
    for language in ("EN", "PT"):
        best = max(evaluation.f1_by_language[language] for evaluation in outcome.curve)
        assert outcome.f1_by_language[language] == best

    scored = tiny_examples.filter(pc.field("split") != "train")
    stored = job.predictions_file.read_table().to_pandas()
    assert stored.id.tolist() == scored["id"].to_pylist()
    assert stored.checkpoint.tolist() == [steps[name] for name in scored["language"].to_pylist()]
    gold = scored["label"].to_pylist()[:40]
    assert outcome.dev_f1 == pytest.approx(f1_score(gold, stored.label[:40], average="macro"))
    configuration = job.trial.configuration
    inputs = Inputs.of(scored, job.backbone, configuration, cache=False)
    for step, rows in stored.groupby("checkpoint"):
        weights = read_tensors(job.experiment.weights_file(job.trial, step))
        model = Classifier.load(job.backbone, configuration, weights, Device.choose(gpu=False))
        again = model.probabilities(inputs, rows.index.to_numpy())
        assert again == pytest.approx(rows.idiomatic_probability.to_numpy(), abs=1e-5)


@pytest.mark.parametrize("parameters", [{"average_decay": 0.8}, {"precision": "fp16"}], ids=str)
def test_resumed_trial_ends_where_an_uninterrupted_one_does(
    parameters, backbone, tiny_examples, tmp_path
):
    parameters = parameters | {"keep_layers": 1, "input_form": "plain", "space": ALWAYS_SAVE}
    whole = tiny.make_job(tmp_path / "whole", backbone, **parameters)
    finish(whole, tiny_examples)
    cut = tiny.make_job(tmp_path / "cut", backbone, **parameters)
    assert len(list(itertools.islice(train(cut, tiny_examples), 4))) == 4
    resumed = replace(cut, trial=cut.trial.model_copy(update={"attempt": "002-b"}))
    assert [len(outcome.curve) for outcome in train(resumed, tiny_examples)] == [5, 6, 7, 8, 9]
    assert_close(results(resumed), results(whole), rtol=0, atol=0)


def test_damaged_state_starts_the_trial_again(backbone, tiny_examples, tmp_path):
    job = tiny.make_job(tmp_path, backbone, epochs=1, space=ALWAYS_SAVE)
    first = next(train(job, tiny_examples))
    (job.folder / STATE_FILE).write_bytes((job.folder / STATE_FILE).read_bytes()[:999])
    assert [e.loss for e in next(train(job, tiny_examples)).curve] == [first.curve[0].loss]


@pytest.mark.parametrize(("family", "evaluations"), [("bert", 2), ("gpt2", 1)])
def test_state_of_0_2_0_is_resumed_only_if_its_backbone_still_runs_as_it_did(
    family, evaluations, backbones, tiny_examples, tmp_path
):
    job = tiny.make_job(tmp_path, backbones(family), epochs=1, space=ALWAYS_SAVE)
    next(train(job, tiny_examples))
    state = read_tensors(job.folder / STATE_FILE) | {"model/saw_token_types": torch.tensor(True)}
    del state["model/format"]
    write_tensors(job.folder / STATE_FILE, state)
    assert len(next(train(job, tiny_examples)).curve) == evaluations


def test_trial_sees_nothing_of_the_one_before_and_leaves_nothing(backbone, tiny_examples, tmp_path):
    jobs = [
        tiny.make_job(tmp_path / str(i), backbone, epochs=1, seed=seed, reinit_layers=i % 2)
        for i, seed in enumerate([1, 2, 1])
    ]
    for job in jobs:
        outcomes = train(job, tiny_examples)
        next(outcomes)
        model = weakref.ref(outcomes.gi_yieldfrom.gi_frame.f_locals["model"])
        list(outcomes)
        gc.collect(0)
        assert model() is None
    assert_close(results(jobs[2]), results(jobs[0]), rtol=0, atol=0)
    assert not np.allclose(
        results(jobs[1])["predictions"][:40], results(jobs[0])["predictions"][:40]
    )


def test_loss_that_is_not_finite_collapses_at_once(backbone, tiny_examples, tmp_path):
    outcome = finish(tiny.make_job(tmp_path, backbone, learning_rate=1e30), tiny_examples)
    assert (outcome.status, outcome.reason) == ("collapsed", "the loss is not finite")
    assert len(outcome.curve) == 1


def test_hopeless_trial_is_stopped_long_before_its_last_epoch(backbone, tiny_examples, tmp_path):
    # This rate saturates the head's tanh on any seed and hardware. The span head can escape.
    parameters = {"head": "first_token", "learning_rate": 0.3, "epochs": 24, "keep_layers": 1}
    job = tiny.make_job(tmp_path, backbone, **parameters)
    outcome = finish(job, tiny_examples)
    assert outcome.status == "collapsed"
    assert outcome.reason.startswith("it has predicted only one class since epoch")
    assert outcome.curve[-1].epoch < 8
    assert not any(file.name.startswith("weights") for file in job.folder.children())


def test_lagging_trial_is_pruned_at_the_rung_unless_it_may_collapse(
    backbone, tiny_examples, tmp_path
):
    def lagging(name, threshold):
        space = {"search": {"first_rung_epochs": 6, "collapse_threshold": threshold}}
        space["search"]["hopeless_epochs"] = None
        job = tiny.make_job(
            tmp_path / name, backbone, space=space, input_form="plain", keep_layers=1, epochs=8
        )
        write_cutoffs(job.root, [0.99])
        outcome = finish(replace(job, prunable=True), tiny_examples)
        return outcome.status, outcome.curve[-1].epoch

    assert lagging("above", 0.4) == ("pruned", 6)
    assert lagging("under", 0.98) == ("collapsed", 8)


def test_stopping_point_is_kept_whatever_dev_says(backbone, tiny_examples, tmp_path):
    job = tiny.make_job(tmp_path, backbone, trial={"stop_at": {"*": 1.25, "PT": 0.5}})
    outcome = finish(job, tiny_examples)
    assert {name: c.step for name, c in outcome.checkpoints.items()} == {"*": 15, "PT": 6}
    assert outcome.curve[-1].step == 15


def _worker(rank, job, examples, meeting):
    torch.distributed.init_process_group("gloo", f"file://{meeting}", rank=rank, world_size=2)
    team._BUCKET_BYTES = 20_000  # several buckets
    group = weakref.ref(torch.distributed.group.WORLD)
    finish(job, examples)
    # Gloo's threads live as long as the group, and can abort a Python that is exiting.
    torch.distributed.destroy_process_group()
    assert group() is None


@pytest.mark.cluster
def test_two_workers_give_the_weights_of_one(backbone, tiny_examples, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    # The last batch has one row, so the second worker gets none of it.
    parameters = {"precision": "fp64", "dropout": 0, "batch_size": 19, "epochs": 6}
    parameters |= {"class_weights": True, "keep_layers": 1, "input_form": "plain"}
    one, two = (tiny.make_job(tmp_path / name, backbone, **parameters) for name in "12")
    assert finish(one, tiny_examples).status == "complete"
    torch.multiprocessing.spawn(_worker, (two, tiny_examples, tmp_path / "meeting"), nprocs=2)
    assert_close(results(two), results(one), rtol=0, atol=1e-6)
