"""Running the trial loop's jobs through Ray Tune."""

import json
import logging
from collections import deque
from collections.abc import Iterable
from typing import Any

from ray import tune
from ray.tune.search import Searcher

from idiomsearch.experiment.records import Outcome, Trial
from idiomsearch.search.ray.private import environment
from idiomsearch.search.ray.scratch import temp_folder
from idiomsearch.search.runtime.executor import News, Turn

_TUNE_SETTINGS = {
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # the records are safe at any moment
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",  # nothing is ever restored from Tune's state
    "TUNE_MAX_PENDING_TRIALS_PG": "1000",  # the trial loop limits them
    "RAY_AIR_NEW_OUTPUT": "0",
}


def run_tuner(trainable: Any, turn: Turn, callbacks: Iterable[tune.Callback] = ()) -> None:
    """`Executor.train`, as one run of Tune."""
    # It would complain of each trial's metrics file, which Tune is told not to write.
    logging.getLogger("ray.tune.analysis.experiment_analysis").setLevel(logging.ERROR)
    searcher = _LoopSearcher(turn)
    if not searcher.jobs:
        return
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


class _LoopSearcher(Searcher, tune.Stopper):
    """Suggests the loop's jobs, since Tune's `OptunaSearch` can't reseed or resume from records.

    It is Tune's stopper too: Tune asks that after each of its steps, which is the time for a turn.
    """

    def __init__(self, turn: Turn) -> None:
        super().__init__()
        self._turn = turn
        self._trial_of: dict[str, str] = {}  # by Tune's id
        self._news: list[News] = []
        self.jobs = deque(turn([]))
        self.error: Exception | None = None

    def suggest(self, trial_id: str) -> Any:
        if self.jobs:
            job = self.jobs.popleft()
            self._trial_of[trial_id] = job.trial.trial_id
            return _parameters(job.trial) | {"job": job}
        # Tune never asks again after FINISHED, and a running trial may still need a reseed.
        return None if self._trial_of else Searcher.FINISHED

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        outcome = Outcome.model_validate_json(result["outcome"])
        self._news.append((self._trial_of[trial_id], outcome))

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        if result and result["done"]:  # Tune hands a trial's last result only to this method
            self.on_trial_result(trial_id, result)
        if ours := self._trial_of.pop(trial_id, None):
            self._news.append((ours, None))

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False  # a worker prunes its own trial

    def stop_all(self) -> bool:
        news, self._news = self._news, []
        if self.error is None:
            try:
                self.jobs += self._turn(news)
            except Exception as error:  # it is raised once Tune has ended its trials
                self.error = error
        return self.error is not None

    def save(self, checkpoint_path: str) -> None:
        """Saves nothing, since the experiment's records are the only state."""

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its Tuner, and the loop isn't for pickling


def _parameters(trial: Trial) -> dict[str, Any]:
    """Flat, so that any logger can show them."""
    values = trial.configuration.model_dump(mode="json")
    values |= trial.model_dump(include={"config_id", "seed", "fold", "reseed_of", "attempts"})
    return {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in values.items()}
