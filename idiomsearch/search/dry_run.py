"""Checking a search without running it, and estimating its time and disk."""

import statistics
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from idiomsearch.config.space import SearchSpace
from idiomsearch.errors import InputError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.models.backbone import Backbone, is_folder
from idiomsearch.search.auto.overrides import is_written_by_auto
from idiomsearch.search.budget.forecast import Forecast
from idiomsearch.search.budget.hardware import suited_to_budget, these_cpus
from idiomsearch.search.checks import check_search
from idiomsearch.search.machine import gpu_problem
from idiomsearch.search.options import RunOptions
from idiomsearch.search.preflight.backbones import Known, model_names, pin_model
from idiomsearch.search.revision import plan_search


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
    budget: str | None = None
    plan: list[str] = field(default_factory=list)
    """What `auto` has chosen, and why."""
    space: dict[str, Any] = field(default_factory=dict)


def dry_run(space: SearchSpace, experiment: ExperimentFolder, options: RunOptions) -> DryRun:
    """Raises what the search would raise before it starts Ray. Downloads no weights."""
    warnings: list[str] = []
    space, examples, models, _ = check_search(
        space, experiment, suited_to_budget(space, options), partial(_models_at_hand, warnings)
    )
    plan = plan_search(space, experiment, options)[0]
    proposals, trials, sampled = plan.proposals, plan.trials_left(), plan.proposer.sample()
    cpus = these_cpus()
    on_cpus, on_a_card = (Forecast(space, examples, models, replace(cpus, cards=n)) for n in (0, 1))
    costs = [on_cpus.cost(configuration) for configuration in sampled]

    def hours(forecast: Forecast) -> float:
        seconds = trials * statistics.fmean(map(forecast.trial_seconds, sampled))
        return (seconds + forecast.shared_seconds(sampled)) / 3600

    weights = trials * statistics.fmean(cost.weights_bytes for cost in costs)
    counts = examples["split"].value_counts().to_pylist()
    cpu_hours = hours(on_cpus)
    is_long = cpu_hours > 12 and not space.search.budget
    if (space.resources.gpus or is_long) and gpu_problem():
        warnings.append("This machine has no GPU that PyTorch can use, and this search wants one.")
    return DryRun(
        rows={count["values"]: count["counts"] for count in counts},
        proposals=proposals,
        trials=trials,
        cpu_hours=cpu_hours,
        gpu_hours=hours(on_a_card),
        weights_bytes=int(min(weights, space.resources.checkpoint_budget)),
        cache_bytes=max(cost.cache_bytes for cost in costs),
        card_bytes=max(cost.card_bytes for cost in costs),
        warnings=list(dict.fromkeys(warnings)),
        budget=space.search.budget,
        plan=space.description.splitlines() if is_written_by_auto(space) else [],
        space=space.model_dump(mode="json", exclude_defaults=True),
    )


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
