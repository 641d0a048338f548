"""Make the splits that the files don't have: dev, the holdout, folds and one-shot examples."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence

from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import DEV, HOLDOUT, TRAIN, Example, name_rows
from idiomsearch.data.files.labels import LABEL_NAMES
from idiomsearch.data.splits.groups import deal, sentence_key, shuffle_key, spelling_families
from idiomsearch.data.splits.lookalikes import report_lookalikes
from idiomsearch.errors import InputError

logger = logging.getLogger("idiomsearch")


def arrange_splits(examples: list[Example], settings: DataSettings, place: str) -> list[Example]:
    """Set `split`, `fold` and `one_shot` in place, and return the rows to keep, split by split.

    Given splits are respected. Where a boundary is drawn here, no sentence is on both sides.
    """
    if not _rows(examples, TRAIN):
        found = ", ".join(sorted({example["split"] for example in examples})) or "none"
        raise InputError(
            f"{place}: no rows to train on (splits: {found[:200]}). Name one split train, or "
            "ignore the column of splits with --column split="
        )
    one_shot, has_dev = settings.setting == "one_shot", bool(_rows(examples, DEV))
    report_lookalikes(examples, place)
    _report_unused_labels(examples, has_dev, place)
    if one_shot:
        _mark_one_shot_examples(examples)
    keep_holdout_whole = settings.hold_out_dev and has_dev
    if settings.hold_out_dev:
        examples, has_dev = _hold_out_dev(examples, settings, place), False
    if not has_dev:
        train = [e for e in _rows(examples, TRAIN) if not e["one_shot"]]
        shares = [1 - settings.dev_share, settings.dev_share]
        parts = [1] * len(train) if settings.folds else _deal(train, shares, settings, place)
        for example, part in zip(train, parts, strict=True):
            example["split"] = DEV if part else TRAIN
        examples = _without_leaks(examples, train, [1 - part for part in parts])
    if settings.holdout and not _rows(examples, HOLDOUT):
        dev, shares = _rows(examples, DEV), [settings.holdout, 1 - settings.holdout]
        parts = _deal(dev, shares, settings, place, count_rows=False)
        for example, part in zip(dev, parts, strict=True):
            example["split"] = DEV if part else HOLDOUT
        examples = _without_leaks(examples, dev, parts)
    if settings.folds:
        _pool_training_rows(examples)
    if one_shot and (settings.folds or not has_dev):
        movable = _rows(examples, TRAIN, DEV) if keep_holdout_whole else examples
        _leave_one_shot_examples(movable, settings.split_seed)
    if settings.folds:
        both = _rows(examples, TRAIN, DEV)
        examples = _without_leaks(examples, both, [e["split"] == DEV for e in both])
        dev = _rows(examples, DEV)
        parts = _deal(dev, [1 / settings.folds] * settings.folds, settings, place)
        for example, part in zip(dev, parts, strict=True):
            example["fold"] = part
        examples = _without_leaks(examples, dev, parts)
    _require_both_labels(examples, settings, place)
    _report_given_leaks(examples, settings, place)
    order = {TRAIN: 0, DEV: 1, HOLDOUT: 2}
    return sorted(examples, key=lambda e: (order.get(e["split"], 3), e["split"]))


def _rows(examples: list[Example], *splits: str) -> list[Example]:
    return [example for example in examples if example["split"] in splits]


def _deal(
    rows: list[Example],
    shares: Sequence[float],
    settings: DataSettings,
    place: str,
    *,
    count_rows: bool = True,
) -> list[int]:
    parts = deal(rows, shares, settings.split_seed, count_rows=count_rows)
    if parts is None:
        raise InputError(
            f"{place}: too few expressions ({len({row['expression'] for row in rows})}) to make "
            f"{len(shares)} parts with none in common. Add expressions, ask for fewer folds or no "
            "holdout, or give your own splits as files or as a column named split."
        )
    return parts


def _hold_out_dev(examples: list[Example], settings: DataSettings, place: str) -> list[Example]:
    """Rename dev to holdout. If the files have neither, it is drawn as dev would have been."""
    dev, holdout = _rows(examples, DEV), _rows(examples, HOLDOUT)
    if dev and holdout:
        raise InputError(
            f"{place}: hold_out_dev makes dev the holdout, but the data has a split named holdout "
            "already. Rename that one test, or add --set hold_out_dev=false."
        )
    for example in dev:
        example["split"] = HOLDOUT
    if dev or holdout:
        return examples
    train = [e for e in _rows(examples, TRAIN) if not e["one_shot"]]
    parts = _deal(train, [1 - settings.dev_share, settings.dev_share], settings, place)
    for example, part in zip(train, parts, strict=True):
        example["split"] = HOLDOUT if part else TRAIN
    return _without_leaks(examples, train, [1 - part for part in parts])


def _mark_one_shot_examples(examples: list[Example]) -> None:
    """Mark the training rows whose expression is also in dev or the holdout."""
    family = spelling_families(examples)
    scored = {family[e["expression"]] for e in _rows(examples, DEV, HOLDOUT)}
    for example in _rows(examples, TRAIN):
        example["one_shot"] |= family[example["expression"]] in scored


def _report_unused_labels(examples: list[Example], has_dev: bool, place: str) -> None:
    """Warn of labelled splits that are only predicted, as a misspelt "train" would be."""
    expected = (TRAIN, DEV, HOLDOUT, *(("test", "eval") if has_dev else ("test",)))
    counts = Counter(e["split"] for e in examples if e["label"] is not None)
    if unused := [f"{split} ({n:,})" for split, n in counts.items() if split not in expected]:
        logger.warning(
            f"{place}: the labelled rows of {', '.join(unused[:10])} are only predicted. To train "
            "or select on them, name their split train or dev."
        )


def _report_given_leaks(examples: list[Example], settings: DataSettings, place: str) -> None:
    """Warn if the user's splits share sentences, or don't fit the zero- or one-shot setting."""
    sides = ((TRAIN, DEV), (HOLDOUT,)) if settings.folds else ((TRAIN,), (DEV, HOLDOUT))
    trained, scored = (_rows(examples, *splits) for splits in sides)
    sentences = set(map(sentence_key, trained))
    if seen := [example for example in scored if sentence_key(example) in sentences]:
        logger.warning(
            f"{name_rows(seen)}: scored, though the sentence is also in training. The splits are "
            "kept as given."
        )
    family = spelling_families(examples)
    families = {family[example["expression"]] for example in scored}
    shared = [example for example in trained if family[example["expression"]] in families]
    if shared and settings.setting == "zero_shot":
        logger.warning(
            f'{name_rows(shared)}: training rows of expressions that are scored, such as "'
            f'{shared[0]["mwe"]}". The splits are kept as given, so the scores are not zero-shot.'
        )
    if scored and not shared and settings.setting == "one_shot":
        logger.warning(
            f"{place}: training has no example of the expressions that are scored. The splits are "
            "kept as given, so the scores are zero-shot."
        )


def _without_leaks(
    examples: list[Example], rows: list[Example], parts: Sequence[int]
) -> list[Example]:
    """Keep a sentence that ended up in several parts only in the lowest of them."""
    lowest: dict[str, int] = {}
    for row, part in zip(rows, parts, strict=True):
        lowest[sentence_key(row)] = min(part, lowest.get(sentence_key(row), part))
    leaks = [row for row, part in zip(rows, parts, strict=True) if part > lowest[sentence_key(row)]]
    if leaks:
        logger.warning(
            f"{name_rows(leaks)}: skipped, as the same sentence is on the other side of a split."
        )
    skipped = set(map(id, leaks))
    return [example for example in examples if id(example) not in skipped]


def _pool_training_rows(examples: list[Example]) -> None:
    """Move the training rows to dev, as cross-validation scores all. Clashing IDs are renamed."""
    pooled = [example for example in _rows(examples, TRAIN) if not example["one_shot"]]
    dev_ids = {example["id"] for example in _rows(examples, DEV)}
    clash = any(example["id"] in dev_ids for example in pooled)
    for example in pooled:
        example["split"] = DEV
        if clash:
            example["id"] = f"{TRAIN}:{example['id']}"


def _leave_one_shot_examples(examples: list[Example], seed: int) -> None:
    """Move one example a label to training, for each scored expression that has none there."""
    scored, train = _rows(examples, DEV, HOLDOUT), _rows(examples, TRAIN)
    family = spelling_families(scored + train)
    served = {family[example["expression"]] for example in train}
    copies = Counter(map(sentence_key, scored))
    candidates = defaultdict(list)
    for example in scored:
        if family[example["expression"]] not in served:
            candidates[family[example["expression"]], example["label"]].append(
                sentence_key(example)
            )
    chosen = {
        min(sentences, key=lambda sentence: (copies[sentence], shuffle_key(seed, sentence)))
        for sentences in candidates.values()
    }
    train_ids = {example["id"] for example in train}
    for example in scored:
        if sentence_key(example) in chosen:  # its copies go with it
            if example["id"] in train_ids:
                example["id"] = f"{example['split']}:{example['id']}"
            example.update(split=TRAIN, one_shot=True)


def _require_both_labels(examples: list[Example], settings: DataSettings, place: str) -> None:
    dev = _rows(examples, DEV)
    if not dev:
        raise InputError(f"{place}: no rows are left for dev. Add examples of each expression.")
    trained = {e["label"] for e in _rows(examples, TRAIN) + (dev if settings.folds else [])}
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
