"""Keeping the trials' weights within a budget of bytes."""

from collections.abc import Sequence

from idiomsearch.experiment.ensembles import member_trials
from idiomsearch.experiment.fold_sets import FoldSet, fold_sets
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import Trial


class Retention:
    """Deletes the worst models' weights first. A model's folds are judged and deleted together.

    It spares the members of ensembles, and trials that were trained again to become members,
    even where that breaks the budget. Records and predictions always stay.
    """

    def __init__(
        self, experiment: ExperimentFolder, budget_bytes: int, trials: Sequence[Trial]
    ) -> None:
        self._experiment, self._budget_bytes = experiment, budget_bytes
        self._space = experiment.manifest().space
        self._kept = [trial for trial in trials if experiment.has_weights(trial)]
        self._pruned = {trial.proposal for trial in trials if trial.status == "pruned"}

    def add(self, trial: Trial) -> None:
        if trial.status == "pruned":
            self._pruned.add(trial.proposal)
        elif trial.status == "complete":
            self._kept.append(trial)
            self.enforce(more_to_come=True)

    def enforce(self, *, more_to_come: bool = False) -> None:
        """With `more_to_come`, a model that lacks some folds isn't counted until it has them."""
        if sum(trial.outcome.weights_bytes for trial in self._kept) <= self._budget_bytes:
            return
        models = [m for m in fold_sets(self._kept) if self._has_ended(m) or not more_to_come]
        excess = sum(t.outcome.weights_bytes for m in models for t in m.trials) - self._budget_bytes
        spared = member_trials(self._experiment)
        spared |= {trial.trial_id for trial in self._kept if trial.retrain_of}
        for model in sorted(models, key=self._worth):
            if excess > 0 and spared.isdisjoint(model.trial_ids):
                for trial in model.trials:
                    self._experiment.attempts_folder(trial.trial_id).delete()
                    self._kept.remove(trial)
                    excess -= trial.outcome.weights_bytes

    def _has_ended(self, model: FoldSet) -> bool:
        return model.is_whole(self._space) or model.trials[0].proposal in self._pruned

    def _worth(self, model: FoldSet) -> tuple[bool, float]:
        is_candidate = model.is_whole(self._space) and not model.is_ablation
        return is_candidate, model.scored(self._space).score
