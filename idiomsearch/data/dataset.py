"""The examples of an experiment."""

import logging

import pyarrow as pa

from idiomsearch.config.data import DataSettings, MissingSpan
from idiomsearch.data.builder import to_table
from idiomsearch.data.corpus import read_examples, require_complete
from idiomsearch.data.examples import LABELLED_SPLITS, Example, name_rows
from idiomsearch.data.splits.arrangement import arrange_splits
from idiomsearch.errors import InputError
from idiomsearch.storage import Location

logger = logging.getLogger("idiomsearch")


def load_data(path: str | Location, settings: DataSettings) -> pa.Table:
    """All splits in EXAMPLE_SCHEMA: train, dev, any holdout, then those to predict.

    `path` is the shared task's folder, a folder with train, dev and other files, one labelled
    file, or the word `sample`. `entity` is null. Empty spans stand for the whole sentence: in
    train and dev only under `missing_span: sentence`, in the splits to predict always. Those keep
    their labels if their files have any. The same files and settings give the same table.
    """
    examples = usable(read_examples(path, settings), settings)
    return to_table(arrange_splits(examples, settings, str(path)))


def usable(examples: list[Example], settings: DataSettings) -> list[Example]:
    """The rows that a search can use. Raises InputError for those that must be mended."""
    require_complete(examples)
    require_unique_ids(examples)
    return settle_missing_spans(examples, settings.missing_span)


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
