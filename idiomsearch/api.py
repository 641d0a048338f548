"""Searches, experiments and ensembles from Python. `docs/python.md` is the guide."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
from pydantic import ValidationError

from idiomsearch.config.checks import explain
from idiomsearch.config.ensemble import EnsembleSettings
from idiomsearch.errors import InputError, did_you_mean
from idiomsearch.experiment import ensembles, folder
from idiomsearch.experiment.tables import trial_table
from idiomsearch.experiment.work import shown_trials


@dataclass(frozen=True)
class Ensemble:
    """A stored ensemble. Scores are macro F1, and None where they couldn't be computed.

    >>> Experiment("experiments/demo").ensemble().estimated_f1
    """

    name: str
    method: str
    members: tuple[str, ...]
    fitted_f1: float | None
    """On dev, which chose the members and weights."""
    estimated_f1: float | None
    """On dev, with that choice cross-validated over expressions."""
    estimated_interval: tuple[float, float] | None
    """Its 95% bootstrap interval by expression."""
    holdout_f1: float | None
    caveats: tuple[str, ...]
    """What to say wherever the scores are quoted."""
    predictions: pa.Table = field(repr=False)


class Experiment:
    """The experiment at `path`, a folder or an s3:// address. Its search may still be running.

    >>> Experiment("experiments/demo").trials().to_pandas()  # tables are Arrow tables
    """

    def __init__(self, path: str | Path) -> None:
        self._folder = folder.ExperimentFolder.open(path)

    def __repr__(self) -> str:
        return f"Experiment({self.path!r})"

    @property
    def path(self) -> str:
        """The folder's full path or address."""
        return str(self._folder.root)

    def trials(self) -> pa.Table:
        """A row for each trial, with its scores and a column for each parameter."""
        return trial_table(shown_trials(self._folder))

    def examples(self) -> pa.Table:
        """A row for each example of every split, with its label, spans and locality features."""
        return self._folder.examples()

    def predictions(self) -> pa.Table:
        """Every trial's predictions. Join them with `examples()` on `split` and `id`."""
        return self._folder.predictions()

    def ensemble(self, name: str = ensembles.DEFAULT) -> Ensemble:
        """The stored ensemble called `name`, as in `experiment.ensemble("vote")`."""
        record = ensembles.read_ensemble(self._folder, name)
        fitted, estimated = record.scores.fitted, record.scores.estimated
        interval = None
        if estimated and estimated.low is not None and estimated.high is not None:
            interval = estimated.low, estimated.high
        return Ensemble(
            name=record.name,
            method=record.method,
            members=tuple(member.name for member in record.members),
            fitted_f1=fitted.f1 if fitted else None,
            estimated_f1=estimated.f1 if estimated else None,
            estimated_interval=interval,
            holdout_f1=record.scores.holdout.f1 if record.scores.holdout else None,
            caveats=record.caveats,
            predictions=ensembles.read_ensemble_predictions(self._folder, name),
        )


def run_search(
    space: str | Path,
    *,
    data: str | Path | None = None,
    out: str | Path | None = None,
    trials: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    time_limit: str | None = None,
    address: str | None = None,
    executor: str | None = None,
    callbacks: Iterable[Any] = (),
) -> Experiment:
    """Run a search, or continue one, as `idiomsearch search` does.

    Args:
        space: A YAML file, a bundled space's name, or an experiment to go on with.
        data: The data's folder or file, in place of the space's.
        out: The experiment's folder. The default is `experiments/` and the space's name.
        trials: The total number of proposals, earlier ones included.
        overrides: Keys of the space to change, as with `--set`.
        time_limit: Such as "1h30m". If it runs out, `SearchInterrupted` is raised.
        address: A Ray cluster to join: "auto" or "HOST:PORT".
        executor: "warm" (reused workers) or "train" (Ray Train).
        callbacks: Ray Tune callbacks, such as a tracker's. One that fails costs no trial.

    >>> run_search("demo", out="experiments/demo", overrides={"epochs": 2})
    """
    from idiomsearch.search import run
    from idiomsearch.search.arguments import open_search
    from idiomsearch.search.options import RunOptions

    options = RunOptions(
        address=address, executor=executor, time_limit=time_limit, callbacks=tuple(callbacks)
    )
    loaded, experiment, goes_on = open_search(space, out, overrides or {}, data=data, trials=trials)
    if goes_on and data is None and loaded.data == experiment.manifest().space.data:
        options = replace(options, stored_examples=True)
    if problem := run.run_search(loaded, experiment, options):
        raise problem
    return Experiment(str(experiment.root))


def build_ensemble(
    experiments: Experiment | str | Path | Iterable[Experiment | str | Path],
    *,
    name: str = ensembles.DEFAULT,
    **settings: Any,
) -> Ensemble:
    """Build an ensemble from stored predictions, as `idiomsearch ensemble` does.

    Args:
        experiments: One experiment, or several on the same data. The first stores the ensemble.
        name: The ensemble's name. It replaces any ensemble of that name.
        settings: Keys of a search space's `ensemble` section.

    >>> build_ensemble("experiments/demo", name="vote", method="vote", top_members=3)
    """
    from idiomsearch.ensemble import build

    given = [experiments] if isinstance(experiments, Experiment | str | Path) else experiments
    opened = [e if isinstance(e, Experiment) else Experiment(e) for e in given]
    if not opened:
        raise InputError("An ensemble needs an experiment. Give at least one.")
    for key in settings.keys() - EnsembleSettings.model_fields.keys():
        raise InputError(f'Unknown "{key}". {did_you_mean(key, EnsembleSettings.model_fields)}')
    try:
        chosen = opened[0]._folder.manifest().space.ensemble.changed(settings)
    except ValidationError as error:
        details = error.errors()[0]
        raise InputError(f"{details['loc'][0]}: {explain(details)}") from error
    build.build_ensemble([experiment._folder for experiment in opened], chosen, name)
    return opened[0].ensemble(name)
