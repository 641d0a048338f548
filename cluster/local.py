"""Run a command beside a Ray cluster of several nodes on this machine.

    python cluster/local.py --nodes 2 -- ray job submit ...

The nodes listen and talk on loopback alone, have a token of their own, and end with the command.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from idiomsearch.search.machine import usable_memory
from idiomsearch.search.ray import private
from idiomsearch.search.ray.private import environment, loopback_only, quoted_python, usable_cpus
from idiomsearch.search.ray.scratch import temp_folder


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--nodes", type=int, default=2, help="how many, the head included")
    parser.add_argument("--cpus", type=int, help="for each node (default: an equal share)")
    parser.add_argument("--gpus", type=int, default=0, help="for each node to claim")
    parser.add_argument("--resources", type=json.loads, help="custom ones of each node, as JSON")
    parser.add_argument("--join", metavar="NAME", help="add nodes to the cluster of an outer call")
    parser.add_argument("command", nargs="*", help="default: a shell")
    arguments = parser.parse_args()
    if arguments.nodes < 1:
        parser.error("--nodes must be 1 or more")
    if arguments.join and "RAY_ADDRESS" not in os.environ:
        parser.error("--join works only within the command of another cluster/local.py")
    cpus = max(1, usable_cpus() // arguments.nodes) if arguments.cpus is None else arguments.cpus

    with ExitStack() as stack:
        stack.enter_context(loopback_only())
        stack.enter_context(environment({"RAY_AUTH_MODE": "token"}))
        if quoted_python():
            sys.executable = plain_python(Path(stack.enter_context(temp_folder())))
        offers = {"num_cpus": cpus, "num_gpus": arguments.gpus, "resources": arguments.resources}
        offers["memory"] = usable_memory() // arguments.nodes
        for number in range(1, arguments.nodes + 1):
            name = f"{arguments.join or 'node'}-{number}"
            head = number == 1 and not arguments.join
            for tries_left in (2, 1, 0):
                try:
                    start_node(stack, name, offers, head=head)
                    break
                except Exception as error:  # Ray's fixed waits are too short on a busy machine
                    if not tries_left or "timed out during startup" not in str(error):
                        raise
        return run(arguments.command or [os.environ.get("SHELL", "sh")])


def start_node(stack: ExitStack, name: str, offers: dict[str, object], *, head: bool) -> None:
    folder = stack.enter_context(temp_folder())
    joined = None if head else os.environ["RAY_ADDRESS"]
    with environment({"HOME": stand_in_home(Path(folder) / "home")} if head else {}):
        address, dashboard = private.start_node(stack, folder, joined, node_name=name, **offers)
    if head:
        addresses = {"RAY_ADDRESS": address, "RAY_API_SERVER_ADDRESS": dashboard}
        stack.enter_context(environment(addresses))
        print(f"Ray's dashboard: {dashboard} (its token is in RAY_AUTH_TOKEN)", file=sys.stderr)


def plain_python(folder: Path) -> str:
    """This Python by a path with no space, since Ray starts a job's workers through a shell."""
    (folder / "python").symlink_to(sys.prefix)
    return str(folder / "python" / os.path.relpath(sys.executable, sys.prefix))


def stand_in_home(home: Path) -> str:
    """Links to all that the real one holds, and the file that keeps Ray from asking cloud metadata
    addresses where it runs."""
    home.mkdir()
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    for entry in Path.home().iterdir():
        if not (home / entry.name).exists():
            (home / entry.name).symlink_to(entry)
    return str(home)


def run(command: list[str]) -> int:
    try:
        process = subprocess.Popen(command)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}.", file=sys.stderr)
        return 127
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal sends it to the command too
    signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    status = process.wait()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main())
