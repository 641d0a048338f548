"""A corpus: all the examples under a path, before any is skipped or moved to another split."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from idiomsearch.config.data import DataSettings
from idiomsearch.data.builder import example_from_row
from idiomsearch.data.examples import DEV, LABELLED_SPLITS, TRAIN, Example, name_rows
from idiomsearch.data.files.columns import missing_column
from idiomsearch.data.files.gold import read_answers
from idiomsearch.data.files.labels import LabelReader
from idiomsearch.data.files.limits import refuse_if_large
from idiomsearch.data.files.sources import Source, contradicts, find_sources, split_name
from idiomsearch.data.files.table import Row, Rows, check_chosen_columns, read_rows
from idiomsearch.data.spans.given import cuts_a_word
from idiomsearch.errors import InputError
from idiomsearch.storage import Location

logger = logging.getLogger("idiomsearch")


@dataclass(frozen=True)
class OpenFile:
    source: Source
    rows: Rows
    labels: dict[str, str] = field(default_factory=dict)
    """What each label value was taken to mean, once the rows are read."""


def read_examples(
    path: str | Location, settings: DataSettings, *, need_labels: bool = True
) -> list[Example]:
    """Each example also has `file` and `row`, for messages. A lone file's rows are `train`."""
    return examples_in(open_files(path, settings), settings, need_labels=need_labels)


def open_files(path: str | Location, settings: DataSettings) -> list[OpenFile]:
    sources = find_sources(path, one_shot=settings.setting == "one_shot")
    files = [OpenFile(source, rows) for source in sources if (rows := _open(source, settings))]
    _check_chosen_columns([file.rows for file in files], sources, settings)
    for split in (TRAIN, DEV):
        names = [s.file.name for s in sources if s.split == split and not s.one_shot]
        if len(names) > 1:  # one may be a backup
            logger.warning(f"{path}: {split} is joined from {', '.join(names)}.")
    return files


def examples_in(
    files: Sequence[OpenFile], settings: DataSettings, *, need_labels: bool
) -> list[Example]:
    examples: list[Example] = []
    for file in files:
        before, split = len(examples), file.source.split
        examples.extend(_examples(file, settings, need_labels))
        if len(examples) == before and split in (None, *LABELLED_SPLITS):
            raise InputError(f"{file.rows.file}: no rows under the header. Add some examples.")
        if "id" not in file.rows.roles and sum(f.source.split == split for f in files) > 1:
            for example in examples[before:]:
                example["id"] = f"{file.rows.file.name}:{example['id']}"
    if settings.span_format == "characters" and (
        cut := [e for e in examples if cuts_a_word(e["target"], e["spans"])]
    ):
        logger.warning(
            f"{name_rows(cut)}: a span begins or ends inside a word. Ranges must count characters "
            "from 0 and leave out their end."
        )
    return examples


def require_complete(examples: Sequence[Example]) -> None:
    """Refuse a row of train, dev or the holdout with no sentence, expression or label."""
    for name, what in (("target", "sentence"), ("mwe", "expression"), ("label", "label")):
        if empty := [
            e for e in examples if e[name] in ("", None) and e["split"] in LABELLED_SPLITS
        ]:
            raise InputError(
                f"{name_rows(empty)}: no {what}. Fill it in or delete the row; if it is in "
                f"another column, name that with --column {name}=NAME."
            )


def _open(source: Source, settings: DataSettings) -> Rows | None:
    remedy = "Use a part of it here; `predict` takes files of any size."
    refuse_if_large(source.file, source.file.size(), remedy=remedy)
    try:
        return read_rows(source.file, settings)
    except InputError as error:
        if source.split in (None, *LABELLED_SPLITS, "eval", "test"):
            raise
        logger.warning(f"A file is left out. {error}")  # notes and metadata lie beside data
        return None


def _check_chosen_columns(files: list[Rows], sources: list[Source], settings: DataSettings) -> None:
    first, chosen = files[0], dict(settings.columns)
    if any(source.gold for source in sources):
        chosen.pop("label", None)
    check_chosen_columns(first, chosen, *files)
    with_spans = [rows for rows in files if "spans" in rows.roles]
    if settings.span_format and not with_spans:
        raise missing_column(str(first.file), "spans", first.header, None)
    if with_spans and not settings.span_format:
        rows = with_spans[0]
        message = (
            f'{rows.file}: the column "{rows.header[rows.roles["spans"]]}" is used only if you '
            "give its form, with --span-format characters, token_marks or token_indices."
        )
        if "spans" in settings.columns:
            raise InputError(message)
        logger.warning(f"{message} The expressions are located instead.")


def _examples(opened: OpenFile, settings: DataSettings, need_labels: bool) -> Iterator[Example]:
    source, rows = opened.source, opened.rows
    gold = None
    if source.gold:
        gold_rows = read_rows(source.gold, settings, required=["id", "label"], wanted=[])
        read_label = LabelReader(gold_rows, settings.labels)
        gold = read_answers(gold_rows, gold_rows, read_label, strict=False)
        opened.labels.update(read_label.seen)
    read_label, file, size = LabelReader(rows, settings.labels), str(rows.file), 0
    for row in rows:
        size += sum(map(len, row.cells))
        refuse_if_large(rows.file, size)
        split = _split_of(source, rows, row)
        label = read_label(row, optional=split not in LABELLED_SPLITS)
        if gold and (answer := gold.get(row.id)) is not None:
            if label not in (None, answer.label):
                raise InputError(
                    f'{rows.place(row)}: ID "{row.id}" has the other label in {source.gold}. '
                    "Keep the labels in one of the two files."
                )
            label = answer.label
        if split in LABELLED_SPLITS and need_labels:
            if gold is not None and label is None:
                raise InputError(
                    f'{rows.place(row)}: ID "{row.id}" has no label in {source.gold}. Add it there.'
                )
            if gold is None and "label" not in rows.roles:
                raise missing_column(file, "label", rows.header, settings.columns.get("label"))
        yield example_from_row(rows, row, settings) | {
            "split": split,
            "label": label,
            "one_shot": source.one_shot,
            "file": file,
            "row": row.number,
        }
    opened.labels.update(read_label.seen)


def _split_of(source: Source, rows: Rows, row: Row) -> str:
    name = row["split"]
    if source.split is None:
        if "split" in rows.roles and not name:
            raise InputError(
                f"{rows.place(row)}: the split is empty. Fill it in, or ignore that column with "
                "--column split="
            )
        return split_name(name) if name else TRAIN
    if name and contradicts(name, source.split):
        raise InputError(
            f'{rows.place(row)}: its split is "{name}", but the file is read as {source.split}. '
            "Give this file alone to follow its column, or ignore that with --column split="
        )
    return source.split
