"""An experiment's state and leaderboard, for the terminal or as JSON."""

import dataclasses
import json
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.filesize import decimal
from rich.text import Text

from idiomsearch.cli import terminal
from idiomsearch.cli.overview import Overview
from idiomsearch.cli.summary import SCREEN_LINES, print_summary
from idiomsearch.errors import count_of
from idiomsearch.evaluation.systems import Systems
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.standings import Standing, standings
from idiomsearch.tables.table import Tag
from idiomsearch.tables.transfer import transfer_table

if TYPE_CHECKING:
    from idiomsearch.search.dry_run import DryRun

_ROWS = 15


def print_status(
    experiment: ExperimentFolder, *, as_json: bool, details: bool = False, followed_by: str = ""
) -> None:
    """`followed_by` is a message that will be printed next, and must fit on the screen too."""
    overview = Overview(experiment)
    if overview.manifest.space.data.left_out and not as_json:
        terminal.print_tables([transfer_table(Systems(experiment), overview.trials)])
    console = terminal.console(160 if details else 100)
    if as_json:
        print(json.dumps(_as_json(overview)))
    elif details:
        _print_details(overview, console)
    else:
        taken = len(console.render_lines(Text(followed_by))) if followed_by else 0
        print_summary(overview, console, SCREEN_LINES - taken)


def print_ending(experiment: ExperimentFolder, problem: Exception | None, *, as_json: bool) -> None:
    """The results of a search, and then why it fell short, if it did."""
    with suppress(BrokenPipeError, SystemExit):  # Rich's answer to a closed pipe
        print_status(experiment, as_json=as_json, followed_by=str(problem or ""))
    if problem:
        raise problem


def _print_details(overview: Overview, console: Console) -> None:
    for line in overview.heading():
        console.print(line, soft_wrap=True)
    for name, stage in overview.manifest.ner_stages.items():
        console.print(Text(f"NER stage of {name}: entity F1 {stage.entity_f1:.3f}."))
    if (table := overview.leaderboard).rows:
        shown = [row for n, row in enumerate(table.rows) if n < _ROWS or Tag("unstable") in row]
        terminal.print_table(dataclasses.replace(table, rows=shown), console)
        if more := len(table.rows) - len(shown):
            console.print(f"The dashboard and trials.parquet have {more:,} more.")
        for caveat in table.caveats:
            console.print(Text(f"- {caveat}"), soft_wrap=True)
    for failure in overview.failures():
        console.print(Text(failure, "red"))
    if overview.ensemble is not None:
        console.print()
        terminal.print_ensemble(overview.ensemble)
    if str(overview.work):
        console.print(Text(str(overview.work), "bold"), soft_wrap=True)


def print_dry_run(result: "DryRun", *, as_json: bool) -> None:
    for warning in result.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    if as_json:
        print(json.dumps(dataclasses.asdict(result)))
        return
    for line in result.plan:
        print(line)
    rows = ", ".join(f"{count:,} {split}" for split, count in result.rows.items())
    time = (
        f"Time, roughly, with no pruning: {_hours(result.cpu_hours)} on this machine's CPUs, "
        f"{_hours(result.gpu_hours)} on a GPU that sustains 30 TFLOP/s."
    )
    if result.budget:
        time = f"Time: at most {result.budget}. The trials that don't fit are left out."
    print(
        f"Rows: {rows}.\n"
        f"Search: {count_of(result.proposals, 'proposal')}, "
        f"{count_of(result.trials, 'trial')} to train.\n{time}\n"
        f"GPU memory, roughly: {decimal(result.card_bytes)} for the largest trial.\n"
        f"Disk, roughly: {decimal(result.weights_bytes)} of weights in the experiment, "
        f"{decimal(result.cache_bytes)} of cache on each node."
    )


def _hours(hours: float) -> str:
    return f"{hours:,.1f} h" if hours >= 1.5 else f"{max(1, round(60 * hours))} min"


def _as_json(overview: Overview) -> dict[str, Any]:
    manifest, work, record = overview.manifest, overview.work, overview.ensemble
    return {
        "experiment": str(overview.experiment.root),
        "state": work.state,
        "work_left": {key: getattr(work, key) for key in ("to_train", "to_retry", "ensemble")},
        "proposed": work.proposed,
        "proposals": manifest.proposals,
        "trials": overview.counts,
        "leaderboard": [
            _standing_as_json(standing) for standing in standings(overview.trials, manifest.space)
        ],
        "ner_f1": {name: stage.entity_f1 for name, stage in manifest.ner_stages.items()},
        "ensemble": record.model_dump(mode="json") if record else None,
    }


def _standing_as_json(standing: Standing) -> dict[str, Any]:
    return standing.scored.model_dump() | {
        "config_id": standing.config_id,
        "configuration": standing.configuration.model_dump(),
        "trials": [trial.trial_id for trial in standing.trials],
        **{key: getattr(standing, key) for key in ("status", "spread", "fresh_f1")},
        **{status: standing.count(status) for status in ("complete", "collapsed", "pruned")},
        **standing.cost.model_dump(include={"size", "gflops"}),
    }
