"""Every command on s3://, against SeaweedFS on loopback."""

import json
import shutil
import signal
import sys
import urllib.request
import uuid
from contextlib import suppress

import pytest

from idiomsearch.cli import main
from idiomsearch.errors import InputError
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.lease import Lease
from idiomsearch.search.ray.session import ray_session
from idiomsearch.storage import Location
from tests.cluster.bucket import s3_server
from tests.cluster.helpers import free_ports
from tests.search.helpers import start, wait_until, write_space
from tests.test_storage import TestLocation  # noqa: F401  (run again here, on the bucket)

pytestmark = [pytest.mark.cluster, pytest.mark.own_process]

DATA, OUT = "s3://bucket/data", "s3://bucket/a search"


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS's weed is not on the PATH")
    with s3_server(tmp_path_factory.mktemp("weed")) as root:
        yield root


@pytest.fixture
def root(bucket):
    return bucket / uuid.uuid4().hex


@pytest.fixture(scope="module")
def local_ray(bucket):
    with ray_session("local"):
        yield


def run(*arguments):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as end:
        patch.setattr(sys, "argv", ["idiomsearch", *map(str, arguments)])
        main()
    return end.value.code


@pytest.fixture(scope="module")
def space(bucket, backbone, task, tmp_path_factory):
    """Its data and its model are in the bucket."""
    Location(task).copy_to(Location(DATA))
    rows = (f"{row},EN,{setting}," for setting in ("zero_shot", "one_shot") for row in range(1, 13))
    form = "\n".join(["ID,Language,Setting,Label", *rows])
    Location(f"{DATA}/test_submission_format.csv").write_bytes(form.encode())
    Location(backbone).copy_to(bucket / "model")
    search = {"collapse_threshold": 0, "pruning": False, "trials": 1}
    rates = {"learning_rate": [3e-3, 4e-3]}
    folder = tmp_path_factory.mktemp("space")
    return write_space(folder, str(bucket / "model"), DATA, rates, search=search)


@pytest.fixture(scope="module")
def searched(space, local_ray):
    assert run("search", space, "--out", OUT, "--executor", "warm", "--track", "tensorboard") == 0
    return ExperimentFolder(OUT)


def test_a_search_is_extended_and_leaves_its_logs(searched, space, capsys):
    assert run("search", space, "--out", OUT, "--dry-run") == 0
    assert run("search", space, "--out", OUT, "--executor", "train", "--trials", 2) == 0
    table = (searched.root / "trials.parquet").read_table().to_pydict()
    assert (table["status"], table["attempts"]) == (["complete"] * 2, [1, 1])
    assert len((searched.root / "logs").children()) == 2
    assert (searched.root / "trackers/t0001").children()
    capsys.readouterr()
    assert run("status", OUT) == 0
    assert "2 complete" in capsys.readouterr().out


def test_an_export_predicts_as_its_experiment_and_is_scored(searched, root, capsys):
    assert run("ensemble", OUT, "--name", "mean", "--method", "mean") == 0
    assert run("export", OUT, "--ensemble", "mean", "--out", root / "export") == 0
    dev = f"{DATA}/dev.csv"
    assert run("predict", OUT, dev, "--ensemble", "mean", "--out", root / "a.csv") == 0
    assert run("predict", root / "export", dev, "--out", root / "b.csv") == 0
    assert (root / "a.csv").read_bytes() == (root / "b.csv").read_bytes()
    capsys.readouterr()
    assert run("score", root / "b.csv", dev, "--json") == 0
    assert json.loads(capsys.readouterr().out)["scores"][0]["rows"] == 40


def test_a_submission_and_a_report_are_written(searched, root):
    arguments = "--zero-shot", OUT, "--data", DATA, "--split", "test"
    assert run("submission", *arguments, "--out", root / "test.zip") == 0
    assert (root / "test.zip").read_bytes().startswith(b"PK")
    assert run("report", OUT, "--out", root / "report") == 0
    assert b"t0001" in (root / "report" / "report.html").read_bytes()


def test_data_is_checked_and_converted_and_a_model_prefetched(space, root):
    assert run("data", "check", DATA) == 0
    assert run("data", "convert", f"{DATA}/dev.csv", "--out", root / "dev.parquet") == 0
    assert (root / "dev.parquet").read_table().num_rows == 40
    assert run("prefetch", space) == 0


def test_members_are_refitted_and_retrained(searched, root):
    refitted, copy = ExperimentFolder(root / "refit"), ExperimentFolder(root / "copy")
    assert run("refit", OUT, "--data", DATA, "--out", refitted.root, "--executor", "inline") == 0
    assert {trial.status for trial in refitted.trials()} == {"complete"}
    searched.root.copy_to(copy.root)
    (copy.root / "attempts").delete()
    assert run("retrain", copy.root, "--executor", "warm") == 0
    assert copy.has_weights(copy.trials()[-1])


def test_the_dashboard_shows_it(searched):
    [port] = free_ports(1)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def shows_the_trial():
        with (
            suppress(OSError),
            direct.open(f"http://127.0.0.1:{port}/view?view=leaderboard") as page,
        ):
            return b"t0001" in page.read()
        return False

    with start("dashboard", OUT, "--port", port) as process:
        try:
            wait_until(shows_the_trial, process)
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=120)


def test_a_second_driver_is_refused(root):
    with Lease(root, seconds=1), pytest.raises(InputError, match="another search"), Lease(root):
        pass


def test_a_mistyped_key_is_explained(bucket, capsys, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
    assert run("status", "s3://another/search") == 1
    assert "Check the bucket, the AWS credentials" in capsys.readouterr().err
