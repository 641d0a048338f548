"""Asking Optuna for the next point, as a function of what has been recorded."""

import functools
import random
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState

from idiomsearch.config.checks import finite_points
from idiomsearch.config.domain import Domain, Value
from idiomsearch.config.space import Point, SearchSpace

_DEFAULT_PROPOSALS = 20
_REDRAWS = 20


@dataclass(frozen=True)
class Result:
    """What Optuna is told about a proposal."""

    state: Literal["running", "complete", "pruned", "failed"] = "running"
    value: float = 0.0
    rung: int = 0


class Proposer:
    """Keeps no sampler state: each proposal has a sampler and a study of its own."""

    def __init__(self, space: SearchSpace) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self.space = space
        self._history: dict[int, tuple[Point, Result]] = {}
        self._proposal_of: dict[Any, int] = {}

    def record(self, proposal: int, point: Point, result: Result) -> None:
        self._history[proposal] = point, result
        self._proposal_of[self._identity(point)] = proposal

    def budget(self) -> int:
        """How many proposals the search makes."""
        search, points = self.space.search, self._distinct_points
        if points is None:
            return search.trials or _DEFAULT_PROPOSALS
        usual = len(points) if search.sampler == "grid" else _DEFAULT_PROPOSALS
        return min(search.trials or usual, len(points))

    def propose(self, proposal: int) -> Point | None:
        """A point that trains something new, or None if the space is used up."""
        search = self.space.search
        seed = int(np.random.SeedSequence([search.sampler_seed, proposal]).generate_state(1)[0])
        if search.sampler == "tpe":
            sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=search.startup_trials)
            if (point := self._draw(sampler, with_history=True)) is not None:
                return point
        if search.sampler != "grid":
            point = self._draw(optuna.samplers.RandomSampler(seed), with_history=False)
            if point is not None:
                return point
        points = self._distinct_points or {}
        return next((p for key, p in points.items() if key not in self._proposal_of), None)

    def _draw(self, sampler: optuna.samplers.BaseSampler, *, with_history: bool) -> Point | None:
        study = optuna.create_study(direction="maximize", sampler=sampler)
        if with_history:
            study.add_trials(self._frozen(*self._history[p]) for p in sorted(self._history))
        for _ in range(_REDRAWS):
            trial = study.ask()
            point = next(self.space.walk(functools.partial(_suggest, trial)))
            if (earlier := self._proposal_of.get(self._identity(point))) is None:
                return point
            # A repeat is answered from the record, and costs neither training nor budget.
            if (result := self._history[earlier][1]).state == "complete":
                study.tell(trial, result.value)
            else:
                study.tell(trial, state=TrialState.FAIL)
        return None

    def _frozen(self, point: Point, result: Result) -> FrozenTrial:
        distributions: dict[str, BaseDistribution] = {}

        def note(dimension: str, domain: Domain) -> list[Value]:
            distributions[dimension] = _distribution(domain)
            return [point[dimension]]

        next(self.space.walk(note))
        return optuna.trial.create_trial(
            state=_STATES[result.state],
            value=result.value if result.state == "complete" else None,
            intermediate_values={result.rung: result.value} if result.state == "pruned" else {},
            params=dict(point),
            distributions=distributions,
        )

    @functools.cached_property
    def _distinct_points(self) -> Mapping[Any, Point] | None:
        """A finite space in a seeded order, so that a part of a grid isn't a corner of it."""
        if (points := finite_points(self.space)) is None:
            return None
        random.Random(self.space.search.sampler_seed).shuffle(points)
        return {self._identity(point): point for point in points}

    def _identity(self, point: Point) -> Any:
        configuration, seeds = self.space.resolve(point)
        return configuration.config_id, seeds


_STATES = {
    "running": TrialState.RUNNING,
    "complete": TrialState.COMPLETE,
    "pruned": TrialState.PRUNED,
    "failed": TrialState.FAIL,
}


def _distribution(domain: Domain) -> BaseDistribution:
    if domain.choices is not None:
        return CategoricalDistribution(domain.choices)
    low, high = domain.low or 0, domain.high or 0
    if isinstance(low, int) and isinstance(high, int):
        return IntDistribution(low, high, log=domain.log)
    return FloatDistribution(low, high, log=domain.log)


def _suggest(trial: optuna.Trial, dimension: str, domain: Domain) -> list[Value]:
    match _distribution(domain):
        case IntDistribution(low=low, high=high, log=log):
            return [trial.suggest_int(dimension, low, high, log=log)]
        case FloatDistribution(low=least, high=most, log=log):
            return [trial.suggest_float(dimension, least, most, log=log)]
    return [trial.suggest_categorical(dimension, domain.landmarks)]
