"""The loop of a search, which is the same for every executor."""

from idiomsearch.experiment.lease import Lease
from idiomsearch.experiment.progress import stages_of
from idiomsearch.search.options import RunOptions
from idiomsearch.search.runtime.driver import Driver
from idiomsearch.search.runtime.executor import Executor, News
from idiomsearch.search.runtime.watchdog import Watchdog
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
