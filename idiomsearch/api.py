"""Searches, experiments and ensembles from Python. `docs/python.md` is the guide."""

import html
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import pyarrow as pa
from pydantic import ValidationError

from idiomsearch.config.checks import explain
from idiomsearch.config.data import DataSettings, LabelMeaning
from idiomsearch.config.ensemble import EnsembleSettings
from idiomsearch.config.own_code import Code
from idiomsearch.config.python_arguments import AnyPath, checked
from idiomsearch.ensemble.judging import open_ensemble
from idiomsearch.errors import InputError, did_you_mean
from idiomsearch.experiment import ensembles, folder
from idiomsearch.experiment.remaining_work import shown_trials, work_left
from idiomsearch.experiment.tables import trial_table
from idiomsearch.storage import Location
from idiomsearch.tables.leaderboard import leaderboard
from idiomsearch.tables.table import cell_text


@dataclass(frozen=True)
class Ensemble:
    """A stored ensemble. Scores are macro F1, and None where they couldn't be computed.

    >>> Experiment("experiments/demo").ensemble().estimated_f1
    """

    name: str
    method: str
    members: tuple[str, ...]
    fitted_f1: float | None
    """On the set that chose the members and weights."""
    estimated_f1: float | None
    """On that set, with that choice cross-validated over expressions."""
    estimated_interval: tuple[float, float] | None
    """Its 95% bootstrap interval by expression."""
    holdout_f1: float | None
    """On the first test set."""
    scores: dict[str, dict[str, Any]] = field(repr=False)
    """Each test set's by its name, then `estimated` and `fitted`, as in `ensemble.json`."""
    quote: str | None
    """Which of them to quote, if any is fit for that."""
    caveats: tuple[str, ...]
    """What to say wherever the scores are quoted."""
    predictions: pa.Table = field(repr=False)


class Experiment:
    """The experiment at `path`, a folder or an s3:// address. Its search may still be running.

    >>> Experiment("experiments/demo").trials().to_pandas()  # tables are Arrow tables
    """

    @checked
    def __init__(self, path: AnyPath) -> None:
        self._folder = folder.ExperimentFolder.open(str(path))

    def __repr__(self) -> str:
        return f"Experiment({self.path!r})"

    def _repr_html_(self) -> str:
        """What a notebook shows: the state and the leaderboard."""
        import pandas as pd

        table = leaderboard(self._folder.manifest().space, shown_trials(self._folder))
        rows = pd.DataFrame([map(cell_text, row) for row in table.rows], columns=table.columns)
        state = f"{self.path}: {work_left(self._folder).state}"
        above, below = map(html.escape, (state, " ".join(map(str, table.caveats))))
        return f"<p>{above}</p>{rows.to_html(index=False, max_rows=30)}<p>{below}</p>"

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

    @checked
    def ensemble(self, name: str = ensembles.DEFAULT) -> Ensemble:
        """The stored ensemble called `name`, as in `experiment.ensemble("vote")`."""
        record = open_ensemble(self._folder, name)
        scores = {key: score for key, score in record.scores.items() if score}
        fitted, estimated = scores.get(ensembles.FITTED), scores.get(ensembles.ESTIMATED)
        tests = (score for key, score in scores.items() if key == score.set)
        ends: Any = (estimated.low, estimated.high) if estimated else (None,)
        return Ensemble(
            name=record.name,
            method=record.method,
            members=tuple(member.name for member in record.members),
            fitted_f1=fitted.f1 if fitted else None,
            estimated_f1=estimated.f1 if estimated else None,
            estimated_interval=None if None in ends else ends,
            holdout_f1=next((score.f1 for score in tests), None),
            scores={key: score.model_dump() for key, score in scores.items()},
            quote=record.quote,
            caveats=record.caveats,
            predictions=ensembles.read_ensemble_predictions(self._folder, name),
        )

    @checked
    def refit(
        self,
        out: AnyPath,
        *,
        all_data: bool = False,
        data: Any = None,
        ensemble: str = ensembles.DEFAULT,
        overrides: Mapping[str, Any] | None = None,
        time_limit: str | None = None,
        address: str | None = None,
        executor: str | None = None,
        code: Any = None,
    ) -> "Experiment":
        """Train the ensemble's members again in the folder `out`, as `idiomsearch refit` does.

        They train on every labelled row (`all_data`), on other `data`, or on all of that.
        `overrides` may hold keys of `resources`. The rest is as in `run_search`.

        >>> Experiment("experiments/demo").refit("experiments/final", all_data=True)
        """
        from idiomsearch.search.options import RunOptions
        from idiomsearch.search.retraining import refit

        options = RunOptions(
            address=address, executor=executor, time_limit=time_limit, code=Code.load(code)
        )
        target = folder.ExperimentFolder(str(out))
        refit(self._folder, ensemble, data, target, options, overrides, all_data=all_data)
        return Experiment(str(target.root))

    @checked
    def export(
        self,
        out: AnyPath,
        *,
        ensemble: str = ensembles.DEFAULT,
        format: str = "idiomsearch",
        trust_remote_code: bool = False,
    ) -> str:
        """Write the ensemble to the new folder `out`, and return that for `Predictor.load`.

        With `format="transformers"`, each member becomes a folder that transformers loads instead.

        >>> Experiment("experiments/demo").export("models/demo")
        """
        from idiomsearch.inference.export import export_ensemble

        export_ensemble(
            self.path, str(out), ensemble, format=format, trust_remote_code=trust_remote_code
        )
        return str(out)

    @checked
    def report(
        self,
        out: AnyPath,
        *,
        predictions: AnyPath | Iterable[AnyPath] = (),
        gold: Mapping[str, AnyPath] | None = None,
        text: bool = True,
    ) -> str:
        """Write the report to the folder `out`, and return the path of its page.

        `predictions` are other systems' files. `gold` gives a file of labels for each held-out
        split. Without `text`, no sentence is shown.

        >>> Experiment("experiments/demo").report("report", gold={"eval": "eval_gold.csv"})
        """
        from idiomsearch.report.folder import write_report
        from idiomsearch.report.gold import gold_for
        from idiomsearch.report.results import Options

        settings, target = self._folder.manifest().space.data, Location(out)
        labels = {s: gold_for(self._folder, s, str(f), settings) for s, f in (gold or {}).items()}
        given = [predictions] if isinstance(predictions, str | PathLike) else predictions
        files = tuple(map(str, given))
        write_report([self.path], target, Options(text=text, gold={self.path: labels}, files=files))
        return str(target / "report.html")


@checked
def run_search(
    space: AnyPath | Mapping[str, Any] = "auto",
    *,
    data: Any = None,
    budget: str | None = None,
    test: AnyPath | Iterable[AnyPath] = (),
    out: AnyPath | None = None,
    trials: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    time_limit: str | None = None,
    address: str | None = None,
    executor: str | None = None,
    callbacks: Iterable[Any] = (),
    revise: bool = False,
    code: Any = None,
) -> Experiment:
    """Run a search, or continue one, as `idiomsearch search` does.

    Args:
        space: A YAML file, a dictionary like one, a bundled space, or an experiment to go on with.
            "auto" writes one for the data, the machine and the budget.
        data: In place of the space's: a folder, a file, a DataFrame, an Arrow table or a Hugging
            Face dataset. A list joins several, and a dictionary names them or gives splits.
        budget: Such as "30m". The call finishes within it, with the best ensemble that it allows.
        test: One or more labelled files that are only scored, each under its own name.
        out: The experiment's folder. The default is `experiments/` and the space's name.
        trials: The total number of proposals, earlier ones included.
        overrides: Keys of the space to change, as with `--set`.
        time_limit: Such as "1h30m". If it runs out, `SearchInterrupted` is raised.
        address: A Ray cluster to join: "auto" or "HOST:PORT".
        executor: "warm" (reused workers), "train" (Ray Train) or "inline" (this process, no Ray).
        callbacks: Ray Tune callbacks, such as a tracker's. One that fails costs no trial.
        revise: Change the space of the experiment in `out`, and keep its trials.
        code: Your own heads, features, losses and metrics: marked objects, or Python files.

    >>> run_search("demo", out="experiments/demo", overrides={"epochs": 2})
    """
    from idiomsearch.search import run
    from idiomsearch.search.arguments import open_search
    from idiomsearch.search.options import RunOptions

    options = RunOptions(
        address=address,
        executor=executor,
        time_limit=time_limit,
        callbacks=tuple(callbacks),
        revise=revise,
        code=Code.load(code),
    )
    tests = [test] if isinstance(test, str | PathLike) else list(test)
    loaded, experiment, options = open_search(
        space, out, overrides or {}, options, data=data, trials=trials, budget=budget, tests=tests
    )
    if problem := run.run_search(loaded, experiment, options):
        raise problem
    return Experiment(str(experiment.root))


@checked
def build_ensemble(
    experiments: Experiment | AnyPath | Iterable[Any],
    *,
    name: str = ensembles.DEFAULT,
    code: Any = None,
    **settings: Any,
) -> Ensemble:
    """Build an ensemble from stored predictions, as `idiomsearch ensemble` does.

    Args:
        experiments: One experiment, or a list of several on the same data. The first stores the
            ensemble, and the others may be files of predictions.
        name: The ensemble's name. It replaces any ensemble of that name.
        code: The search's objective, if that is your own, as in `run_search`.
        settings: Keys of a search space's `ensemble` section.

    >>> build_ensemble("experiments/demo", name="vote", method="vote", top_members=3)
    """
    from idiomsearch.ensemble import build
    from idiomsearch.ensemble.candidates import open_given

    given = [experiments] if isinstance(experiments, Experiment | str | PathLike) else experiments
    opened, files = open_given([e.path if isinstance(e, Experiment) else str(e) for e in given])
    for key in settings.keys() - EnsembleSettings.model_fields.keys():
        raise InputError(f'Unknown "{key}". {did_you_mean(key, EnsembleSettings.model_fields)}')
    try:
        chosen = opened[0].manifest().space.ensemble.changed(settings)
    except ValidationError as error:
        details = error.errors()[0]
        raise InputError(f"{details['loc'][0]}: {explain(details)}") from error
    build.build_ensemble(opened, chosen, name, files, code=Code.load(code))
    return Experiment(str(opened[0].root)).ensemble(name)


@checked
def score(
    predictions: AnyPath, gold: AnyPath, *, labels: dict[str, LabelMeaning] | None = None
) -> list[dict[str, Any]]:
    """Score a file of predictions against a file of labels, as `idiomsearch score` does.

    There is a result for each setting of a submission, and otherwise one. For what `find` wrote,
    there is one for exact spans and one for overlaps. `labels` is as `{"VID": "idiomatic"}`.

    >>> score("dev.zip", "semeval2022/Data/dev_gold.csv")[0]["f1"]
    """
    from idiomsearch.evaluation.files import score_file
    from idiomsearch.evaluation.spans import has_spans_to_score, score_spans

    files, settings = (Location(predictions), Location(gold)), DataSettings(labels=labels or {})
    if has_spans_to_score(*files, settings):
        return list(score_spans(*files, settings)["spans"])
    return score_file(str(predictions), str(gold), settings)


@checked
def compare(
    *systems: Experiment | AnyPath, split: str | None = None, gold: AnyPath | None = None
) -> dict[str, Any]:
    """Test each two systems on the rows that they share, as `idiomsearch compare --json` does.

    A system is a file of predictions, an experiment, or after a colon its ensemble, trial or
    configuration.

    >>> compare("experiments/quick", "theirs.csv")["pairs"][0]["verdict"]
    """
    from idiomsearch.report import comparison

    names = [s.path if isinstance(s, Experiment) else str(s) for s in systems]
    return comparison.compare(names, split=split, gold=str(gold) if gold else None).model_dump()
