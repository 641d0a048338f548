"""Running the driver's trials through Ray Tune."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from ray import tune
from ray.tune.search import Searcher

from idiomsearch.experiment.records import Outcome
from idiomsearch.search.driver import Driver
from idiomsearch.search.ray.private import environment
from idiomsearch.search.ray.results import parameters
from idiomsearch.search.ray.scratch import temp_folder

_CAPACITY_SECONDS = 5

_TUNE_SETTINGS = {
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # the records are safe at any moment
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",  # nothing is ever restored from Tune's state
    "TUNE_MAX_PENDING_TRIALS_PG": "1000",  # the searcher limits them
    "RAY_AIR_NEW_OUTPUT": "0",
}


def run_trials(
    driver: Driver,
    trainable: Any,
    capacity: Callable[[], int],
    must_stop: Callable[[], bool],
    callbacks: Iterable[tune.Callback] = (),
) -> bool:
    """Run what the driver plans, `capacity()` at a time. False if `must_stop()` cut that short."""
    # It would complain of each trial's metrics file, which Tune is told not to write.
    logging.getLogger("ray.tune.analysis.experiment_analysis").setLevel(logging.ERROR)
    searcher = _DriverSearcher(driver, capacity, must_stop)
    try:
        if not searcher.finished:
            with environment(_TUNE_SETTINGS), temp_folder() as scratch:
                tune.Tuner(
                    trainable,
                    tune_config=tune.TuneConfig(
                        search_alg=searcher,
                        num_samples=-1,
                        reuse_actors=True,
                        trial_name_creator=lambda trial: trial.config["job"].trial.trial_id,
                        trial_dirname_creator=lambda trial: trial.trial_id,
                    ),
                    run_config=tune.RunConfig(
                        name="search",
                        storage_path=scratch,
                        stop=searcher,
                        verbose=0,
                        callbacks=list(callbacks),
                        checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                    ),
                ).fit()
        if searcher.error is not None:
            raise searcher.error
    finally:
        driver.write_table(now=True)
    return searcher.finished


class _DriverSearcher(Searcher, tune.Stopper):
    """Asks the driver for trials, since Tune's `OptunaSearch` can't reseed or resume from records.

    It is Tune's stopper too, which lets it end all trials at once.
    """

    def __init__(
        self, driver: Driver, capacity: Callable[[], int], must_stop: Callable[[], bool]
    ) -> None:
        super().__init__()
        self._driver, self._capacity, self._must_stop = driver, capacity, must_stop
        self._trial_of: dict[str, str] = {}  # by Tune's id
        self._limit, self._limit_expires = 1, 0.0
        self._stopping = False
        self._first = driver.launch()
        self.finished = self._first is None
        self.error: Exception | None = None

    def suggest(self, trial_id: str) -> Any:
        job, self._first = self._first, None
        with self._keeping_errors():
            if time.monotonic() > self._limit_expires:
                self._limit = max(1, self._capacity())
                self._limit_expires = time.monotonic() + _CAPACITY_SECONDS
            if job is None and len(self._trial_of) < self._limit and not self._stopping:
                job = self._driver.launch()
                self.finished = job is None and not self._trial_of
        if job is not None:
            self._trial_of[trial_id] = job.trial.trial_id
            return parameters(job.trial) | {"job": job}
        # Tune never asks again after FINISHED, and a running trial may still need a reseed.
        return None if self._trial_of else Searcher.FINISHED

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        if not self._stopping:
            with self._keeping_errors():
                outcome = Outcome.model_validate_json(result["outcome"])
                self._driver.report(self._trial_of[trial_id], outcome)

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        if result and result["done"]:  # Tune hands a trial's last result only to this method
            self.on_trial_result(trial_id, result)
        if (ours := self._trial_of.pop(trial_id, None)) and not self._stopping:
            with self._keeping_errors():
                self._driver.finish(ours)

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False  # a worker prunes its own trial

    def stop_all(self) -> bool:
        with self._keeping_errors():
            self._stopping = self._stopping or self._must_stop()
            self._driver.write_table()
        return self._stopping

    @contextmanager
    def _keeping_errors(self) -> Iterator[None]:
        """Keep the driver's error to raise later. Tune would blame a trial for it, and go on."""
        try:
            yield
        except Exception as error:
            self.error, self._stopping = self.error or error, True

    def save(self, checkpoint_path: str) -> None:
        """Saves nothing, since the experiment's records are the only state."""

    def get_state(self) -> dict[str, Any]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its Tuner, and the driver isn't for pickling
