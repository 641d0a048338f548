"""A search whose terminal or pipe closes says so in its log, and exits with 75."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.remaining_work import work_left
from idiomsearch.search.runtime.interruption import interruptible
from tests.cluster.helpers import is_alive
from tests.search.helpers import begin, start, wait_until, write_space

ENDLESS = {"learning_rate": {"low": 1e-3, "high": 1e-2}}


def check_ending(search, out, cause):
    assert search.wait(120) == 75
    (log,) = (out / "logs").iterdir()
    assert cause in log.read_text()
    assert work_left(ExperimentFolder(out)).state == "interrupted"


@pytest.mark.cluster
def test_a_closed_pipe_stops_the_search(tmp_path, backbone, task):
    space, out = write_space(tmp_path, backbone, task, ENDLESS), tmp_path / "out"
    words = "search", space, "--out", out, "--trials", 500, "--executor", "inline"
    with start(*words, stderr=subprocess.STDOUT) as search:
        next(line for line in search.stdout if "at a time" in line)
        search.stdout.close()
        check_ending(search, out, "the pipe that took its output was closed")


@pytest.mark.cluster
def test_a_closed_terminal_stops_the_search(tmp_path, backbone, task):
    space, out = write_space(tmp_path, backbone, task, ENDLESS), tmp_path / "out"
    begin(space, out)
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "idiomsearch", "search", space, "--out", out, "--trials=500"]
    with subprocess.Popen(command, preexec_fn=lambda: os.login_tty(theirs)) as search:
        os.close(theirs)
        shown = b""
        while b"complete" not in shown:
            shown += os.read(ours, 4096)
        family = psutil.Process(search.pid).children(recursive=True)
        os.close(ours)
        os.killpg(search.pid, signal.SIGHUP)  # as the shell passes it on, to Ray's processes too
        check_ending(search, out, "SIGHUP")
    wait_until(lambda: not any(map(is_alive, family)), seconds=90)


def test_sighup_interrupts_unless_it_was_ignored():
    with interruptible(), pytest.raises(KeyboardInterrupt, match="terminal closed"):
        signal.raise_signal(signal.SIGHUP)
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)  # as nohup does
    try:
        with interruptible():
            assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    finally:
        signal.signal(signal.SIGHUP, before)
