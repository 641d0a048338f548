"""The options of every command that reads examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from idiomsearch.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from idiomsearch.config.data import DataSettings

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
class TableFlags:
    """How to read any file of rows."""

    column: Annotated[
        list[str] | None,
        typer.Option(
            "--column",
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
            "--label",
            metavar="VALUE=idiomatic|literal|skip",
            help="What a label value means, or skip to leave its rows out. Repeatable.",
        ),
    ] = None
    encoding: Annotated[
        str | None,
        typer.Option(
            "--encoding", metavar="NAME", help="For text that isn't UTF-8, UTF-16 or Windows-1252."
        ),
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
            "--span-format",
            metavar="FORM",
            help="Use the file's own spans: characters, token_marks, token_indices, text, or "
            "inline for tags in the sentence.",
        ),
    ] = None
    language: Annotated[
        str | None,
        typer.Option("--language", metavar="CODE", help="The language of rows that name none."),
    ] = None


@dataclass(frozen=True)
class CorpusFlags(SentenceFlags):
    missing_span: Annotated[
        str | None,
        typer.Option(
            "--missing-span",
            metavar="stop|skip|sentence",
            help="Where the expression isn't found: stop, skip the row, or use the whole sentence.",
        ),
    ] = None


def one_of(option: str, word: str, choices: Sequence[str]) -> str:
    choice = word.strip().lower().replace("-", "_")
    if choice not in choices:
        raise InputError(f'{option}: unknown "{word}". {did_you_mean(choice, choices)}')
    return choice
