"""Joining a Ray cluster, or starting a private Ray that talks to nothing but loopback."""

import functools
import logging
import os
import secrets
import site
import socket
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ray
from ray._common.network_utils import parse_address  # type: ignore[attr-defined]
from ray._private import ray_constants
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from idiomsearch.errors import IdiomSearchError, InputError

_CONNECT_SECONDS = 20
_LONGEST_TEMP_PATH = 25  # Ray adds about 80 bytes, and a socket's path ends at 107


def cluster_address(address: str | None) -> str | None:
    """The cluster to join, or None for a private Ray. Inside a Ray job it is that job's cluster.

    A `RAY_ADDRESS` that the user keeps for other work doesn't count.
    """
    if address is None and (ray.is_initialized() or "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ):
        return "auto"
    return None if address == "local" else address


@contextmanager
def ray_session(address: str | None, *, with_dashboard: bool = False) -> Iterator[str | None]:
    """Ray for the length of the block, yielding the URL of its own dashboard if it has one.

    A Ray that the caller has initialised is used and left running.
    """
    if ray.is_initialized():
        yield None
        return
    address = cluster_address(address)
    session = _private(with_dashboard) if address is None else _joined(address)
    with session as dashboard:
        yield f"http://{dashboard}" if dashboard else None


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def _joined(address: str) -> Iterator[str | None]:
    if "://" in address:
        raise InputError(
            f"--address {address}: the driver has to run on a node of the cluster. Use "
            '"ray job submit -- idiomsearch ...", or on a node --address auto or HOST:PORT.'
        )
    try:
        if host_and_port := parse_address(address):  # Ray would go on trying for many minutes
            host, port = host_and_port
            socket.create_connection((host, int(port)), timeout=_CONNECT_SECONDS).close()
        context = ray.init(address, logging_level=logging.WARNING)
    except Exception as error:  # Ray raises its own kinds for tokens, versions and time-outs
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"--address {address}: can't join that Ray cluster ({cause}). "
            "Check that it is running, and that this machine has its token."
        ) from error
    try:
        yield context.dashboard_url
    finally:
        ray.shutdown()


@contextmanager
def _private(with_dashboard: bool) -> Iterator[str | None]:
    with temp_folder() as folder, loopback_only():
        # Ray asks cloud metadata addresses where it runs, unless this file is in the home folder.
        # So its daemons get a home of their own, and its workers the real one back.
        (Path(folder) / "ray_bootstrap_config.yaml").write_text("{}")
        real_home = {"HOME": str(Path.home())}
        try:
            with environment({"HOME": folder, "PYTHONUSERBASE": site.getuserbase()}), _explained():
                context = ray.init(
                    "local",
                    num_cpus=usable_cpus(),
                    include_dashboard=with_dashboard,
                    dashboard_port=0,
                    object_store_memory=200 * 2**20,  # trials exchange files, not objects
                    logging_level=logging.WARNING,
                    runtime_env={"env_vars": real_home},
                    _temp_dir=folder,
                )
            yield context.dashboard_url
        finally:
            ray.shutdown()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if "timed out during startup" not in str(error):
            raise
        raise IdiomSearchError(
            "Ray didn't start in the time that it allows itself, as happens on a very busy machine "
            "or a slow file system. Run the same command again."
        ) from error


def temp_folder() -> tempfile.TemporaryDirectory[str]:
    """For Ray's sockets and logs."""
    parent = None if len(tempfile.gettempdir()) <= _LONGEST_TEMP_PATH else "/tmp"
    return tempfile.TemporaryDirectory(prefix="ray", dir=parent, ignore_cleanup_errors=True)


@contextmanager
def loopback_only(token: str | None = None) -> Iterator[None]:
    """A Ray that is started within this block listens and talks on loopback alone."""
    variables = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or Ray seeks a route to a public address
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        "RAY_AUTH_TOKEN": token or _token(),  # or Ray writes one to ~/.ray
        "GLOO_SOCKET_IFNAME": "lo" if Path("/sys/class/net/lo").exists() else "lo0",
    }
    was_cluster = ray_constants.ENABLE_RAY_CLUSTER
    ray_constants.ENABLE_RAY_CLUSTER = False  # this process read the variable on import
    try:
        with environment(variables):
            AuthenticationTokenLoader.instance().reset_cache()
            yield
    finally:
        ray_constants.ENABLE_RAY_CLUSTER = was_cluster
        AuthenticationTokenLoader.instance().reset_cache()


@functools.cache
def _token() -> str:
    return os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32)


def usable_cpus() -> int:
    """Ray's count knows of containers' limits, but not of a Slurm allocation or `taskset`."""
    counted = max(1, int(ray._private.utils.get_num_cpus()))
    return (
        min(counted, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else counted
    )


def result_of(reference: Any, timeout: float | None = None) -> Any:
    """As `ray.get`, with our own errors unwrapped."""
    try:
        return ray.get(reference, timeout=timeout)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, IdiomSearchError):
            raise error.cause from error
        raise
