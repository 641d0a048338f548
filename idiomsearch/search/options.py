"""The options of a run that aren't in the search space: where, how and for how long."""

import importlib.util
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from idiomsearch.config.duration import parse_duration
from idiomsearch.config.own_code import NO_CODE, Code
from idiomsearch.config.resources import ResourceSettings
from idiomsearch.config.space import SearchSpace
from idiomsearch.config.space_file import overridden
from idiomsearch.errors import InputError, did_you_mean
from idiomsearch.search.clock import BudgetClock, OutOfTime

if TYPE_CHECKING:
    from idiomsearch.data.arguments import Tables
    from idiomsearch.evaluation.exposure import Exposure
    from idiomsearch.experiment.folder import ExperimentFolder

_EXECUTORS = ("warm", "train", "inline")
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
    tests: tuple[str, ...] = ()
    """The test files to read. The experiment has the rows of any earlier ones."""
    inherited: "tuple[Exposure, ...]" = ()
    """What the configurations that `try_first` takes from other experiments were chosen on."""
    given: frozenset[str] = frozenset()
    """The keys that the user has set. Neither `auto` nor a budget changes them."""
    auto: bool = False
    """Whether `auto` is to write the space."""
    goes_on: bool = True
    """False leaves a search whose budget is spent as it is."""
    code: Code = NO_CODE
    """The user's own heads, features, losses and metrics."""
    began: float = field(default_factory=time.monotonic)
    clock: BudgetClock | None = None

    def __post_init__(self) -> None:
        if self.executor not in (None, *_EXECUTORS):
            hint = did_you_mean(str(self.executor), _EXECUTORS)
            raise InputError(f'--executor: unknown "{self.executor}". {hint}')
        if self.address is not None:
            self.require_ray("--address")
        if self.callbacks:
            self.require_ray("callbacks")
        for name in self.track:
            self.require_ray("--track")
            if name not in _TRACKER_MODULES:
                hint = did_you_mean(name, _TRACKER_MODULES)
                raise InputError(f'--track: unknown "{name}". {hint}')
            if importlib.util.find_spec(_TRACKER_MODULES[name]) is None:
                raise InputError(
                    f"--track {name}: its library isn't installed. "
                    f'Run "pip install {_TRACKER_MODULES[name]}".'
                )
        if self.time_limit is not None:
            parse_duration(self.time_limit)

    def require_ray(self, what: str, remedy: str = "Leave one of the two out.") -> None:
        if self.executor == "inline":
            raise InputError(f"{what} needs Ray, and --executor inline runs without it. {remedy}")

    def check_executor(self, resources: ResourceSettings) -> None:
        """Raise if the executor can't give trials these resources."""
        if self.executor in ("warm", "inline") and resources.workers > 1:
            raise InputError(
                f"--executor {self.executor}: it has one worker for a trial, and workers is "
                f"{resources.workers}. Use --executor train, or --set workers=1."
            )
        if resources.accelerator:
            self.require_ray("accelerator", "Add --set accelerator=null.")
        if resources.custom_resources:
            self.require_ray("custom_resources", 'Add --set "custom_resources={}".')

    def with_resources(
        self, experiment: "ExperimentFolder", changes: Mapping[str, Any] | None
    ) -> SearchSpace:
        """The stored space with these resources."""
        space = experiment.stored_space(changes := changes or {})
        self.check_executor(resources := overridden(space.resources, changes))
        return space.model_copy(update={"resources": resources})

    def check_time(self) -> None:
        """Raise if training has to stop. Some of the limit is kept for building the ensemble."""
        if self.clock:
            self.clock.check()
        if self.time_limit is not None:
            limit = parse_duration(self.time_limit)
            margin = min(max(25, limit / 100), 120, limit / 2)
            if time.monotonic() - self.began >= limit - margin:
                raise OutOfTime
