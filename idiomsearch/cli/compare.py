from typing import Annotated

import typer

from idiomsearch.cli.options import JsonOption, TableFlags


def compare(
    systems: Annotated[
        list[str],
        typer.Argument(
            metavar="SYSTEM SYSTEM...",
            help="EXPERIMENT, EXPERIMENT:ENSEMBLE, EXPERIMENT:TRIAL, EXPERIMENT:CONFIGURATION, or "
            "a file of labels or probabilities.",
        ),
    ],
    split: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The set to compare on. Default: a test set, or else the one that chose.",
        ),
    ] = None,
    gold: Annotated[
        str | None, typer.Option(metavar="FILE", help="The true labels of the rows to compare on.")
    ] = None,
    *,
    reading: TableFlags,
    as_json: JsonOption = False,
) -> None:
    """Test whether one system is better than another.

    They are compared on the rows that they share.
    --column, --no-header, --label and --encoding say how to read the files.

    \b
    Example:
      idiomsearch compare experiments/quick experiments/heads:t0003 theirs.csv
    """
    from idiomsearch.report import comparison

    result = comparison.compare(systems, split=split, gold=gold, reading=reading.settings())
    if as_json:
        print(result.model_dump_json(indent=1))
        return
    for pair in result.pairs:
        print(f"On {pair.split}, {pair.rows:,} rows, macro F1:")
        print(f"  {pair.first_f1:6.3f}  {pair.first}\n  {pair.second_f1:6.3f}  {pair.second}")
        test = ""
        if pair.interval:
            low, high = pair.interval
            test = f", 95% interval {low:+z.3f} to {high:+z.3f}, p = {pair.p:.3g}"
            if len(result.pairs) > 1:
                test += f" ({pair.corrected_p:.3g} with Holm's correction)"
        print(f"  {pair.difference:+z.3f}  difference{test}\n{pair.verdict}\n")
    for caveat in result.caveats:
        print(f"- {caveat}")
