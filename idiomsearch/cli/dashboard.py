import sys
import time
from contextlib import ExitStack, suppress
from typing import Annotated

import typer

from idiomsearch.cli.options import ExperimentsArgument, TableFlags


def dashboard(
    experiments: ExperimentsArgument,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs a token.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="Default: 8270, or a free one if that is taken."),
    ] = None,
    token: Annotated[
        str | None,
        typer.Option(
            envvar="IDIOMSEARCH_DASHBOARD_TOKEN",
            help="The dashboard's password. If --host needs one and none is given, one is made.",
        ),
    ] = None,
    address: Annotated[
        str | None, typer.Option(metavar="RAY", help="Run on this Ray cluster, not on a local Ray.")
    ] = None,
    *,
    reading: TableFlags,
) -> None:
    """Serve the results of experiments as a web page, until Ctrl-C. It only reads.

    \b
    Example:
      idiomsearch dashboard experiments/quick
    """
    from idiomsearch.ensemble.candidates import open_given
    from idiomsearch.report.results import Options
    from idiomsearch.report.server.access import free_port, given_token
    from idiomsearch.report.site import Site
    from idiomsearch.storage import Location

    token, (opened, files) = given_token(token), open_given(experiments)
    experiments = [str(experiment.root) for experiment in opened]
    shown = Options(files=tuple(str(Location(file)) for file in files), reading=reading.settings())
    if files:
        Site(experiments, shown).check_files()
    if address is None:
        free_port(host, port)  # refused now, and not once Ray is up
    print("Starting Ray Serve...", file=sys.stderr)

    from idiomsearch.report.server.serve import serve_dashboard
    from idiomsearch.search.ray.private import keep_serve_on_loopback
    from idiomsearch.search.ray.session import cluster_address, ray_session
    from idiomsearch.search.ray.workers import check_workers
    from idiomsearch.search.runtime.interruption import interruptible

    with suppress(KeyboardInterrupt), ExitStack() as stack:
        private = cluster_address(address) is None
        ray_dashboard = stack.enter_context(ray_session(address))
        # After Ray, whose own handler would leave the app deployed on a cluster.
        stack.enter_context(interruptible())
        if private:
            check_workers()
        serving = serve_dashboard(
            experiments,
            host=host,
            port=port,
            token=token,
            ray_dashboard=ray_dashboard,
            shown=shown,
            ray_ends_too=private,
            prepare_replica=keep_serve_on_loopback,
        )
        url = stack.enter_context(serving)
        print(url, flush=True)
        print("Open that address in a browser. Ctrl-C stops the dashboard.", file=sys.stderr)
        while True:
            time.sleep(3600)
