"""What is wrong with the splits, as they were given or made."""

import logging
from collections import Counter

from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import DEV, HOLDOUT, TRAIN, Example, rows_of
from idiomsearch.data.files.labels import LABEL_NAMES
from idiomsearch.errors import InputError

logger = logging.getLogger("idiomsearch")


def report_unused_labels(examples: list[Example], has_dev: bool, place: str) -> None:
    """Warn of labelled splits that are only scored, as a misspelt "train" would be."""
    expected = (TRAIN, DEV, HOLDOUT, *(("test", "eval") if has_dev else ("test",)))
    counts = Counter(e["split"] for e in examples if e["label"] is not None)
    if unused := [f"{split} ({n:,})" for split, n in counts.items() if split not in expected]:
        logger.warning(
            f"{place}: the labelled rows of {', '.join(unused[:10])} are only scored. To train "
            "or select on them, name their split train or dev."
        )


def require_both_labels(examples: list[Example], settings: DataSettings, place: str) -> None:
    dev = rows_of(examples, DEV)
    if not dev:
        raise InputError(f"{place}: no rows are left for dev. Add examples of each expression.")
    trained = {e["label"] for e in rows_of(examples, TRAIN) + (dev if settings.folds else [])}
    if not trained:
        raise InputError(f"{place}: every training sentence is also in dev. Add other sentences.")
    if len(trained) < 2:
        raise InputError(
            f"{place}: every training row is {LABEL_NAMES[trained.pop()]}, so nothing can be "
            "learned. Add rows with the other label, and check any --label."
        )
    if len({(e.get("fold"), e["label"]) for e in dev}) < 2 * len({e.get("fold") for e in dev}):
        logger.warning(
            f"{place}: {'a fold' if settings.folds else 'dev'} has only one label, so its macro F1 "
            "says little. Add expressions with both usages."
        )
