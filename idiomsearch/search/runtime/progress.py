"""What the terminal shows during a search."""

import math
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self, TextIO

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from idiomsearch.data.splits.roles import select_name
from idiomsearch.errors import count_of
from idiomsearch.experiment.progress import Stage
from idiomsearch.experiment.records import Trial
from idiomsearch.experiment.standings import describe, distinguishing
from idiomsearch.search.proposals.planner import Planner

_LOG_SECONDS = 60
_STAGE_SECONDS = 2
_STYLES = {"complete": "green", "pruned": "dim", "collapsed": "yellow", "failed": "red"}


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit with no word. This stops the search as Ctrl-C does."""
        self.quiet = True
        raise KeyboardInterrupt("Stopped, as the pipe that took its output was closed")


def announce(message: str) -> None:
    """Say something before the trials begin."""
    Progress(sys.stderr).note(message)


class Progress:
    """A line for each trial that ends. A terminal also has the running ones, redrawn in place;
    a log has a line for each of them every minute."""

    def __init__(self, stream: TextIO, *, plain: bool = False) -> None:
        """With `plain` nothing is redrawn, since that would erase what others have printed."""
        self.stream = stream
        self._console = _Console(
            file=stream,
            highlight=False,
            soft_wrap=True,
            force_terminal=False if plain else None,
        )
        self._live = Live(
            console=self._console,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            auto_refresh=False,
        )
        self._planner: Planner | None = None
        self._searched: list[str] = []
        self._running: dict[str, Trial] = {}
        self._logged_at: dict[str, float] = {}
        self._best = 0.0
        self._fallbacks: set[str] = set()
        self._stages: list[Stage] = []
        self._stages_due = 0.0

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *error: object) -> None:
        with suppress(OSError):  # the terminal may have closed
            self._live.stop()

    def note(self, message: str) -> None:
        self._console.print(Text(message))

    def begin(self, planner: Planner) -> None:
        self._planner = planner
        self._searched = distinguishing(planner.space, planner.trials.values())
        ended = [t for t in planner.trials.values() if t.status != "running"]
        self._best = max((t.outcome.dev_f1 or 0 for t in ended), default=0)
        if ended:
            self.note(f"Going on from {count_of(len(ended), 'finished trial')}.")

    def trial_changed(self, trial: Trial) -> None:
        now, fallback = time.monotonic(), trial.outcome.fallback
        if fallback and (kind := fallback.partition(" (")[0]) not in self._fallbacks:
            self._fallbacks.add(kind)  # workers give it with different figures
            self.note(fallback)
        if trial.status != "running":
            self._running.pop(trial.trial_id, None)
            self._best = max(self._best, trial.outcome.dev_f1 or 0)
            self._console.print(self._line(trial))
        else:
            self._running[trial.trial_id] = trial
            due = now - self._logged_at.setdefault(trial.trial_id, now) >= _LOG_SECONDS
            if due and not self._console.is_terminal:
                self._logged_at[trial.trial_id] = now
                self._console.print(self._line(trial))
        self._redraw()

    def show_stages(self, read: Callable[[], list[Stage]]) -> None:
        """Call this often. It spends at most a twentieth of the time on `read`."""
        if (now := time.monotonic()) < self._stages_due:
            return
        self._stages = read()
        self._stages_due = now + max(_STAGE_SECONDS, 20 * (time.monotonic() - now))
        for stage in self._stages if not self._console.is_terminal else ():
            key = stage.trial_id + stage.name
            if now - self._logged_at.get(key, -math.inf) >= _LOG_SECONDS:
                self._logged_at[key] = now
                self.note(str(stage))
        self._redraw()

    def _redraw(self) -> None:
        if not self._console.is_terminal:
            return
        lines = [self._line(running) for running in self._running.values()]
        lines += [Text(str(stage), "cyan") for stage in self._stages]
        if self._planner is not None:
            summary = f"Proposal {self._planner.proposed} of {self._planner.proposals}"
            data = self._planner.space.data
            scored = "fold" if data.folds else select_name(data)
            if self._best:
                summary += f", best {scored} F1 so far {self._best:.3f}"
            lines.append(Text(summary, "bold"))
        self._live.update(Group(*lines), refresh=True)

    def _line(self, trial: Trial) -> Text:
        outcome = trial.outcome
        parts = [f"{trial.trial_id} {trial.status:<9}"]
        if outcome.dev_f1 is not None:
            parts.append(f"F1 {outcome.dev_f1:.3f}")
        elif outcome.curve:
            latest, epochs = outcome.curve[-1], trial.configuration.epochs
            score = "" if latest.dev_f1 is None else f"F1 {latest.dev_f1:.3f} "
            parts.append(f"{score}at epoch {latest.epoch:.2f}/{epochs}")
        if outcome.objective is not None and self._planner is not None:
            parts.append(f"{self._planner.space.search.objective} {outcome.objective:.3f}")
        parts += [f"{outcome.seconds:4.0f} s", f"seed {trial.seed}"]
        if trial.fold is not None:
            parts.append(f"fold {trial.fold}")
        if trial.reseed_of:
            parts.append(f"reseed of {trial.reseed_of}")
        parts.append(describe(trial.configuration, self._searched))
        if outcome.reason:
            parts.append(f"({outcome.reason})")
        return Text("  ".join(part for part in parts if part), _STYLES.get(trial.status, ""))
