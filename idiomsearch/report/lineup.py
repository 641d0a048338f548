"""The complete trials and the ensembles, grouped as a paper compares them."""

import functools
import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from idiomsearch.config.configuration import Configuration, parameter_names
from idiomsearch.data.examples import DEV
from idiomsearch.ensemble.candidates import find_candidates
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
    """Whether they match in the other parameters. If not, each is its value's best on dev."""
    rivals: Mapping[str, Sequence[Configuration]]
    """If matched, all the configurations that each value's was the best of, itself included."""
    missing: Mapping[str, Sequence[Trial]]
    """The trials of each value that has no complete one."""


def differing(configurations: Sequence[Configuration]) -> list[str]:
    """The parameters that have several values among the configurations that use them."""
    return [
        name
        for name in parameter_names(configurations)
        if len({c.value(name) for c in configurations if c.uses(name)}) > 1
    ]


class Lineup:
    """`candidates` are complete trials (or sets of folds) by name, best on dev first.

    `ensembles` has, by label, each record and whether its rules apply: one with rules comes twice.
    """

    def __init__(self, results: Results) -> None:
        self.results = results
        rows = results.splits[DEV].rows if DEV in results.splits else results.examples
        try:
            found = find_candidates([results.experiment], rows)
        except InputError:
            found = []
        # A live search may have completed more since the results were read.
        complete = {trial.trial_id for trial in results.trials if trial.status == "complete"}
        found = [c for c in found if all(t.trial_id in complete for t in c.trials)]
        found.sort(key=lambda c: -statistics.fmean(t.outcome.score for t in c.trials))
        self.candidates = {candidate.name: candidate for candidate in found}
        self._by_configuration = defaultdict[str, list[str]](list)
        for candidate in found:
            self._by_configuration[candidate.trials[0].config_id].append(candidate.name)
        self.standings = [s for s in results.standings if s.config_id in self._by_configuration]
        self.ensembles = {}
        for name, record in results.ensembles.items():
            self.ensembles[ensemble_label(record)] = record, True
            if record.rules.applied:
                self.ensembles[f"ensemble {name}, no rules"] = record, False
        self.probabilities = functools.cache(self._probabilities)

    def of(self, standing: Standing) -> list[str]:
        return self._by_configuration[standing.config_id]

    def _probabilities(self, name: str, split: Split) -> Probabilities:
        if found := self.candidates.get(name):
            return split.of_trials(found.experiment, [trial.trial_id for trial in found.trials])
        record, with_rules = self.ensembles[name]
        if with_rules:
            return self.results.probabilities(ENSEMBLE + record.name, split)
        return self.results.without_rules(record, split)

    def as_scored_by(self, name: str, split: Split) -> Split:
        """An ensemble's intervals use its own seed, and so equal those that it stores."""
        record = self.ensembles[name][0] if name in self.ensembles else None
        return self.results.as_scored_by(record, split)

    def scores(self, standing: Standing, split: Split, language: str = "") -> list[float]:
        """The macro F1 of each of its candidates that predicted this split."""
        each = (split.f1(self.probabilities(name, split)) for name in self.of(standing))
        return [scores[language] for scores in each if language in scores]

    def mean(self, standing: Standing, split: Split, language: str = "") -> Number | None:
        if not (scores := self.scores(standing, split, language)):
            return None
        spread = statistics.stdev(scores) if len(scores) > 1 else None
        return Number(statistics.fmean(scores), spread=spread)

    def contrast(self, level: Callable[[Configuration], str], fields: Sequence[str]) -> Contrast:
        """Compare the values of `level`, which is made from the parameters in `fields`.

        It prefers configurations that differ in nothing else, and then those with most seeds.
        """

        def rest(configuration: Configuration) -> frozenset[object]:
            return frozenset(item for item in configuration.values.items() if item[0] not in fields)

        best: dict[str, Standing] = {}
        alike = defaultdict[frozenset[object], dict[str, Standing]](dict)
        for standing in self.standings:
            name = level(standing.configuration)
            best.setdefault(name, standing)
            alike[rest(standing.configuration)].setdefault(name, standing)
        missing = defaultdict(list)
        for trial in self.results.trials:
            if (name := level(trial.configuration)) not in best:
                missing[name].append(trial)
        whole = [key for key, levels in alike.items() if len(levels) == len(best)]
        if not whole or len(best) == 1:
            return Contrast(best, controlled=False, rivals={}, missing=missing)
        shared = max(whole, key=lambda key: min(len(self.of(s)) for s in alike[key].values()))
        tried = [s.configuration for s in self.results.standings if rest(s.configuration) == shared]
        rivals = {name: [c for c in tried if level(c) == name] for name in alike[shared]}
        return Contrast(alike[shared], controlled=True, rivals=rivals, missing=missing)

    @property
    def ranked_by(self) -> str:
        """What orders `standings`, to follow "the best"."""
        objective = self.results.manifest.space.search.objective
        return "on dev" if objective == "f1" else f"on dev by {objective}"

    def folds_note(self, noun: str = "run") -> str:
        """A sentence to follow a caption, if a candidate is several trials."""
        if not (folds := self.results.manifest.space.data.folds):
            return ""
        return (
            f" A {noun} is {folds} trials, one for each fold. A fold's rows get its own trial's "
            "prediction, and other splits get the mean of all."
        )

    def leaders(self, split: Split, *, heads: bool = False) -> dict[str, Probabilities]:
        """By label: each ensemble, each model's best candidate and, with `heads`, each head's."""
        models, by_head = dict[str, str](), dict[str, str]()
        for name, candidate in self.candidates.items():
            configuration = candidate.trials[0].configuration
            models.setdefault(self.results.parameters.model(configuration), name)
            by_head.setdefault(f"{configuration.head} head", name)
        others = {
            head: name for head, name in by_head.items() if heads and name not in models.values()
        }
        names = {label: label for label in self.ensembles}
        names |= {f"{kind} ({name})": name for kind, name in (models | others).items()}
        return {label: self.probabilities(name, split) for label, name in names.items()}
