"""The driver with real training, and failures at chosen moments."""

import io
from pathlib import Path

import pytest

from idiomsearch.errors import IdiomSearchError, StorageError
from idiomsearch.experiment.folder import write_json
from idiomsearch.experiment.records import Outcome
from idiomsearch.experiment.tables import trial_table
from idiomsearch.search.runtime.progress import Progress
from tests.search.helpers import make_driver, run_serially, work, write_space


@pytest.fixture
def new_driver(tmp_path, backbone, task):
    file = write_space(tmp_path, backbone, task, {"seed": [0, 1, 2, 3]}, search={"pruning": False})
    return lambda **overrides: make_driver(file, tmp_path / "out", **overrides)


def fail(driver, reason, kind="other"):
    job = driver.launch()
    driver.report(job.trial.trial_id, Outcome(status="failed", reason=reason, error_kind=kind))
    driver.finish(job.trial.trial_id)


def test_an_error_is_retried_on_the_same_seed(new_driver):
    driver = new_driver(trials=1)
    fail(driver, "RuntimeError: once")
    (trial,) = run_serially(driver)
    assert (trial.status, trial.attempts, trial.reseed_of) == ("complete", 2, None)


def test_a_search_in_which_everything_fails_stops_early_with_the_cause(new_driver):
    driver = new_driver(retries=1)
    with pytest.raises(IdiomSearchError, match=r"3 proposals failed in a row.*no such kernel"):
        for _ in range(8):
            fail(driver, "RuntimeError: no such kernel")
    assert [(t.status, t.attempts) for t in driver.experiment.trials()] == [("failed", 2)] * 3


def test_a_full_disk_stops_the_search_and_the_next_run_finishes_it(new_driver):
    driver = new_driver(trials=2, retries=0)
    work(driver, driver.launch())
    driver.finish("t0001")
    with pytest.raises(StorageError, match="the disk is full"):
        fail(driver, "weights: the disk is full", "storage")
    first = driver.experiment.trials()[0]
    trials = run_serially(new_driver(trials=2))
    assert trials[0] == first
    assert [trial.status for trial in trials] == ["complete", "complete"]


def test_a_trial_that_ended_unseen_by_its_driver_is_not_trained_again(new_driver):
    driver = new_driver(trials=1)
    work(driver, driver.launch())
    successor = new_driver(trials=1)
    assert successor.launch() is None
    (trial,) = successor.experiment.trials()
    assert (trial.status, trial.attempts) == ("complete", 1)
    assert successor.experiment.has_weights(trial)


def test_a_failed_read_of_a_result_does_not_throw_the_trial_away(new_driver):
    driver = new_driver(trials=1)
    work(driver, job := driver.launch())
    file = Path(str(job.predictions_file))
    kept = file.rename(file.with_suffix(".kept"))
    file.symlink_to(file)  # reading it now fails
    with pytest.raises(StorageError):
        driver.finish(job.trial.trial_id)
    file.unlink()
    kept.rename(file)
    (trial,) = run_serially(new_driver(trials=1))
    assert (trial.status, trial.attempts) == ("complete", 1)


def test_the_kind_of_an_error_is_recorded_and_is_not_read_from_its_message(new_driver):
    driver = new_driver(trials=2, retries=0)
    fail(driver, "StorageError: another library's, with the same name")
    driver.finish(driver.launch().trial.trial_id)  # with no word from its worker
    trials = driver.experiment.trials()
    assert [trial.outcome.error_kind for trial in trials] == ["other", "lost_worker"]


def test_a_worker_that_outlives_its_attempt_changes_nothing(new_driver):
    first = new_driver(trials=1)
    orphan = first.launch()
    (trial,) = run_serially(second := new_driver(trials=1))
    predictions = second.experiment.predictions()
    write_json(orphan.outcome_file, Outcome(status="complete", dev_f1=0.123))
    orphan.predictions_file.write_table(predictions.slice(0, 1))
    assert run_serially(new_driver(trials=1)) == [trial]
    assert second.experiment.predictions() == predictions


@pytest.mark.cluster
def test_the_checkpoint_budget_keeps_the_best_weights_and_all_predictions(new_driver):
    driver = new_driver(trials=1)
    size = run_serially(driver)[0].outcome.weights_bytes
    trials = run_serially(new_driver(checkpoint_budget=int(2.5 * size)))
    experiment, scores = driver.experiment, {True: [], False: []}
    for trial in trials:
        scores[experiment.has_weights(trial)].append(trial.outcome.dev_f1)
    assert len(scores[True]) == 2 and min(scores[True]) >= max(scores[False])
    assert len(experiment.predictions()["trial_id"].unique()) == len(trials)


def test_a_fast_path_that_gave_way_is_recorded_and_said_once(new_driver):
    driver, terminal = new_driver(trials=2), io.StringIO()
    driver.progress = Progress(terminal)
    for figure in (12, 13):
        fallback = f"The fast path gave a wrong output (off by {figure}%)."
        trial_id = driver.launch().trial.trial_id
        for status in ("running", "collapsed"):
            driver.report(trial_id, Outcome(status=status, fallback=fallback))
        driver.finish(trial_id)
    assert terminal.getvalue().count("fast path") == 1
    assert trial_table(driver.experiment.trials())["fallback"][1].as_py() == fallback


def test_the_next_run_sweeps_what_a_killed_one_left(new_driver, tmp_path):
    (done,) = run_serially(new_driver(trials=1))
    cut_off = new_driver(trials=2).launch()
    out = tmp_path / "out"
    state = Path(str(cut_off.folder / "state.safetensors"))
    leftovers = [out / "records/.0f3a.part", out / "attempts/t0001/000-dead/state.safetensors"]
    leftovers.append(out / "attempts/t0001" / done.attempt / "outcome.json")
    for file in (*leftovers, state):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    assert new_driver(trials=2).experiment.has_weights(done)
    assert state.exists() and not any(file.exists() for file in leftovers)
