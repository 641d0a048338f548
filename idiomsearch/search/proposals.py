"""Asking Optuna for the next point to try. The same records always give the same point."""

import functools
import random
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import optuna
from optuna.trial import BaseTrial, FrozenTrial, TrialState

from idiomsearch.config.checks import finite_points
from idiomsearch.config.domain import Domain, Value
from idiomsearch.config.space import Point, SearchSpace

_DEFAULT_PROPOSALS = 20
_REDRAWS = 20


@dataclass(frozen=True)
class Result:
    """What Optuna is told about a proposal."""

    state: Literal["running", "complete", "pruned", "fail"] = "running"
    value: float = 0.0
    rung: int = 0


class Proposer:
    """Makes a new Optuna sampler and study for each proposal, so there is no state to save."""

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
        """A point that hasn't been tried, or None if the space has none left."""
        search = self.space.search
        seed = int(np.random.SeedSequence([search.sampler_seed, proposal]).generate_state(1)[0])
        if search.sampler == "tpe":
            sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=search.startup_trials)
            if (point := self._draw(sampler, earlier=proposal)) is not None:
                return point
        if search.sampler != "grid":
            point = self._draw(optuna.samplers.RandomSampler(seed), earlier=0)
            if point is not None:
                return point
        points = self._distinct_points or {}
        return next((p for key, p in points.items() if key not in self._proposal_of), None)

    def _draw(self, sampler: optuna.samplers.BaseSampler, *, earlier: int) -> Point | None:
        """The sampler is told the results of the first `earlier` proposals."""
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.add_trials(self._frozen(*self._history[p]) for p in range(earlier))
        for _ in range(_REDRAWS):
            trial = study.ask()
            point = next(self.space.walk(functools.partial(_suggest, trial)))
            if (same := self._proposal_of.get(self._identity(point))) is None:
                return point
            # A repeat is answered from the record, and costs neither training nor budget.
            if (result := self._history[same][1]).state == "complete":
                study.tell(trial, result.value)
            else:
                study.tell(trial, state=TrialState.FAIL)
        return None

    def _frozen(self, point: Point, result: Result) -> FrozenTrial:
        replay = optuna.trial.FixedTrial(dict(point))  # it notes each dimension's distribution
        next(self.space.walk(functools.partial(_suggest, replay)))
        return optuna.trial.create_trial(
            state=TrialState[result.state.upper()],
            value=result.value if result.state == "complete" else None,
            intermediate_values={result.rung: result.value} if result.state == "pruned" else {},
            params=dict(point),
            distributions=replay.distributions,
        )

    @functools.cached_property
    def _distinct_points(self) -> Mapping[Any, Point] | None:
        """A finite space's points, shuffled so that a search of only some covers it evenly."""
        if (points := finite_points(self.space)) is None:
            return None
        random.Random(self.space.search.sampler_seed).shuffle(points)
        return {self._identity(point): point for point in points}

    def _identity(self, point: Point) -> Any:
        configuration, seeds = self.space.resolve(point)
        return configuration.config_id, seeds


def _suggest(trial: BaseTrial, dimension: str, domain: Domain) -> list[Value]:
    if domain.choices is not None:
        return [trial.suggest_categorical(dimension, domain.choices)]
    low, high = domain.low or 0, domain.high or 0
    if isinstance(low, int) and isinstance(high, int):
        return [trial.suggest_int(dimension, low, high, log=domain.log)]
    return [trial.suggest_float(dimension, low, high, log=domain.log)]
