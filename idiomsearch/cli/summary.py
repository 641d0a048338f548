"""An experiment in one screen: the best configurations, the score to quote, and next commands."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console, RenderableType
from rich.text import Text

from idiomsearch.cli.leaderboard import in_order, leaderboard, scored_on, too_high
from idiomsearch.cli.overview import Overview
from idiomsearch.config.data import SAMPLE_WARNING
from idiomsearch.ensemble.caveats import is_warning
from idiomsearch.ensemble.combiners import COMBINERS
from idiomsearch.errors import count_of
from idiomsearch.experiment.ensembles import DEFAULT, EnsembleRecord, Score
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
    """Ever shorter: first with fewer and shorter rows, and then with fewer warnings."""
    warnings = _warnings(overview)
    for rows, whole_rows in ((5, 5), (4, 4), (3, 3), (3, 1), (2, 1)):
        yield _form(overview, rows, whole_rows, warnings)
    for kept in reversed(range(1, len(warnings))):
        more = f"{count_of(len(warnings) - kept, 'more warning')}: see --details."
        for rows in (3, 2):
            yield _form(overview, rows, 1, [*warnings[:kept], more])


def _form(
    overview: Overview, rows: int, whole_rows: int, warnings: Sequence[str]
) -> list[RenderableType]:
    space, shown = overview.manifest.space, in_order(overview.ranked)[:rows]
    parts: list[RenderableType] = [*overview.heading()]
    if shown and not overview.manifest.refit_of:
        parts += ["", leaderboard(shown, space, overview.searched, whole_rows=whole_rows)]
        if any(standing.dev_f1 for standing in shown):
            parts.append(Text(too_high(space.data), "dim"))
    if overview.ensemble is not None:
        parts += ["", *_ensemble(overview, overview.ensemble)]
    parts += [Text(warning, "yellow") for warning in warnings]
    return [*parts, "", *(Text(line, overflow="fold") for line in _next_commands(overview))]


def _warnings(overview: Overview) -> list[str]:
    """The gravest first."""
    found = [SAMPLE_WARNING] * overview.manifest.space.data.is_sample
    found += [" ".join(failure.split())[:200] for failure in overview.failures()[:1]]
    if record := overview.ensemble:
        found += [c for c in record.caveats if is_warning(c) and c != record.warning]
        found += [record.warning] * bool(record.warning)
    return found


def _ensemble(overview: Overview, record: EnsembleRecord) -> Iterator[Text]:
    title = f'Ensemble "{record.name}": {COMBINERS[record.method].title}'
    rules = f", rules: {', '.join(record.rules.applied)}" * bool(record.rules.applied)
    yield Text(f"{title}, {count_of(len(record.members), 'member')}{rules}.")
    if record.quote is None:
        return
    manifest = overview.manifest
    rows = scored_on(manifest.space.data)
    kinds = {
        "holdout": "on held-out dev" if record.hold_out_dev else "on the hold-out",
        "estimated": f"estimated on {rows}",
        "fitted": "on the rows that chose the members",
    }
    is_result = not (manifest.space.data.is_sample or manifest.refit_of or record.quote == "fitted")
    label = "The score to quote" if is_result else "Its score"
    score = getattr(record.scores, record.quote)
    yield Text(f"{label}, {kinds[record.quote]}: {_macro_f1(score)}", "bold")
    if record.quote != "holdout" and record.scores.holdout:
        yield Text(f"Its score {kinds['holdout']}: {_macro_f1(record.scores.holdout)}")
    elif record.quote == "estimated":
        yield Text(f"Expect a little less on new data, since the search was tuned on {rows}.")


def _macro_f1(score: Score) -> str:
    interval = "" if score.low is None else f" (95%: {score.low:.3f} to {score.high:.3f})"
    return f"{score.f1:.3f} macro F1{interval}"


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
