"""Which trial comes next: repeats, reseeds, proposals and finalists, all from the records."""

import statistics
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from idiomsearch.config.space import SearchSpace
from idiomsearch.experiment.records import Trial
from idiomsearch.experiment.rungs import rung_scores
from idiomsearch.experiment.standings import standings
from idiomsearch.search.proposals import Proposer, Result

Group = tuple[int, str]
"""A proposal and a purpose: the trials that are judged together."""

Slot = tuple[int, int | None, str | None]
"""One result that a group needs: a planned seed, a fold, and the trial to retrain if any."""


class Planner:
    """Given the same records it plans the same trial, whether or not the search was interrupted."""

    def __init__(
        self,
        space: SearchSpace,
        trials: Iterable[Trial],
        proposals: int,
        only_retrained: bool = False,
    ) -> None:
        self.space, self.proposals, self._only_retrained = space, proposals, only_retrained
        self.trials: dict[str, Trial] = {}
        self._proposer = Proposer(space)
        self._groups: dict[Group, dict[Slot, str]] = defaultdict(dict)  # each slot's latest trial
        self._seeds_used: dict[tuple[str, int | None], set[int]] = defaultdict(set)
        self._open: set[Group] = set()
        self._proposed: set[int] = set()
        self._last_number = 0
        for trial in trials:
            self.record(trial)

    @property
    def proposed(self) -> int:
        return len(self._proposed)

    def record(self, trial: Trial) -> None:
        """Take in a trial that is new, or has changed."""
        group = trial.proposal, trial.purpose
        if trial.trial_id not in self.trials:
            self._groups[group][trial.planned_seed, trial.fold, trial.retrain_of] = trial.trial_id
            self._seeds_used[trial.config_id, trial.fold].add(trial.seed)
            self._last_number = max(self._last_number, int(trial.trial_id[1:]))
        self.trials[trial.trial_id] = trial
        if trial.retrain_of or not self._only_retrained:
            self._open.add(group)
        if trial.purpose == "search":
            self._proposed.add(trial.proposal)
            self._proposer.record(trial.proposal, trial.point, Result())

    def next_trial(self) -> Trial | None:
        """The trial to record and launch, or None until some running one has ended."""
        for group in sorted(self._open):
            if (trial := self._follow_up(group)) is not None:
                return trial
            if all(latest.status != "running" for latest in self._latest(group)):
                self._close(group)
        if self._only_retrained:
            return None
        if self.proposed < self.proposals:
            proposal = max(self._proposed, default=-1) + 1
            if (point := self._proposer.propose(proposal)) is not None:
                configuration, seeds = self.space.resolve(point)
                return self.new_trial(
                    proposal=proposal,
                    point=point,
                    configuration=configuration,
                    seed=seeds[0],
                    fold=self._folds[0],
                )
        return None if any(purpose == "search" for _, purpose in self._open) else self._finalist()

    def unfinished(self) -> list[Trial]:
        """The trials that an earlier run left cut off or failed, and that this one takes up."""
        return [
            trial
            for trial in self.trials.values()
            if trial.status in ("running", "failed")
            and (trial.retrain_of or not self._only_retrained)
        ]

    def trials_left(self) -> int:
        """How many trials are still to train, if none is pruned or collapses."""
        left = len(self.unfinished())
        if self._only_retrained:
            return left
        for group in self._open:
            if (first := self._latest(group)[0]).status != "pruned":
                left += len(set(self._slots(first)) - self._groups[group].keys())
        search = self.space.search
        confirmed = sum(purpose == "finalist" for _, purpose in self._groups)
        finalists = max(0, min(search.finalists, self.proposals) - confirmed)
        seeds = max(0, self.proposals - self.proposed) * len(search.seeds)
        return left + len(self._folds) * (seeds + finalists * len(search.finalist_seeds))

    def may_prune(self, trial: Trial) -> bool:
        """Only a proposal's first seed and fold can be pruned, and never a reseed."""
        if not self.space.search.pruning or trial.purpose != "search" or trial.reseed_of:
            return False
        return (trial.planned_seed, trial.fold, None) == self._slots(trial)[0]

    def new_trial(self, **fields: Any) -> Trial:
        fields.setdefault("planned_seed", fields["seed"])
        return Trial(trial_id=f"t{self._last_number + 1:04d}", **fields)

    def like(self, trial: Trial, **changes: Any) -> Trial:
        """A new trial of the same configuration."""
        kept = ["purpose", "proposal", "point", "configuration", "config_id", "fold"]
        kept += ["retrain_of", "stop_at"]
        return self.new_trial(**{name: getattr(trial, name) for name in kept} | changes)

    def _follow_up(self, group: Group) -> Trial | None:
        latest = self._latest(group)
        for trial in latest:
            if trial.status == "collapsed" and (seed := self._reserve_seed(trial)) is not None:
                return self.like(
                    trial, seed=seed, planned_seed=trial.planned_seed, reseed_of=trial.trial_id
                )
        first = latest[0]
        at_risk = first.status == "running" and self.may_prune(first) and self.proposals > 1
        if first.status == "pruned" or at_risk:
            return None
        for seed, fold, _ in self._slots(first):
            if (seed, fold, None) not in self._groups[group]:
                return self.like(first, seed=seed, fold=fold)
        return None

    def _reserve_seed(self, trial: Trial) -> int | None:
        used = self._seeds_used[trial.config_id, trial.fold].union(
            s for s, *_ in self._slots(trial)
        )
        return next((seed for seed in self.space.search.reserve_seeds if seed not in used), None)

    def _close(self, group: Group) -> None:
        self._open.remove(group)
        latest = self._latest(group)
        if latest[0].purpose == "search":
            self._proposer.record(group[0], latest[0].point, self._result(latest))

    def _result(self, latest: list[Trial]) -> Result:
        if any(trial.status == "collapsed" for trial in latest):
            return Result("complete", 0.0)  # unstable: the reserve ran out
        if latest[0].status == "pruned":
            scores = rung_scores(latest[0].outcome.curve, self.space.search)
            return Result("pruned", scores[-1], rung=len(scores))
        if any(trial.status == "failed" for trial in latest):
            return Result("fail")
        return Result("complete", statistics.fmean(t.outcome.dev_f1 or 0 for t in latest))

    def _finalist(self) -> Trial | None:
        search = self.space.search
        if not search.finalists:
            return None
        ranked = standings(trial for trial in self.trials.values() if trial.purpose == "search")
        for standing in [s for s in ranked if s.status == "complete"][: search.finalists]:
            first = standing.trials[0]
            if (first.proposal, "finalist") not in self._groups:
                seed, fold = search.finalist_seeds[0], self._folds[0]
                return self.like(first, purpose="finalist", seed=seed, fold=fold)
        return None

    def _latest(self, group: Group) -> list[Trial]:
        return [self.trials[trial_id] for trial_id in self._groups[group].values()]

    def _slots(self, trial: Trial) -> list[Slot]:
        """The slots of this trial's group. Retrained trials have none: all are recorded at once."""
        seeds: tuple[int, ...] = ()
        if trial.purpose == "search":
            seeds = self.space.resolve(trial.point)[1]
        elif trial.purpose == "finalist":
            seeds = self.space.search.finalist_seeds
        return [(seed, fold, None) for seed in seeds for fold in self._folds]

    @property
    def _folds(self) -> list[int | None]:
        return [*range(self.space.data.folds)] if self.space.data.folds else [None]
