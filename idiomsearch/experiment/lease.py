"""The lease: a file that the running search rewrites every few seconds, to keep others out."""

import os
import platform
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

from idiomsearch.errors import DamagedFileError, InputError, StorageError, logger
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
    return live_token(root) is not None


def live_token(root: Location) -> str | None:
    """That of a driver that seems to be at work here, going by this machine's clock.

    It is empty if the lease can't be read.
    """
    try:
        holder = _read(root)
    except DamagedFileError:
        written_ns, _ = root.stamps().get(_FILE, (0, 0))
        return "" if time.time() - written_ns / 1e9 < LEASE_SECONDS else None
    is_beating = holder and time.time() - holder.heartbeat < LEASE_SECONDS
    return holder.token if holder and is_beating and not _has_died(holder) else None


class Lease:
    """The right to write an experiment, for the length of a `with` block.

    Once it is lost, every write or deletion through `root` raises StorageError.

    Buckets have no conditional write, so two drivers that start together are told apart by reading
    back, and failing that at the next heartbeat, when one finds the lease `lost`.
    """

    def __init__(self, root: Location, seconds: float = LEASE_SECONDS) -> None:
        self.root, self.seconds = root, seconds
        self.token = uuid.uuid4().hex
        self.lost = False
        self._unguarded = Location(str(root))
        self._renewed = _now()
        self._renewing = threading.Lock()
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        self._wait_out()
        self._write()
        time.sleep(_SETTLE_SECONDS)
        if not self._is_ours():
            raise self._refusal()
        self._heart.start()
        self.root.guard = self.check
        return self

    def __exit__(self, *error: object) -> None:
        with suppress(StorageError):
            self.check()
        self._released.set()
        self._heart.join()
        if not self.lost:
            self.root.guard = None
            with suppress(StorageError):
                if self._is_ours():
                    (self._unguarded / _FILE).delete()

    def check(self) -> None:
        """Raise if another driver has, or may have had, the experiment since this one took it."""
        if _since(self._renewed) > self.seconds / 2 and not self._released.is_set():
            self._renew()  # this process was suspended, or couldn't reach the storage
        if self.lost:
            raise StorageError(
                f"{self.root}: another search has taken it over, as happens when this one is "
                f"suspended for over {self.seconds:.0f} s. This one has stopped writing. "
                'See what is left to do with "idiomsearch status".'
            )

    def _wait_out(self) -> None:
        """Raise if the holder is still alive. It is watched, since machines' clocks differ."""
        before, who = self._content(), "Another process"
        with suppress(DamagedFileError):  # it may be a live driver's, so it is waited out too
            if (holder := _read(self.root)) is None or _has_died(holder):
                return
            who = f"Process {holder.pid} on {holder.host}"
        logger.warning(
            "%s held this experiment. Waiting up to %.0f s to see if it still does.",
            *(who, self.seconds),
        )
        deadline = time.monotonic() + self.seconds
        while time.monotonic() < deadline:
            time.sleep(self.seconds / 60)
            if (now := self._content()) is None:
                return
            if now != before:
                raise self._refusal()

    def _beat(self) -> None:
        while not self.lost and not self._released.wait(self.seconds / 10):
            with suppress(StorageError):  # the driver's own writes report that
                self._renew()

    def _renew(self) -> None:
        """A missing lease is lost too: a rival may have run to its end and removed it."""
        with self._renewing:
            asked = _now()
            if not self.lost and self._is_ours() and _since(asked) < self.seconds:
                self._write()
                # Suspended since it asked, it may just have written over a rival's lease.
                self.lost = _since(asked) >= self.seconds
            else:
                self.lost = True

    def _is_ours(self) -> bool:
        holder = _read(self.root)
        return holder is not None and holder.token == self.token

    def _content(self) -> bytes | None:
        with suppress(FileNotFoundError):
            return (self.root / _FILE).read_bytes()
        return None

    def _write(self) -> None:
        began = _now()
        holder = Holder(
            token=self.token,
            host=platform.node(),
            process_space=_process_space(),
            pid=os.getpid(),
            heartbeat=time.time(),
        )
        write_json(self._unguarded / _FILE, holder)
        self._renewed = began

    def _refusal(self) -> InputError:
        who = ""
        with suppress(DamagedFileError):
            if holder := _read(self.root):
                who = f" (process {holder.pid} on {holder.host})"
        return InputError(
            f"{self.root}: another search is running here{who}. "
            "Wait for it or stop it, or give another --out."
        )


def _read(root: Location) -> Holder | None:
    with suppress(FileNotFoundError):
        return read_json(root / _FILE, Holder)
    return None


def _now() -> tuple[float, float]:
    """Two clocks: one can be set back, and the other stands still while a laptop sleeps."""
    return time.time(), time.monotonic()


def _since(then: tuple[float, float]) -> float:
    return max(now - earlier for now, earlier in zip(_now(), then, strict=True))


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
