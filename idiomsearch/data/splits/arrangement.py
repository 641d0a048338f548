"""Make the splits that the files don't have: dev, the holdout, folds and one-shot examples."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import DEV, HOLDOUT, TRAIN, Example, name_rows, rows_of
from idiomsearch.data.splits import checks, groups
from idiomsearch.data.splits.groups import sentence_key, shuffle_key, spelling_families
from idiomsearch.data.splits.roles import fold_name, give_roles
from idiomsearch.errors import InputError, logger


def arrange_splits(examples: list[Example], settings: DataSettings, place: str) -> list[Example]:
    """Set `split`, `role`, `fold` and `one_shot` in place, and return the rows to keep, by set.

    Given splits are respected. Where a boundary is drawn here, no sentence is on both sides.
    """
    if not rows_of(examples, TRAIN):
        found = ", ".join(sorted({example["split"] for example in examples})) or "none"
        raise InputError(
            f"{place}: no rows to train on (splits: {found[:200]}). Name one split train, or "
            "ignore the column of splits with --column split="
        )
    by_name = isinstance(settings.folds, str)
    divides = by_name or (settings.folds and settings.seen_share)  # no examples are set aside
    one_shot, has_dev = settings.setting == "one_shot" and not divides, bool(rows_of(examples, DEV))
    checks.report_lookalikes(examples, place)
    checks.report_unused_labels(examples, has_dev, place)
    if one_shot:
        _mark_one_shot_examples(examples)
    if settings.hold_out_dev:
        examples = _hold_out_dev(examples, settings, place)
    undivided = _undivided(examples, DEV)
    if settings.folds and not rows_of(examples, DEV):
        for example in undivided:
            example["split"] = DEV
    elif undivided and not settings.folds:
        examples = _draw(examples, undivided, DEV, settings, place)
    if settings.holdout and not (settings.hold_out_dev or _has_own_holdout(examples)):
        dev, shares = rows_of(examples, DEV), [settings.holdout, 1 - settings.holdout]
        parts = _deal(dev, shares, settings, place, count_rows=False)
        for example, part in zip(dev, parts, strict=True):
            example["split"] = DEV if part else HOLDOUT
        examples = _without_leaks(examples, dev, parts)
    if settings.folds:
        _pool_training_rows(examples, with_shots=by_name)
    if one_shot:
        divided = {example["corpus"] for example in (examples if settings.folds else undivided)}
        movable = [e for e in examples if e["corpus"] in divided and e.get("use") != "score"]
        _leave_one_shot_examples(rows_of(movable, DEV, HOLDOUT), examples, settings.split_seed)
    if settings.folds:
        both = rows_of(examples, TRAIN, DEV)
        examples = _without_leaks(examples, both, [e["split"] == DEV for e in both])
        dev = rows_of(examples, DEV)
        if isinstance(settings.folds, str):
            parts = _deal_by(settings.folds, examples, place)
        elif divides:
            how = settings.folds, settings.seen_share, settings.split_seed
            parts = groups.deal_sentences(dev, *how, balance=settings.balance_labels)
        else:
            parts = _deal(dev, [1 / settings.folds] * settings.folds, settings, place)
        for example, part in zip(dev, parts, strict=True):
            example["fold"] = part
        examples = _without_leaks(examples, dev, parts)
    checks.require_both_labels(examples, settings, place)
    order = {TRAIN: 0, DEV: 1, HOLDOUT: 2}
    examples = sorted(examples, key=lambda e: (order.get(e["split"], 3), e["split"]))
    give_roles(examples, settings)
    return examples


def _deal(
    rows: list[Example],
    shares: Sequence[float],
    settings: DataSettings,
    place: str,
    *,
    count_rows: bool = True,
) -> list[int]:
    seed, balance = settings.split_seed, settings.balance_labels
    parts = groups.deal(rows, shares, seed, count_rows=count_rows, balance=balance)
    if parts is None:
        raise InputError(
            f"{place}: too few expressions ({len({row['expression'] for row in rows})}) to make "
            f"{len(shares)} parts with none in common. Add expressions, ask for fewer folds or no "
            "holdout, or give your own splits as files or as a column named split."
        )
    return parts


def _deal_by(column: str, examples: list[Example], place: str) -> list[int]:
    """For each row of dev, the place of its language or corpus in the alphabet."""
    dev = rows_of(examples, DEV)
    own = [fold_name(column, example[column]) for example in dev]
    names = sorted(set(own))
    if column == "language" and (unnamed := [e for e in dev if not e[column]]):
        raise InputError(
            f"{name_rows(unnamed)}: no language, and folds: language needs one. Add a column "
            "named language, or give --language CODE."
        )
    if len(names) < 2:
        raise InputError(
            f"{place}: folds: {column} leaves out one {column} at a time, and there is only one to "
            "train on. Join another with --data, or give folds a number."
        )
    if kept := [e for e in rows_of(examples, TRAIN) if fold_name(column, e[column]) in names]:
        raise InputError(
            f"{name_rows(kept)}: {kept[0][column]} can't be left out, as these rows always train. "
            'Take "use: train" from their corpus.'
        )
    first: dict[str, str] = {}
    for name, example in sorted(zip(own, dev, strict=True), key=lambda pair: pair[0]):
        first.setdefault(sentence_key(example), name)
    for name in set(names).difference(first.values()):
        raise InputError(f"{place}: every sentence of {name} is in another {column}. Take it out.")
    return list(map(names.index, own))


def _undivided(examples: list[Example], split: str) -> list[Example]:
    """The training rows to draw `split` from: those of each corpus that doesn't have it.

    None are needed if some corpus is there only to be that split. A corpus that is only for
    training is drawn from if nothing else can be.
    """
    given = {e["corpus"] for e in rows_of(examples, split) if e.get("use") != "score"}
    train = rows_of(examples, TRAIN)
    if given - {example["corpus"] for example in train}:
        return []
    rows = [e for e in train if e["corpus"] not in given and not e["one_shot"]]
    return [e for e in rows if e.get("use") != "train"] or ([] if given else rows)


def _draw(
    examples: list[Example], rows: list[Example], split: str, settings: DataSettings, place: str
) -> list[Example]:
    """Move `dev_share` of these training rows to `split`.

    An expression that another corpus has on one of the two sides goes to that side.
    """
    family, drawn_from = spelling_families(examples), set(map(id, rows))
    others = [e for e in examples if id(e) not in drawn_from and not e["one_shot"]]
    side = {family[e["expression"]]: s for s in (TRAIN, split) for e in rows_of(others, s)}
    free = [example for example in rows if family[example["expression"]] not in side]
    if len({family[e["expression"]] for e in free}) > 1 or not rows_of(examples, split):
        parts = _deal(free, [1 - settings.dev_share, settings.dev_share], settings, place)
        side |= {family[e["expression"]]: split for e, p in zip(free, parts, strict=True) if p}
    for example in rows:
        example["split"] = side.get(family[example["expression"]], TRAIN)
    return _without_leaks(examples, rows, [e["split"] == TRAIN for e in rows])


def _hold_out_dev(examples: list[Example], settings: DataSettings, place: str) -> list[Example]:
    """Rename dev to holdout. If the files have neither, it is drawn as dev would have been."""
    dev = rows_of(examples, DEV)
    if dev and _has_own_holdout(examples):
        raise InputError(
            f"{place}: hold_out_dev can't be used if the data has a split named holdout "
            "beside dev. Rename that one test, or add --set hold_out_dev=false."
        )
    for example in dev:
        example["split"] = HOLDOUT
    if rows := _undivided(examples, HOLDOUT):
        examples = _draw(examples, rows, HOLDOUT, settings, place)
    for example in dev:
        example["use"] = "score"
    return examples


def _has_own_holdout(examples: list[Example]) -> bool:
    """Whether a corpus has a split of that name. One that is only scored doesn't count."""
    return any(example.get("use") != "score" for example in rows_of(examples, HOLDOUT))


def _mark_one_shot_examples(examples: list[Example]) -> None:
    """Mark the training rows whose expression is also in dev or the holdout."""
    family = spelling_families(examples)
    scored = {family[e["expression"]] for e in rows_of(examples, DEV, HOLDOUT)}
    for example in rows_of(examples, TRAIN):
        example["one_shot"] |= family[example["expression"]] in scored


def _without_leaks(
    examples: list[Example], rows: list[Example], parts: Sequence[int]
) -> list[Example]:
    """Keep a sentence that ended up in several parts only in the lowest of them."""
    lowest: dict[str, int] = {}
    for row, part in zip(rows, parts, strict=True):
        lowest[sentence_key(row)] = min(part, lowest.get(sentence_key(row), part))
    leaks = [row for row, part in zip(rows, parts, strict=True) if part > lowest[sentence_key(row)]]
    if leaks:
        logger.warning(f"{name_rows(leaks)}: skipped, as the same sentence would be in two splits.")
    skipped = set(map(id, leaks))
    return [example for example in examples if id(example) not in skipped]


def _pool_training_rows(examples: list[Example], *, with_shots: bool) -> None:
    """Move the training rows to dev, as cross-validation scores all. Clashing IDs are renamed."""
    train = [example for example in rows_of(examples, TRAIN) if example.get("use") != "train"]
    pooled = [example for example in train if with_shots or not example["one_shot"]]
    dev_ids = {example["id"] for example in rows_of(examples, DEV)}
    clash = any(example["id"] in dev_ids for example in pooled)
    for example in pooled:
        example["split"] = DEV
        if clash:
            example["id"] = f"{TRAIN}:{example['id']}"


def _leave_one_shot_examples(scored: list[Example], examples: list[Example], seed: int) -> None:
    """Move one example a label to training, for each scored expression that has none there."""
    train = rows_of(examples, TRAIN)
    family = spelling_families(scored + train)
    served = {family[example["expression"]] for example in train}
    copies = Counter(map(sentence_key, scored))
    candidates = defaultdict(list)
    for example in scored:
        if (key := family[example["expression"]]) not in served:
            candidates[key, example["label"]].append(sentence_key(example))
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
