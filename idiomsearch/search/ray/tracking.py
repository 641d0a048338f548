"""Ray Tune's callbacks: those of `--track`, and the caller's own. None can cost a trial."""

import os
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ray import tune

from idiomsearch.errors import InputError, StorageError
from idiomsearch.search.options import RunOptions
from idiomsearch.search.ray.private import environment
from idiomsearch.search.ray.scratch import temp_folder
from idiomsearch.storage import Location

_DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",  # its own seven hold up the search for four minutes
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
}


def _tracker(kind: str, name: str, folder: Path) -> tune.Callback:
    if kind == "tensorboard":
        from ray.tune.logger import TBXLoggerCallback

        return TBXLoggerCallback()
    if kind == "mlflow":
        from ray.air.integrations.mlflow import MLflowLoggerCallback

        return MLflowLoggerCallback(
            os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{folder / 'mlflow.db'}",
            experiment_name=os.environ.get("MLFLOW_EXPERIMENT_NAME") or name,
        )
    from ray.air.integrations.wandb import WandbLoggerCallback

    return WandbLoggerCallback(
        project=os.environ.get("WANDB_PROJECT") or "idiomsearch",
        group=os.environ.get("WANDB_RUN_GROUP") or name,
        upload_timeout=120,
        # It logs from processes of its own, which on a cluster lack this one's variables.
        dir=os.environ.get("WANDB_DIR") or str(folder),
        mode=os.environ.get("WANDB_MODE"),
    )


@contextmanager
def tracking(
    root: Location, options: RunOptions, note: Callable[[str], None]
) -> Iterator[list[tune.Callback]]:
    """The callbacks to give Tune. What they write goes to the experiment's `trackers` folder."""
    if not options.track and not options.callbacks:
        yield []
        return
    for callback in options.callbacks:
        if not isinstance(callback, tune.Callback):
            raise InputError(f"callbacks: {callback!r} isn't an instance of ray.tune.Callback.")
    with _on_disk(root / "trackers", note) as folder, environment(_DEFAULTS | dict(os.environ)):
        guard = _Guard(folder, note)
        for name in dict.fromkeys(options.track):
            with guard.catching(name):
                guard.callbacks.append((name, _tracker(name, root.name, folder)))
        guard.callbacks += [(type(callback).__name__, callback) for callback in options.callbacks]
        try:
            yield [guard]
        finally:
            guard.close()


@contextmanager
def _on_disk(folder: Location, note: Callable[[str], None]) -> Iterator[Path]:
    """The folder itself, or for a bucket a copy that goes back there at the end."""
    if folder.is_local:
        Path(str(folder)).mkdir(exist_ok=True)
        yield Path(str(folder))
        return
    with temp_folder() as scratch:
        (copy := Path(scratch, folder.name)).mkdir()
        if folder.exists():
            folder.copy_to(Location(copy))
        try:
            yield copy
        finally:
            for link in filter(Path.is_symlink, list(copy.rglob("*"))):  # W&B's shortcuts
                link.unlink()
            try:
                Location(copy).copy_to(folder)
            except StorageError as error:
                note(f"The trackers' files are lost: {error}")


class _ShownTrial:
    """Tune's trial as callbacks see it: with its parameters alone, and a folder that lasts."""

    def __init__(self, trial: Any, folder: Path) -> None:
        self._trial = trial
        self.config = self.evaluated_params = {k: v for k, v in trial.config.items() if k != "job"}
        self.path = self.local_path = str(folder / str(trial))

    def init_local_path(self) -> None:
        Path(self.local_path).mkdir(exist_ok=True)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._trial, name)

    def __str__(self) -> str:
        return str(self._trial)


class _Guard(tune.Callback):
    """Passes Tune's events on. A callback that raises is reported, and gets no more of them."""

    def __init__(self, folder: Path, note: Callable[[str], None]) -> None:
        self.callbacks: list[tuple[str, tune.Callback]] = []
        self._folder, self._note = folder, note
        self._trials: dict[Any, _ShownTrial] = {}
        self._running: set[Any] = set()
        self._iteration = 0

    def setup(self, *arguments: Any, **info: Any) -> None:
        self._call("setup", **info)

    def on_step_begin(self, iteration: int, trials: Any, **info: Any) -> None:
        self._iteration = iteration
        self._pass_on("on_step_begin")

    def on_step_end(self, iteration: int, trials: Any, **info: Any) -> None:
        self._pass_on("on_step_end")

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._trials[trial] = shown = _ShownTrial(trial, self._folder)
        self._running.add(trial)
        with self.catching("The trackers' folder"):
            shown.init_local_path()
        self._pass_on("on_trial_start", trial=shown)

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        shown = self._trials[trial]
        flat = {key: value for key, value in result.items() if key != "outcome"}
        self._pass_on("on_trial_result", trial=shown, result=flat | {"config": shown.config})

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._end("on_trial_complete", trial)

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._end("on_trial_error", trial)

    def close(self) -> None:
        """Tune says nothing of trials that a time limit or Ctrl-C cuts off, so this does."""
        for trial in list(self._running):
            self._end("on_trial_error", trial)
        self._call("on_experiment_end", trials=list(self._trials.values()))

    @contextmanager
    def catching(self, name: str, callback: tune.Callback | None = None) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            traceback.print_exc()  # to the log
            self.callbacks = [entry for entry in self.callbacks if entry[1] is not callback]
            cause = f"{type(error).__name__}: {error}".strip().splitlines()[0][:300]
            self._note(f"{name} has failed, and the search goes on without it ({cause}).")

    def _end(self, event: str, trial: Any) -> None:
        if trial in self._running:  # a trial can fail before it has started
            self._running.remove(trial)
            self._pass_on(event, trial=self._trials[trial])

    def _pass_on(self, event: str, **more: Any) -> None:
        self._call(event, iteration=self._iteration, trials=list(self._trials.values()), **more)

    def _call(self, event: str, **arguments: Any) -> None:
        for name, callback in self.callbacks:
            with self.catching(name, callback):
                getattr(callback, event)(**arguments)

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its settings, and callbacks aren't for pickling
