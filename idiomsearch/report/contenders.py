"""Complete runs, grouped as a paper compares them."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from idiomsearch.config.configuration import Configuration
from idiomsearch.data.examples import DEV
from idiomsearch.ensemble.candidates import Candidate, find_candidates
from idiomsearch.errors import InputError
from idiomsearch.experiment.records import Trial
from idiomsearch.experiment.standings import Standing
from idiomsearch.report.blocks import Number
from idiomsearch.report.predictions import Probabilities, Split
from idiomsearch.report.results import ENSEMBLE, Results, ensemble_label


@dataclass(frozen=True)
class Contrast:
    """A configuration for each value of one parameter."""

    levels: Mapping[str, Standing]
    controlled: bool
    """Whether they differ in that parameter only. If not, each is its value's best on dev."""
    missing: Mapping[str, Sequence[Trial]]
    """The trials of each value that has no complete run."""


@dataclass(frozen=True)
class NamedEnsemble:
    name: str
    rules: bool = True
    """False leaves out the rules that it applies."""


Contender = Candidate | NamedEnsemble


class Runs:
    """A run is a complete trial, or with cross-validation one for each fold. Best on dev first."""

    def __init__(self, results: Results) -> None:
        self.results = results
        rows = results.splits[DEV].rows if DEV in results.splits else results.examples
        try:
            found = find_candidates([results.experiment], rows)
        except InputError:
            found = []
        # A live search may have completed more since the results were read.
        complete = {trial.trial_id for trial in results.trials if trial.status == "complete"}
        found = [run for run in found if all(t.trial_id in complete for t in run.trials)]
        self.all = sorted(found, key=lambda run: -_recorded(run))
        self._by_configuration = defaultdict(list)
        for run in self.all:
            self._by_configuration[run.trials[0].config_id].append(run)
        self.standings = [s for s in results.standings if s.config_id in self._by_configuration]
        self._known: dict[tuple[NamedEnsemble | str, str], Probabilities] = {}

    def of(self, standing: Standing) -> list[Candidate]:
        return self._by_configuration[standing.config_id]

    def ensembles(self) -> dict[str, NamedEnsemble]:
        """By label. One that applies rules is followed by itself without them."""
        named = {}
        for name, record in self.results.ensembles.items():
            named[ensemble_label(record)] = NamedEnsemble(name)
            if record.rules.applied:
                named[f"ensemble {name}, no rules"] = NamedEnsemble(name, rules=False)
        return named

    def probabilities(self, system: Contender, split: Split) -> Probabilities:
        key = system if isinstance(system, NamedEnsemble) else system.name, split.name
        if key not in self._known:
            if isinstance(system, Candidate):
                found = split.of_trials(system.experiment, [t.trial_id for t in system.trials])
            elif system.rules:
                found = self.results.probabilities(ENSEMBLE + system.name, split)
            else:
                found = self.results.without_rules(system.name, split)
            self._known[key] = found
        return self._known[key]

    def scores(self, standing: Standing, split: Split, language: str = "") -> list[float]:
        """The macro F1 of each run that predicted this split."""
        each = (split.f1(self.probabilities(run, split)) for run in self.of(standing))
        return [scores[language] for scores in each if language in scores]

    def mean(self, standing: Standing, split: Split, language: str = "") -> Number | None:
        if not (scores := self.scores(standing, split, language)):
            return None
        spread = statistics.stdev(scores) if len(scores) > 1 else None
        return Number(statistics.fmean(scores), spread=spread)

    def contrast(self, level: Callable[[Configuration], str], fields: Sequence[str]) -> Contrast:
        """`fields` are those that make a level. Of controlled sets, the one with most runs wins."""
        best: dict[str, Standing] = {}
        alike = defaultdict[tuple[object, ...], dict[str, Standing]](dict)
        for standing in self.standings:
            name = level(standing.configuration)
            best.setdefault(name, standing)
            rest = tuple(v for key, v in vars(standing.configuration).items() if key not in fields)
            alike[rest].setdefault(name, standing)
        missing = defaultdict(list)
        for trial in self.results.trials:
            if (name := level(trial.configuration)) not in best:
                missing[name].append(trial)
        whole = [levels for levels in alike.values() if len(levels) == len(best)]
        if not whole or len(best) == 1:
            return Contrast(best, controlled=False, missing=missing)
        levels = max(whole, key=lambda c: min(len(self.of(s)) for s in c.values()))
        return Contrast(levels, controlled=True, missing=missing)

    def best_by(self, level: Callable[[Configuration], str]) -> dict[str, Candidate]:
        best: dict[str, Candidate] = {}
        for run in self.all:
            best.setdefault(level(run.trials[0].configuration), run)
        return best


def _recorded(run: Candidate) -> float:
    return statistics.fmean(trial.outcome.dev_f1 or 0 for trial in run.trials)
