"""The loop of a search, which is the same for every executor."""

import time
from collections.abc import Callable

from idiomsearch.experiment.folder import read_json
from idiomsearch.experiment.lease import Lease
from idiomsearch.experiment.progress import PULSES, stages_of
from idiomsearch.search.options import RunOptions
from idiomsearch.search.runtime.driver import Driver
from idiomsearch.search.runtime.executor import Executor, News
from idiomsearch.search.runtime.worker import Worker, lost, pulse_seconds
from idiomsearch.training.job import Job


def run_trials(driver: Driver, executor: Executor, lease: Lease, options: RunOptions) -> None:
    """Train all that the driver plans. Raises OutOfTime if the time limit comes first.

    The executor calls each turn, since Ray Tune keeps control for as long as it runs.
    """
    watchdog = Watchdog(driver, executor.end_worker) if executor.end_worker else None

    def turn(news: list[News]) -> list[Job]:
        lease.check()
        for trial_id, outcome in news:
            if outcome is None:
                driver.finish(trial_id)
            else:
                driver.report(trial_id, outcome)

        jobs, room = [], max(1, executor.capacity(driver.sharing.on_a_card))
        while driver.sharing.places(driver.running.values()) < room:
            if (job := driver.launch(lease.token)) is None:
                break
            jobs.append(job)

        if running := [job.trial for job in driver.running.values()]:
            options.check_time()
            if watchdog:
                watchdog.look()
            driver.progress.show_stages(lambda: stages_of(driver.experiment, running))
            driver.write_table()
        return jobs

    try:
        executor.train(turn)
    finally:
        driver.write_table(now=True)


class Watchdog:
    """Ends a worker that is alive but makes no progress: `end` runs `Worker.end` on its node.

    It watches the workers' files. A trial that still waits for a worker has none, and may wait.
    """

    def __init__(self, driver: Driver, end: Callable[[Worker], object]) -> None:
        self._driver, self._end = driver, end
        self._limit = driver.space.resources.stall_seconds
        self._looked_at = time.monotonic()
        self._quiet: dict[str, tuple[object, float]] = {}  # by attempt: its files, and for how long

    def look(self) -> None:
        """Call this often. It reads the folder only now and then."""
        passed, interval = time.monotonic() - self._looked_at, pulse_seconds(self._limit)
        if passed < interval:
            return
        passed = min(passed, 2 * interval)  # more, and the driver was suspended with its workers
        self._looked_at, before, self._quiet = time.monotonic(), self._quiet, {}
        for job in self._driver.running.values():
            stamps = (job.folder / PULSES).stamps()
            earlier, seconds = before.get(job.trial.attempt, (None, 0))
            seconds = seconds + passed if stamps and stamps == earlier else 0
            self._quiet[job.trial.attempt] = stamps, seconds
            if seconds >= self._limit:
                self._give_up(job)

    def _give_up(self, job: Job) -> None:
        reason = (
            f"its worker made no progress for {self._limit:g} s. "
            "If it is only slow, raise stall_seconds"
        )
        self._driver.report(job.trial.trial_id, lost(reason))
        for file in (job.folder / PULSES).children():
            self._end(read_json(file, Worker))
