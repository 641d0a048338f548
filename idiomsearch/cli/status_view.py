"""An experiment's state and leaderboard: in one screen, in detail, or as JSON."""

import json
import shlex
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console, RenderableType
from rich.filesize import decimal
from rich.text import Text

from idiomsearch.cli import terminal
from idiomsearch.ensemble.judging import open_ensemble
from idiomsearch.errors import count_of
from idiomsearch.evaluation.systems import Systems
from idiomsearch.experiment.caveats import distinct
from idiomsearch.experiment.ensembles import DEFAULT, list_ensembles
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.remaining_work import shown_trials, work_left
from idiomsearch.experiment.standings import Standing, standings
from idiomsearch.storage import Location
from idiomsearch.tables.leaderboard import leaderboard
from idiomsearch.tables.table import Tag
from idiomsearch.tables.transfer import transfer_table

if TYPE_CHECKING:
    from idiomsearch.search.dry_run import DryRun

_SCREEN_LINES = 23  # the shell's prompt takes the 24th
_ROWS = 15


class Overview:
    def __init__(self, experiment: ExperimentFolder) -> None:
        self.experiment = experiment
        self.manifest, self.trials = experiment.manifest(), shown_trials(experiment)
        self.leaderboard = leaderboard(self.manifest.space, self.trials, in_words=True)
        names = list_ensembles(experiment)
        self.ensemble = open_ensemble(experiment, names[0]) if names else None
        self.counts = Counter(trial.status for trial in self.trials)
        self.work = work_left(experiment)

    def heading(self) -> list[Text]:
        tally = ", ".join(f"{count} {status}" for status, count in sorted(self.counts.items()))
        scope = f"{self.work.proposed} of {count_of(self.manifest.proposals, 'proposal')}"
        scope = "A refit" if self.manifest.refit_of else scope
        state = Text(f"{self.experiment.root}: {self.work.state}", "bold", overflow="fold")
        return [state, Text(f"{scope}. Trials: {tally or 'none yet'}.")]

    def failures(self) -> list[str]:
        """A line for each reason, the commonest first."""
        reasons = Counter(t.outcome.reason for t in self.trials if t.status == "failed")
        return [f"{count} failed: {reason}" for reason, count in reasons.most_common()]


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
        print_summary(overview, console, _SCREEN_LINES - taken)


def print_ending(experiment: ExperimentFolder, problem: Exception | None, *, as_json: bool) -> None:
    """The results of a search, and then why it fell short, if it did."""
    with suppress(BrokenPipeError, SystemExit):  # Rich's answer to a closed pipe
        print_status(experiment, as_json=as_json, followed_by=str(problem or ""))
    if problem:
        raise problem


def print_summary(overview: Overview, console: Console, lines: int = _SCREEN_LINES) -> None:
    """The best configurations, the score to quote and next commands, as fully as `lines` allow."""
    for form in _forms(overview):
        if sum(len(console.render_lines(part, pad=False)) for part in form) <= lines:
            break
    for part in form:
        # A command that was broken into lines could not be copied.
        is_command = isinstance(part, Text) and part.overflow == "fold"
        console.print(part, soft_wrap=is_command)


def _forms(overview: Overview) -> Iterator[list[RenderableType]]:
    """Ever shorter: with fewer and shorter rows, then with fewer commands, and then warnings."""
    warnings, commands = _warnings(overview), list(_next_commands(overview))
    for rows, whole_rows in ((5, 5), (4, 4), (3, 3), (3, 1), (2, 1)):
        yield _form(overview, rows, whole_rows, warnings, commands)
    for kept in range(len(warnings), -1, -1):
        left = len(warnings) - kept
        more = [f"{count_of(left, 'more warning')}: see --details."] if left else []
        for rows in (3, 2, 1):
            yield _form(overview, rows, 1, warnings[:kept] + more, commands[:1])


def _form(
    overview: Overview, rows: int, whole_rows: int, warnings: list[str], commands: list[str]
) -> list[RenderableType]:
    table, parts = overview.leaderboard, list[RenderableType](overview.heading())
    if table.rows and not overview.manifest.refit_of:
        parts += ["", terminal.drawn(replace(table, rows=table.rows[:rows]), whole_rows=whole_rows)]
        parts += [Text(str(caveat), "dim") for caveat in table.caveats[:1]]
    if overview.ensemble is not None:
        parts += ["", *terminal.styled_headline(overview.ensemble)]
    parts += [Text(warning, "yellow") for warning in warnings]
    return [*parts, "", *(Text(line, overflow="fold") for line in commands)]


def _warnings(overview: Overview) -> list[str]:
    """The gravest first."""
    caveats = [*overview.leaderboard.caveats]
    caveats += overview.ensemble.all_caveats if overview.ensemble else ()
    failures = [" ".join(failure.split())[:200] for failure in overview.failures()[:1]]
    found = [str(caveat) for caveat in distinct(caveats) if caveat.is_warning]
    return [*found[:1], *failures, *found[1:]]


def _next_commands(overview: Overview) -> Iterator[str]:
    here, record = _short(overview.experiment.root), overview.ensemble
    commands = [["status", here, "--details"], ["dashboard", here]]
    if str(overview.work):
        yield str(overview.work)
    elif record is not None and overview.work.state != "running":
        commands.append(["report", here, "--out", f"{here}-report"])
        if not any(m.file for m in record.members) and not Location(f"{here}-model").exists():
            export = ["export", here, "--out", f"{here}-model"]
            export += ["--ensemble", record.name] * (record.name != DEFAULT)
            export += ["--trust-remote-code"] * overview.manifest.space.resources.trust_remote_code
            commands.append(export)
    for place, words in enumerate(commands):
        yield f"{'' if place else 'Next:':6}idiomsearch {shlex.join(words)}"


def _short(folder: Location) -> str:
    """The path from the working folder, if it lies below that."""
    path = Path(str(folder))
    if folder.is_local and Path.cwd() in path.parents:
        relative = str(path.relative_to(Path.cwd()))
        return f"./{relative}" if relative.startswith(("-", "~")) else relative
    return str(folder)


def _print_details(overview: Overview, console: Console) -> None:
    for line in overview.heading():
        console.print(line, soft_wrap=True)
    for name, stage in overview.manifest.ner_stages.items():
        console.print(Text(f"NER stage of {name}: entity F1 {stage.entity_f1:.3f}."))
    if (table := overview.leaderboard).rows:
        shown = [row for n, row in enumerate(table.rows) if n < _ROWS or Tag("unstable") in row]
        terminal.print_table(replace(table, rows=shown), console)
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
        print(json.dumps(asdict(result)))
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
        "leaderboard": list(map(_standing_as_json, standings(overview.trials, manifest.space))),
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
