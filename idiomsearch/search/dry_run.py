"""Checking a search without running it, and estimating its time and disk."""

import math
import statistics
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from idiomsearch.config.checks import check_layer_counts
from idiomsearch.config.configuration import Configuration
from idiomsearch.config.heads import ANY
from idiomsearch.config.space import SearchSpace
from idiomsearch.data.examples import DEV, TRAIN
from idiomsearch.errors import InputError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.models.backbone import published_config
from idiomsearch.search.backbones import configurations, model_names
from idiomsearch.search.opening import check_experiment, check_ner_files, load_examples
from idiomsearch.search.proposals import Proposer, Result

_CHARACTERS_PER_TOKEN = 3.7
_CPU_EFFICIENCY = 0.65  # of a bare matrix product
_GPU_FLOPS = 30e12  # an assumption: small batches leave most of a card idle
_TRAINED_VOCABULARY = 20_000
_LARGE = {"num_hidden_layers": 24, "hidden_size": 1024}
_SAMPLED_PROPOSALS = 30


@dataclass
class DryRun:
    """Estimates are rough, for all trials run to their end, with no pruning and no reseeds."""

    rows: dict[str, int]
    proposals: int
    trials: int
    cpu_hours: float
    """Wall time on this machine's CPUs."""
    gpu_hours: float
    weights_bytes: int
    cache_bytes: int
    """The largest output of frozen layers that a trial keeps on its node."""
    warnings: list[str] = field(default_factory=list)


def dry_run(space: SearchSpace, experiment: ExperimentFolder) -> DryRun:
    """Raises what a search would raise about the space and data. Downloads no weights."""
    examples = load_examples(space)
    check_ner_files(space, check_experiment(experiment, space, examples))
    warnings, shapes = [], {}
    for name in model_names(space):
        try:
            shapes[name] = published_config(name)
        except InputError as error:
            warnings.append(f"{error} The estimates take it to be the size of XLM-R large.")
    for configuration in configurations(space):
        if layers := shapes.get(configuration.backbone, {}).get("num_hidden_layers"):
            check_layer_counts(configuration, layers)

    proposals = Proposer(space).budget()
    sampled = _sample(space, min(proposals, _SAMPLED_PROPOSALS))
    search, folds = space.search, space.data.folds or 1
    repeats = len(sampled[0][1]) * proposals
    trials = folds * (repeats + min(search.finalists, proposals) * len(search.finalist_seeds))
    costs = [_Cost(c, shapes.get(c.backbone, _LARGE), examples, folds) for c, _ in sampled]
    shared = {cost.cache_key: cost.frozen_flops for cost in costs}
    flops = trials * statistics.fmean(cost.flops for cost in costs) + sum(shared.values())
    weights = trials * statistics.fmean(cost.weights_bytes for cost in costs)
    counts = examples["split"].value_counts().to_pylist()
    result = DryRun(
        rows={count["values"]: count["counts"] for count in counts},
        proposals=proposals,
        trials=trials,
        cpu_hours=flops / (_CPU_EFFICIENCY * _cpu_flops()) / 3600,
        gpu_hours=flops / _GPU_FLOPS / 3600,
        weights_bytes=int(min(weights, space.resources.checkpoint_budget)),
        cache_bytes=max(cost.cache_bytes for cost in costs),
        warnings=warnings,
    )
    if (space.resources.gpus or result.cpu_hours > 12) and not _has_gpu():
        warnings.append("This machine has no GPU, and this search wants one. Run it where one is.")
    return result


class _Cost:
    """One trial, counting the matrix products of its layers."""

    def __init__(
        self, configuration: Configuration, shape: dict[str, Any], examples: pa.Table, folds: int
    ) -> None:
        hidden = shape.get("hidden_size", 768)
        per_layer = 4 * hidden**2 + 2 * hidden * shape.get("intermediate_size", 4 * hidden)
        kept = configuration.keep_layers or shape.get("num_hidden_layers", 12)
        trained = kept if configuration.train_layers is None else configuration.train_layers
        has_context = configuration.input_form in ("context", "both")
        columns = ["target", *["previous", "next"] * has_context]
        characters = sum(pc.utf8_length(examples[name]).to_numpy() for name in columns)
        tokens = np.minimum(characters / _CHARACTERS_PER_TOKEN + 4, configuration.max_length)
        splits = examples["split"].to_numpy()
        train, dev = (float(tokens[splits == split].sum()) for split in (TRAIN, DEV))
        others = float(tokens.sum()) - train - dev
        train, dev = train + dev * (1 - 1 / folds), dev / folds

        evaluations = configuration.evaluations_per_epoch
        if configuration.evaluation_steps:
            steps = len(examples) * train / tokens.sum() / configuration.batch_size
            evaluations = math.ceil(steps / configuration.evaluation_steps)
        passes = 1 + bool(configuration.rdrop) + bool(configuration.adversarial)
        passes += configuration.needs.exemplars  # a row has about one exemplar of its own
        run = kept if configuration.adversarial else trained
        if run and ANY not in configuration.reads:
            run -= 0.75  # the last layer is computed at a few tokens only
        forward = configuration.epochs * (3 * passes * train + evaluations * dev) + others
        self.flops = 2 * per_layer * run * forward
        self.frozen_flops = 2 * per_layer * (kept - trained) * float(tokens.sum())
        self.cache_key = configuration.backbone, kept - trained, configuration.input_form
        self.cache_bytes = int(4 * hidden * tokens.sum()) if kept > trained else 0
        embeddings = _TRAINED_VOCABULARY * hidden * (configuration.train_layers is None)
        checkpoints = 3 if configuration.checkpoint_per_language else 1
        self.weights_bytes = 4 * (per_layer * trained + embeddings) * checkpoints


def _sample(space: SearchSpace, count: int) -> list[tuple[Configuration, tuple[int, ...]]]:
    search = space.search.model_copy(update={"sampler": "random"})
    proposer, sampled = Proposer(space.model_copy(update={"search": search})), []
    for proposal in range(count):
        if (point := proposer.propose(proposal)) is not None:
            proposer.record(proposal, point, Result())
            sampled.append(space.resolve(point))
    return sampled


def _cpu_flops() -> float:
    matrix = np.ones((1024, 1024), np.float32)
    timings = []
    for _ in range(5):
        began = time.perf_counter()
        matrix @ matrix
        timings.append(time.perf_counter() - began)
    return 2 * 1024**3 / min(timings)


def _has_gpu() -> bool:
    import torch

    return torch.cuda.is_available()
