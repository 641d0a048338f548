"""The options of a run that aren't in the search space: where, how and for how long."""

import importlib.util
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from idiomsearch.config.duration import parse_duration
from idiomsearch.config.own_code import NO_CODE, Code
from idiomsearch.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from idiomsearch.data.arguments import Tables

_EXECUTORS = ("warm", "train")
_TRACKER_MODULES = {"tensorboard": "tensorboardX", "mlflow": "mlflow", "wandb": "wandb"}


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """The time limit counts from the moment that this object is made."""

    address: str | None = None
    executor: str | None = None
    time_limit: str | None = None
    track: tuple[str, ...] = ()
    """The trackers that get each trial's parameters and scores."""
    callbacks: tuple[Any, ...] = ()
    """The caller's own Ray Tune callbacks."""
    alongside: Callable[[str | None], AbstractContextManager[str]] | None = None
    """Given the URL of Ray's dashboard, serves something during the run and yields its URL."""
    closing_with: ExitStack | None = None
    """If given, Ray and what runs `alongside` end with this stack, not with the last trial."""
    revise: bool = False
    """Let the search space differ from the experiment's."""
    stored_examples: bool = False
    """Go on with the examples in the experiment, and don't read the data again."""
    tables: "Tables" = field(default_factory=dict)
    """The data that was given from Python."""
    code: Code = NO_CODE
    """The user's own heads, features, losses and metrics."""
    began: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        if self.executor not in (None, *_EXECUTORS):
            hint = did_you_mean(str(self.executor), _EXECUTORS)
            raise InputError(f'--executor: unknown "{self.executor}". {hint}')
        for name in self.track:
            if name not in _TRACKER_MODULES:
                hint = did_you_mean(name, _TRACKER_MODULES)
                raise InputError(f'--track: unknown "{name}". {hint}')
            if importlib.util.find_spec(_TRACKER_MODULES[name]) is None:
                raise InputError(
                    f"--track {name}: its library isn't installed. "
                    f'Run "pip install {_TRACKER_MODULES[name]}".'
                )
        self.seconds_left()

    def check_executor(self, workers: int) -> None:
        if self.executor == "warm" and workers > 1:
            raise InputError(
                f"--executor warm: it has one worker for a trial, and workers is {workers}. "
                "Use --executor train, or --set workers=1."
            )

    def seconds_left(self) -> float | None:
        """How long training may go on. Some of the time limit is kept for building the ensemble."""
        if self.time_limit is None:
            return None
        limit = parse_duration(self.time_limit)
        margin = min(max(25, limit / 100), 120, limit / 2)
        return max(0.0, limit - margin - (time.monotonic() - self.began))
