"""`idiomsearch score`."""

import json
from typing import Annotated

import typer

from idiomsearch.cli.data_options import TableFlags


def score(
    predictions: Annotated[
        str,
        typer.Argument(metavar="PREDICTIONS", help="A submission, or any file of predictions."),
    ],
    gold: Annotated[str, typer.Argument(metavar="GOLD", help="A file with the true labels.")],
    *,
    reading: TableFlags,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
) -> None:
    """Score predictions against gold labels.

    It prints macro F1 by setting and language. Both files must have the same rows, which are joined
    by ID, or without IDs by their sentences.

    \b
    Example:
      idiomsearch score dev.zip semeval2022/Data/dev_gold.csv
    """
    from idiomsearch.cli.terminal import console, drawn
    from idiomsearch.evaluation.files import score_file
    from idiomsearch.tables.table import Number, Table

    scores = score_file(predictions, gold, reading.settings())
    if as_json:
        print(json.dumps({"scores": scores}, indent=1))
        return
    for result in scores:
        counts = result["rows_by_language"] | {"all": result["rows"]}
        f1 = result["by_language"] | {"all": result["f1"]}
        rows = [(name, count, Number(f1[name], ".4f")) for name, count in counts.items()]
        if result["setting"]:
            print(("\n" if result is not scores[0] else "") + result["setting"])
        console().print(drawn(Table("", "", ["Language", "Rows", "Macro F1"], rows)))
        if result["low"] is not None:
            print(f"95% interval by expression: {result['low']:.4f} to {result['high']:.4f}")
    for caveat in dict.fromkeys(caveat for result in scores for caveat in result["caveats"]):
        print(f"- {caveat}")
