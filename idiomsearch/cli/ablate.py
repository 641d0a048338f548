from typing import Annotated

import typer

from idiomsearch.cli import options as shared


def ablate(
    experiment: Annotated[str, typer.Argument(help="The experiment to add the trials to.")],
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="ID", help="A configuration or trial. Default: the best."),
    ] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE",
            help="A change, or a list of values, in place of the usual changes. Repeatable.",
        ),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Add no trials, and finish those that are left.")
    ] = False,
    assignments: shared.ResourcesOption = None,
    *,
    run: shared.RunFlags,
    as_json: shared.JsonOption = False,
) -> None:
    """Change one thing at a time, and test each difference.

    It takes out each feature and relatedness, and changes the context and the head, on the same
    seeds and folds. The leaderboard and the ensembles stay as they are.

    \b
    Examples:
      idiomsearch ablate experiments/quick
      idiomsearch ablate experiments/quick --vary "train_share=[0.125, 0.25, 0.5]"
    """
    options = run.options()

    from idiomsearch.cli.terminal import print_tables
    from idiomsearch.config.space_file import parse_overrides
    from idiomsearch.evaluation.systems import Systems
    from idiomsearch.experiment.folder import ExperimentFolder
    from idiomsearch.search import ablation
    from idiomsearch.tables.ablation import ablation_tables, learning_curve

    varied = [parse_overrides([each], "--vary") for each in vary or ()]
    opened, resources = ExperimentFolder.open(experiment), parse_overrides(assignments or [])
    ablation.ablate(opened, start, None if resume else varied, options, resources)
    home, trials = Systems(opened), opened.trials()
    print_tables([*ablation_tables(home, trials), learning_curve(home, trials)], as_json=as_json)
