"""`idiomsearch search`"""

import functools
from typing import Annotated

import typer

from idiomsearch.cli import data_options as data_
from idiomsearch.cli import options as shared


def search(
    space: shared.SpaceArgument,
    data: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="The official folder, a folder of splits, or one file."),
    ] = None,
    out: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="The experiment's folder. Default: experiments/SPACE."),
    ] = None,
    trials: Annotated[
        int | None, typer.Option(min=1, help="Proposals in all. Raise it to extend a search.")
    ] = None,
    time_limit: shared.TimeLimitOption = None,
    assignments: shared.SetOption = None,
    address: shared.AddressOption = None,
    executor: shared.ExecutorOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check data and models, and estimate time and disk.")
    ] = False,
    dashboard: Annotated[
        bool, typer.Option("--dashboard", help="Serve the results dashboard during the search.")
    ] = False,
    column: data_.ColumnOption = None,
    no_header: data_.NoHeaderOption = False,
    label: data_.LabelOption = None,
    span_format: data_.SpanFormatOption = None,
    missing_span: data_.MissingSpanOption = None,
    language: data_.LanguageOption = None,
    encoding: data_.EncodingOption = None,
    as_json: shared.JsonOption = False,
) -> None:
    """Run, resume or extend a search, and build its ensemble.

    Example: idiomsearch search quick --data semeval2022 --set epochs=2
    """
    from idiomsearch.search.options import RunOptions

    options = RunOptions(address=address, executor=executor, time_limit=time_limit)

    from idiomsearch.cli import status_view
    from idiomsearch.config.space_file import load_space, parse_overrides
    from idiomsearch.experiment.folder import experiment_for

    loaded = load_space(space, parse_overrides(assignments or []), data=data, trials=trials)
    settings = data_.data_settings(
        loaded.data,
        column,
        label,
        span_format,
        missing_span,
        language,
        encoding,
        no_header=no_header,
    )
    loaded = loaded.model_copy(update={"data": settings})
    experiment = experiment_for(space, out)
    if dry_run:
        from idiomsearch.search.dry_run import dry_run as check

        status_view.print_dry_run(check(loaded, experiment, options), as_json=as_json)
        return
    if dashboard:
        from dataclasses import replace

        from idiomsearch.report.server.serve import serve_dashboard

        serve = functools.partial(serve_dashboard, [str(experiment.root)])
        options = replace(options, alongside=lambda url: serve(ray_dashboard=url))

    from idiomsearch.search.run import require_result, run_search

    finished = run_search(loaded, experiment, options)
    status_view.print_status(experiment, as_json=as_json)
    require_result(experiment, finished)
