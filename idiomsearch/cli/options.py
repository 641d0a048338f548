"""Options that several commands share. Those for reading data are in `data_options`."""

from typing import Annotated

import typer

SpaceArgument = Annotated[str, typer.Argument(help="A YAML file, or a bundled space's name.")]
ExperimentsArgument = Annotated[
    list[str],
    typer.Argument(metavar="EXPERIMENT...", help="Experiments' folders, running or finished."),
]
SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change a key of the search space. Repeatable."
    ),
]
ReviseOption = Annotated[
    bool, typer.Option("--revise", help="Change an experiment's space, and keep its trials.")
]
AddressOption = Annotated[
    str | None,
    typer.Option("--address", metavar="RAY", help="A Ray cluster to join: auto or HOST:PORT."),
]
ExecutorOption = Annotated[
    str | None,
    typer.Option(
        "--executor",
        metavar="warm|train",
        help="warm reuses workers, and is the default on one machine. "
        "train uses Ray Train, and is the default on a cluster.",
    ),
]
TimeLimitOption = Annotated[
    str | None,
    typer.Option("--time-limit", metavar="2h", help="Stop within this time, such as 1h30m."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
EnsembleOption = Annotated[
    str, typer.Option("--ensemble", metavar="NAME", help="Which of the experiment's ensembles.")
]
ResourcesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change a key of resources, such as gpus=0. Repeatable."
    ),
]
TrustOption = Annotated[
    bool,
    typer.Option("--trust-remote-code", help="Let a model that brings its own code run it."),
]
CodeOption = Annotated[
    list[str] | None,
    typer.Option(
        "--code",
        metavar="FILE",
        help="A Python file with your own heads, features, losses or metrics.",
    ),
]
