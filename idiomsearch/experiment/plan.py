"""The trials that the records call for: further seeds and folds, reseeds and finalists."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

from idiomsearch.config.space import Point, SearchSpace
from idiomsearch.experiment.records import Trial
from idiomsearch.experiment.standings import standings

Group = tuple[int, str]
"""A proposal and a purpose: the trials that are judged together."""

Slot = tuple[int, int | None, str | None]
"""One result that a group needs: a planned seed, a fold, and what it retrains or varies."""


class Plan:
    """What is left to train. The search's `Planner` adds the proposals, which need a sampler.

    A proposal that a revised space no longer holds keeps its trials, and gets no more. So does
    one whose code has been edited.
    """

    def __init__(
        self,
        space: SearchSpace,
        trials: Iterable[Trial],
        proposals: int,
        only_added: bool = False,
    ) -> None:
        self.space, self.proposals, self.only_added = space, proposals, only_added
        self.trials: dict[str, Trial] = {}
        self._folds: list[int | None] = [*range(space.data.fold_count)] or [None]
        self._groups: dict[Group, dict[Slot, str]] = defaultdict(dict)  # each slot's latest trial
        self._seeds_used: dict[tuple[str, int | None], set[int]] = defaultdict(set)
        self._open: set[Group] = set()
        self._points: dict[int, Point | None] = {}  # by proposal: where it lies in today's space
        self._seeds: dict[int, tuple[int, ...]] = {}  # by proposal; none if it has been dropped
        self._taken: set[tuple[str, int, int | None]] = set()  # configuration, seed and fold
        self._last_number = 0
        self._versions: dict[str, list[str]] = {}
        for trial in trials:
            self.record(trial)

    @property
    def proposed(self) -> int:
        return len(self._points)

    def record(self, trial: Trial) -> None:
        """Take in a trial that is new, or has changed."""
        group = trial.proposal, trial.purpose
        trial.beside(self._versions)
        if trial.trial_id not in self.trials:
            which = trial.config_id if trial.purpose == "ablation" else trial.retrain_of
            self._groups[group][trial.planned_seed, trial.fold, which] = trial.trial_id
            self._seeds_used[trial.config_id, trial.fold].add(trial.seed)
            if trial.purpose != "ablation":
                self._taken.add((trial.config_id, trial.planned_seed, trial.fold))
                if trial.fold is None:  # a reserve seed may have become one of the space's
                    self._taken.add((trial.config_id, trial.seed, None))
            self._last_number = max(self._last_number, int(trial.trial_id[1:]))
        self.trials[trial.trial_id] = trial
        if trial.is_added or not self.only_added:
            self._open.add(group)
        if trial.purpose == "search" and trial.proposal not in self._points:
            self._place(trial)

    def is_dropped(self, trial: Trial) -> bool:
        """Whether the space has been revised, and no longer holds this trial's configuration."""
        return not trial.is_added and self._seeds.get(trial.proposal) == ()

    def is_retried(self, trial: Trial) -> bool:
        """After a failure. An ablation's trial is no concern of the search."""
        return not self.is_dropped(trial) and (self.only_added or trial.purpose != "ablation")

    def unfinished(self) -> list[Trial]:
        """The trials that an earlier run left cut off or failed, and that this one takes up."""
        return [
            self._with_code(trial)
            for trial in self.trials.values()
            if trial.status == "running" or (trial.status == "failed" and self.is_retried(trial))
            if trial.is_added or not self.only_added
        ]

    def trials_left(self) -> int:
        """How many trials the next run would train, failed ones included."""
        return self.trials_to_come() + sum(t.status == "failed" for t in self.unfinished())

    def trials_to_come(self) -> int:
        """How many are cut off or still to begin, if none is pruned or collapses. 0 is exact."""
        left = sum(trial.status == "running" for trial in self.unfinished())
        left += sum(len(list(self._follow_ups(g))) for g in self._open)
        if self.only_added:
            return left
        search, folds = self.space.search, len(self._folds)
        left += max(0, self.proposals - self.proposed) * len(search.seeds) * folds
        finalists = len(list(self._finalists()))
        if left:  # the leaders aren't known yet
            confirmed = sum(purpose == "finalist" for _, purpose in self._groups)
            finalists = max(0, min(search.finalists, self.proposals) - confirmed)
        return left + finalists * len(search.finalist_seeds) * folds

    def may_prune(self, trial: Trial) -> bool:
        """Only a proposal's first seed and fold can be pruned at a rung, and never a reseed."""
        if not self.space.search.pruning or trial.purpose != "search" or trial.reseed_of:
            return False
        slot, slots = (trial.planned_seed, trial.fold, None), self._groups[trial.proposal, "search"]
        return slot == next(iter(slots)) and not trial.has_earlier_code(self.space)

    def new_trial(self, **fields: Any) -> Trial:
        fields.setdefault("planned_seed", fields["seed"])
        trial = self._with_code(Trial(trial_id=f"t{self._last_number + 1:04d}", **fields))
        return trial.beside(dict(self._versions))

    def _with_code(self, trial: Trial) -> Trial:
        """The space's own, for a trial that has none yet. Format 2 gave it only at the launch."""
        named = {*trial.configuration.part_names, self.space.search.objective}
        code = tuple(part for part in self.space.code if part.name in named)
        return trial.model_copy(update={"code": trial.code or code}) if code else trial

    def like(self, trial: Trial, **changes: Any) -> Trial:
        """A new trial of the same configuration."""
        kept = ["purpose", "proposal", "point", "configuration", "config_id", "fold"]
        kept += ["code", "try_first", "retrain_of", "repeats", "stop_at"]
        return self.new_trial(**{name: getattr(trial, name) for name in kept} | changes)

    def _place(self, trial: Trial) -> None:
        space, seeds = self.space, tuple[int, ...]()
        point = space.locate(trial.configuration, trial.planned_seed, trial.point)
        if trial.has_earlier_code(space):
            point = None
        elif self._fits_its_entry(trial):
            has_its_own = "seed" in (trial.try_first or {}) or space.domains("seed")
            seeds = (trial.planned_seed,) if has_its_own else space.search.seeds
        elif point is not None:
            seeds = space.resolve(point)[1]
        self._points[trial.proposal], self._seeds[trial.proposal] = point, seeds

    def _fits_its_entry(self, trial: Trial) -> bool:
        """Whether `try_first` could give this trial, with what its entry leaves to the space."""
        if trial.try_first is None or trial.try_first not in self.space.search.try_first:
            return False
        part = self.space.fixing(trial.try_first)
        return part.locate(trial.configuration, trial.planned_seed, trial.point) is not None

    def _follow_ups(self, group: Group) -> Iterator[Trial]:
        """The trials that a group still lacks: reseeds first, then further seeds and folds."""
        latest = self._latest(group)
        if self.is_dropped(latest[0]):
            return
        for trial in latest:
            if trial.status == "collapsed" and (seed := self._reserve_seed(trial)) is not None:
                yield self.like(
                    trial, seed=seed, planned_seed=trial.planned_seed, reseed_of=trial.trial_id
                )
        first = latest[0]
        if all(t.status != "pruned" for t in latest) and not first.outcome.blames_configuration:
            for seed, fold in product(self._planned_seeds(first), self._folds):
                if (first.config_id, seed, fold) not in self._taken:
                    yield self.like(first, seed=seed, fold=fold)

    def _reserve_seed(self, trial: Trial) -> int | None:
        if trial.configuration.needs.solved:  # every seed would give the same model
            return None
        used = self._seeds_used[trial.config_id, trial.fold].union(self._planned_seeds(trial))
        return next((seed for seed in self.space.search.reserve_seeds if seed not in used), None)

    def _finalists(self) -> Iterator[Trial]:
        """The first trial of each leading configuration that hasn't been confirmed yet."""
        search = self.space.search
        if not search.finalists:
            return
        ranked = standings((t for t in self.trials.values() if t.purpose == "search"), self.space)
        ranked = [s for s in ranked if s.status == "complete" and not self.is_dropped(s.trials[0])]
        for standing in ranked[: search.finalists]:
            first = standing.trials[0]
            if (first.proposal, "finalist") not in self._groups:
                seed, fold = search.finalist_seeds[0], self._folds[0]
                yield self.like(first, purpose="finalist", seed=seed, fold=fold)

    def _latest(self, group: Group) -> list[Trial]:
        return [self.trials[trial_id] for trial_id in self._groups[group].values()]

    def _planned_seeds(self, trial: Trial) -> tuple[int, ...]:
        """Those of this trial's group. Added trials have none: all are recorded at once."""
        if trial.purpose == "search":
            return self._seeds[trial.proposal]
        return self.space.search.finalist_seeds if trial.purpose == "finalist" else ()
