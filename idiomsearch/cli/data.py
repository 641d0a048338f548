"""`idiomsearch data`: download, check and convert data."""

import json
from typing import Annotated

import typer

from idiomsearch.cli.options import CorpusFlags, ForceOption, JsonOption, with_groups

app = typer.Typer(no_args_is_help=True, help="Download, check and convert data.")


@app.command()
def fetch(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="Where to put the files.")],
    mirror: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Download from this copy of the task's folder SubTaskA."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Download and verify the data of SemEval-2022 Task 2, Subtask A.

    Example: idiomsearch data fetch semeval2022
    """
    from idiomsearch.data.files import semeval

    new = semeval.fetch(
        folder,
        mirror or semeval.SOURCE,
        on_download=lambda name: typer.echo(f"Downloading {name}", err=True),
    )
    if as_json:
        print(json.dumps({"folder": folder, "commit": semeval.COMMIT, "downloaded": new}))
    else:
        print(f"{folder}: {len(semeval.SHA256)} files verified, {len(new)} of them downloaded.")
        print(f"They are under GPL-3.0, from github.com/{semeval.REPOSITORY}.")


@app.command()
@with_groups
def check(
    path: Annotated[str, typer.Argument(metavar="PATH", help="A file, a folder, or `sample`.")],
    *,
    reading: CorpusFlags,
    one_shot: Annotated[
        bool, typer.Option("--one-shot", help="Check the one-shot setting.")
    ] = False,
    backbone: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Count tokens with this model's tokenizer."),
    ] = None,
    max_length: Annotated[int, typer.Option(min=3, help="The most tokens in an input.")] = 256,
    as_json: JsonOption = False,
) -> None:
    """Show how a corpus is read, and list its doubtful rows.

    Example: idiomsearch data check corpus.xlsx --label 1=idiomatic --label 0=literal
    """
    from idiomsearch.cli.data_view import check_as_json, print_check
    from idiomsearch.config.data import DataSettings
    from idiomsearch.data.findings import TokenCounter, check_data, estimate_tokens

    settings = reading.settings(DataSettings(setting="one_shot" if one_shot else "zero_shot"))
    count: TokenCounter = estimate_tokens
    if backbone is not None:
        from idiomsearch.models.backbone import Backbone

        count = Backbone.pin(backbone).count_tokens
    result = check_data(path, settings, max_length=max_length, count_tokens=count)
    if as_json:
        print(json.dumps(check_as_json(result, max_length, backbone), indent=2))
    else:
        print_check(result, settings, max_length, backbone)


@app.command()
@with_groups
def convert(
    path: Annotated[str, typer.Argument(metavar="FILE", help="A file, a folder, or `sample`.")],
    out: Annotated[str, typer.Option(metavar="FILE", help="A .parquet or .jsonl file to write.")],
    *,
    reading: CorpusFlags,
    one_shot: Annotated[
        bool, typer.Option("--one-shot", help="Include the shared task's one-shot files.")
    ] = False,
    force: ForceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Write a corpus as it is read, with its spans. Label 0 is idiomatic.

    Example: idiomsearch data convert corpus.csv --column target=Frase --out corpus.jsonl
    """
    from idiomsearch.config.data import DataSettings
    from idiomsearch.data.conversion import convert as convert_examples

    settings = reading.settings(DataSettings(setting="one_shot" if one_shot else "zero_shot"))
    missing_span = settings.missing_span if reading.missing_span else None
    rows = convert_examples(path, out, settings, missing_span, force=force)
    print(json.dumps({"out": out, "rows": rows}) if as_json else f"Wrote {rows:,} rows to {out}.")
