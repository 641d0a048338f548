"""Which examples a search can use."""

from idiomsearch.config.data import DataSettings, MissingSpan
from idiomsearch.data.examples import LABELLED_SPLITS, Example, name_rows
from idiomsearch.errors import InputError, logger


def usable(examples: list[Example], settings: DataSettings) -> list[Example]:
    """The rows that a search can use. Raises InputError for those that must be mended."""
    require_sound(examples)
    return settle_missing_spans(examples, settings.missing_span)


def require_sound(examples: list[Example]) -> None:
    """Refuse a labelled split's row with no sentence, expression or label, and repeated IDs."""
    for name, what in (("target", "sentence"), ("mwe", "expression"), ("label", "label")):
        empty = [e for e in examples if e[name] in ("", None) and e["split"] in LABELLED_SPLITS]
        if empty:
            raise InputError(
                f"{name_rows(empty)}: no {what}. Fill it in or delete the row; if it is in "
                f"another column, name that with --column {name}=NAME."
                + " --label VALUE=skip leaves such rows out; VALUE may be empty."
                * (name == "label")
            )
    require_unique_ids(examples)


def require_unique_ids(examples: list[Example]) -> None:
    seen: dict[tuple[str, str], Example] = {}
    for example in examples:
        first = seen.setdefault((example["split"], example["id"]), example)
        if first is not example:
            raise InputError(
                f'{name_rows([first, example])}: both have the ID "{example["id"]}". Make the IDs '
                "unique, or have the rows numbered with --column id="
            )


def settle_missing_spans(examples: list[Example], choice: MissingSpan) -> list[Example]:
    """Stop at, skip or keep the labelled splits' rows with no span. Rows to predict are kept."""
    missing = [e for e in examples if not e["spans"] and e["split"] in LABELLED_SPLITS]
    if missing and choice == "stop":
        raise InputError(
            f"{name_rows(missing)}: the expression is not found in the sentence (the first is "
            f'"{missing[0]["mwe"]}"). {language_advice(examples)}Mend the rows, or choose '
            "--missing-span skip to leave them out or --missing-span sentence to use the whole "
            "sentence (in a search space, the key is missing_span)."
        )
    if missing and choice == "skip":
        logger.warning(
            f"{name_rows(missing)}: skipped, as the expression is not found. "
            f"{language_advice(examples)}".strip()
        )
        examples = without_lost(examples)
    if whole := [example for example in examples if not example["spans"]]:
        logger.warning(
            f"{name_rows(whole)}: the expression is not found, so the whole sentence is used."
        )
    return examples


def without_lost(examples: list[Example]) -> list[Example]:
    return [e for e in examples if e["spans"] or e["split"] not in LABELLED_SPLITS]


def language_advice(examples: list[Example]) -> str:
    """A sentence for a message, if many rows that name no language are not found."""
    unnamed = [example for example in examples if not example["language"]]
    lost = sum(not example["spans"] for example in unnamed)
    if lost <= 0.02 * len(unnamed):
        return ""
    return (
        f"{lost:,} of {len(unnamed):,} rows are not found and no language is given, so first try "
        "--language CODE, which finds inflected forms. "
    )
