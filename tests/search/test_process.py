"""The command as a process of its own: killed, interrupted, out of time, and traced."""

import ipaddress
import json
import os
import re
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from idiomsearch.experiment.folder import ExperimentFolder
from tests.search.helpers import (
    begin,
    make_driver,
    run_serially,
    start,
    story,
    wait_until,
    write_space,
)


def finished(out):
    return [trial for trial in ExperimentFolder(out).trials() if trial.status != "running"]


def wait_for_the_end_of(processes):
    def gone(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(gone, processes)), seconds=90)


@pytest.mark.cluster
def test_a_search_stopped_three_ways_ends_as_an_uninterrupted_one(tmp_path, backbone, task):
    file = write_space(
        tmp_path,
        backbone,
        task,
        {"learning_rate": {"low": 5e-3, "high": 2e-2}, "train_layers": [0, None], "epochs": 5},
        search={"trials": 12, "startup_trials": 5, "first_rung_epochs": 3, "collapse_threshold": 0},
        resources={"cpus": 1, "gpus": 0, "concurrency": 1, "resume_seconds": 0},
    )
    out, seen, children = tmp_path / "out", [], []
    begin(file, out)
    for stop, status in ((signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 75)):
        search = start("search", file, "--out", out)
        wait_until(lambda: len(finished(out)) >= len(seen) + 2, search)  # noqa: B023
        children += psutil.Process(search.pid).children(recursive=True)
        search.send_signal(stop)
        stderr = search.communicate(timeout=120)[1]
        assert search.returncode == status
        assert finished(out)[: len(seen)] == seen
        seen = finished(out)
    assert "To go on, run: idiomsearch search" in stderr and "Traceback" not in stderr

    search = start("search", file, "--out", out, "--time-limit", "1s")
    stdout, stderr = search.communicate(timeout=300)
    assert search.returncode == 75 and "The time limit is reached" in stderr
    assert "interrupted" in stdout and (out / "summary.json").exists()

    search = start("search", file, "--out", out, "--json", "--executor", "inline")
    stdout, stderr = search.communicate(timeout=300)
    assert search.returncode == 0, stderr
    wait_for_the_end_of(children)
    assert json.loads(stdout)["state"] == "finished"
    trials = ExperimentFolder(out).trials()
    assert trials[: len(seen)] == seen
    assert {"complete", "pruned"} <= {trial.status for trial in trials}
    assert story(trials) == story(run_serially(make_driver(file, tmp_path / "whole")))


@pytest.mark.cluster
@pytest.mark.parametrize("name", ["raylet", pytest.param("gcs_server", marks=pytest.mark.long)])
def test_the_death_of_its_ray_ends_a_search_with_the_cause(name, tmp_path, backbone, task):
    rates = {"learning_rate": {"low": 3e-3, "high": 4e-3}}
    file, out = (
        write_space(tmp_path, backbone, task, rates, search={"trials": 500}),
        tmp_path / "out",
    )
    begin(file, out)
    search = start("search", file, "--out", out)
    try:
        wait_until(lambda: finished(out), search)
        children = psutil.Process(search.pid).children(recursive=True)
        next(child for child in children if child.name() == name).kill()
        stderr = search.communicate(timeout=120)[1]
    finally:
        search.kill()
    cause = f"Ray has died: its {name} process ended by signal 9"
    assert search.returncode == 1 and cause in stderr
    assert cause in next(out.glob("logs/*")).read_text()
    assert "failed" not in {trial.status for trial in finished(out)}
    wait_for_the_end_of(children)


def can_trace_without_a_network():
    tools = all(map(shutil.which, ("strace", "unshare", "ip")))
    probe = ["unshare", "--map-root-user", "--net", "strace", "-o", os.devnull, "true"]
    return tools and subprocess.run(probe, capture_output=True).returncode == 0


@pytest.mark.parametrize(
    "options",
    [
        "--executor warm",
        pytest.param(
            "--executor train --set workers=2 --set cpus=0.5 --track tensorboard --track mlflow",
            marks=pytest.mark.cluster,
        ),
    ],
)
def test_a_local_search_keeps_to_loopback_and_out_of_the_home_folder(
    tmp_path, backbone, task, options
):
    if not can_trace_without_a_network():
        pytest.skip("needs strace, ip and network namespaces")
    home, trace = tmp_path / "home", tmp_path / "trace"
    home.mkdir()
    unset = ("RAY_", "GLOO_", "NCCL_", "HF_", "XDG_", "MLFLOW_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(unset)}
    # What the user keeps for other work: a cluster's addresses, and the key to gated models.
    others = {"RAY_ADDRESS": "127.0.0.9:6379", "RAY_API_SERVER_ADDRESS": "http://127.0.0.9:8265"}
    secret = "hf_" + "x" * 34
    result = subprocess.run(
        [
            *("unshare", "--map-root-user", "--net"),
            *("sh", "-c", 'ip link set lo up && exec "$@"', "sh"),
            *("strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,bind", "-o", trace),
            *(sys.executable, "-m", "idiomsearch", "search", write_space(tmp_path, backbone, task)),
            *("--out", tmp_path / "out", *options.split()),
        ],
        env=environment | others | {"HOME": str(home), "HF_TOKEN": secret},
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert result.returncode == 0, result.stderr
    for calls in ("connect|sendto", "bind"):
        pattern = rf'(?:{calls})\(.*(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"'
        addresses = {a.removeprefix("::ffff:") for a in re.findall(pattern, trace.read_text())}
        assert addresses, calls
        assert all(ipaddress.ip_address(a).is_loopback for a in addresses), (calls, addresses)
        assert "127.0.0.9" not in addresses
    assert "htons(53)" not in trace.read_text()  # no name is looked up either
    assert not list(home.iterdir())
    stored = [file.read_bytes() for file in (tmp_path / "out").rglob("*") if file.is_file()]
    assert secret.encode() not in b"".join(stored) and secret not in result.stdout + result.stderr
