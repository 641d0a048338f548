"""From rows, in a file or in memory, to examples."""

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import EXAMPLE_SCHEMA, ONE_CORPUS, PREDICT, Example
from idiomsearch.data.features import locality_features
from idiomsearch.data.files.columns import missing_column
from idiomsearch.data.files.limits import MAX_CELL_CHARACTERS, MAX_EXPRESSION_CHARACTERS
from idiomsearch.data.files.lists import are_sentences, as_list, joined
from idiomsearch.data.files.numeric import number_reader, with_points_checked
from idiomsearch.data.files.table import Row, Rows
from idiomsearch.data.languages import language_code
from idiomsearch.data.numbers import own_column, own_names
from idiomsearch.data.spans.given import UnitCheck, character_ranges, parse_spans, to_spans, within
from idiomsearch.data.spans.inline import MARKUP, choose_tag, marked_ranges, untag
from idiomsearch.data.spans.locator import locate
from idiomsearch.data.words import clean, text_key
from idiomsearch.errors import InputError, logger

_TEXTS = ("mwe", "previous", "target", "next")
_SAMPLE_ROWS = 500


def make_examples(rows: Iterable[Mapping[str, Any]]) -> pa.Table:
    """Examples from dictionaries with `mwe`, `target` and any other column of the schema.

    What is given is kept. By default the split is `predict`, IDs count from 1, and the spans are
    located (empty if the expression isn't found). `label` is 0, 1 or None.
    """
    examples, units = [], UnitCheck()
    for position, row in enumerate(rows, 1):
        example = {name: value for name, value in row.items() if value is not None}
        for name in (*_TEXTS, "language"):
            text = example.get(name, None if name in ("mwe", "target") else "")
            if not isinstance(text, str):
                raise InputError(f'Example {position}: "{name}" is {text!r}. Give it as text.')
            # Given spans count in the sentence as it is.
            example[name] = text if name == "target" and "spans" in example else clean(text)
        example["id"] = str(example.get("id", position))
        example["language"] = language_code(example["language"])
        if "spans" in example:
            ranges, target = _checked(example, units, f"Example {position}"), example["target"]
            example |= {"spans": to_spans(ranges, target), "target": clean(target)}
        examples.append(_completed(example, f"Example {position}"))
    units.finish()
    return to_table(examples)


class ExampleBuilder:
    """Makes unlabelled examples of a file's rows: `for row in builder.rows: builder(row)`.

    The first rows show whether the file's sentences are lists, and whether tags mark its spans.
    """

    def __init__(
        self,
        rows: Rows,
        settings: DataSettings,
        numbers: Sequence[str],
        batch_rows: int | None = None,
    ) -> None:
        """`numbers` names the numeric columns to read too. Rows to predict come in batches."""
        self._file, self._settings, self._numbers = rows, settings, number_reader(rows, numbers)
        remaining = with_points_checked(rows, numbers, is_part=batch_rows is not None)
        sample = list(islice(remaining, min(batch_rows or _SAMPLE_ROWS, _SAMPLE_ROWS)))
        self.rows = self._with_units_checked(chain(sample, remaining))
        lists = [items for row in sample if (items := as_list(row["target"]))]
        self._lists = len(lists) > len(sample) / 2
        self._has_context_lists = self._lists and are_sentences(lists)
        self._units, self._markup_reported = UnitCheck(), False
        named = rows.span_format == "inline"
        may_tag = named or not (rows.span_format or settings.columns.get("spans") == "")
        pairs = ((texts["mwe"], texts["target"]) for texts in map(self._texts, sample))
        self._tag = choose_tag(list(pairs), plainly=not named) if may_tag else ""
        if self._tag and not named:
            logger.warning(
                f'{rows.file}: the tag "{self._tag}" marks the expression, so it gives the spans '
                "and all tags are removed. To keep them as text, give --column spans="
            )
        if named and not self._tag and sample:
            if "mwe" not in rows.roles:
                raise missing_column(str(rows.file), "mwe", rows.header, None)
            logger.warning(
                f"{rows.file}: its first rows have no tags, so the expressions are located."
            )

    def __call__(self, row: Row) -> Example:
        """Where the row gives no spans, they are located."""
        example: Example = self._texts(row)
        if self._tag or self._file.span_format == "inline":
            untagged = untag(example["target"], self._tag)
            ranges = marked_ranges(untagged, self._tag, example["mwe"])
            spans, example["target"] = to_spans(ranges, untagged.text), untagged.text
            example |= {name: untag(example[name]).text for name in ("previous", "next")}
        else:
            self._report_markup(row, example["target"])
            spans = self._given_spans(row, example["target"])
        example = {name: clean(text) for name, text in example.items()}
        if spans:
            example["spans"] = spans
            if "mwe" not in self._file.roles:
                example["mwe"] = joined([example["target"][a:b] for a, b in spans])[0]
        example["id"] = row.id
        example["language"] = language_code(row["language"] or self._settings.language or "")
        return _completed(example | self._numbers(row), self._file.place(row))

    def _texts(self, row: Row) -> dict[str, str]:
        """The sentence is as it was saved, since given spans count in that."""
        texts = {name: row[name] for name in _TEXTS} | {"target": row.cells[row.roles["target"]]}
        for name in _TEXTS:
            items = as_list(row[name])
            if not items or (name == "target" and len(items) == 1 and not self._lists):
                continue
            if name != "target" or not self._has_context_lists:
                texts[name] = joined(items)[0]
            elif len(items) % 2:
                before, texts["target"], after = ["", *items, ""][len(items) // 2 :][:3]
                texts |= {"previous": texts["previous"] or before, "next": texts["next"] or after}
            else:
                raise InputError(
                    f"{self._file.place(row)}: a list of {len(items)} context sentences has no "
                    'middle one to take as the sentence. Pad it with "" so that the sentence is '
                    "in the middle."
                )
        return texts

    def _with_units_checked(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            if self._file.span_format == "characters":
                with suppress(ValueError, InputError):  # it is reported if the row is used
                    texts, ranges = self._texts(row), character_ranges(*_span_cells(row))
                    self._units.note(ranges, texts["target"], texts["mwe"], self._file.place(row))
            yield row
        self._units.finish()

    def _given_spans(self, row: Row, sentence: str) -> list[list[int]]:
        form, (first, ends) = self._file.span_format, _span_cells(row)
        if not form or (cell := f"{first} {ends or ''}".strip()) in ("", "-1 -1"):
            return []
        listed = row["target"] if self._lists and not self._has_context_lists else ""
        tokens = as_list(row["tokens"]) or row["tokens"].split() or as_list(listed) or []
        if form != "characters" and not row["spans"]:
            raise InputError(
                f"{self._file.file}: start and end columns must count characters. If yours count "
                "tokens, leave them out, and the expression will be located in the sentence."
            )
        try:
            return parse_spans(first, sentence, form, tokens, ends)
        except ValueError as error:
            self._units.finish()
            raise InputError(
                f'{self._file.place(row)}: the span "{cell[:40]}" does not fit the format {form}: '
                f"{error}. Mend it, or leave out --span-format to have the expression located."
            ) from None

    def _report_markup(self, row: Row, sentence: str) -> None:
        if not self._markup_reported and (tag := MARKUP.search(sentence)):
            self._markup_reported = True
            logger.warning(
                f'{self._file.place(row)}: the text has markup such as "{tag[0][:40]}", here and '
                "maybe further down, and the model will read it."
                + " If tags mark the expression, --span-format inline uses and removes them."
                * (self._file.span_format is None)
            )


def to_table(examples: list[Example]) -> pa.Table:
    """In EXAMPLE_SCHEMA, followed by any numeric columns of the user's."""
    numbers = [(own_column(n), pa.float64()) for n in own_names(examples[0] if examples else ())]
    return pa.Table.from_pylist(examples, schema=pa.schema([*EXAMPLE_SCHEMA, *numbers]))


def _span_cells(row: Row) -> tuple[str, str | None]:
    return (row["spans"], None) if row["spans"] else (row["start"], row["end"])


def _checked(example: Example, units: UnitCheck, place: str) -> Sequence[Sequence[int]]:
    try:
        ranges = sorted((operator.index(a), operator.index(b)) for a, b in example["spans"])
        units.note(ranges, example["target"], example["mwe"], place)
        return within(example["target"], ranges)
    except (TypeError, ValueError) as error:
        units.finish()
        raise InputError(
            f"{place}: spans is {example['spans']!r:.60}: {error}. Give pairs of whole numbers, "
            "as in [(4, 12)], that count characters from 0 and leave out the end."
        ) from None


def _completed(example: Example, place: str) -> Example:
    mwe, target, language = example["mwe"], example["target"], example["language"]
    if len(mwe) > MAX_EXPRESSION_CHARACTERS or len(target) > MAX_CELL_CHARACTERS:
        raise InputError(
            f"{place}: an expression of {len(mwe):,} characters in a sentence of {len(target):,} "
            f"is over the limits of {MAX_EXPRESSION_CHARACTERS} and {MAX_CELL_CHARACTERS:,}. "
            "Shorten it, and check that the two are not swapped."
        )
    example["located"] = "spans" not in example
    spans = example["spans"] if "spans" in example else locate(mwe, target, language)
    defaults = {"split": PREDICT, "expression": text_key(mwe), "spans": spans, "one_shot": False}
    return defaults | ONE_CORPUS | locality_features(target, spans, language) | example
