"""How large each split is, for the line that a search begins with."""

import pyarrow as pa

from idiomsearch.data.examples import DEV, HOLDOUT, TRAIN


def describe_splits(examples: pa.Table, hold_out_dev: bool = False) -> str:
    """Such as "train: 4,491 rows of 236 expressions; dev: 739 rows of 50 expressions"."""
    counted = examples.group_by("split", use_threads=False).aggregate(
        [("id", "count"), ("expression", "count_distinct"), ("fold", "count_distinct")]
    )
    shown = {DEV: TRAIN, HOLDOUT: "held-out dev"} if hold_out_dev else {}
    return "; ".join(
        f"{shown.get(split, split)}: {rows:,} rows of {expressions:,} expressions"
        + f" in {folds} folds" * (folds > 1)
        for split, rows, expressions, folds in zip(*counted.to_pydict().values(), strict=True)
    )
