"""A snapshot of an experiment (`Results`), and a `Watcher` that takes a new one on a change."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import SELECT
from idiomsearch.data.files.predictions import read_predictions
from idiomsearch.data.splits.roles import select_name
from idiomsearch.ensemble.judging import open_ensemble
from idiomsearch.errors import InputError, did_you_mean
from idiomsearch.evaluation.joined import file_system
from idiomsearch.evaluation.sets import Set
from idiomsearch.evaluation.systems import System, Systems
from idiomsearch.experiment import ensembles
from idiomsearch.experiment.caveats import Caveat
from idiomsearch.experiment.ensembles import EnsembleRecord
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.lease import is_live
from idiomsearch.experiment.manifest import Manifest
from idiomsearch.experiment.records import Trial
from idiomsearch.experiment.remaining_work import WorkLeft, shown_trials, work_left
from idiomsearch.experiment.standings import Standing, standings, without_ablations
from idiomsearch.report.gold import Gold
from idiomsearch.storage import Location
from idiomsearch.tables.ensemble import ensemble_label
from idiomsearch.tables.leaderboard import objective_name, selected
from idiomsearch.tables.parameters import Parameters
from idiomsearch.tables.table import capitalised

_Item = TypeVar("_Item")

ENSEMBLE = "ensemble:"
"""A predictor is named by a trial's ID, or by this prefix and an ensemble's name."""


@dataclass(frozen=True)
class Options:
    offline: bool = False
    """True for a report, which shows one moment and only the best trials' mistakes."""
    text: bool = True
    """Whether sentences may be shown."""
    gold: Mapping[str, Mapping[str, Gold]] = field(default_factory=dict)
    """By experiment's location, then by split."""
    files: tuple[str, ...] = ()
    """Other systems' predictions."""
    reading: DataSettings = field(default_factory=DataSettings)
    search_flags: str = ""
    """For the dashboard of a search: the options that bring it back when the search goes on."""


@dataclass(frozen=True)
class Results:
    name: str
    experiment: ExperimentFolder
    options: Options
    home: Systems
    trials: list[Trial]
    ensembles: Mapping[str, EnsembleRecord]
    """`default` first."""
    work: WorkLeft
    files: Mapping[str, System | InputError]
    """By path. A file that doesn't fit this experiment has the reason."""
    gone: frozenset[str] = frozenset()
    """The other experiments that have lent a member, and are no longer where they were."""

    @property
    def manifest(self) -> Manifest:
        return self.home.manifest

    @property
    def outsiders(self) -> list[System]:
        return [system for system in self.files.values() if isinstance(system, System)]

    @functools.cached_property
    def standings(self) -> list[Standing]:
        return standings(self.trials, self.manifest.space)

    @functools.cached_property
    def sets(self) -> dict[str, Set]:
        """Those that have labels. The one that chooses is first, as its mistakes may be studied."""
        return dict(sorted(self.home.labelled.items(), key=lambda item: item[1].role != SELECT))

    @property
    def chosen_on(self) -> str:
        return select_name(self.manifest.space.data)

    @property
    def selected(self) -> list[Caveat]:
        return selected(self.manifest.space)

    def heading(self, score: str) -> str:
        """For a score on the set that chooses, such as "Dev F1"."""
        return f"{capitalised(self.chosen_on)} {score}"

    @functools.cached_property
    def parameters(self) -> Parameters:
        return Parameters(self.manifest.space, without_ablations(self.trials))

    @functools.cached_property
    def ranked(self) -> list[Trial]:
        """The trials that have predictions: the complete ones, then the rest, best first."""
        searched = without_ablations(self.trials)
        ended = (t for t in searched if t.status in ("complete", "pruned", "collapsed"))
        scored = (trial for trial in ended if trial.outcome.has_predictions)
        return sorted(scored, key=lambda t: (t.status != "complete", -t.outcome.score))

    @property
    def objective(self) -> str:
        """The name of the score that the search maximises, for a heading."""
        return objective_name(self.manifest.space.search.objective)

    @property
    def gold(self) -> Mapping[str, Gold]:
        return self.options.gold.get(str(self.experiment.root), {})

    @property
    def lack(self) -> str:
        """Why nothing can be scored on all of dev yet. Empty if something can."""
        folds = self.manifest.space.data.folds
        if any(standing.runs for standing in self.standings):
            return ""
        return "no configuration is complete on every fold" if folds else "no trial is complete"

    def count(self, *statuses: str) -> int:
        return sum(trial.status in statuses for trial in self.trials)

    def reason(self, trial: Trial) -> str:
        """Why it ended. With --no-text an error is cut to its type, as it may quote a sentence."""
        if trial.status != "failed" or self.options.text:
            return trial.outcome.reason
        kind = trial.outcome.reason.partition(":")[0]
        return kind if kind.isidentifier() else "an error"

    def predictors(self, trials: int | None = None) -> dict[str, str]:
        """A label for each ensemble and for this many of the best trials, by predictor's name."""
        named = {ENSEMBLE + name: ensemble_label(record) for name, record in self.ensembles.items()}
        for trial in self.ranked[:trials]:
            f1 = trial.outcome.dev_f1
            rows = self.chosen_on if trial.fold is None else f"fold {trial.fold}"
            score = "" if f1 is None else f", F1 {f1:.3f} on {rows}"
            named[trial.trial_id] = f"{trial.trial_id} ({trial.status}{score})"
        return named

    def system(self, predictor: str) -> System:
        if predictor.startswith(ENSEMBLE):
            record = pick("ensemble", predictor.removeprefix(ENSEMBLE), self.ensembles)
            return replace(self.home.of_ensemble(record), name=ensemble_label(record))
        trial = pick("trial", predictor, {trial.trial_id: trial for trial in self.ranked})
        return self.home.of_runs(predictor, [[trial]])


class Watcher:
    """Follows one folder, and reads again only what has changed."""

    def __init__(self, name: str, path: str, options: Options) -> None:
        self.name, self.experiment, self._options = name, ExperimentFolder(path), options
        self._read: dict[str, tuple[Any, Any]] = {}
        self._latest: Results | None = None
        self._changes = {"curves": 0, "endings": 0}

    def version(self, follows: str) -> int:
        """A count of changes: all for "curves", and all but trials' progress for "endings"."""
        self.results()
        return self._changes[follows]

    def results(self) -> Results:
        experiment, old = self.experiment, self._latest
        if old is not None and self._options.offline:
            return old  # all of a report shows one moment
        stamps = experiment.root.stamps() if experiment.root.is_dir() else {}
        manifest = self._cached("manifest", stamps.get("experiment.json"), experiment.manifest)
        stamp, stored = stamps.get("examples.parquet"), {}
        for name in ensembles.list_ensembles(experiment):
            own = ensembles.ensemble_folder(experiment, name).stamps()
            read: Any = functools.partial(ensembles.read_ensemble, experiment, name)
            stored[name] = self._cached(f"stored {name}", own, read)
        lenders = {place for record in stored.values() for place in record.lenders}
        gone = frozenset(p for p in lenders if not ExperimentFolder(p).exists())
        gold = [each.labelled for each in self._options.gold.get(str(experiment.root), {}).values()]
        home = self._cached("home", (stamp, manifest, gone), lambda: Systems(experiment, gold))
        records = {}
        for name, record in stored.items():
            read = functools.partial(open_ensemble, experiment, name, home)
            records[name] = self._cached(ENSEMBLE + name, (record, home), read)
        files = {}
        for file in map(Location, self._options.files):
            stamp, read = (
                file.parent.stamps().get(file.name),
                functools.partial(self._file, file, home),
            )
            files[str(file)] = self._cached(str(file), (stamp, home), read)
        live, trials = is_live(experiment.root), shown_trials(experiment)
        is_alike = old and old.home is home and (old.ensembles, old.files) == (records, files)
        if not (old and is_alike and live == (old.work.state == "running")):
            self._changes["endings"] += 1
        elif old.trials == trials:
            return old
        else:
            self._changes["endings"] += _settled(old.trials) != _settled(trials)
        self._changes["curves"] += 1
        work = work_left(experiment)
        if work.command.startswith("idiomsearch search"):
            work = replace(work, command=work.command + self._options.search_flags)
        about = self.name, experiment, self._options, home
        self._latest = Results(*about, trials, records, work, files, gone)
        return self._latest

    def _file(self, file: Location, home: Systems) -> System | InputError:
        names = [Location(path).name for path in self._options.files]
        name = file.name if names.count(file.name) == 1 else f"{file.parent.name}/{file.name}"
        try:
            read = read_predictions(file, self._options.reading)
            system = file_system(name, read, home.sets, home.space.data.setting)
        except InputError as error:
            return error
        if labelled := {key: home.labelled[key] for key in system.sets if key in home.labelled}:
            return replace(system, sets=labelled)
        return InputError(
            f"{file}: it predicts {', '.join(system.sets)}, whose labels aren't known. Give them "
            'to "idiomsearch report" with --gold SPLIT=FILE.'
        )

    def _cached(self, key: str, stamp: Any, read: Callable[[], Any]) -> Any:
        if stamp is None or key not in self._read or self._read[key][0] != stamp:
            self._read[key] = stamp, read()
        return self._read[key][1]


def pick(kind: str, name: str | None, known: Mapping[str, _Item]) -> _Item:
    """The item of this name, or the first item if no name is given."""
    if name is None and known:
        return next(iter(known.values()))
    if name is None or name not in known:
        hint = did_you_mean(name or "", list(known)[:30]) if known else ""
        raise InputError(f'There is no {kind} "{name}" here. {hint}'.strip())
    return known[name]


def _settled(trials: list[Trial]) -> list[Trial | str]:
    return [trial.trial_id if trial.status == "running" else trial for trial in trials]
