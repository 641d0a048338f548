"""Whole commands with no Ray: their trials run one after another in the test's process."""

import io

from typer.testing import CliRunner

from idiomsearch.cli import app
from idiomsearch.errors import IdiomSearchError
from idiomsearch.experiment.records import Outcome
from idiomsearch.search.driver import Driver
from idiomsearch.search.progress import Progress
from idiomsearch.search.ray.stages import Stages
from idiomsearch.search.request import Request
from idiomsearch.training.loop import train


def really_train(job):
    return train(job, job.experiment.examples())


def install(monkeypatch, work=really_train):
    """Returns a list that gets each job that is launched."""
    launched = []

    def execute(experiment, manifest, lease, options, only_retrained=False):
        experiment.write_manifest(manifest)
        progress = Progress(io.StringIO())
        manifest = Stages(experiment, Request(1, 1, 0), progress, options).run(manifest)
        driver = Driver(
            experiment,
            manifest,
            Request(1, 1, 0),
            progress,
            only_retrained=only_retrained,
            code=options.code,
        )
        while (job := driver.launch()) is not None:
            launched.append(job)
            try:
                for outcome in work(job):
                    driver.report(job.trial.trial_id, outcome)
            except (RuntimeError, IdiomSearchError) as error:
                failure = Outcome(status="failed", reason=str(error), error_kind="other")
                driver.report(job.trial.trial_id, failure)
            driver.finish(job.trial.trial_id)
        driver.write_table(now=True)
        return True

    monkeypatch.setattr(Stages, "_on_worker", lambda _, function, *given: function(*given, 0))
    monkeypatch.setattr("idiomsearch.search.run.execute", execute)
    monkeypatch.setattr("idiomsearch.search.retraining.execute", execute)
    monkeypatch.setattr("idiomsearch.experiment.lease._SETTLE_SECONDS", 0)
    return launched


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout
