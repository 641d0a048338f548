"""The complete trials and the ensembles, grouped as a paper compares them."""

import functools
import statistics
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from idiomsearch.data.examples import labels_of
from idiomsearch.ensemble.judging import combined
from idiomsearch.evaluation.sets import Set
from idiomsearch.evaluation.systems import System
from idiomsearch.experiment.fold_sets import ranked_runs
from idiomsearch.experiment.standings import Standing
from idiomsearch.metrics import macro_f1
from idiomsearch.report.results import ENSEMBLE, Results
from idiomsearch.tables.table import Number


class Lineup:
    """`runs` are the complete ones, best first. An ensemble with rules also comes without."""

    def __init__(self, results: Results) -> None:
        self.results, home = results, results.home
        self.standings = [standing for standing in results.standings if standing.runs]
        self.runs = ranked_runs(results.trials, home.space)
        self.ensembles = {}
        for name, record in results.ensembles.items():
            self.ensembles[results.system(ENSEMBLE + name).fitted] = record, True
            if record.rules.applied:
                self.ensembles[combined(home, record)] = record, False
        self._system = functools.cache(self._of_runs)

    def seeds(self, standing: Standing) -> System:
        """A configuration, with all its runs."""
        return self._system(standing.config_id)

    def _of_runs(self, name: str) -> System:
        runs = [run.trials for run in self.runs if name in (run.name, run.trials[0].config_id)]
        return self.results.home.of_runs(name, runs)

    def scores(self, standing: Standing, on: Set, language: str = "") -> list[float]:
        """The macro F1 of each of its runs that predicted this set."""
        rows = on.languages == language if language else slice(None)
        runs = (run for run in self.seeds(standing).runs(on) if np.isfinite(run).all())
        return [macro_f1(on.gold[rows], labels_of(run[rows])) for run in runs]

    def mean(self, standing: Standing, on: Set, language: str = "") -> Number | None:
        if not (scores := self.scores(standing, on, language)):
            return None
        spread = statistics.stdev(scores) if len(scores) > 1 else None
        return Number(statistics.fmean(scores), spread=spread)

    def means_note(self, shown: Iterable[Standing]) -> str:
        spread = " ± standard deviation" if any(len(s.runs) > 1 for s in shown) else ""
        folds = " A run has a trial for each fold." if self.results.home.space.data.folds else ""
        return f"Mean macro F1{spread} over the complete runs.{folds}"

    @property
    def ranked_by(self) -> str:
        """What orders `standings`, to follow "the best"."""
        objective, on = self.results.manifest.space.search.objective, self.results.chosen_on
        return f"on {on}" if objective == "f1" else f"on {on} by {objective}"

    def leaders(self, on: Set, *, heads: bool = False) -> list[System]:
        """Each ensemble, each model's best run and, with `heads`, each head's."""
        models, by_head = dict[str, str](), dict[str, str]()
        for run in self.runs:
            configuration = run.trials[0].configuration
            models.setdefault(self.results.parameters.model(configuration), run.name)
            by_head.setdefault(f"{configuration.head} head", run.name)
        if heads:
            models |= {head: name for head, name in by_head.items() if name not in models.values()}
        best = (replace(self._system(run), name=f"{kind} ({run})") for kind, run in models.items())
        return [system for system in (*self.ensembles, *best) if system.covers(on)]
