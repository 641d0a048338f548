import contextlib
import itertools
import signal
import subprocess
import sys
import time

import pytest

from idiomsearch.errors import InputError, StorageError
from idiomsearch.experiment.folder import write_json
from idiomsearch.experiment.lease import Holder, Lease, is_live
from idiomsearch.storage import Location

HOLD = """
import sys
from idiomsearch.experiment.lease import Lease, Location
with Lease(Location(sys.argv[1])):
    print("held", flush=True)
    input()
"""

SLEEPER = """
import sys
from idiomsearch.experiment.lease import Lease, Location
with Lease(root := Location(sys.argv[1]), seconds=1):
    print("held", flush=True)
    input()
    for change in (lambda: (root / "record").write_bytes(b"stale"), (root / "weights").delete):
        try:
            change()
        except Exception as error:
            print(error)
"""


@pytest.fixture
def root(tmp_path):
    return Location(tmp_path)


def hold_from_elsewhere(root, heartbeat):
    holder = Holder(token="theirs", host="far", process_space="far", pid=1, heartbeat=heartbeat)
    write_json(Location(str(root)) / "lease.json", holder)


def test_a_second_driver_is_refused_until_the_first_has_ended(root):
    with Lease(root, seconds=3) as first:
        with pytest.raises(InputError, match="another search is running here"), Lease(root):
            pass
        assert is_live(root) and not first.lost
    assert not is_live(root)
    with Lease(root):
        assert is_live(root)


def test_a_driver_that_was_killed_on_this_machine_is_not_waited_for(root, caplog):
    command = [sys.executable, "-c", HOLD, str(root)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"held\n"
        process.kill()
    assert not is_live(root)
    with Lease(root):
        assert "Waiting" not in caplog.text


@pytest.mark.parametrize("clock_error", [-3600, 3600])
def test_a_silent_driver_elsewhere_is_waited_out_whatever_its_clock(root, clock_error, caplog):
    hold_from_elsewhere(root, time.time() + clock_error)
    with Lease(root, seconds=0.2) as lease:
        assert lease.token.encode() in (root / "lease.json").read_bytes()
    assert "on far held this experiment" in caplog.text


def test_a_driver_notices_a_takeover_and_leaves_the_new_lease(root):
    with Lease(root, seconds=0.2) as lease:
        deadline = time.monotonic() + 60
        while not lease.lost and time.monotonic() < deadline:
            hold_from_elsewhere(root, time.time())
            time.sleep(0.05)
    assert lease.lost
    assert b"theirs" in (root / "lease.json").read_bytes()


def test_a_damaged_lease_is_waited_out_and_not_taken_for_free(root, caplog):
    (root / "lease.json").write_bytes(b"{")
    assert is_live(root)
    with Lease(root, seconds=0.2) as lease:
        assert lease.token.encode() in (root / "lease.json").read_bytes()
    assert "Waiting" in caplog.text


def test_a_torn_read_neither_frees_a_lease_nor_loses_it(root, monkeypatch):
    whole, reads = Location.read_bytes, itertools.count()
    with Lease(root, seconds=3) as first:
        monkeypatch.setattr(
            Location, "read_bytes", lambda f: whole(f)[: -(next(reads) % 2) or None]
        )
        with pytest.raises(InputError, match="another search"), Lease(Location(str(root))):
            pass
        first._renew()
        assert not first.lost


@pytest.mark.parametrize("rival", ["has ended", "is running", "never came"])
def test_a_driver_that_wakes_writes_only_if_no_other_came(rival, root):
    (root / "weights").write_bytes(b"kept")
    command = [sys.executable, "-c", SLEEPER, str(root)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as sleeper, contextlib.ExitStack() as stack:
        assert sleeper.stdout.readline() == "held\n"
        sleeper.send_signal(signal.SIGSTOP)
        time.sleep(1)
        if rival != "never came":
            stack.enter_context(Lease(root, seconds=1))
        if rival == "has ended":
            stack.close()
        sleeper.send_signal(signal.SIGCONT)
        refusals = sleeper.communicate("\n")[0].count("taken it over")
        names = [child.name for child in root.children()]
    expected = {"has ended": ["weights"], "is running": ["lease.json", "weights"]}
    assert (refusals, names) == ((2, expected[rival]) if rival in expected else (0, ["record"]))


def test_a_lease_that_cannot_be_read_is_not_taken_for_released(tmp_path, monkeypatch):
    def unreachable(self):
        raise StorageError("the bucket did not answer")

    root = Location(tmp_path)
    with Lease(root) as first:
        with monkeypatch.context() as patch, pytest.raises(StorageError):
            patch.setattr(Location, "read_bytes", unreachable)
            Lease(root).__enter__()
        assert first.token in (tmp_path / "lease.json").read_text()
