"""Scoring dev during training, and a trial's predictions at its end."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray

from idiomsearch.config.own_code import Code
from idiomsearch.data.examples import IDIOMATIC, labels_of
from idiomsearch.errors import InputError
from idiomsearch.experiment.records import PREDICTION_SCHEMA, counted, scored, serving_steps
from idiomsearch.metrics import OBJECTIVES
from idiomsearch.models import pulse
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.inputs import Inputs
from idiomsearch.models.tokens import Ints
from idiomsearch.training.selection import Selection
from idiomsearch.training.team import Team

Probabilities = NDArray[np.float32]


def predict(model: Classifier, inputs: Inputs, rows: Ints, team: Team) -> Probabilities:
    """Each row is scored once, by one worker, and every worker gets them all."""
    mine = team.share(np.arange(len(rows)))
    found = np.zeros(len(rows), np.float32)
    with model.stopwatch:
        found[mine] = model.probabilities(inputs, rows[mine])
    gathered = torch.from_numpy(found).to(model.device.place)
    team.add_up([gathered])
    return gathered.cpu().numpy()


def scores(
    dev: pa.Table, probabilities: Probabilities, objective: str, code: Code
) -> dict[str, Any]:
    """Dev's F1 scores and the objective, as fields of an evaluation or an outcome."""
    if not len(dev):
        return {}
    counts = counted(dev, labels_of(probabilities))
    found = scored(counts, objective_score(dev, probabilities, objective, code))
    return found.model_dump() | {"counts": counts}


def objective_score(
    dev: pa.Table, probabilities: Probabilities, objective: str, code: Code
) -> float | None:
    """None if the objective is macro F1. A model that has diverged is scored as a coin toss."""
    if objective == "f1":
        return None
    metric = OBJECTIVES.get(objective) or code.get(objective)
    idiomatic = dev["label"].to_numpy() == IDIOMATIC
    languages = dev["language"].to_numpy().astype(str)
    score = metric(idiomatic, np.nan_to_num(probabilities, nan=0.5), languages)
    if not isinstance(score, Real) or not math.isfinite(score):
        raise InputError(
            f'Your metric "{objective}" gave {score!r:.40}. Return one finite number, also if '
            "every row gets the same label."
        )
    return float(score)


def dev_predictions(trial_id: str, dev: pa.Table, selection: Selection) -> pa.Table:
    """Dev's predictions, as they were when the chosen checkpoints were scored."""
    return _table(trial_id, dev, selection, lambda s, rows: selection.dev_probabilities[s][rows])


def other_predictions(
    trial_id: str, split: pa.Table, model: Classifier, selection: Selection, team: Team
) -> pa.Table:
    """Those of any other split. The model is left with some checkpoint's weights."""
    inputs = Inputs.of(split, model.backbone, model.configuration, cache=True, code=model.code)
    name = split["split"][0].as_py()
    model.cache_frozen_layers(inputs, name)

    def at_checkpoint(step: int, rows: Ints) -> Probabilities:
        model.set_weights(selection.weights[step])
        return predict(model, inputs, rows, team)

    with pulse.stage(f"Predicting {name}", len(split) / team.size, of_rows=True):
        return _table(trial_id, split, selection, at_checkpoint)


def _table(
    trial_id: str,
    examples: pa.Table,
    selection: Selection,
    at_checkpoint: Callable[[int, Ints], Probabilities],
) -> pa.Table:
    steps = np.array(serving_steps(selection.checkpoints(), examples["language"].to_pylist()), int)
    probabilities = np.zeros(len(examples), np.float32)
    for step in np.unique(steps):
        rows = np.flatnonzero(steps == step)
        probabilities[rows] = at_checkpoint(int(step), rows)
    columns = {
        "trial_id": [trial_id] * len(examples),
        "checkpoint": steps,
        "split": examples["split"],
        "id": examples["id"],
        "idiomatic_probability": probabilities,
        "label": labels_of(probabilities),
    }
    return pa.table(columns, schema=PREDICTION_SCHEMA)
