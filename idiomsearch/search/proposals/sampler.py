"""Asking Optuna for the next point to try. The same records always give the same point."""

import functools
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np
import optuna
from optuna.trial import BaseTrial, FrozenTrial, TrialState

from idiomsearch.config.checks import finite_points
from idiomsearch.config.configuration import Configuration
from idiomsearch.config.domain import Domain, Value, tidy
from idiomsearch.config.space import Point, SearchSpace
from idiomsearch.experiment.records import Trial

Key = tuple[str, int]
"""A configuration's ID and a seed."""

_DEFAULT_PROPOSALS = 20
_REDRAWS = 20
_SAMPLED = 30
_MOST_OFFERS = 500  # of a large grid, in looking for one that there is time for


@dataclass(frozen=True)
class Result:
    """What Optuna is told about a proposal."""

    state: Literal["running", "complete", "pruned", "fail"] = "running"
    value: float = 0.0
    rung: int = 0


@dataclass(frozen=True)
class Proposal:
    point: Point
    configuration: Configuration
    seeds: tuple[int, ...]
    try_first: Point | None = None

    @functools.cached_property
    def keys(self) -> tuple[Key, ...]:
        config_id = self.configuration.config_id
        return tuple((config_id, seed) for seed in self.seeds)


class Proposer:
    """Makes a new Optuna sampler and study for each proposal, so there is no state to save."""

    def __init__(self, space: SearchSpace) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self.space = space
        self.results: dict[int, Result] = {}
        self._points: dict[int, Point | None] = {}
        self._proposal_of: dict[Key, int] = {}
        self._of_earlier_code: set[int] = set()  # these proposals use up none of the budget
        self._to_try_first = [self._from_entry(n, e) for n, e in enumerate(space.search.try_first)]

    def add(self, trial: Trial, point: Point | None, seeds: tuple[int, ...]) -> None:
        """Note a trial that isn't judged yet. `point` is None if it lies outside the space."""
        self.results[trial.proposal], self._points[trial.proposal] = Result(), point
        if not seeds and trial.has_earlier_code(self.space):
            self._of_earlier_code.add(trial.proposal)
            return
        config_id = trial.configuration.config_id
        for seed in (trial.planned_seed, *seeds):
            self._proposal_of[config_id, seed] = trial.proposal
        if seeds:  # or else a revision has dropped the trial, and its entry is tried again
            self._to_try_first = [p for p in self._to_try_first if p.try_first != trial.try_first]

    def budget(self) -> int:
        """How many proposals the search is to make, those made so far included."""
        search, made = self.space.search, len(self._points)
        wanted = search.trials or max(_DEFAULT_PROPOSALS, len(search.try_first))
        wanted += len(self._of_earlier_code)
        if search.budget and not search.trials:  # so that more time goes further
            wanted = made + len(self._to_try_first) + _DEFAULT_PROPOSALS
        if self._grid is not None:
            left = {p.keys for p in (*self._to_try_first, *self._grid) if self._repeats(p) is None}
            whole = (search.sampler == "grid" or len(self._grid) == 1) and not search.trials
            wanted = made + len(left) if whole else min(wanted, made + len(left))
        return max(wanted, made)

    def propose(
        self, number: int, fits: Callable[[Configuration], bool] | None = None
    ) -> Proposal | None:
        """One that hasn't been tried, and that `fits`. None if the space has none left."""
        new = (p for p in self._offers(number) if self._repeats(p) is None)
        fitting = (p for p in islice(new, _MOST_OFFERS) if not fits or fits(p.configuration))
        return next(fitting, None)

    def sample(self) -> list[Configuration]:
        """Random configurations of the space, to stand for all."""
        study = optuna.create_study(sampler=optuna.samplers.RandomSampler(self._seed(0)))
        return [self.space.resolve(_sample(self.space, study.ask()))[0] for _ in range(_SAMPLED)]

    def _offers(self, number: int) -> Iterator[Proposal]:
        search, seed = self.space.search, self._seed(number)
        yield from self._to_try_first
        if search.sampler == "tpe":
            sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=search.startup_trials)
            yield from self._draws(sampler, earlier=number)
        if search.sampler != "grid":
            yield from self._draws(optuna.samplers.RandomSampler(seed), earlier=0)
        yield from self._grid or ()

    def _draws(self, sampler: optuna.samplers.BaseSampler, *, earlier: int) -> Iterator[Proposal]:
        """The sampler learns from the first `earlier` proposals, as far as the space has them."""
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for number in range(earlier):
            if (point := self._points[number]) is not None:
                study.add_trial(self._frozen(point, self.results[number]))
        for _ in range(_REDRAWS):
            trial = study.ask()
            yield (proposal := self._at(_sample(self.space, trial)))
            # A repeat is answered from the record, and costs neither training nor budget.
            same = self._repeats(proposal)
            if same is not None and (result := self.results[same]).state == "complete":
                study.tell(trial, result.value)
            else:
                study.tell(trial, state=TrialState.FAIL)

    def _from_entry(self, number: int, entry: Point) -> Proposal:
        """What an entry of `try_first` leaves open is drawn at random."""
        part, sampler = self.space.fixing(entry), optuna.samplers.RandomSampler(self._seed(number))
        drawn = _sample(part, optuna.create_study(sampler=sampler).ask())
        configuration, seeds = part.resolve(drawn)
        point = self.space.locate(configuration, seeds[0], drawn)
        return Proposal(entry if point is None else point, configuration, seeds, entry)

    def _frozen(self, point: Point, result: Result) -> FrozenTrial:
        replay = optuna.trial.FixedTrial(dict(point))  # it notes each dimension's distribution
        _sample(self.space, replay)
        return optuna.trial.create_trial(
            state=TrialState[result.state.upper()],
            value=result.value if result.state == "complete" else None,
            intermediate_values={result.rung: result.value} if result.state == "pruned" else {},
            params=dict(point),
            distributions=replay.distributions,
        )

    @functools.cached_property
    def _grid(self) -> list[Proposal] | None:
        """A finite space's distinct points, shuffled so that any part of them covers it evenly."""
        if (points := finite_points(self.space)) is None:
            return None
        random.Random(self.space.search.sampler_seed).shuffle(points)
        return list({proposal.keys: proposal for proposal in map(self._at, points)}.values())

    def _at(self, point: Point) -> Proposal:
        return Proposal(point, *self.space.resolve(point))

    def _repeats(self, proposal: Proposal) -> int | None:
        """The number of an earlier proposal with this configuration and one of these seeds."""
        return next((self._proposal_of[k] for k in proposal.keys if k in self._proposal_of), None)

    def _seed(self, number: int) -> int:
        sequence = np.random.SeedSequence([self.space.search.sampler_seed, number])
        return int(sequence.generate_state(1)[0])


def _sample(space: SearchSpace, trial: BaseTrial) -> Point:
    return next(space.walk(functools.partial(_suggest, trial)))


def _suggest(trial: BaseTrial, dimension: str, domain: Domain) -> list[Value]:
    if domain.choices is not None:
        return [trial.suggest_categorical(dimension, domain.choices)]
    low, high = domain.low or 0, domain.high or 0
    if isinstance(low, int) and isinstance(high, int):
        return [trial.suggest_int(dimension, low, high, step=int(domain.step or 1), log=domain.log)]
    value = trial.suggest_float(dimension, low, high, step=domain.step, log=domain.log)
    return [tidy(value) if domain.step else value]
