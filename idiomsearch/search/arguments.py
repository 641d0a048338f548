"""From the arguments of `search` and `train` to a search space and its experiment."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

from idiomsearch.config.data import DataSettings
from idiomsearch.config.python_arguments import AnyPath
from idiomsearch.config.safe_yaml import as_yaml
from idiomsearch.config.search import EXPERIMENT
from idiomsearch.config.space import Point, SearchSpace
from idiomsearch.config.space_file import AUTO, bundled_spaces, load_space
from idiomsearch.data.arguments import with_data
from idiomsearch.errors import InputError
from idiomsearch.evaluation.exposure import Exposure
from idiomsearch.evaluation.systems import Systems
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.standings import standings
from idiomsearch.search.auto.overrides import is_written_by_auto, load_portfolio, yielding_to
from idiomsearch.search.options import RunOptions
from idiomsearch.storage import Location

_BEST = 3


def open_search(
    space: AnyPath | Mapping[str, Any],
    out: AnyPath | None,
    overrides: Mapping[str, object],
    options: RunOptions,
    *,
    data: object,
    trials: int | None = None,
    budget: str | None = None,
    tests: Sequence[AnyPath] | None = None,
    reading: Callable[[DataSettings], DataSettings] = lambda settings: settings,
) -> tuple[SearchSpace, ExperimentFolder, RunOptions]:
    """`space` may name an experiment to go on with. `reading` applies flags such as `--column`."""
    name = "search" if isinstance(space, Mapping) else str(space)
    flags = {"trials": trials, "budget": budget}
    overrides = {**overrides, **{key: value for key, value in flags.items() if value is not None}}
    is_auto = name == AUTO and not Path(name).is_file()
    if is_auto and ExperimentFolder(place := str(out or f"experiments/{AUTO}")).exists():
        name, is_auto = str(Location(place)), False  # it keeps the space that it was given
    if goes_on := not isinstance(space, Mapping) and _is_experiment(name):
        experiment = ExperimentFolder(name)
        if out is not None and Location(out) != experiment.root:
            raise InputError(
                f"{name}: this is an experiment, which goes on in its own folder. Give no --out."
            )
        begun = experiment.stored_space(overrides)
        written = _document(yielding_to(begun, overrides) if is_written_by_auto(begun) else begun)
        loaded = load_space(written, overrides, name=name, code=options.code.parts)
    else:
        if is_auto:
            limit = {"budget": options.time_limit} if options.time_limit else {}
            loaded = load_portfolio(limit | overrides, options.code.parts)
        else:
            loaded = load_space(space, overrides, code=options.code.parts)
        experiment = ExperimentFolder(Location(out or f"experiments/{PurePath(name).stem}"))
    if options.revise and not experiment.exists():
        raise InputError(
            f"--revise: there is no experiment in {experiment.root}. Give its folder as --out."
        )
    settings, tables = with_data(reading(loaded.data), data)
    given = map(str, (*(() if goes_on else settings.tests), *(tests or ())))
    to_read = tuple(dict.fromkeys(given))
    stored = experiment.manifest().space.data if experiment.exists() else settings
    every = {"tests": tuple(dict.fromkeys(stored.tests + to_read))}
    stored = stored.model_copy(update=every)
    # An experiment's sets must be drawn as they were.
    kept = stored.model_dump(include={"balance_labels", "left_out"})
    if "max_rows" not in overrides:
        kept["max_rows"] = settings.max_rows or stored.max_rows
    settings = settings.model_copy(update=every | kept)
    earlier = (str(entry[EXPERIMENT]) for entry in loaded.search.try_first if EXPERIMENT in entry)
    options = replace(
        options, tables=tables, tests=to_read, inherited=tuple(map(_chosen_on, earlier))
    )
    options = replace(options, given=frozenset(overrides), auto=is_auto)
    if experiment.exists() and loaded.search.budget:
        loaded, options = _going_on(loaded, experiment, options)
    names_files = settings.path or any(corpus.path for corpus in settings.corpora.values())
    if data is None and (goes_on or (experiment.exists() and not names_files)):
        same = settings == (stored if goes_on else stored.model_copy(update={"path": None}))
        if options.revise and not goes_on:  # what the new space leaves out stays as it was
            named = {*settings.model_dump(exclude_defaults=True), *overrides}
            same = all(value == getattr(stored, key) for key, value in settings if key in named)
        if same:
            settings, options = stored, replace(options, stored_examples=True)
    return _with_best_ones(loaded).model_copy(update={"data": settings}), experiment, options


def _going_on(
    space: SearchSpace, experiment: ExperimentFolder, options: RunOptions
) -> tuple[SearchSpace, RunOptions]:
    """A spent budget isn't spent again unasked, and a new one goes past an earlier `trials`."""
    asked = options.given & {"budget", "trials"}
    proposed = len({trial.proposal for trial in experiment.trials()})
    if asked == {"budget"} and proposed >= (space.search.trials or 0):
        search = space.search.model_copy(update={"trials": None})
        space = space.model_copy(update={"search": search})
    is_over = experiment.manifest().budget_spent and not asked and not options.revise
    return space, replace(options, goes_on=not is_over)


def one_configuration(space: SearchSpace) -> SearchSpace:
    """The space that `train` runs: no sampler, no pruning, and every seed that it names."""
    first = {name.rpartition(".")[2]: value for name, value in next(space.corners()).items()}
    choices = [(name, value) for name, value in first.items() if name not in ("seed", "variant")]
    if len(space.variants) > 1:
        choices = [("variant", first["variant"])]
    if choices:
        flags = " ".join(f"--set {shlex.quote(f'{n}={as_yaml(v)}')}" for n, v in choices)
        raise InputError(
            f"This space searches {', '.join(name for name, _ in choices)}, and train takes one "
            f'configuration. Choose one, as with {flags}, or use "idiomsearch search".'
        )
    # With no number of trials, a revision's configuration is trained beside the earlier ones.
    changes = {"trials": None, "pruning": False, "finalists": 0, "try_first": ()}
    seeds = [seed for domain in space.domains("seed") for seed in domain.choices or ()]
    return load_space(_document(space), changes | {"seeds": seeds or space.search.seeds})


def _is_experiment(name: str) -> bool:
    folder = ExperimentFolder(name)
    return name not in bundled_spaces() and folder.root.is_dir() and folder.exists()


def _document(space: SearchSpace) -> dict[str, Any]:
    return space.model_dump(mode="json", exclude_defaults=True)


def _with_best_ones(space: SearchSpace) -> SearchSpace:
    """Write out the configurations that `try_first` takes from other experiments.

    The search then goes on without those experiments, and its record says what was tried.
    """
    written = space.search.try_first
    if not any(EXPERIMENT in entry for entry in written):
        return space
    entries = [e for w in written for e in (_best_ones(w, space) if EXPERIMENT in w else [w])]
    return load_space(_document(space), {"try_first": entries})


def _chosen_on(path: str) -> Exposure:
    source = Systems(ExperimentFolder.open(path))
    return source.exposure(source.experiment.trials()).passed_on(weights=False)


def _best_ones(entry: Point, space: SearchSpace) -> list[Point]:
    path, count = str(entry[EXPERIMENT]), entry.get("best", _BEST)
    if entry.keys() - {EXPERIMENT, "best"} or not isinstance(count, int) or count < 1:
        raise InputError(f"try_first: write {{experiment: {path}, best: 3}}, with no other key.")
    source = ExperimentFolder.open(path)
    everyone = standings(source.trials(), source.manifest().space)
    ranked = [standing.configuration for standing in everyone if standing.status == "complete"]
    if not ranked:
        raise InputError(f"try_first: {path} has no complete configuration yet. Leave it out.")
    # A parameter that this space names would otherwise take its value from here.
    return [
        {name: value for name, value in configuration.values.items() if space.domains(name)}
        | configuration.model_dump(exclude_defaults=True)
        for configuration in ranked[:count]
    ]
