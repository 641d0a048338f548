"""Options that several commands share. Those for reading data are in `data_options`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from idiomsearch.search.options import RunOptions

SpaceArgument = Annotated[str, typer.Argument(help="A YAML file, or a bundled space's name.")]
ExperimentsArgument = Annotated[
    list[str],
    typer.Argument(
        metavar="EXPERIMENT... [PREDICTIONS]...",
        help="Experiments' folders, running or finished, and files of other systems' predictions.",
    ),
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
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace the file of --out.")]
EnsembleOption = Annotated[
    str, typer.Option("--ensemble", metavar="NAME", help="Which of the experiment's ensembles.")
]
ModelEnsembleOption = Annotated[
    str | None,
    typer.Option("--ensemble", metavar="NAME", help="Which of an experiment's ensembles."),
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


@dataclass(frozen=True)
class RunFlags:
    """The options of every command that trains."""

    time_limit: Annotated[
        str | None,
        typer.Option("--time-limit", metavar="2h", help="Stop within this time, such as 1h30m."),
    ] = None
    code: CodeOption = None
    address: Annotated[
        str | None,
        typer.Option("--address", metavar="RAY", help="A Ray cluster to join: auto or HOST:PORT."),
    ] = None
    executor: Annotated[
        str | None,
        typer.Option(
            "--executor",
            metavar="warm|train|inline",
            help="warm reuses workers, and is the default on one machine. "
            "train uses Ray Train, and is the default on a cluster. "
            "inline trains in this process, with no Ray, and is the default for a short budget.",
        ),
    ] = None

    def options(self, **more: Any) -> "RunOptions":
        """Call this before the slow imports, since the time limit counts from here."""
        from idiomsearch.config.own_code import Code
        from idiomsearch.search.options import RunOptions

        more["code"] = Code.load(self.code)
        return RunOptions(**vars(self) | more)
