"""The experiment as an Optuna study: for parameter importance, and for optuna-dashboard."""

import datetime
import functools
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import optuna
from optuna import distributions
from optuna.trial import FrozenTrial, TrialState

from idiomsearch.config.domain import Value
from idiomsearch.experiment.records import UNDER_WAY
from idiomsearch.experiment.standings import Standing
from idiomsearch.report.results import Results

MIN_CONFIGURATIONS = 6
"""With fewer, an importance would be noise."""


def importances(results: Results) -> dict[str, float]:
    """Each parameter's importance by fANOVA, largest first. Empty with too few scores."""
    scored = [(s, value) for s in results.standings if (value := s.score) is not None]
    if len(scored) < MIN_CONFIGURATIONS or len({value for _, value in scored}) < 2:
        return {}
    spaces = _distributions(results)
    # fANOVA needs every value, so a configuration that lacks a parameter gets the middle one.
    seen = results.parameters.seen
    middle = {name: seen[name][len(seen[name]) // 2] for name in spaces}
    rows = tuple(
        (tuple(standing.configuration.values.get(name, middle[name]) for name in spaces), score)
        for standing, score in scored
    )
    return dict(_fanova(tuple(spaces.items()), rows))


@functools.lru_cache(maxsize=4)  # most changes to a live experiment leave these as they were
def _fanova(
    axes: tuple[tuple[str, Any], ...], rows: tuple[tuple[tuple[Value, ...], float], ...]
) -> dict[str, float]:
    spaces = dict(axes)
    with _quiet():
        study = optuna.create_study(direction="maximize")
        for values, score in rows:
            params = dict(zip(spaces, values, strict=True))
            trial = optuna.trial.create_trial(value=score, params=params, distributions=spaces)
            study.add_trial(trial)
        # Optuna's default, PED-ANOVA, favours continuous parameters when trials are few.
        evaluator = optuna.importance.FanovaImportanceEvaluator(n_trees=16, max_depth=6, seed=0)
        return optuna.importance.get_param_importances(study, evaluator=evaluator)


def export_studies(experiments: Sequence[Results]) -> bytes:
    """An SQLite file with a study for each experiment, and in it a trial for each configuration."""
    with tempfile.TemporaryDirectory() as folder, _quiet():
        file = Path(folder) / "study.db"
        storage = optuna.storages.RDBStorage(f"sqlite:///{file}")
        for results in experiments:
            study = optuna.create_study(
                storage=storage, study_name=results.name, direction="maximize"
            )
            name = f"{results.chosen_on} {results.objective}"
            study.set_metric_names([f"{name} (took part in selection)"])
            spaces = _distributions(results)
            ended = [s for s in results.standings if s.status not in UNDER_WAY]
            ended.sort(key=lambda standing: standing.trials[0].proposal)
            study.add_trials(_frozen(standing, spaces) for standing in ended)
        storage.remove_session()
        storage.engine.dispose()
        return file.read_bytes()


def _frozen(standing: Standing, spaces: dict[str, Any]) -> FrozenTrial:
    value = standing.score
    state = TrialState.PRUNED if standing.status == "pruned" else TrialState.COMPLETE
    if standing.status == "failed" or (value is None and state != TrialState.PRUNED):
        state, value = TrialState.FAIL, None
    first = next((t for t in standing.trials if t.status == "complete"), standing.trials[0])
    used = {name: space for name, space in spaces.items() if standing.configuration.uses(name)}
    frozen = optuna.trial.create_trial(
        state=state,
        value=value,
        params={name: standing.configuration.value(name) for name in used},
        distributions=used,
        intermediate_values={e.step: e.score for e in first.outcome.curve if e.dev_f1 is not None},
        user_attrs={
            "config_id": standing.config_id,
            "status": standing.status,
            "trials": [trial.trial_id for trial in standing.trials],
            "collapsed": standing.count("collapsed"),
            "spread": standing.spread,
        },
    )
    start = min(trial.started_at for trial in standing.trials)
    end = max(trial.ended_at or start for trial in standing.trials)
    if any(trial.attempts > 1 for trial in standing.trials):  # a pause is no part of its time
        end = start + sum(trial.outcome.seconds for trial in standing.trials)
    frozen.datetime_start = datetime.datetime.fromtimestamp(start)
    frozen.datetime_complete = datetime.datetime.fromtimestamp(end)
    return frozen


def _distributions(results: Results) -> dict[str, Any]:
    parameters, spaces = results.parameters, dict[str, Any]()
    for name in parameters.varied:
        seen: list[Any] = parameters.seen[name]
        if parameters.is_range(name):
            whole = all(isinstance(value, int) for value in seen)
            kind = distributions.IntDistribution if whole else distributions.FloatDistribution
            spaces[name] = kind(seen[0], seen[-1], log=parameters.is_log(name))
        else:
            spaces[name] = distributions.CategoricalDistribution(seen)
    return spaces


@contextmanager
def _quiet() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)
