"""Joining a Ray cluster, or starting a private Ray."""

import logging
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import ray

from idiomsearch.errors import IdiomSearchError, InputError
from idiomsearch.search.ray.private import (
    environment,
    no_proxy_for_loopback,
    private_ray,
    quoted_python,
)
from idiomsearch.threads import patient_threads

_CONNECT_SECONDS = 20
_SET_IN_A_JOB = "RAY_JOB_CONFIG_JSON_ENV_VAR"


def cluster_address(address: str | None) -> str | None:
    """The cluster to join, or None for a private Ray. Inside a Ray job it is that job's cluster.

    A `RAY_ADDRESS` that the user keeps for other work doesn't count.
    """
    if address is None and (ray.is_initialized() or _SET_IN_A_JOB in os.environ):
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
    session = private_ray(with_dashboard) if address is None else _joined(address)
    with environment(no_proxy_for_loopback()), session as dashboard:
        yield f"http://{dashboard}" if dashboard else None


@contextmanager
def _joined(address: str) -> Iterator[str | None]:
    if "://" in address:
        raise InputError(
            f"--address {address}: the driver has to run on a node of the cluster. Use "
            '"ray job submit -- idiomsearch ...", or on a node --address auto or HOST:PORT.'
        )
    try:
        host, _, port = address.rpartition(":")
        if host:  # Ray would go on trying for many minutes
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
        ours = {"env_vars": patient_threads()} | quoted_python()
        runtime = None if _SET_IN_A_JOB in os.environ else ours  # Ray refuses what a job has set
        context = ray.init(address, logging_level=logging.WARNING, runtime_env=runtime)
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


def result_of(reference: Any, meanwhile: Callable[[], None] = lambda: None) -> Any:
    """As `ray.get`, with our own errors unwrapped. `meanwhile` is called every second."""
    while not ray.wait([reference], timeout=1)[0]:
        meanwhile()
    try:
        return ray.get(reference)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, IdiomSearchError):
            raise error.cause from error
        raise
