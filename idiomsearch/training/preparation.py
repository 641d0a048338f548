"""From a job and the examples to a model that is ready to learn."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import torch

from idiomsearch.config.resources import ResourceSettings
from idiomsearch.models.classifier import Classifier
from idiomsearch.models.device import Device
from idiomsearch.models.encoders.attention import FlashAttention
from idiomsearch.models.encoders.packed import PackedEncoder
from idiomsearch.models.inputs import Inputs
from idiomsearch.models.standardising import language_groups
from idiomsearch.training.exemplars import Exemplars
from idiomsearch.training.job import Job
from idiomsearch.training.learner import Learner
from idiomsearch.training.objective import IdiomObjective
from idiomsearch.training.ridge import RidgeSolver
from idiomsearch.training.schedule import Schedule
from idiomsearch.training.splits import Splits
from idiomsearch.training.stopping import chance_loss
from idiomsearch.training.team import Team


@dataclass(frozen=True)
class Prepared:
    splits: Splits
    inputs: Inputs
    """The tokens of `splits.labelled`."""
    learner: Learner
    chance_loss: float
    exemplars: Exemplars | None


def device_for(job: Job) -> Device:
    """Workers add up their gradients, so they take bf16 only if every one of them can."""
    device = Device.choose(job.trial.configuration.precision, gpu=job.gpu, share=job.gpu_share)
    others = set(Team.current().gather(device.precision)) - {"bf16"}
    return replace(device, precision=min(others, default="bf16"))


def prepare(job: Job, examples: pa.Table) -> Prepared:
    trial, configuration = job.trial, job.trial.configuration
    torch.set_num_threads(job.threads)
    device = device_for(job)
    splits = Splits(examples, trial.fold, configuration.train_share, trial.planned_seed)
    if Team.current().size > 1:
        job.backbone.tokenizer()  # all load it now, or each would hold up a later trial with it
    inputs = Inputs.of(splits.labelled, job.backbone, configuration, cache=True, code=job.code)
    vocabulary = inputs.vocabulary(splits.train_rows)
    model = Classifier(
        job.backbone, configuration, vocabulary, device, seed=trial.seed, code=job.code
    )
    model.head.standardise_numbers(inputs.features[splits.train_rows])
    apply_gpu_options(model, job.space.resources)
    model.check_fast_path(inputs)
    if not configuration.adversarial:
        layers = getattr(job.backbone.config(), "num_hidden_layers", 0)
        model.other_depths = job.space.frozen_depths(configuration, layers)
        model.cache_frozen_layers(inputs)
    exemplars = Exemplars(model, inputs, splits) if configuration.needs.exemplars else None
    objective = IdiomObjective(inputs, splits.idiomatic, splits.weights(configuration), exemplars)
    schedule = Schedule(configuration, splits.train_rows, trial.seed)
    idiomatic_share = float(np.average(objective.idiomatic, weights=objective.weights))
    if configuration.needs.solved:
        training = splits.labelled.take(splits.train_rows)
        groups = language_groups(training, job.space.ensemble.neighbours)
        learner: Learner = RidgeSolver(model, objective, schedule, Team.current(), groups)
    else:
        learner = Learner(model, objective, schedule, Team.current())
    # In a share of a card that the search chose, it is better to run again in a larger one.
    learner.may_split = job.gpu_share == 1 or job.space.resources.gpus is not None
    return Prepared(splits, inputs, learner, chance_loss(idiomatic_share), exemplars)


def apply_gpu_options(model: Classifier, resources: ResourceSettings) -> None:
    """Switch on `flash_attention` and `compile`, if the device and the encoder support them."""
    encoder = model.encoder
    if not model.device.is_gpu or not isinstance(encoder, PackedEncoder):
        return
    if (
        resources.flash_attention
        and model.device.is_half
        and torch.cuda.get_device_capability()[0] >= 8
    ):
        encoder.attention = FlashAttention
    if resources.compile:
        encoder.compile_layers()
