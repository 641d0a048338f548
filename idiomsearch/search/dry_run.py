"""Checking a search without running it, and estimating its time and disk."""

import statistics
import timeit
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from idiomsearch.config.space import SearchSpace
from idiomsearch.errors import InputError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.models.backbone import Backbone, is_folder
from idiomsearch.search.machine import gpu_problem
from idiomsearch.search.options import RunOptions
from idiomsearch.search.preflight.backbones import Known, model_names, pin_model
from idiomsearch.search.preflight.checks import check_search
from idiomsearch.search.preflight.costs import TrialCost, sample_configurations, shape_of
from idiomsearch.search.revision import plan_search

_CPU_EFFICIENCY = 0.65  # of a bare matrix product
_GPU_FLOPS = 30e12  # an assumption: small batches leave most of a card idle
_LARGE = {"num_hidden_layers": 24, "hidden_size": 1024}


@dataclass
class DryRun:
    """Estimates are rough. They are for the trials that are left, with no pruning or reseeds."""

    rows: dict[str, int]
    proposals: int
    trials: int
    cpu_hours: float
    """Wall time on this machine's CPUs."""
    gpu_hours: float
    weights_bytes: int
    cache_bytes: int
    """The largest output of frozen layers that a trial keeps on its node."""
    card_bytes: int
    """The GPU memory that the largest trial needs. Batches that don't fit are split."""
    warnings: list[str] = field(default_factory=list)


def dry_run(space: SearchSpace, experiment: ExperimentFolder, options: RunOptions) -> DryRun:
    """Raises what the search would raise before it starts Ray. Downloads no weights."""
    warnings: list[str] = []
    space, examples, models = check_search(
        space, experiment, options, partial(_models_at_hand, warnings)
    )
    shapes = {name: shape_of(model) for name, model in models.items()}
    plan = plan_search(space, experiment, options)[0]
    proposals, trials, folds = plan.proposals, plan.trials_left(), space.data.folds or 1
    sampled = sample_configurations(space)
    costs = [TrialCost(c, shapes.get(c.backbone, _LARGE), examples, folds) for c in sampled]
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
        card_bytes=max(cost.card_bytes for cost in costs),
        warnings=warnings,
    )
    if (space.resources.gpus or result.cpu_hours > 12) and gpu_problem():
        warnings.append("This machine has no GPU that PyTorch can use, and this search wants one.")
    return result


def _models_at_hand(warnings: list[str], space: SearchSpace, known: Known) -> dict[str, Backbone]:
    """The models, with their weights only where those are on this machine already.

    One that the hub doesn't give is left out with a warning, since the search may run elsewhere.
    """
    models, trusted = {}, space.resources.trust_remote_code
    for name in model_names(space):
        try:
            model = pin_model(name, known, trusted, with_weights=False)
        except InputError as error:
            if is_folder(name):
                raise
            warnings.append(
                f"{error} A search on this machine would stop there. The model isn't checked, "
                "and the estimates take it to be the size of XLM-R large."
            )
            continue
        has_weights = any(f.suffix in (".safetensors", ".bin") for f in model.folder().iterdir())
        models[name] = replace(model, with_weights=has_weights or is_folder(name))
    return models


def _cpu_flops() -> float:
    matrix = np.ones((1024, 1024), np.float32)
    timings = timeit.repeat(lambda: matrix @ matrix, number=1, repeat=5)
    return 2 * 1024**3 / min(timings)
