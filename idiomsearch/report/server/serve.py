"""The dashboard as a Ray Serve application. No other module of this package imports Ray."""

import json
import logging
import os
import secrets
import socket
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import ray
from ray import serve
from ray.serve.exceptions import RayServeException
from starlette.requests import Request
from starlette.responses import Response

from idiomsearch.errors import IdiomSearchError, InputError, logger
from idiomsearch.report.results import Options
from idiomsearch.report.server.access import free_port, given_token, required_token
from idiomsearch.report.server.closing import LONGEST_WAIT_SECONDS, reopening
from idiomsearch.storage import Location

_WITHOUT_ADDRESS = (
    'Run "idiomsearch dashboard" without --address, on a machine that sees the experiment.'
)
_QUIET = {"log_level": "ERROR", "enable_access_log": False}
_PLAIN_PROXY = {
    "env_vars": {
        # On a busy machine, Serve's 5 s and 10 s make it kill a proxy that is only slow.
        "RAY_SERVE_PROXY_READY_CHECK_TIMEOUT_S": "60",
        "RAY_SERVE_PROXY_HEALTH_CHECK_TIMEOUT_S": "60",
        # HAProxy and direct ingress would open further ports, on every interface.
        "RAY_SERVE_ENABLE_HA_PROXY": "0",
        "RAY_SERVE_ENABLE_DIRECT_INGRESS": "0",
        "RAY_SERVE_USE_GRPC_BY_DEFAULT": "0",
        "PYTHONWARNINGS": "ignore::DeprecationWarning",  # Serve's own, which users can't act on
    }
}


class Dashboard:
    """The replica: it hands each request to the plain ASGI application."""

    def __init__(
        self,
        experiments: list[str],
        token: str | None,
        ray_dashboard: str | None,
        shown: Options,
        prepare: Callable[[], None] | None,
    ) -> None:
        from idiomsearch.report.server.app import DashboardApp

        if prepare:
            prepare()
        self._app = DashboardApp(experiments, token, ray_dashboard, shown)

    async def __call__(self, request: Request) -> Response:
        return await self._app.respond(request)

    async def close(self) -> None:
        await self._app.close()


@contextmanager
def serve_dashboard(
    experiments: Sequence[str],
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    token: str | None = None,
    ray_dashboard: str | None = None,
    shown: Options | None = None,
    for_a_search: bool = False,
    ray_ends_too: bool = False,
    prepare_replica: Callable[[], None] | None = None,
) -> Iterator[str]:
    """Deploy the dashboard on the Ray that this process has joined, and yield its URL.

    It reserves no CPU, and the experiments need not exist yet. Off loopback there is always a
    token: one is made up if none is given, and the URL carries it. `free_port` settles the port.
    If Serve runs already, its address holds instead of `host` and `port`, and it is left running.
    With `for_a_search`, open pages get the final state before it closes.
    With `ray_ends_too` nothing is removed: Serve's shutdown is slow, and prints a false alarm.
    `prepare_replica` runs first in the replica's process, if Serve is started here.
    """
    token = given_token(token)
    name = f"idiomsearch-{secrets.token_hex(3)}"
    logging.getLogger("ray.serve").setLevel(logging.ERROR)
    status = serve.status()
    ours = not (status.proxies or status.applications)
    if ours:
        port, prefix, scheme = free_port(host, port), "", "http"
    else:
        theirs = _http_options(ray_dashboard)
        host, port, prefix = theirs["host"], theirs["port"], f"/{name}"
        scheme = "https" if theirs.get("ssl_certfile") else "http"
        logger.warning(f"Serve already listens on {host}:{port}, so the dashboard is there too.")
    token = required_token(host, token)

    options: dict[str, Any] = {"num_cpus": 0, "resources": _this_node()}
    try:
        if ours:
            options["runtime_env"] = _PLAIN_PROXY
            _start_serve(host, port)
        deployment: Any = serve.deployment(
            ray_actor_options=options,
            max_ongoing_requests=32,
            graceful_shutdown_wait_loop_s=0.1,
            logging_config=_QUIET,
        )(Dashboard)
        folders = [str(Location(path)) for path in experiments]
        flags = f" --dashboard --port {port}" if ours else " --dashboard"
        shown = replace(shown or Options(), search_flags=flags if for_a_search else "")
        application = deployment.bind(
            folders, token, ray_dashboard, shown, prepare_replica if ours else None
        )
        handle = serve.run(application, name=name, route_prefix=prefix or "/")
        if not serve.status().proxies:
            raise InputError(
                f"Serve runs on this cluster without an HTTP proxy. {_WITHOUT_ADDRESS}"
            )
        query = f"?{urlencode({'token': token})}" if token else ""
        with _closing(handle, folders) if for_a_search else nullcontext():
            yield f"{scheme}://{_reachable(host)}:{port}{prefix}/{query}"
    finally:
        if not ray_ends_too:
            _remove(name, with_serve=ours)


@contextmanager
def _closing(handle: Any, folders: list[str]) -> Iterator[None]:
    """After a search that ended or was stopped. After any other error, Ray may be gone."""

    def tell_pages() -> None:
        with suppress(KeyboardInterrupt, ray.exceptions.RayError, RayServeException, TimeoutError):
            handle.close.remote().result(timeout_s=LONGEST_WAIT_SECONDS + 5)

    try:
        yield
    except KeyboardInterrupt:
        tell_pages()
        raise
    else:
        tell_pages()
    finally:
        logger.warning(f"The dashboard has closed. To open it again, run: {reopening(folders)}")


def _http_options(ray_dashboard: str | None) -> dict[str, Any]:
    """Where a Serve that is running listens. Only its REST API tells that."""
    if ray_dashboard is None:
        raise InputError(f"Serve already runs here, at an unknown address. {_WITHOUT_ADDRESS}")
    file = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or Path.home() / ".ray/auth_token")
    token = os.environ.get("RAY_AUTH_TOKEN") or (file.read_text().strip() if file.exists() else "")
    request = urllib.request.Request(
        f"{ray_dashboard}/api/serve/applications/", headers={"Authorization": f"Bearer {token}"}
    )
    try:
        with urllib.request.urlopen(request, timeout=60) as answer:
            options: dict[str, Any] = json.load(answer)["http_options"]
    except OSError as error:
        cause = f"{ray_dashboard} doesn't say where Serve listens ({error})."
        raise InputError(f"{cause} {_WITHOUT_ADDRESS}") from error
    if options["host"] is None:
        raise InputError(f"Serve runs on this cluster without an HTTP proxy. {_WITHOUT_ADDRESS}")
    return options


def _start_serve(host: str, port: int) -> None:
    try:
        serve.start(
            proxy_location="EveryNode",  # the head, and the node that has the replica
            http_options={"host": host, "port": port},
            logging_config=_QUIET,
            controller_options={"runtime_env": _PLAIN_PROXY},
        )
    except (ray.exceptions.RayError, TimeoutError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise IdiomSearchError(
            f"{host}:{port}: Ray Serve did not start ({cause}). Try again when the machine is "
            'less busy, or write the same pages to a file with "idiomsearch report".'
        ) from error


def _remove(name: str, *, with_serve: bool) -> None:
    try:
        if with_serve and not serve.status().applications.keys() - {name}:
            serve.shutdown()
        else:
            serve.delete(name)
    except Exception as error:  # a cluster that is gone must not hide the error that says why
        logger.warning(f"The dashboard {name} could not be removed from Serve: {error}")


def _this_node() -> dict[str, float]:
    """A claim that puts the replica where this process is, and so where its folders are."""
    here = ray.get_runtime_context().get_node_id()
    addresses = [node["NodeManagerAddress"] for node in ray.nodes() if node["NodeID"] == here]
    return {f"node:{address}": 0.001 for address in addresses}


def _reachable(host: str) -> str:
    if host in ("", "0.0.0.0", "::"):
        return socket.gethostname()
    return f"[{host}]" if ":" in host else host
