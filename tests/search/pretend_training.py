"""Trials that take no time, and write the files of real ones."""

import random

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from idiomsearch.experiment.folder import write_json
from idiomsearch.experiment.records import PREDICTION_SCHEMA, Checkpoint, Evaluation, Outcome
from idiomsearch.models.weights import write_tensors


def pretend(job, status="complete", f1=None):
    trial = job.trial
    chance = random.Random(f"{trial.configuration.learning_rate} {trial.seed} {trial.fold}")
    f1 = chance.uniform(0.6, 0.9) if f1 is None else f1
    curve = [
        Evaluation(
            step=1, epoch=1, seconds=1, loss=0.5, dev_f1=f1, f1_by_language={}, one_class=False
        )
    ]
    yield Outcome(curve=curve)
    scored = pc.field("role") == "select"
    if trial.fold is not None:
        scored &= pc.field("fold") == trial.fold
    if status == "complete":
        scored |= pc.field("role").isin(["test", "predict"])
    rows = job.experiment.examples().filter(scored)
    probabilities = np.array([chance.random() for _ in range(len(rows))], np.float32)
    columns = [[trial.trial_id] * len(rows), [1] * len(rows), rows["split"], rows["id"]]
    columns += [probabilities, (probabilities < 0.5).astype(np.int8)]
    job.predictions_file.write_table(pa.table(columns, schema=PREDICTION_SCHEMA))
    size = 0
    if status == "complete":
        size = write_tensors(job.experiment.weights_file(trial, 1), {"w": torch.zeros(100)})
    checkpoints = {"*": Checkpoint(step=1, epoch=1)}
    outcome = Outcome(
        counts={"all": (round(500 * f1), round(500 * f1), 1000 - 2 * round(500 * f1))},
        status=status,
        curve=curve,
        dev_f1=f1,
        checkpoints=checkpoints,
        weights_bytes=size,
    )
    write_json(job.outcome_file, outcome)
    yield outcome


def on_a_card(job, need):
    """A trial that needs this part of its card."""
    if need > job.gpu_share:
        yield Outcome(status="failed", error_kind="other", out_of_memory=True)
        return
    for outcome in pretend(job):
        yield outcome.model_copy(update={"card_share": need})
