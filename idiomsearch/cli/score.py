import json
from typing import Annotated

import typer

from idiomsearch.cli.options import SentenceFlags
from idiomsearch.errors import some


def score(
    predictions: Annotated[
        str,
        typer.Argument(metavar="PREDICTIONS", help="Any file of predictions, or what find wrote."),
    ],
    gold: Annotated[str, typer.Argument(metavar="GOLD", help="A file with the true labels.")],
    model: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="For spans: score what this model has seen apart."),
    ] = None,
    *,
    reading: SentenceFlags,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
) -> None:
    """Score predictions against gold labels.

    It prints macro F1 by setting and language. Both files must have the same rows, which are joined
    by ID, or without IDs by their sentences. For what find wrote, or a file of tagged tokens, it
    prints the precision, recall and F1 of the idioms' spans.

    \b
    Example:
      idiomsearch score dev.zip semeval2022/Data/dev_gold.csv
    """
    from idiomsearch.cli.terminal import console, drawn
    from idiomsearch.evaluation.files import score_file
    from idiomsearch.evaluation.spans import has_spans_to_score, score_spans
    from idiomsearch.inference.spec import exposure_of, open_spec
    from idiomsearch.storage import Location
    from idiomsearch.tables.table import Number, Table

    files, settings = (Location(predictions), Location(gold)), reading.settings()
    if has_spans_to_score(*files, settings):
        exposure = exposure_of(open_spec(model, models=False)) if model else None
        found = score_spans(*files, settings, exposure)
        if as_json:
            print(json.dumps(found, indent=1))
            return
        names = ["Match", "Expressions", "Found", "Gold", "Right", "Precision", "Recall", "F1"]
        cells = [
            [Number(v) if isinstance(v, float) else v for v in s.values()] for s in found["spans"]
        ]
        console().print(drawn(Table("", "", names, cells)))
        if others := found["other_kinds"]:
            print(f"Not counted as idioms: {some(others, 20)}. --label KIND=idiomatic adds one.")
        return
    scores = score_file(predictions, gold, settings)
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
