"""What is wrong with the splits, as they were given or made."""

import logging
from collections import Counter

from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import DEV, HOLDOUT, TRAIN, Example, name_rows, rows_of
from idiomsearch.data.files.labels import LABEL_NAMES
from idiomsearch.data.splits.groups import sentence_key, spelling_families
from idiomsearch.errors import InputError

logger = logging.getLogger("idiomsearch")


def report_unused_labels(examples: list[Example], has_dev: bool, place: str) -> None:
    """Warn of labelled splits that are only predicted, as a misspelt "train" would be."""
    expected = (TRAIN, DEV, HOLDOUT, *(("test", "eval") if has_dev else ("test",)))
    counts = Counter(e["split"] for e in examples if e["label"] is not None)
    if unused := [f"{split} ({n:,})" for split, n in counts.items() if split not in expected]:
        logger.warning(
            f"{place}: the labelled rows of {', '.join(unused[:10])} are only predicted. To train "
            "or select on them, name their split train or dev."
        )


def report_given_leaks(examples: list[Example], settings: DataSettings, place: str) -> None:
    """Warn if the user's splits share sentences, or don't fit the zero- or one-shot setting."""
    sides = ((TRAIN, DEV), (HOLDOUT,)) if settings.folds else ((TRAIN,), (DEV, HOLDOUT))
    trained, scored = (rows_of(examples, *splits) for splits in sides)
    sentences = set(map(sentence_key, trained))
    if seen := [example for example in scored if sentence_key(example) in sentences]:
        logger.warning(
            f"{name_rows(seen)}: scored, though the sentence is also in training. The splits are "
            "kept as given, so the scores may be too high."
        )
    family = spelling_families(examples)
    families = {family[example["expression"]] for example in scored}
    shared = [example for example in trained if family[example["expression"]] in families]
    if settings.folds and settings.setting == "zero_shot":  # a corpus that trains every fold
        in_folds = {family[example["expression"]] for example in rows_of(examples, DEV)} - families
        shared += [e for e in rows_of(examples, TRAIN) if family[e["expression"]] in in_folds]
    if shared and settings.setting == "zero_shot":
        logger.warning(
            f"{name_rows(shared)}: these training rows have expressions that are also scored, "
            f'such as "{shared[0]["mwe"]}". The splits are kept as given, so the scores are not '
            "zero-shot."
        )
    if scored and not shared and settings.setting == "one_shot":
        logger.warning(
            f"{place}: training has no example of the expressions that are scored. The splits are "
            "kept as given, so the scores are zero-shot."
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
    if len({(e.get("fold"), e["label"]) for e in dev}) < 2 * (settings.folds or 1):
        logger.warning(
            f"{place}: {'a fold' if settings.folds else 'dev'} has only one label, so its macro F1 "
            "says little. Add expressions with both usages."
        )
