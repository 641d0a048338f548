from typing import Annotated

import typer

from idiomsearch.cli import options as shared
from idiomsearch.cli.predict import row_progress

_Model = Annotated[str | None, typer.Option(metavar="MODEL", help="An experiment or an export.")]
_Ensemble = Annotated[
    str | None, typer.Option(metavar="NAME", help="The ensemble for this setting alone.")
]


def submission(
    data: Annotated[str, typer.Option(metavar="DIR", help="The shared task's folder.")],
    split: Annotated[str, typer.Option(metavar="dev|eval|test", help="What to predict.")],
    out: Annotated[str, typer.Option(metavar="FILE.zip", help="The zip to upload.")],
    zero_shot: _Model = None,
    one_shot: _Model = None,
    ensemble: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which ensemble of each experiment.")
    ] = None,
    zero_shot_ensemble: _Ensemble = None,
    one_shot_ensemble: _Ensemble = None,
    *,
    force: shared.ForceOption = False,
    reading: shared.TableFlags,
    code: shared.CodeOption = None,
    trust_remote_code: shared.TrustOption = False,
    as_json: shared.JsonOption = False,
) -> None:
    """Write and check a submission to SemEval-2022 Task 2.

    It is the zip of Subtask A, for the zero-shot setting, the one-shot setting or both.

    \b
    Example:
      idiomsearch submission --zero-shot experiments/quick --one-shot experiments/one-shot \\
          --data semeval2022 --split test --out test.zip
    """
    from idiomsearch.config.own_code import Code
    from idiomsearch.inference.submission import Entry, write_submission
    from idiomsearch.outputs import output_file

    output_file(out, [".zip"], [data], force=force)
    given = {
        "zero_shot": (zero_shot, zero_shot_ensemble),
        "one_shot": (one_shot, one_shot_ensemble),
    }
    entries = {
        setting: Entry(path, name or ensemble) for setting, (path, name) in given.items() if path
    }
    with row_progress() as progress:
        result = write_submission(
            entries,
            data,
            split.lower(),
            out,
            reading=reading.settings,
            trust_remote_code=trust_remote_code,
            code=Code.load(code),
            progress=progress,
        )
    if as_json:
        print(result.model_dump_json(indent=1))
        return
    print(f"Wrote and checked {out}: {result.rows:,} rows.")
    if result.guessed:
        print(
            f"Guessed the labels of {result.guessed:,} of {result.examples:,} examples from the "
            "whole sentence, as their expression is not found."
        )
    for setting in given:
        if (entry := result.entries.get(setting)) is None:
            print(f"{setting}: not entered, so its labels are empty")
            continue
        source = "stored predictions" if entry.from_stored_predictions else "predicted now"
        rules = ", ".join(entries[setting].ensemble.rules.applied) or "none"
        print(
            f"{setting}: {entry.idiomatic:,} of {result.examples:,} idiomatic, by the ensemble "
            f'"{entry.ensemble}" of {entry.model} ({source}; rules: {rules})'
        )
