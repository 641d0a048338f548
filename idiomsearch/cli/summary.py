"""An experiment in one screen: the best configurations, the score to quote, and next commands."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rich.console import Console, RenderableType
from rich.text import Text

from idiomsearch.cli.overview import Overview
from idiomsearch.cli.terminal import drawn, styled_headline
from idiomsearch.errors import count_of
from idiomsearch.experiment.caveats import distinct
from idiomsearch.experiment.ensembles import DEFAULT
from idiomsearch.storage import Location

SCREEN_LINES = 23  # the shell's prompt takes the 24th


def print_summary(overview: Overview, console: Console, lines: int = SCREEN_LINES) -> None:
    """Print the fullest form that fits in so many lines, or else the shortest."""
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
        parts += ["", drawn(replace(table, rows=table.rows[:rows]), whole_rows=whole_rows)]
        parts += [Text(str(caveat), "dim") for caveat in table.caveats[:1]]
    if overview.ensemble is not None:
        parts += ["", *styled_headline(overview.ensemble)]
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
