"""Options that several commands share. Those that go together are a dataclass."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from idiomsearch.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from idiomsearch.config.data import DataSettings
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
DataOption = Annotated[
    list[str] | None,
    typer.Option(
        "--data",
        metavar="PATH",
        help="The shared task's folder, a folder of splits, or one file. "
        "Repeat it to join corpora.",
    ),
]
TestOption = Annotated[
    list[str] | None,
    typer.Option(
        "--test",
        metavar="FILE",
        help="A labelled file that is only scored, under its own name. Repeatable.",
    ),
]


@dataclass(frozen=True)
class RunFlags:
    """The options of every command that trains."""

    time_limit: Annotated[
        str | None, typer.Option(metavar="2h", help="Stop within this time, such as 1h30m.")
    ] = None
    code: CodeOption = None
    address: Annotated[
        str | None, typer.Option(metavar="RAY", help="A Ray cluster to join: auto or HOST:PORT.")
    ] = None
    executor: Annotated[
        str | None,
        typer.Option(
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


@dataclass(frozen=True)
class TableFlags:
    """How to read any file of rows."""

    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=NAME",
            help="Name the column for a role: mwe (the expression), target (its sentence), label, "
            "id, language, previous, next, split, spans, start, end, tokens or prediction. "
            "An empty NAME ignores that role. Repeatable.",
        ),
    ] = None
    no_header: Annotated[
        bool,
        typer.Option(
            "--no-header", help="There is no header row: write --column ROLE=NUMBER, from 1."
        ),
    ] = False
    label: Annotated[
        list[str] | None,
        typer.Option(
            metavar="VALUE=idiomatic|literal|skip",
            help="What a label value means, or skip to leave its rows out. Repeatable.",
        ),
    ] = None
    encoding: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For text that isn't UTF-8, UTF-16 or Windows-1252."),
    ] = None

    def settings(self, base: "DataSettings | None" = None) -> "DataSettings":
        """`base` with the options that were given. Columns and labels add to those it has."""
        from idiomsearch.config.data import DataSettings, LabelMeaning, MissingSpan, SpanFormat
        from idiomsearch.data.files.columns import ROLES

        base = base or DataSettings()
        columns, labels = dict(base.columns), dict(base.labels)
        for text in self.column or []:
            role, equals, name = text.partition("=")
            if not equals:
                raise InputError(
                    f"--column {text}: write ROLE=NAME, as in --column target=sentence."
                )
            columns[one_of("--column", role, ROLES)] = name.strip()
        given: dict[str, Any] = {}
        for text in self.label or []:
            value, equals, usage = (part.strip() for part in text.rpartition("="))
            if not equals or (not value and usage != "skip"):
                raise InputError(f"--label {text}: write VALUE=USAGE, as in --label 1=idiomatic.")
            usage = one_of("--label", usage, get_args(LabelMeaning))
            if given.setdefault(value, usage) != usage:
                raise InputError(f'--label: "{value}" is given both meanings. Keep one.')
        changes = {
            name: value for name, value in vars(self).items() if value and name in dict(base)
        }
        for name, choices in {"span_format": SpanFormat, "missing_span": MissingSpan}.items():
            if name in changes:
                option = "--" + name.replace("_", "-")
                changes[name] = one_of(option, changes[name], get_args(choices))
        return base.model_copy(update=changes | {"columns": columns, "labels": labels | given})


@dataclass(frozen=True)
class SentenceFlags(TableFlags):
    span_format: Annotated[
        str | None,
        typer.Option(
            metavar="FORM",
            help="Use the file's own spans: characters, token_marks, token_indices, text, or "
            "inline for tags in the sentence.",
        ),
    ] = None
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="The language of rows that name none.")
    ] = None


@dataclass(frozen=True)
class CorpusFlags(SentenceFlags):
    missing_span: Annotated[
        str | None,
        typer.Option(
            metavar="stop|skip|sentence",
            help="Where the expression isn't found: stop, skip the row, or use the whole sentence.",
        ),
    ] = None


def one_of(option: str, word: str, choices: Sequence[str]) -> str:
    choice = word.strip().lower().replace("-", "_")
    if choice not in choices:
        raise InputError(f'{option}: unknown "{word}". {did_you_mean(choice, choices)}')
    return choice


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """A command takes a dataclass as one parameter, and Typer needs one for each of its fields."""
    groups, flat = {}, list[inspect.Parameter]()
    for parameter in inspect.signature(command).parameters.values():
        if isinstance(group := parameter.annotation, type) and is_dataclass(group):
            groups[parameter.name] = group
            flat += inspect.signature(group).parameters.values()
        else:
            flat.append(parameter)

    @functools.wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    vars(run)["__signature__"] = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
