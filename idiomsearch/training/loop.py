"""One trial, from start to end."""

import math
import time
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import torch

from idiomsearch.experiment.folder import write_json
from idiomsearch.experiment.records import Evaluation, Outcome, Status
from idiomsearch.experiment.rungs import read_cutoffs
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.device import Device
from idiomsearch.models.inputs import Inputs
from idiomsearch.models.weights import write_tensors
from idiomsearch.training import scoring, stopping
from idiomsearch.training.gradients import IdiomObjective
from idiomsearch.training.job import Job
from idiomsearch.training.learner import Learner
from idiomsearch.training.prepare import Splits, apply_gpu_options
from idiomsearch.training.resume import restore_state, save_state
from idiomsearch.training.schedule import Schedule
from idiomsearch.training.selection import Selection
from idiomsearch.training.team import Team


def train(job: Job, examples: pa.Table) -> Iterator[Outcome]:
    """Yield the outcome so far after each evaluation, and the final one once its files are written.

    Every worker of a trial runs this, and all yield the same.
    """
    trial, configuration, settings = job.trial, job.trial.configuration, job.space.search
    team = Team.current()
    torch.set_num_threads(job.threads)
    device = Device.choose(configuration.precision, gpu=job.gpu)
    began = time.perf_counter()

    splits = Splits(examples, trial.fold)
    inputs = Inputs.of(splits.labelled, job.backbone, configuration, cache=True)
    vocabulary = inputs.vocabulary(splits.train_rows)
    model = Classifier(job.backbone, configuration, vocabulary, device, seed=trial.seed)
    apply_gpu_options(model, job.space.resources)
    if not configuration.adversarial:
        model.cache_frozen_layers(inputs)
    objective = IdiomObjective(inputs, splits.idiomatic, splits.weights(configuration))
    chance = stopping.chance_loss(float(np.average(objective.idiomatic, weights=objective.weights)))
    schedule = Schedule(configuration, splits.train_rows, trial.seed)
    learner = Learner(model, objective, schedule, team)

    selection = Selection(configuration.checkpoint_per_language, job.space.ensemble.neighbours)
    evaluation_steps, last_step = schedule.evaluation_steps(), schedule.steps
    if trial.stop_at is not None:
        selection.fixed_steps = {name: schedule.step_at(e) for name, e in trial.stop_at.items()}
        evaluation_steps |= set(selection.fixed_steps.values())
        last_step = max(selection.fixed_steps.values())

    earlier = restore_state(job, learner, selection)
    began -= earlier.seconds
    saved_at = time.perf_counter()
    scored_step = earlier.curve[-1].step if earlier.curve else 0

    def outcome(**ending: object) -> Outcome:
        so_far = {
            "curve": selection.curve,
            "seconds": time.perf_counter() - began,
            "model_seconds": earlier.model_seconds + model.stopwatch.seconds,
            "precision": device.precision,
            "device": device.name,
            "node": job.node,
        }
        return Outcome.model_validate(so_far | ending)

    collapsed = pruned = None
    loss_sum = torch.zeros((), device=device.place, dtype=device.weight_dtype)
    for step, rows in schedule.batches(done=scored_step):
        with model.stopwatch:
            loss_sum += learner.step(step, rows)
        if step not in evaluation_steps:
            continue

        team.add_up([loss_sum])
        loss = loss_sum.item() / (step - scored_step)
        loss_sum.zero_()
        scored_step = step
        with learner.averaged():
            probabilities = scoring.predict(model, inputs, splits.dev_rows, team)
            predicted = scoring.labels_of(probabilities)
            evaluation = Evaluation(
                step=step,
                epoch=step / schedule.steps_per_epoch,
                seconds=time.perf_counter() - began,
                loss=loss if math.isfinite(loss + probabilities.sum()) else None,
                one_class=len(set(predicted)) == 1,
                **scoring.scores(splits.dev, predicted),
            )
            selection.add(evaluation, probabilities, model.weights)

        if step == last_step and evaluation.loss is not None:
            break
        collapsed = stopping.early_collapse(
            selection.curve, settings, schedule.warmup_steps, chance
        )
        if job.prunable:
            pruned = stopping.pruning(selection.curve, settings, team.agree(read_cutoffs(job.root)))
        if collapsed or pruned:
            break
        if team.leads and time.perf_counter() - saved_at >= job.space.resources.resume_seconds:
            save_state(job, learner, selection, outcome())
            saved_at = time.perf_counter()
        yield outcome()

    final = outcome(**_conclude(job, splits, model, selection, collapsed, pruned))
    if team.leads:
        write_json(job.outcome_file, final)
    yield final


def _conclude(
    job: Job,
    splits: Splits,
    model: Classifier,
    selection: Selection,
    collapsed: str | None,
    pruned: str | None,
) -> dict[str, object]:
    """Judge the trial and write its files. Only a complete one has weights and other splits."""
    trial, team = job.trial, Team.current()
    if not (checkpoints := selection.checkpoints()):
        return {"status": "collapsed", "reason": collapsed}
    tables = [scoring.dev_predictions(trial.trial_id, splits.dev, selection)]
    scores = scoring.scores(splits.dev, tables[0]["label"].to_numpy())
    if not collapsed and not pruned:
        collapsed = stopping.final_collapse(selection.curve[-1], scores["dev_f1"], job.space.search)
    status: Status = "collapsed" if collapsed else "pruned" if pruned else "complete"

    weights_bytes = 0
    if status == "complete":
        tables += scoring.other_predictions(
            trial.trial_id, splits.to_predict, model, selection, team
        )
        for step, weights in selection.weights.items() if team.leads else ():
            weights_bytes += write_tensors(job.experiment.weights_file(trial, step), weights)
    if team.leads:
        job.predictions_file.write_table(pa.concat_tables(tables))
    return scores | {
        "status": status,
        "reason": collapsed or pruned or "",
        "checkpoints": checkpoints,
        "weights_bytes": weights_bytes,
    }
