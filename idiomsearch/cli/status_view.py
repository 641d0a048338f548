"""An experiment's state and leaderboard, for the terminal or as JSON."""

import dataclasses
import json
import statistics
import sys
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.filesize import decimal
from rich.table import Table
from rich.text import Text

from idiomsearch.cli.ensemble_view import decimals, print_ensemble
from idiomsearch.config.data import SAMPLE_WARNING
from idiomsearch.experiment.ensembles import list_ensembles, read_ensemble
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.standings import Standing, describe, distinguishing, standings
from idiomsearch.experiment.work import shown_trials, work_left

if TYPE_CHECKING:
    from idiomsearch.search.dry_run import DryRun

_ROWS = 15


def print_status(experiment: ExperimentFolder, *, as_json: bool) -> None:
    manifest, trials = experiment.manifest(), shown_trials(experiment)
    ranked, searched = standings(trials), distinguishing(manifest.space, trials)
    names = list_ensembles(experiment)
    record = read_ensemble(experiment, names[0]) if names else None
    counts = Counter(trial.status for trial in trials)
    work = work_left(experiment)
    if as_json:
        summary = {
            "experiment": str(experiment.root),
            "state": work.state,
            "work_left": {key: getattr(work, key) for key in ("to_train", "to_retry", "ensemble")},
            "proposed": work.proposed,
            "proposals": manifest.proposals,
            "trials": counts,
            "leaderboard": [_as_json(standing) for standing in ranked],
            "ner_f1": {name: stage.entity_f1 for name, stage in manifest.ner_stages.items()},
            "ensemble": record.model_dump(mode="json") if record else None,
        }
        print(json.dumps(summary))
        return

    console = Console(highlight=False, width=None if sys.stdout.isatty() else 160)
    if record is not None and record.warning:
        console.print(Text(f"{record.warning}\n", "yellow"), soft_wrap=True)
    chooser = "Folds" if manifest.space.data.hold_out_dev else "Dev"
    tally = ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
    console.print(Text(f"{experiment.root}: {work.state}", "bold"), soft_wrap=True)
    scope = "A refit" if manifest.refit_of else f"{work.proposed} of {manifest.proposals} proposals"
    console.print(f"{scope}. Trials: {tally or 'none yet'}.")
    for name, stage in manifest.ner_stages.items():
        console.print(Text(f"NER stage of {name}: entity F1 {stage.entity_f1:.3f}."))
    if ranked:
        console.print(_leaderboard(ranked, searched, chooser))
    if not manifest.refit_of and any(standing.dev_f1 for standing in ranked):
        console.print(f"{chooser} chose these checkpoints and this order, so these scores flatter.")
    for reason, count in Counter(t.outcome.reason for t in trials if t.status == "failed").items():
        console.print(Text(f"{count} failed: {reason}", "red"))
    if record is not None:
        console.print()
        print_ensemble(record, console)
    if manifest.space.data.is_sample:
        console.print(SAMPLE_WARNING)
    if str(work):
        console.print(Text(str(work), "bold"), soft_wrap=True)


def print_ending(experiment: ExperimentFolder, problem: Exception | None, *, as_json: bool) -> None:
    """The results of a search, and then why it fell short, if it did."""
    with suppress(BrokenPipeError, SystemExit):  # Rich's answer to a closed pipe
        print_status(experiment, as_json=as_json)
    if problem:
        raise problem


def print_dry_run(result: "DryRun", *, as_json: bool) -> None:
    for warning in result.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    if as_json:
        print(json.dumps(dataclasses.asdict(result)))
        return
    rows = ", ".join(f"{count:,} {split}" for split, count in result.rows.items())
    print(
        f"Data: {rows}.\n"
        f"Search: {result.proposals} proposals, {result.trials} trials as planned.\n"
        f"Time, roughly: {_hours(result.cpu_hours)} on this machine's CPUs, "
        f"{_hours(result.gpu_hours)} on a GPU that sustains 30 TFLOP/s.\n"
        f"Disk, roughly: {decimal(result.weights_bytes)} of weights in the experiment, "
        f"{decimal(result.cache_bytes)} of cache on each node."
    )


def _hours(hours: float) -> str:
    return f"{hours:,.1f} h" if hours >= 1.5 else f"{max(1, round(60 * hours))} min"


def _as_json(standing: Standing) -> dict[str, Any]:
    return vars(standing) | {
        "configuration": standing.configuration.model_dump(),
        "trials": [trial.trial_id for trial in standing.trials],
    }


def _leaderboard(ranked: list[Standing], searched: list[str], chooser: str) -> Table:
    languages = sorted({language for s in ranked for language in s.f1_by_language})
    corpora = sorted({name for s in ranked for name in s.f1_by_corpus})
    has_fresh = any(standing.fresh_f1 is not None for standing in ranked)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    headers = [
        "Trials",
        f"{chooser} F1",
        *["Fresh seeds"] * has_fresh,
        *languages,
        *corpora,
        "n",
        "Collapsed",
    ]
    for header in [*headers, "Configuration"]:
        table.add_column(
            Text(header), no_wrap=header not in ("Trials", "Configuration"), overflow="fold"
        )
    for place, standing in enumerate(ranked):
        if place >= _ROWS and standing.status != "unstable":
            table.caption = (
                f"The best {_ROWS} and the unstable, of {len(ranked)}; see trials.parquet."
            )
            continue
        score = decimals(standing.dev_f1)
        if standing.spread is not None:
            score += f" ±{standing.spread:.3f}"
        if standing.status == "pruned":
            scores = [t.outcome.dev_f1 for t in standing.trials if t.status != "collapsed"]
            score = f"pruned at {statistics.fmean([f1 for f1 in scores if f1] or [0]):.3f}"
        elif standing.status != "complete":
            score = f"{score} {standing.status}".strip()
        elif standing.pruned:
            score += f" without {standing.pruned} pruned"
        ids = [trial.trial_id for trial in standing.trials]
        cells = [
            " ".join(ids) if len(ids) < 3 else f"{ids[0]} +{len(ids) - 1}",
            score,
            *[decimals(standing.fresh_f1)] * has_fresh,
            *(decimals(standing.f1_by_language.get(language)) for language in languages),
            *(decimals(standing.f1_by_corpus.get(name)) for name in corpora),
            str(standing.complete),
            str(standing.collapsed),
            describe(standing.configuration, searched),
        ]
        table.add_row(*map(Text, cells))
    return table
