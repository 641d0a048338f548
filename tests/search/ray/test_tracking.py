"""One search with every tracker, read back with each tracker's own library. All are offline."""

import json
import struct

import pandas as pd
import pytest
from ray import tune
from ray.tune.logger import CSVLoggerCallback
from typer.testing import CliRunner

import idiomsearch
from idiomsearch.cli import app
from idiomsearch.errors import SearchInterrupted
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.search.ray.private import environment
from idiomsearch.search.ray.session import ray_session
from tests.cluster.helpers import free_ports
from tests.search.helpers import command, write_space

pytestmark = [pytest.mark.own_process, pytest.mark.cluster]

SEARCH = {"collapse_threshold": 0, "hopeless_epochs": None, "pruning": False}


@pytest.fixture(scope="module", autouse=True)
def offline_ray(tmp_path_factory):
    settings = {"WANDB_MODE": "offline", "MLFLOW_TRACKING_URI": "", "WANDB_DIR": ""}
    settings |= {"MLFLOW_DISABLE_TELEMETRY": "true", "WANDB_ERROR_REPORTING": "false"}
    for kind in ("CACHE", "CONFIG", "DATA"):
        settings[f"WANDB_{kind}_DIR"] = str(tmp_path_factory.mktemp("wandb"))
    with environment(settings), ray_session("local"):
        yield


@pytest.fixture(scope="module")
def tracked(tmp_path_factory, backbone, task):
    """The trackers' folder, and the trials' records by name."""
    folder = tmp_path_factory.mktemp("tracked")
    rates = {"learning_rate": [3e-3, 4e-3]}
    space = write_space(folder, backbone, task, rates, search=SEARCH)
    trackers = (f"--track={name}" for name in ("tensorboard", "mlflow", "wandb"))
    command("search", space, "--out", folder / "mine", "--executor", "warm", *trackers)
    trials = {trial.trial_id: trial for trial in ExperimentFolder(folder / "mine").trials()}
    assert [trial.status for trial in trials.values()] == ["complete", "complete"]
    return folder / "mine/trackers", trials


def check(trial, parameters, history):
    """`history` gives a metric's values, in order."""
    outcome, curve = trial.outcome, trial.outcome.curve
    expected = {
        "loss": [evaluation.loss for evaluation in curve],
        "epoch": list(range(1, 9)),
        "eval_f1": [evaluation.dev_f1 for evaluation in curve],
        "eval_f1_PT": [evaluation.f1_by_language["PT"] for evaluation in curve],
        "dev_f1": [outcome.dev_f1],
        "dev_f1_EN": [outcome.f1_by_language["EN"]],
        "status_complete": [1],
        "status_pruned": [0],
    }
    for name, values in expected.items():
        assert history(name) == pytest.approx(values), name
    assert float(parameters["learning_rate"]) == trial.configuration.learning_rate
    assert (parameters["input_form"], float(parameters["seed"])) == ("plain", trial.seed)
    assert "job" not in parameters


def test_tensorboards_files_have_the_scores_and_parameters(tracked):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
    from tensorboard.plugins.hparams import metadata

    folder, trials = tracked
    for name, trial in trials.items():
        events = EventAccumulator(str(folder / name)).Reload()
        content = events.PluginTagToContent("hparams")[metadata.SESSION_START_INFO_TAG]
        given = metadata.parse_session_start_info_plugin_data(content).hparams
        parameters = {key: getattr(v, v.WhichOneof("kind")) for key, v in given.items()}
        check(trial, parameters, lambda m: [s.value for s in events.Scalars(f"ray/tune/{m}")])  # noqa: B023


def test_mlflows_store_has_the_scores_and_parameters(tracked):
    from mlflow import MlflowClient

    folder, trials = tracked
    store = MlflowClient(f"sqlite:///{folder}/mlflow.db")
    runs = store.search_runs([store.get_experiment_by_name("mine").experiment_id])
    assert sorted((r.info.run_name, r.info.status) for r in runs) == [
        (name, "FINISHED") for name in trials
    ]
    for run in runs:

        def history(metric, run=run):
            values = store.get_metric_history(run.info.run_id, metric)
            return [value.value for value in sorted(values, key=lambda value: value.step)]

        check(trials[run.info.run_name], run.data.params, history)


def wandb_records(file):
    """The file is a LevelDB log of protobuf records, for which wandb has no reader in Python."""
    from wandb.proto.wandb_internal_pb2 import Record

    content, at, record, block = file.read_bytes(), 7, b"", 2**15
    while at < len(content):
        _, size, kind = struct.unpack_from("<IHB", content, at)
        record, at = record + content[at + 7 : at + 7 + size], at + 7 + size
        at += -at % block if -at % block < 7 else 0  # padding
        if kind in (1, 4):  # a whole record, or the last part of one
            yield Record.FromString(record)
            record = b""


def test_wandbs_offline_folder_has_the_scores_and_parameters(tracked):
    def values(items):
        return {i.key or i.nested_key[0]: json.loads(i.value_json) for i in items}

    folder, trials = tracked
    unseen = dict(trials)
    for file in folder.glob("wandb/offline-run-*/*.wandb"):
        records = list(wandb_records(file))
        run = next(record.run for record in records if record.HasField("run"))
        rows = [values(record.history.item) for record in records if record.HasField("history")]
        assert (run.project, run.run_group) == ("idiomsearch", "mine")
        trial, parameters = unseen.pop(run.display_name), values(run.config.update)
        check(trial, parameters, lambda metric: [r[metric] for r in rows if metric in r])  # noqa: B023
    assert not unseen


def test_a_callback_that_fails_costs_neither_a_trial_nor_another_callback(
    backbone, task, tmp_path, capsys
):
    class Broken(tune.Callback):
        def on_trial_result(self, **info):
            raise OSError("the line is dead")

    space = write_space(tmp_path, backbone, task, search=SEARCH)
    callbacks = [Broken(), CSVLoggerCallback()]
    idiomsearch.run_search(space, out=tmp_path / "out", executor="warm", callbacks=callbacks)
    [trial] = ExperimentFolder(tmp_path / "out").trials()
    assert (trial.status, trial.attempts) == ("complete", 1)
    assert capsys.readouterr().err.count("Broken has failed, and the search goes on") == 1
    rows = pd.read_csv(tmp_path / "out/trackers/t0001/progress.csv")
    assert list(rows.status) == ["running"] * 7 + ["complete"] and "outcome" not in rows


def test_a_tracking_server_that_is_down_costs_no_trial(backbone, task, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_ports(1)[0]}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    space = write_space(tmp_path, backbone, task, search=SEARCH)
    words = "search", space, "--out", tmp_path / "out", "--executor", "warm", "--track", "mlflow"
    result = CliRunner().invoke(app, list(map(str, words)))
    assert result.exit_code == 0 and "mlflow has failed" in result.stderr
    assert [trial.status for trial in ExperimentFolder(tmp_path / "out").trials()] == ["complete"]


def test_callbacks_hear_of_a_trial_that_is_cut_off(backbone, task, tmp_path):
    heard = []

    class Interrupts(tune.Callback):
        def on_trial_result(self, **info):
            raise KeyboardInterrupt

        def on_trial_error(self, trial, **info):
            heard.append(str(trial))

        def on_experiment_end(self, trials, **info):
            heard.append(len(trials))

    space = write_space(tmp_path, backbone, task)
    with pytest.raises(SearchInterrupted):
        idiomsearch.run_search(
            space, out=tmp_path / "out", executor="warm", callbacks=[Interrupts()]
        )
    assert heard == ["t0001", 1]
