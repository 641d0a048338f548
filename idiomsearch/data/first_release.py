"""Whether files still hold the examples that release 0.1.0 made of them.

That release read no tags or lists in cells, knew fewer names of columns, and located some
expressions otherwise. So the same files may give other examples today, with other checksums.
Here they are compared by what was never a matter of interpretation: their cells and labels.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Hashable
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from idiomsearch.config.data import DataSettings
from idiomsearch.data.builder import TEXTS, to_table
from idiomsearch.data.corpus import examples_in, open_sources, read_examples
from idiomsearch.data.examples import DEV, HOLDOUT, LABELLED_SPLITS, TRAIN, Example, name_rows
from idiomsearch.data.files.columns import is_rarer_name
from idiomsearch.data.files.sources import find_sources
from idiomsearch.data.files.table import Row, Rows
from idiomsearch.data.languages import language_code
from idiomsearch.data.spans.given import parse_spans
from idiomsearch.data.spans.locator import count_occurrences
from idiomsearch.data.splits.groups import sentence_key
from idiomsearch.data.words import clean, text_key
from idiomsearch.errors import InputError
from idiomsearch.storage import Location

logger = logging.getLogger("idiomsearch")


def examples_if_unchanged(stored: pa.Table, path: str, settings: DataSettings) -> pa.Table | None:
    """The stored examples, or None if the labelled rows under `path` are other rows.

    A split to predict that is new or changed is read in today's way.
    """
    try:
        sources = find_sources(path, one_shot=settings.setting == "one_shot")
        files = open_sources(sources, settings, lambda file: _with_its_encoding(file, settings))
        read = _by_part(examples_in(files, settings, need_labels=True, builder=_Verbatim))
    except (InputError, ValueError):
        return None
    kept = _by_part(stored.to_pylist())
    left_out = _left_out(read.pop(TRAIN, []), kept[TRAIN], settings)
    if left_out is None:
        return None
    if left_out:
        logger.warning(
            f"{name_rows(left_out)}: not among the examples that version 0.1.0 stored, so this "
            "experiment leaves them out. To use these rows too, begin a new experiment."
        )
    other = [
        split
        for split, rows in read.items()
        if list(map(_content, rows)) != list(map(_content, kept[split]))
    ]
    if not other:
        return stored
    today = to_table([e for e in read_examples(path, settings) if e["split"] in other])
    unchanged = stored.filter(~pc.field("split").isin(other))
    return pa.concat_tables([unchanged, today], promote_options="permissive")


class _Verbatim:
    """In place of `ExampleBuilder`: the cells as they are, with spans only if the file has them."""

    def __init__(self, rows: Rows, settings: DataSettings) -> None:
        self.rows, self._settings = iter(rows), settings
        for role, position in list(rows.roles.items()):
            optional = role not in ("mwe", "target", *settings.columns)
            if optional and is_rarer_name(role, rows.header[position]):
                del rows.roles[role]

    def __call__(self, row: Row) -> Example:
        form, sentence = self._settings.span_format, row.cells[row.roles["target"]]
        return {name: row[name] for name in TEXTS} | {
            "id": row.id,
            "language": language_code(row["language"] or self._settings.language or ""),
            "spans": parse_spans(row["spans"], sentence, form) if form else [],
            "located": False,
        }


def _with_its_encoding(file: Location, settings: DataSettings) -> DataSettings:
    """In 0.1.0, `encoding` applied only to files that are neither UTF-8 nor marked as UTF-16."""
    if settings.encoding:
        content = file.read_bytes()
        with suppress(UnicodeError):
            content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8")
            return settings.model_copy(update={"encoding": None})
    return settings


def _by_part(examples: list[Example]) -> dict[str, list[Example]]:
    """By split, with all the labelled ones under `train`, as rows may have moved among those."""
    parts = defaultdict(list)
    for example in examples:
        parts[TRAIN if example["split"] in LABELLED_SPLITS else example["split"]].append(example)
    return parts


def _content(example: Example) -> Hashable:
    """Without the split's name before an ID that clashed, and the code fences that 0.1.0 lost."""
    texts = [clean(re.sub("(?m)^```[a-z]*$", "", example[name])) for name in TEXTS]
    identifier = re.sub(f"^({'|'.join(LABELLED_SPLITS)}):", "", example["id"])
    return identifier, example["language"], example["label"], *texts


def _left_out(
    read: list[Example], kept: list[Example], settings: DataSettings
) -> list[Example] | None:
    """The rows that 0.1.0 may have skipped as not found, or None if these are other rows."""
    unmatched, by_sentence = defaultdict(list), defaultdict(list)
    for example in kept:
        unmatched[_content(example)].append(example)
        by_sentence[sentence_key(example)].append(example)
    dev_is_given = not settings.folds and any(row["split"] == DEV for row in read)
    left_out = []
    for row in read:
        if twins := unmatched[_content(row)]:
            twin = twins.pop(0)
            moved = dev_is_given and twin["split"] not in (row["split"], HOLDOUT)
            if moved or row["spans"] not in ([], twin["spans"]):
                return None
            continue
        if not (dev_is_given and row["split"] == TRAIN) and any(
            other["one_shot"] or other["expression"] != text_key(row["mwe"])
            for other in by_sentence[sentence_key(row)]
        ):
            continue  # its sentence was on the other side of a split
        surely_found = row["spans"] or count_occurrences(row["mwe"], row["target"])
        if surely_found or settings.missing_span != "skip":
            return None
        left_out.append(row)
    return None if any(unmatched.values()) else left_out
