"""Which trial comes next: what the plan calls for, or else a new proposal."""

import functools
import itertools
import math
import statistics
from collections.abc import Callable

from idiomsearch.config.configuration import Configuration
from idiomsearch.experiment.fold_sets import fold_sets, mean_of
from idiomsearch.experiment.plan import Plan
from idiomsearch.experiment.records import Trial
from idiomsearch.experiment.rungs import rung_scores
from idiomsearch.search.proposals.sampler import Proposer, Result


class Planner(Plan):
    """Given the same records it plans the same trial, whether or not the search was interrupted."""

    has_time_for: Callable[[Configuration, list[Configuration]], bool] | None = None
    """With a budget: whether a configuration can still be trained, given the earlier ones."""

    @functools.cached_property
    def proposer(self) -> Proposer:
        return Proposer(self.space)

    def record(self, trial: Trial) -> None:
        super().record(trial)
        if trial.purpose == "search":
            point, seeds = self._points[trial.proposal], self._seeds[trial.proposal]
            self.proposer.add(trial, point, seeds)

    def next_trial(self) -> Trial | None:
        """The trial to record and launch, or None until some running one has ended."""
        for group in sorted(self._open):
            latest = self._latest(group)
            first = latest[0]
            if first.status == "running" and self.may_prune(first) and self.proposals > 1:
                continue  # if it is pruned, its other seeds and folds are skipped
            if (trial := next(self._follow_ups(group), None)) is not None:
                return trial
            if all(each.status != "running" for each in latest):
                self._open.remove(group)
                if first.purpose == "search":
                    self.proposer.results[first.proposal] = self._result(latest)
        if self.only_added:
            return None
        if self.proposed < self.proposals:
            # The lowest free number, so that a proposal whose record was lost is made again.
            proposal = next(n for n in itertools.count() if n not in self._points)
            if (new := self.proposer.propose(proposal, self._fits())) is None:
                self.proposals = self.proposed
            else:
                return self.new_trial(
                    proposal=proposal,
                    point=new.point,
                    try_first=new.try_first,
                    configuration=new.configuration,
                    seed=new.seeds[0],
                    fold=self._folds[0],
                )
        searching = any(purpose == "search" for _, purpose in self._open)
        return None if searching else next(self._finalists(), None)

    def _fits(self) -> Callable[[Configuration], bool] | None:
        if (has_time_for := self.has_time_for) is None:
            return None
        earlier = list(dict.fromkeys(trial.configuration for trial in self.trials.values()))
        return lambda wanted: has_time_for(wanted, earlier)

    def _result(self, latest: list[Trial]) -> Result:
        # TPE ignores a trial that has no score, so it would try the same values again and again.
        if any(t.status == "collapsed" or t.outcome.blames_configuration for t in latest):
            return Result("complete", 0.0 if self.space.search.objective == "f1" else -math.inf)
        if latest[0].status == "pruned":
            scores = rung_scores(latest[0].outcome.curve, self.space.search)
            score = scores[-1] if scores else latest[0].outcome.score  # the rungs were revised
            return Result("pruned", score, rung=len(scores))
        if any(trial.status == "pruned" for trial in latest):  # on its folds, after every rung
            scores = [t.outcome.score for t in latest if t.status != "failed"]
            rungs = len(rung_scores(latest[0].outcome.curve, self.space.search))
            return Result("pruned", statistics.fmean(scores), rung=rungs + len(scores))
        if any(trial.status == "failed" for trial in latest):
            return Result("fail")  # a lost worker or a full disk says nothing of the values
        runs = [run.scored(self.space) for run in fold_sets(latest)]
        return Result("complete", mean_of(runs).score)
