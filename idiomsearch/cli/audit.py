import json
import shlex
from typing import Annotated

import typer

from idiomsearch.cli import options as shared

_OF_THE_SETS = {"setting", "folds", "seen_share", "hold_out_dev", "missing_span", "split_seed"}


def audit(
    experiment: Annotated[str, typer.Argument(help="A finished search of the corpus.")],
    out: Annotated[
        str, typer.Option(metavar="FILE", help="The sheet: .xlsx, .csv, .jsonl or .parquet.")
    ],
    force: shared.ForceOption = False,
    assignments: shared.ResourcesOption = None,
    *,
    run: shared.RunFlags,
    as_json: shared.JsonOption = False,
) -> None:
    """List the rows whose labels deserve a second look.

    They are ranked by models that didn't train on them. If the search had no folds, that takes
    three more trials. The sheet has every row with its label unchanged: correct it, and give it to
    --data.

    Example: idiomsearch audit experiments/quick --out audit.xlsx
    """
    options = run.options()

    from idiomsearch.config.safe_yaml import as_yaml
    from idiomsearch.config.space_file import parse_overrides
    from idiomsearch.data.examples import CHOSEN_ON, TRAINED_ON
    from idiomsearch.evaluation.audit import REASONS, audit_sheet, unbiased_probabilities
    from idiomsearch.evaluation.systems import Systems
    from idiomsearch.experiment.folder import ExperimentFolder
    from idiomsearch.inference.writers import WRITERS, write_tables
    from idiomsearch.outputs import output_file

    output_file(out, WRITERS, [], force=force)
    home = Systems(ExperimentFolder.open(experiment))
    data = home.space.data
    inputs = filter(None, [data.path, *data.tests, *(each.path for each in data.corpora.values())])
    file = output_file(out, WRITERS, inputs, force=force)
    probabilities = unbiased_probabilities(home)
    if not data.folds:
        from idiomsearch.search.cross_validation import cross_validated

        probabilities = cross_validated(home, options, parse_overrides(assignments or []))
    write_tables(file, iter([sheet := audit_sheet(home.examples, probabilities)]))
    reasons = sheet["Reasons"].to_pylist()
    counts = {reason: sum(reason in own for own in reasons) for reason in REASONS}
    notes = [
        "Test sets are not ranked: correcting only what a model disputes would raise its score."
    ]
    if left := len(home.examples.filter(TRAINED_ON | CHOSEN_ON)) - len(probabilities):
        notes.append(f"Nor are {left:,} rows that every model, or its backbone, was trained on.")
    if data.folds and not data.hold_out_dev:
        notes.append("The folds pooled train and dev, so the sheet calls them all train.")
    if data.max_rows:
        notes.append(f"The search, and so the sheet, has a sample of {data.max_rows:,} rows.")
    if as_json:
        totals = {"rows": len(sheet), "ranked": len(probabilities)}
        print(json.dumps({"out": str(file), **totals, "reasons": counts, "notes": notes}))
        return
    print(f"{file}: {len(sheet):,} rows, of which {len(probabilities):,} are ranked.")
    print(*(f"{count:7,}  {reason}" for reason, count in counts.items()), *notes, sep="\n")
    kept = data.model_dump(include=_OF_THE_SETS, exclude_defaults=True)
    kept |= {"folds": data.fold_count} if data.folds == "corpus" else {}
    again = ["search", "--data", out, "--span-format", "characters", "--out", "corrected"]
    again += [word for key, value in kept.items() for word in ("--set", f"{key}={as_yaml(value)}")]
    print(f"When you have corrected it, run: idiomsearch {shlex.join(again)}")
