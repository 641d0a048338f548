import functools
from dataclasses import replace
from typing import Annotated

import typer

from idiomsearch.cli import options as shared


def search(
    space: Annotated[
        str,
        typer.Argument(help="A YAML file, a bundled space's name, or an experiment to resume."),
    ] = "auto",
    data: shared.DataOption = None,
    test: shared.TestOption = None,
    out: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="The experiment's folder. Default: experiments/SPACE."),
    ] = None,
    budget: Annotated[
        str | None,
        typer.Option(
            metavar="30m",
            help="Finish within this time, with the best ensemble that it allows. "
            "Give it again to go on.",
        ),
    ] = None,
    trials: Annotated[
        int | None,
        typer.Option(
            min=1, help="How many configurations to try in all. Raise it to extend a search."
        ),
    ] = None,
    revise: shared.ReviseOption = False,
    *,
    run: shared.RunFlags,
    assignments: shared.SetOption = None,
    track: Annotated[
        list[str] | None,
        typer.Option(
            metavar="tensorboard|mlflow|wandb", help="Also log trials to this tracker. Repeatable."
        ),
    ] = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Train nothing: check the search, and estimate its cost."),
    ] = False,
    dashboard: Annotated[
        bool, typer.Option("--dashboard", help="Serve the results dashboard during the search.")
    ] = False,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="Serve the dashboard on this port. Default: 8270."),
    ] = None,
    reading: shared.CorpusFlags,
    as_json: shared.JsonOption = False,
) -> None:
    """Run, resume or extend a search, and build its ensemble.

    With no space, it chooses the models and the evaluation for your data and your machine.

    Example: idiomsearch search --data corpus.xlsx --budget 30m
    """
    options = run.options(track=tuple(track or ()), revise=revise)

    from idiomsearch.cli import status_view
    from idiomsearch.config.space_file import parse_overrides
    from idiomsearch.search.arguments import open_search

    loaded, experiment, options = open_search(
        space,
        out,
        parse_overrides(assignments or []),
        options,
        data=data,
        tests=test,
        trials=trials,
        budget=budget,
        reading=reading.settings,
    )
    if dry_run:
        from idiomsearch.search.dry_run import dry_run as check

        status_view.print_dry_run(check(loaded, experiment, options), as_json=as_json)
        return
    if dashboard or port is not None:
        options.require_ray("--dashboard", 'Run "idiomsearch dashboard EXPERIMENT" beside it.')
        from idiomsearch.report.server.access import free_port
        from idiomsearch.report.server.serve import serve_dashboard
        from idiomsearch.search.ray.private import keep_serve_on_loopback
        from idiomsearch.search.ray.session import cluster_address

        private = cluster_address(run.address) is None
        if private:
            free_port("127.0.0.1", port)  # refused now, and not once Ray is up
        serve = functools.partial(
            serve_dashboard,
            [str(experiment.root)],
            port=port,
            for_a_search=True,
            ray_ends_too=private,
            prepare_replica=keep_serve_on_loopback,
        )
        options = replace(options, alongside=lambda url: serve(ray_dashboard=url))

    from idiomsearch.search.run import run_search

    status_view.print_ending(experiment, run_search(loaded, experiment, options), as_json=as_json)
