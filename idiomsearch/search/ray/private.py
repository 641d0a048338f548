"""A Ray of our own on this machine, which talks to nothing but loopback.

That takes Ray's private API, so the other calls to it are kept here too: check this file and
`lean_train.py` before allowing a newer Ray.
"""

import functools
import logging
import os
import secrets
import site
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ray
from ray._private import ray_constants
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from idiomsearch.errors import IdiomSearchError

_LONGEST_TEMP_PATH = 25  # Ray adds about 80 bytes, and a socket's path ends at 107


@contextmanager
def private_ray(with_dashboard: bool) -> Iterator[str | None]:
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


def ask_kuberay(name: str, namespace: str) -> dict[str, Any]:
    """The autoscaler's settings for a KubeRay cluster. Ray has no public call for them."""
    from ray.autoscaler._private.kuberay.node_provider import KubernetesHttpApiClient

    return kuberay_config(KubernetesHttpApiClient(namespace).get(f"rayclusters/{name}"))


def kuberay_config(ray_cluster: dict[str, Any]) -> dict[str, Any]:
    from ray.autoscaler._private.kuberay import autoscaling_config

    if not ray_cluster["spec"].get("enableInTreeAutoscaling"):
        return {}
    return autoscaling_config._derive_autoscaling_config_from_ray_cr(ray_cluster)
