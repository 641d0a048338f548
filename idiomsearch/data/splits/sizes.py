"""How large each split is, for the line that a search begins with."""

import pyarrow as pa

from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import DEV, HOLDOUT
from idiomsearch.errors import count_of


def shown_split(split: str, settings: DataSettings) -> str:
    """A stored split's name for the user, whose own dev may be the stored `holdout`."""
    if split == DEV and settings.folds:
        return "cross-validation"
    if settings.hold_out_dev:
        return {DEV: settings.chosen_on, HOLDOUT: "held-out dev"}.get(split, split)
    return split


def describe_splits(examples: pa.Table, settings: DataSettings) -> str:
    """Such as "train: 4,491 rows of 236 expressions; dev: 739 rows of 50 expressions"."""
    counted = examples.group_by("split", use_threads=False).aggregate(
        [("id", "count"), ("expression", "count_distinct"), ("fold", "count_distinct")]
    )
    return "; ".join(
        f"{shown_split(split, settings)}: {count_of(rows, 'row')} of "
        f"{count_of(expressions, 'expression')}" + f" in {folds} folds" * (folds > 1)
        for split, rows, expressions, folds in zip(*counted.to_pydict().values(), strict=True)
    )
