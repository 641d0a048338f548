"""What `status` reads of an experiment."""

from collections import Counter

from rich.text import Text

from idiomsearch.ensemble.judging import open_ensemble
from idiomsearch.errors import count_of
from idiomsearch.experiment.ensembles import list_ensembles
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.remaining_work import shown_trials, work_left
from idiomsearch.tables.leaderboard import leaderboard


class Overview:
    def __init__(self, experiment: ExperimentFolder) -> None:
        self.experiment = experiment
        self.manifest, self.trials = experiment.manifest(), shown_trials(experiment)
        self.leaderboard = leaderboard(self.manifest.space, self.trials, in_words=True)
        names = list_ensembles(experiment)
        self.ensemble = open_ensemble(experiment, names[0]) if names else None
        self.counts = Counter(trial.status for trial in self.trials)
        self.work = work_left(experiment)

    def heading(self) -> list[Text]:
        tally = ", ".join(f"{count} {status}" for status, count in sorted(self.counts.items()))
        scope = f"{self.work.proposed} of {count_of(self.manifest.proposals, 'proposal')}"
        scope = "A refit" if self.manifest.refit_of else scope
        state = Text(f"{self.experiment.root}: {self.work.state}", "bold", overflow="fold")
        return [state, Text(f"{scope}. Trials: {tally or 'none yet'}.")]

    def failures(self) -> list[str]:
        """A line for each reason, the commonest first."""
        reasons = Counter(t.outcome.reason for t in self.trials if t.status == "failed")
        return [f"{count} failed: {reason}" for reason, count in reasons.most_common()]
