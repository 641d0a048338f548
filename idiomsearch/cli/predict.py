import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from idiomsearch.cli import options as shared
from idiomsearch.errors import InputError, count_of

_LOG_SECONDS = 10


def predict(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="An experiment or an export.")],
    file: Annotated[str, typer.Argument(metavar="FILE", help="Sentences and their expressions.")],
    out: Annotated[
        str,
        typer.Option(metavar="FILE", help="A .csv, .tsv, .jsonl, .json, .parquet or .xlsx file."),
    ],
    ensemble: shared.ModelEnsembleOption = None,
    keep_columns: Annotated[
        bool, typer.Option("--keep-columns", help="Also write the input's other columns.")
    ] = False,
    *,
    force: shared.ForceOption = False,
    reading: shared.SentenceFlags,
    code: shared.CodeOption = None,
    trust_remote_code: shared.TrustOption = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the counts as JSON.")] = False,
) -> None:
    """Predict every row of a file, in its order. Label 0 is idiomatic.

    Labels that the file has are ignored.

    \b
    Example:
      idiomsearch predict models/quick sentences.csv --out predictions.csv
    """
    from idiomsearch.config.own_code import Code
    from idiomsearch.data.files.answers import holds_true_labels
    from idiomsearch.data.files.table import SPAN_ROLES, read_rows
    from idiomsearch.inference.files import predict_file
    from idiomsearch.inference.loaded_ensemble import LoadedEnsemble
    from idiomsearch.inference.spec import open_spec
    from idiomsearch.inference.writers import WRITERS
    from idiomsearch.outputs import output_file

    target = output_file(out, WRITERS, [file], force=force)
    spec = open_spec(model, ensemble)
    if target.exists() and holds_true_labels(target, spec.training.reading):
        raise InputError(f"{target}: it holds labelled data, so it stays. Give --out another name.")
    # The training language is assumed only later, with a warning.
    settings = reading.settings(spec.training.reading.model_copy(update={"language": None}))
    read_rows(file, settings, wanted=SPAN_ROLES)  # a mistake shows before PyTorch is loaded
    loaded = LoadedEnsemble(spec, trust_remote_code=trust_remote_code, code=Code.load(code))
    with row_progress() as progress:
        result = predict_file(
            loaded, file, out, settings, keep_columns=keep_columns, progress=progress
        )
    if as_json:
        print(result.model_dump_json(indent=1))
        return
    lost = (
        f" In {result.not_found:,} more, the expression is not found." if result.not_found else ""
    )
    print(f"Wrote {out}: {result.idiomatic:,} idiomatic and {result.literal:,} literal.{lost}")
    if result.decided_by:
        print("Decided by " + ", ".join(f"{by} ({n:,})" for by, n in result.decided_by.items()))


@contextmanager
def row_progress(verb: str = "Predicted", noun: str = "row") -> Iterator[Callable[[float], None]]:
    """A count of rows on standard error: live on a terminal, else a line every few seconds."""
    from rich.console import Console

    console, done = Console(stderr=True), 0.0
    began = logged = time.monotonic()

    def advance(rows: float) -> None:
        nonlocal done, logged
        done, now = done + rows, time.monotonic()
        line = f"{verb} {count_of(round(done), noun)} in {now - began:,.0f} s"
        status.update(line)
        if not console.is_terminal and now - logged >= _LOG_SECONDS:
            print(line, file=sys.stderr)
            logged = now

    with console.status("Starting") as status:
        yield advance
