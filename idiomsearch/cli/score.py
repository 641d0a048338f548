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
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from idiomsearch.evaluation.files import score_file

    scores = score_file(predictions, gold, reading.settings())
    if as_json:
        print(json.dumps({"scores": scores}, indent=1))
        return
    for result in scores:
        numbers = Column("Rows", justify="right"), Column("Macro F1", justify="right")
        table = Table("Language", *numbers, box=None, pad_edge=False)
        for language, f1 in result["by_language"].items():
            table.add_row(Text(language), f"{result['rows_by_language'][language]:,}", f"{f1:.4f}")
        table.add_row("all", f"{result['rows']:,}", f"{result['f1']:.4f}", style="bold")
        if result["setting"]:
            print(("\n" if result is not scores[0] else "") + result["setting"])
        Console().print(table)
        if result["low"] is not None:
            print(f"95% interval by expression: {result['low']:.4f} to {result['high']:.4f}")
    for caveat in dict.fromkeys(caveat for result in scores for caveat in result["caveats"]):
        print(f"- {caveat}")
