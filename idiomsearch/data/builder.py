"""From rows, in a file or in memory, to examples."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import EXAMPLE_SCHEMA, Example
from idiomsearch.data.features import locality_features
from idiomsearch.data.files.limits import MAX_CELL_CHARACTERS, MAX_EXPRESSION_CHARACTERS
from idiomsearch.data.files.table import Row, Rows
from idiomsearch.data.languages import language_code
from idiomsearch.data.spans.given import parse_spans
from idiomsearch.data.spans.locator import locate
from idiomsearch.data.words import clean, text_key
from idiomsearch.errors import InputError

PREDICT = "predict"
"""The split of examples that were given none."""

_TEXTS = ("mwe", "previous", "target", "next")
_LIST = re.compile(r"""\[(?=.*["']\]\Z)["'].*?["'], ?["']""")  # of tokens, or of sentences


def make_examples(rows: Iterable[Mapping[str, Any]]) -> pa.Table:
    """Examples from dictionaries with `mwe`, `target` and any other column of the schema.

    What is given is kept. By default the split is `predict`, IDs count from 1, and the spans are
    located (empty if the expression isn't found). `label` is 0, 1 or None.
    """
    examples = []
    for position, row in enumerate(rows, 1):
        example = {name: value for name, value in row.items() if value is not None}
        for name in _TEXTS:
            text = example.get(name, None if name in ("mwe", "target") else "")
            if not isinstance(text, str):
                raise InputError(f'Example {position}: "{name}" is {text!r}. Give it as text.')
            # Given spans count in the sentence as it is.
            example[name] = text if name == "target" and "spans" in example else clean(text)
        example["id"] = str(example.get("id", position))
        example["language"] = language_code(example.get("language", ""))
        examples.append(_completed(example, f"Example {position}"))
    return to_table(examples)


def example_from_row(rows: Rows, row: Row, settings: DataSettings) -> Example:
    """A file's row as an unlabelled example. Where its spans cell is empty, they are located."""
    example: Example = {name: row[name] for name in _TEXTS}
    for name, text in example.items():
        if _LIST.match(text):
            raise InputError(
                f'{rows.place(row)}: the column "{rows.header[rows.roles[name]]}" holds a list, '
                f"not text. Join its items with spaces, or name another with --column {name}=NAME."
            )
    example["id"] = row.id
    example["language"] = language_code(row["language"] or settings.language or "")
    if settings.span_format and row["spans"]:
        sentence = row.cells[rows.roles["target"]]
        try:
            if spans := parse_spans(row["spans"], sentence, settings.span_format):
                example["spans"] = spans
        except ValueError as error:
            raise InputError(
                f'{rows.place(row)}: the span "{row["spans"][:40]}" does not fit the format '
                f"{settings.span_format}: {error}. Mend it, or leave out --span-format to have "
                "the expression located."
            ) from None
    return _completed(example, rows.place(row))


def to_table(examples: list[Example]) -> pa.Table:
    return pa.Table.from_pylist(examples, schema=EXAMPLE_SCHEMA)


def _completed(example: Example, place: str) -> Example:
    mwe, target, language = example["mwe"], example["target"], example["language"]
    if len(mwe) > MAX_EXPRESSION_CHARACTERS or len(target) > MAX_CELL_CHARACTERS:
        raise InputError(
            f"{place}: an expression of {len(mwe):,} characters in a sentence of {len(target):,} "
            f"is over the limits of {MAX_EXPRESSION_CHARACTERS} and {MAX_CELL_CHARACTERS:,}. "
            "Shorten it, and check that the two are not swapped."
        )
    spans = example["spans"] if "spans" in example else locate(mwe, target, language)
    defaults = {"split": PREDICT, "expression": text_key(mwe), "spans": spans, "one_shot": False}
    return defaults | locality_features(target, spans, language) | example
