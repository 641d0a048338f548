"""The lease: a file that the running search rewrites every few seconds, to keep others out."""

import logging
import os
import platform
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

from idiomsearch.errors import DamagedFileError, InputError, StorageError
from idiomsearch.experiment.folder import read_json, write_json
from idiomsearch.experiment.records import Record
from idiomsearch.storage import Location

LEASE_SECONDS = 30.0
_FILE = "lease.json"
_SETTLE_SECONDS = 0.2


class Holder(Record):
    token: str
    host: str
    process_space: str
    """Tells apart containers and machines that share a host name."""
    pid: int
    heartbeat: float


def is_live(root: Location) -> bool:
    """Whether a driver seems to be at work here, going by this machine's clock."""
    holder = _read(root)
    return bool(holder and not _has_died(holder) and time.time() - holder.heartbeat < LEASE_SECONDS)


class Lease:
    """The right to write an experiment, for the length of a `with` block.

    Buckets have no conditional write, so two drivers that start together are told apart by reading
    back, and failing that at the next heartbeat, when one finds the lease `lost`.
    """

    def __init__(self, root: Location, seconds: float = LEASE_SECONDS) -> None:
        self.root, self.seconds = root, seconds
        self.token = uuid.uuid4().hex
        self.lost = False
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        self._wait_out(_read(self.root))
        self._write()
        time.sleep(_SETTLE_SECONDS)
        if (rival := self._rival()) is not None:
            raise self._refusal(rival)
        self._heart.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._released.set()
        self._heart.join()
        with suppress(StorageError):
            if self._rival() is None:
                (self.root / _FILE).delete()

    def _wait_out(self, holder: Holder | None) -> None:
        """Raise if the holder is still alive. It is watched, since machines' clocks differ."""
        if holder is None or _has_died(holder):
            return
        logging.getLogger("idiomsearch").warning(
            "Process %d on %s held this experiment. Waiting up to %.0f s to see if it still does.",
            *(holder.pid, holder.host, self.seconds),
        )
        deadline = time.monotonic() + self.seconds
        while time.monotonic() < deadline:
            time.sleep(self.seconds / 60)
            if (now := _read(self.root)) is None:
                return
            if now != holder:
                raise self._refusal(now)

    def _beat(self) -> None:
        while not self.lost and not self._released.wait(self.seconds / 10):
            with suppress(StorageError):  # the driver's own writes report that
                self.lost = self._rival() is not None
                if not self.lost:
                    self._write()

    def _rival(self) -> Holder | None:
        holder = _read(self.root)
        return holder if holder is not None and holder.token != self.token else None

    def _write(self) -> None:
        holder = Holder(
            token=self.token,
            host=platform.node(),
            process_space=_process_space(),
            pid=os.getpid(),
            heartbeat=time.time(),
        )
        write_json(self.root / _FILE, holder)

    def _refusal(self, holder: Holder) -> InputError:
        return InputError(
            f"{self.root}: another search is running here (process {holder.pid} on {holder.host}). "
            "Wait for it or stop it, or give another --out."
        )


def _read(root: Location) -> Holder | None:
    with suppress(FileNotFoundError, DamagedFileError):
        return read_json(root / _FILE, Holder)
    return None


def _process_space() -> str:
    namespace = ""
    with suppress(OSError):
        namespace = str(Path("/proc/self/ns/pid").readlink())
    return f"{platform.node()} {psutil.boot_time():.0f} {namespace}"


def _has_died(holder: Holder) -> bool:
    if holder.process_space != _process_space():
        return False
    try:
        return bool(psutil.Process(holder.pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return True
