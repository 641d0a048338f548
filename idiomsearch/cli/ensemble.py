from typing import Annotated, Any, get_args

import typer

from idiomsearch.cli.options import CodeOption, TableFlags, one_of
from idiomsearch.config.ensemble import Method, Rule
from idiomsearch.errors import InputError

_METHODS = ("auto", *get_args(Method))


def ensemble(
    experiments: Annotated[
        list[str],
        typer.Argument(
            metavar="EXPERIMENT...",
            help="Experiments on the same data. The first stores the ensemble. "
            "The others may also be files of predictions.",
        ),
    ],
    name: Annotated[
        str, typer.Option(help="What to call it. An earlier one of this name is replaced.")
    ] = "default",
    method: Annotated[
        str | None,
        typer.Option(help=f"How to combine them: {', '.join(_METHODS[:-1])} or {_METHODS[-1]}."),
    ] = None,
    rule: Annotated[
        list[str] | None,
        typer.Option(help="Apply a rule: one_shot, capitalised, pool, or none. Repeatable."),
    ] = None,
    top: Annotated[
        int | None, typer.Option(min=1, help="Take this many of the best trials.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(min=0, max=1, help="Take the trials with at least this dev F1.")
    ] = None,
    max_gflops: Annotated[
        float | None,
        typer.Option(help="The most that all members may cost to predict one example."),
    ] = None,
    member: Annotated[
        list[str] | None,
        typer.Option(help="Take this trial, FOLDER:TRIAL, configuration or file. Repeatable."),
    ] = None,
    neighbour: Annotated[
        list[str] | None,
        typer.Option(metavar="GL=PT", help="If GL has no dev data, use PT's members. Repeatable."),
    ] = None,
    estimate_folds: Annotated[
        int | None, typer.Option(min=2, max=100, help="How many folds give the estimated score.")
    ] = None,
    ensemble_seed: Annotated[
        int | None,
        typer.Option(min=0, max=2**31 - 1, help="The seed of the folds and the stacker."),
    ] = None,
    *,
    reading: TableFlags,
    code: CodeOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the record as JSON.")] = False,
) -> None:
    """Combine trials into an ensemble, and estimate its score.

    It uses their stored predictions, and loads no model. Options that you leave out come from the
    ensemble section of the first experiment's search space.
    --column, --no-header, --label and --encoding say how to read files of predictions.

    \b
    Example:
      idiomsearch ensemble experiments/quick --name stacked --method stacker --top 5
    """
    from idiomsearch.cli.terminal import print_ensemble
    from idiomsearch.config.own_code import Code
    from idiomsearch.ensemble.build import build_ensemble
    from idiomsearch.ensemble.candidates import open_given

    opened, files = open_given(experiments)
    stored = opened[0].manifest().space.ensemble
    given: dict[str, Any] = {
        "top_members": top,
        "member_threshold": threshold,
        "max_gflops": max_gflops,
        "members": member or None,
        "estimate_folds": estimate_folds,
        "ensemble_seed": ensemble_seed,
        "neighbours": dict(stored.neighbours),
    }
    if method is not None:
        given["method"] = one_of("--method", method, _METHODS)
    if rule:
        rules = [one_of("--rule", word, ["none", *get_args(Rule)]) for word in rule]
        given["rules"] = [word for word in rules if word != "none"]
    if threshold is not None and not 0 <= threshold <= 1:  # NaN passes the option's own check
        raise InputError(f"--threshold {threshold}: give a number from 0 to 1.")
    if max_gflops is not None and not 0 < max_gflops < float("inf"):
        raise InputError(f"--max-gflops {max_gflops}: give a number above 0.")
    for pair in neighbour or ():
        language, _, other = (word.strip().upper() for word in pair.partition("="))
        if not language or not other:
            raise InputError(f"--neighbour {pair}: write two languages, as in --neighbour GL=PT.")
        given["neighbours"][language] = other

    settings = stored.changed({key: value for key, value in given.items() if value is not None})
    record = build_ensemble(opened, settings, name, files, reading.settings(), Code.load(code))
    print_ensemble(record, as_json=as_json)
