"""What `data check` prints."""

from typing import Any

from idiomsearch.cli.terminal import console, drawn
from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import LABELLED_SPLITS, name_rows
from idiomsearch.data.findings import FINDINGS, DataCheck
from idiomsearch.errors import and_more
from idiomsearch.tables.table import Table

_EXPRESSIONS_SHOWN = 15


def check_as_json(result: DataCheck, max_length: int, backbone: str | None) -> dict[str, Any]:
    return {
        **result.totals,
        "files": result.files,
        "counts": result.counts,
        "max_length": max_length,
        "tokenizer": backbone,
        "obstacles": result.obstacles,
        "not_found_by_expression": result.not_found,
        "findings": {
            kind: {
                "count": len(rows),
                "rows": [{key: row[key] for key in ("file", "row", "id", "mwe")} for row in rows],
            }
            for kind, rows in result.findings.items()
        },
    }


def print_check(
    result: DataCheck, settings: DataSettings, max_length: int, backbone: str | None
) -> None:
    for file in result.files:
        print(file["file"] + (f" ({file['split']})" if file["split"] else ""))
        for name in ("columns", "labels"):
            if file[name]:
                print(f"  {name:8} {', '.join(map('='.join, file[name].items()))}")
        if file["unused_columns"]:
            print(f"  unused   {', '.join(name or '(no name)' for name in file['unused_columns'])}")
    print()
    names = ["split", "language", *result.totals]
    parts = [*result.counts, {"split": "all read", "language": "", **result.totals}]
    rows = [[part[name] if part[name] != "" else "-" for name in names] for part in parts]
    console().print(drawn(Table("", "", names, rows)))
    print("\nRows where")
    for kind, found in result.findings.items():
        print(f"{len(found):7,}  {FINDINGS[kind]}")
        if found:
            print(f"{'':9}  {name_rows(found, limit=6)}")
    if result.not_found:
        print("\nRows not found, by expression")
        # An expression that loses most of its rows matters more than one that loses a few of many.
        worst = sorted(result.not_found, key=lambda e: -(e["not_found"] ** 2) / e["rows"])
        for entry in worst[:_EXPRESSIONS_SHOWN]:
            print(f"{entry['not_found']:7,} of {entry['rows']:<6,} {entry['mwe']}")
        if more := and_more(len(worst) - _EXPRESSIONS_SHOWN):
            print(f"{'':6}{more}")
    method = f"by the tokenizer of {backbone}" if backbone else "estimated (--backbone counts them)"
    print(f"\nThe length limit is {max_length} tokens, {method}. --json lists every row.")
    for obstacle in result.obstacles:
        print(f"A search would stop: {obstacle}")
    lost = any(row["split"] in LABELLED_SPLITS for row in result.findings["span_not_found"])
    if lost and settings.missing_span == "stop":
        print(
            f"A search would stop at the expressions that are not found. {result.language_advice}"
            "Mend those rows, or add --missing-span skip or --missing-span sentence."
        )
    elif result.language_advice:
        print(result.language_advice.strip())
