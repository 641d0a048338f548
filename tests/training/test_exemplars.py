"""The exemplar head learns from one example of an expression, and never from a row's own label."""

import itertools
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from torch.testing import assert_close

from idiomsearch.data.builder import make_examples
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.device import Device
from idiomsearch.models.inputs import Inputs
from idiomsearch.models.weights import read_tensors
from idiomsearch.training.exemplars import NONE
from idiomsearch.training.loop import train
from idiomsearch.training.preparation import prepare
from tests import tiny
from tests.training.engine import EXACT, run
from tests.training.test_loop import ALWAYS_SAVE, finish, results


def one_shot_task(flipped=False, marked=True):
    """Each expression has one label, by a coin. Dev's have one example each in training."""
    rows = tiny.task_rows()
    coins = np.random.default_rng(0)
    labels = {mwe: int(coins.integers(2)) for mwe in sorted({row["mwe"] for row in rows})}
    rows = [row | {"label": labels[row["mwe"]]} for row in rows if row["split"] != "test"]
    shots = {row["mwe"]: row for row in rows if row["split"] == "dev"}.values()
    rows += [
        row | {"split": "train", "role": "train", "id": f"s{i}", "target": f"we saw {row['mwe']} ."}
        | {"label": row["label"] ^ flipped}
        for i, row in enumerate(shots)
    ]  # fmt: skip
    examples = make_examples(rows)
    marks = pa.array([marked and name.startswith("s") for name in examples["id"].to_pylist()])
    return examples.set_column(examples.schema.get_field_index("one_shot"), "one_shot", marks)


def job_for(root, backbone, **parameters):
    return tiny.make_job(root, backbone, head="exemplar", keep_layers=2, **parameters)


@pytest.mark.parametrize("marked", [True, False])
def test_one_example_decides_an_expression(marked, backbone, tmp_path):
    def score(flipped):
        job = job_for(tmp_path / str(flipped), backbone, train_layers=0, evaluation_steps=100)
        return finish(job, one_shot_task(flipped, marked)).dev_f1

    assert score(flipped=False) > 0.9
    assert score(flipped=True) < 0.1


def test_a_row_is_compared_with_other_training_rows_of_its_expression(
    backbone, tiny_examples, tmp_path
):
    prepared = prepare(job_for(tmp_path, backbone), tiny_examples)
    rows, table = prepared.splits.train_rows, prepared.splits.labelled.to_pandas()
    drawn = prepared.exemplars.draw(rows)
    assert 0.3 < (drawn != NONE).mean() < 0.9
    for row, pair in zip(rows, drawn, strict=True):
        assert row not in pair
        assert pair[table.label[row]] != NONE or (pair == NONE).all()
        for label in np.flatnonzero(pair != NONE):
            other = table.iloc[pair[label]]
            assert (other.split, other.mwe, other.label) == ("train", table.mwe[row], label)


def test_dev_labels_reach_no_prediction(backbone, tmp_path):
    examples = one_shot_task()
    is_dev = pc.equal(examples["split"], "dev").to_numpy()
    labels = pa.array(examples["label"].to_numpy() ^ is_dev, pa.int8())
    other = examples.set_column(examples.schema.get_field_index("label"), "label", labels)
    jobs = [job_for(tmp_path / name, backbone, epochs=1, evaluation_steps=100) for name in "ab"]
    for job, table in zip(jobs, (examples, other), strict=True):
        finish(job, table)
    assert_close(*(results(job)["predictions"] for job in jobs), rtol=0, atol=0)


def test_stored_weights_hold_the_examples_and_a_resumed_trial_the_same(backbone, tmp_path):
    examples, settings = one_shot_task(), {"average_decay": 0.8, "space": ALWAYS_SAVE, "epochs": 2}
    whole, cut = (job_for(tmp_path / name, backbone, **settings) for name in ("whole", "cut"))
    (checkpoint,) = finish(whole, examples).checkpoints.values()
    list(itertools.islice(train(cut, examples), 3))
    resumed = replace(cut, trial=cut.trial.model_copy(update={"attempt": "002-b"}))
    finish(resumed, examples)
    assert_close(results(resumed), results(whole), rtol=0, atol=0)

    configuration = whole.trial.configuration
    weights = read_tensors(whole.experiment.weights_file(whole.trial, checkpoint.step))
    model = Classifier.load(whole.backbone, configuration, weights, Device.choose(gpu=False))
    dev = examples.filter(pc.field("split") == "dev")
    again = model.probabilities(Inputs.of(dev, whole.backbone, configuration, cache=False))
    assert again == pytest.approx(results(whole)["predictions"], abs=1e-5)


@pytest.mark.parametrize("option", [{}, {"adversarial": 0.5, "rdrop": 1}], ids=str)
def test_micro_batches_train_the_same_model(option, backbone, tiny_examples, tmp_path):
    job = job_for(tmp_path, backbone, **EXACT | option)
    whole, cramped = (prepare(job, tiny_examples).learner for _ in range(2))
    cramped.micro_batch_size = 2
    weights = [run(learner, steps=6).model.weights() for learner in (whole, cramped)]
    assert weights[0]["head.projection"].any()
    assert_close(*weights, rtol=0, atol=1e-9)
