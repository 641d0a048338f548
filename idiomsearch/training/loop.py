"""One trial, from start to end."""

import math
import time
from collections.abc import Generator, Iterator

import pyarrow as pa
import pyarrow.compute as pc
import torch

from idiomsearch.data.examples import labels_of
from idiomsearch.experiment.folder import write_json
from idiomsearch.experiment.records import Evaluation, Outcome, Status
from idiomsearch.experiment.rungs import read_cutoffs
from idiomsearch.models.weights import write_tensors
from idiomsearch.training import predictions, stopping
from idiomsearch.training.job import Job
from idiomsearch.training.preparation import Prepared, device_for, prepare
from idiomsearch.training.saved_state import restore_state, save_state
from idiomsearch.training.selection import Selection

Ending = tuple[Status, str]
"""How a trial ends, and why."""


def train(job: Job, examples: pa.Table) -> Iterator[Outcome]:
    """Yield the outcome so far after each evaluation, and the final one once its files are written.

    Every worker of a trial runs this, and all yield the same.
    """
    device = device_for(job)
    remedy = (
        "Smaller batches didn't or can't help: a trained weight takes 16 bytes, with its gradient "
        "and AdamW's state. Lower train_layers, keep_layers or max_length, set lora_rank, or "
        "raise gpus up to 1."
    )
    with (
        device.explaining_memory(f'Training "{job.trial.configuration.backbone}"', remedy),
        job.code.explaining_errors(),
    ):
        final = yield from _train(job, examples)
    device.give_memory_back()
    yield final


def _train(job: Job, examples: pa.Table) -> Generator[Outcome, None, Outcome]:
    began = time.perf_counter()
    prepared = prepare(job, examples)
    learner, trial = prepared.learner, job.trial
    model, schedule, team = learner.model, learner.schedule, learner.team

    per_language = trial.configuration.checkpoint_per_language
    selection = Selection(per_language, job.space.ensemble.neighbours)
    evaluation_steps, last_step = schedule.evaluation_steps(), schedule.steps
    if trial.stop_at is not None:
        selection.fixed_steps = {name: schedule.step_at(e) for name, e in trial.stop_at.items()}
        evaluation_steps |= set(selection.fixed_steps.values())
        last_step = max(selection.fixed_steps.values())

    earlier = restore_state(job, learner, selection)
    began -= earlier.seconds
    fallback = next(filter(None, team.gather(model.fallback)), earlier.fallback)
    saved_at = time.perf_counter()
    scored_step = earlier.curve[-1].step if earlier.curve else 0

    size, operations = model.encoder.cost(float(prepared.inputs.lengths.mean()))

    def with_progress(outcome: Outcome) -> Outcome:
        progress = {
            "curve": tuple(selection.curve),
            "seconds": time.perf_counter() - began,
            "model_seconds": earlier.model_seconds + model.stopwatch.seconds,
            "size": size + sum(parameter.numel() for parameter in model.head.parameters()),
            "gflops": operations / 1e9,
            "precision": model.device.precision,
            "device": model.device.name,
            "card_share": model.device.share_needed(),
            "fallback": fallback,
            "node": job.node,
        }
        return outcome.model_copy(update=progress)

    ending = None
    loss_sum = torch.zeros((), device=model.device.place, dtype=model.device.weight_dtype)
    for step, rows in schedule.batches(done=scored_step):
        with model.stopwatch:
            loss_sum += learner.step(step, rows)
        if step not in evaluation_steps:
            continue

        team.add_up([loss_sum])
        loss = loss_sum.item() / (step - scored_step)
        evaluation = _evaluate(job, prepared, selection, step, loss, began)
        loss_sum.zero_()
        scored_step = step
        if step == last_step and evaluation.loss is not None:
            break
        if ending := _early_ending(job, prepared, selection):
            break
        if team.leads and time.perf_counter() - saved_at >= job.space.resources.resume_seconds:
            save_state(job, learner, selection, with_progress(Outcome()))
            saved_at = time.perf_counter()
        yield with_progress(Outcome())

    final = with_progress(_conclude(job, prepared, selection, ending))
    if team.leads:
        write_json(job.outcome_file, final)
    return final


def _evaluate(
    job: Job, prepared: Prepared, selection: Selection, step: int, loss: float, began: float
) -> Evaluation:
    """Score dev, and offer this step as a checkpoint."""
    learner, splits = prepared.learner, prepared.splits
    with learner.averaged():
        if prepared.exemplars:
            prepared.exemplars.remember()
        probabilities = predictions.predict(
            learner.model, prepared.inputs, splits.watched_rows, learner.team
        )
        evaluation = Evaluation(
            step=step,
            epoch=step / learner.schedule.steps_per_epoch,
            seconds=time.perf_counter() - began,
            loss=loss if math.isfinite(loss + probabilities.sum()) else None,
            one_class=len(set(labels_of(probabilities))) == 1,
            **predictions.scores(splits.dev, probabilities, job.space.search.objective, job.code),
        )
        selection.add(evaluation, probabilities, learner.model.weights)
    return evaluation


def _early_ending(job: Job, prepared: Prepared, selection: Selection) -> Ending | None:
    learner, curve, settings = prepared.learner, selection.curve, job.space.search
    warmup_steps = learner.schedule.warmup_steps
    if job.keeps_a_low_score:
        settings = settings.model_copy(update={"hopeless_epochs": None})
    if reason := stopping.early_collapse(curve, settings, warmup_steps, prepared.chance_loss):
        return "collapsed", reason
    if job.prunable:
        cutoffs = learner.team.agree(read_cutoffs(job.root))
        if reason := stopping.pruning(curve, settings, cutoffs):
            return "pruned", reason
    return None


def _conclude(job: Job, prepared: Prepared, selection: Selection, ending: Ending | None) -> Outcome:
    """Judge the trial and write its files. Only a complete one has weights and other splits."""
    trial_id, splits = job.trial.trial_id, prepared.splits
    model, team = prepared.learner.model, prepared.learner.team
    status, reason = ending or ("complete", "")
    if not (checkpoints := selection.checkpoints()):
        return Outcome(status="collapsed", reason=reason)
    tables = [predictions.dev_predictions(trial_id, splits.dev, selection)]
    probabilities = tables[0]["idiomatic_probability"].to_numpy()
    scores = predictions.scores(splits.dev, probabilities, job.space.search.objective, job.code)
    collapse = stopping.final_collapse(selection.curve[-1], scores.get("dev_f1"), job.space.search)
    if collapse and not ending and not job.keeps_a_low_score:
        status, reason = "collapsed", collapse

    weights_bytes = 0
    if status == "complete":
        for name in splits.to_predict["split"].unique():
            split = splits.to_predict.filter(pc.equal(splits.to_predict["split"], name))
            tables.append(predictions.other_predictions(trial_id, split, model, selection, team))
        for step, weights in selection.weights.items() if team.leads else ():
            weights_bytes += write_tensors(job.experiment.weights_file(job.trial, step), weights)
    if team.leads:
        job.predictions_file.write_table(pa.concat_tables(tables))
    return Outcome(
        status=status, reason=reason, checkpoints=checkpoints, weights_bytes=weights_bytes, **scores
    )
