"""How long configurations will take on some hardware, and so how many rows a budget allows."""

import functools
import math
import time
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pyarrow as pa

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.duration import parse_duration, written_duration
from idiomsearch.config.space import SearchSpace
from idiomsearch.data.splits.sampling import least_rows, may_be_left_out
from idiomsearch.errors import InputError, logger
from idiomsearch.models.backbone import Backbone
from idiomsearch.search.budget.hardware import Hardware
from idiomsearch.search.options import RunOptions
from idiomsearch.search.preflight.backbones import configurations
from idiomsearch.search.preflight.costs import TrialCost, shape_of
from idiomsearch.search.proposals.sampler import Proposer

# Seconds on a slow machine, which `Hardware.slowness` scales.
_RAY_SECONDS = 30  # to start it, and a worker's imports
_MODEL_SECONDS = 10  # to check a model, load it in a worker, and tokenise
_TRIAL_SECONDS = 1
_STEP_SECONDS = 0.004  # and as much again for each trained layer
_ENDING_SECONDS = 15
_FROZEN_EFFICIENCY, _TRAINING_EFFICIENCY = 0.9, 0.55  # of the speed that is measured
_RELATEDNESS_PASSES = 2.2
_LARGE = {"num_hidden_layers": 24, "hidden_size": 1024}  # for a model that a dry run can't reach
_FIRST_BY = 0.7  # of the budget, since a second trial may run beside the first


class Forecast:
    """For a search that begins with an empty cache."""

    def __init__(
        self,
        space: SearchSpace,
        examples: pa.Table,
        models: Mapping[str, Backbone],
        hardware: Hardware,
    ) -> None:
        self.hardware, self._optional = hardware, may_be_left_out(examples)
        self.rows, self.least_rows = int(self._optional.sum()), least_rows(examples)
        self._space, self._examples = space, examples
        self._folds = len(examples["fold"].drop_null().unique()) or 1
        self.cost = functools.cache(self._cost)
        self._shapes = {name: shape_of(model) for name, model in models.items()}
        texts = examples["target"][:: len(examples) // 500 + 1].to_pylist()
        tokens = [sum(model.count_tokens(texts)) for model in list(models.values())[:1]]
        self._token_length = sum(map(len, texts)) / max(1, *tokens) if tokens else None

    def _cost(self, configuration: Configuration, rows: int | None = None) -> TrialCost:
        """Of one trial, with a sample of so many rows."""
        shape, folds = self._shapes.get(configuration.backbone, _LARGE), self._folds
        share = 1 if rows is None else rows / max(1, self.rows)
        shares = np.where(self._optional, share, 1)
        return TrialCost(configuration, shape, self._examples, folds, shares, self._token_length)

    def seconds(self, wanted: Sequence[Configuration], rows: int | None = None) -> float:
        """From now to the end of a search that trains these, on all its folds and seeds."""
        models = {name for c in wanted for name in (c.backbone, c.relatedness) if name}
        overhead = _RAY_SECONDS * self.hardware.has_ray + _MODEL_SECONDS * len(models)
        seconds = (overhead + _ENDING_SECONDS) * self.hardware.slowness
        runs = sum(self.trial_seconds(c, rows) for c in wanted)
        runs *= self._folds * len(self._space.search.seeds)
        at_once = self.hardware.cards or self.hardware.nodes
        return seconds + self.shared_seconds(wanted, rows) + runs / at_once

    def trial_seconds(self, configuration: Configuration, rows: int | None = None) -> float:
        cost = self.cost(configuration, rows)
        flops = _TRAINING_EFFICIENCY * self.hardware.flops(cost.hidden, configuration.precision)
        overhead = _TRIAL_SECONDS + _STEP_SECONDS * cost.steps * (1 + cost.trained_layers)
        return cost.flops / flops + overhead * self.hardware.slowness

    def shared_seconds(self, wanted: Iterable[Configuration], rows: int | None = None) -> float:
        """For what is computed once: tags, relatedness and frozen layers."""
        passes = {self._space.ner.tagger: 1.0}
        longest: dict[object, float] = {}
        for each in wanted:
            passes[each.relatedness] = _RELATEDNESS_PASSES
            key = each.backbone, each.input_form, each.markers, each.precision
            longest[key] = max(longest.get(key, 0), self._frozen_seconds(each, rows))
        for name in filter(None, passes):
            whole = Configuration(backbone=name, train_layers=0, precision="fp32")
            longest[name] = passes[name] * self._frozen_seconds(whole, rows)
        return sum(longest.values())

    def has_room(self, configuration: Configuration) -> bool:
        if not self.hardware.cards:
            return self.cost(configuration).memory_bytes <= self.hardware.memory_bytes
        split = configuration.model_copy(update={"batch_size": 2})  # a card splits batches
        return self.cost(split).card_bytes <= self.hardware.card_bytes

    def _frozen_seconds(self, configuration: Configuration, rows: int | None) -> float:
        cost = self.cost(configuration, rows)
        flops = _FROZEN_EFFICIENCY * self.hardware.flops(cost.hidden, configuration.precision)
        return cost.frozen_flops / flops


class Allowance:
    """What is left of a space's budget just now. Moments in it are given as shares of the whole."""

    def __init__(self, space: SearchSpace, forecast: Forecast, options: RunOptions) -> None:
        self.forecast, self._budget = forecast, str(space.search.budget)
        self._used = time.monotonic() - options.began
        may_sample = space.data.max_rows is None and "max_rows" not in options.given
        self.least_rows = forecast.least_rows if may_sample else forecast.rows

    def until(self, share: float) -> float:
        return share * parse_duration(self._budget) - self._used

    def rows(self, wanted: Sequence[Configuration], share: float) -> int:
        """The most that these can be trained on by then: all, or hundreds. 0 if that is too few."""
        none, every = self.forecast.seconds(wanted, 0), self.forecast.seconds(wanted)
        if every <= (seconds := self.until(share)):
            return self.forecast.rows
        rows = self.forecast.rows * (seconds - none) / max(every - none, 1e-9)
        return max(self.least_rows, 100 * math.floor(rows / 100)) if rows >= self.least_rows else 0

    def refusal(self, first: Sequence[Configuration], share: float) -> InputError:
        # With some to spare, as the next run times the machine anew.
        needed = 1.2 * (self._used + self.forecast.seconds(first, self.least_rows)) / share
        return InputError(
            f"--budget {self._budget}: that is too little to train a model and predict with it on "
            f"{self.forecast.hardware}. Give at least --budget {written_duration(needed)}."
        )


def within_budget(space: SearchSpace, forecast: Forecast, options: RunOptions) -> SearchSpace:
    """With `max_rows`, if its first configuration can't be trained on every row in time."""
    first = [proposal.configuration] if (proposal := Proposer(space).propose(0)) else []
    # Whichever configuration needs it, relatedness is computed before the first trial.
    related = {each.relatedness for each in configurations(space)} - {None}
    first = [each.model_copy(update={"relatedness": n}) for each in first for n in related] or first
    allowance = Allowance(space, forecast, options)
    if not (rows := allowance.rows(first, _FIRST_BY)):
        raise allowance.refusal(first, _FIRST_BY)
    if rows == forecast.rows:
        return space
    logger.warning(describe_sample(rows, forecast))
    return space.model_copy(update={"data": space.data.model_copy(update={"max_rows": rows})})


def describe_sample(rows: int, forecast: Forecast) -> str:
    return f"Sample: {rows:,} of the {forecast.rows:,} rows, as all would not fit in the budget."
