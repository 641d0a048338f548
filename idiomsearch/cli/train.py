from typing import Annotated

import typer

from idiomsearch.cli import options as shared


def train(
    out: Annotated[str, typer.Option(metavar="DIR", help="The experiment's folder.")],
    space: Annotated[
        str | None,
        typer.Argument(help="A search space to take values from. Without one, the defaults."),
    ] = None,
    data: shared.DataOption = None,
    test: shared.TestOption = None,
    assignments: shared.SetOption = None,
    revise: shared.ReviseOption = False,
    *,
    run: shared.RunFlags,
    reading: shared.CorpusFlags,
    as_json: shared.JsonOption = False,
) -> None:
    """Train one configuration, on one seed or several. The result is an ordinary experiment.

    \b
    Example:
      idiomsearch train --data semeval2022 --out mine --set epochs=2 --set "seeds=[0, 1, 2]"
    """
    options = run.options(revise=revise)

    from idiomsearch.cli.status_view import print_ending
    from idiomsearch.config.space_file import parse_overrides
    from idiomsearch.search.arguments import one_configuration, open_search
    from idiomsearch.search.run import run_search

    overrides, settings = parse_overrides(assignments or []), reading.settings
    loaded, experiment, options = open_search(
        space or {}, out, overrides, options, data=data, tests=test, reading=settings
    )
    problem = run_search(one_configuration(loaded), experiment, options)
    print_ending(experiment, problem, as_json=as_json)
