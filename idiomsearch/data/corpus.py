"""A corpus: all the examples under a path, before any is skipped or moved to another split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from idiomsearch.config.data import DataSettings, Reading
from idiomsearch.data.builder import ExampleBuilder
from idiomsearch.data.examples import DEV, LABELLED_SPLITS, TRAIN, Example, name_rows
from idiomsearch.data.files.columns import SPAN_NAMES, first_named, missing_column
from idiomsearch.data.files.label_words import SKIP
from idiomsearch.data.files.labels import LabelReader
from idiomsearch.data.files.limits import refuse_if_large
from idiomsearch.data.files.sources import Source, find_sources, named_splits, split_name
from idiomsearch.data.files.table import Row, Rows, check_chosen_columns, read_rows
from idiomsearch.data.files.tagged.marks import marked_groups
from idiomsearch.data.spans.given import cuts_a_word
from idiomsearch.errors import InputError, logger
from idiomsearch.storage import Location


@dataclass(frozen=True)
class OpenFile:
    source: Source
    rows: Rows
    labels: LabelReader
    gold_labels: LabelReader | None = None
    gold: dict[str, int] | None = None


def read_examples(path: str | Location, settings: DataSettings) -> list[Example]:
    """Each example also has `file` and `row`, for messages. A lone file's rows are `train`."""
    return examples_in(open_files(path, settings), settings, need_labels=True)


def open_files(path: str | Location, settings: DataSettings) -> list[OpenFile]:
    files = open_sources(find_sources(path, one_shot=settings.setting == "one_shot"), settings)
    check_columns(files, settings)
    return files


def open_sources(sources: Sequence[Source], settings: DataSettings) -> list[OpenFile]:
    files = list(filter(None, (_open(source, settings) for source in sources)))
    _report_unused_spans(files, settings)
    for split in (TRAIN, DEV):
        joined = [s.file for s in sources if s.split == split and not s.one_shot]
        if len(joined) > 1:  # one may be a backup
            names = ", ".join(file.name for file in joined)
            logger.warning(f"{joined[0]}: {split} is joined from {names}.")
    return files


def check_columns(files: Sequence[OpenFile], reading: Reading) -> None:
    """Refuse a column's name, or a form of spans, that fits none of these files."""
    first, chosen = files[0].rows, dict(reading.columns)
    if any(file.source.gold for file in files):
        chosen.pop("label", None)
    check_chosen_columns(first, chosen, *(file.rows for file in files))
    in_a_column = reading.span_format not in (None, "inline") or reading.columns.get("start")
    if in_a_column and not any(file.rows.has_spans for file in files):
        raise missing_column(str(first.file), "spans", first.header, None)


def examples_in(
    files: Sequence[OpenFile],
    settings: DataSettings,
    *,
    need_labels: bool,
    numbers: Sequence[str] = (),
) -> list[Example]:
    examples: list[Example] = []
    readers = [reader for file in files for reader in (file.labels, file.gold_labels) if reader]
    for file in files:
        before, split = len(examples), file.source.split
        build = ExampleBuilder(file.rows, settings, numbers)
        examples.extend(_examples(file, build, settings, need_labels, readers))
        is_empty = len(examples) == before and not any(reader.unknown for reader in readers)
        if is_empty and split in (None, *LABELLED_SPLITS):
            raise InputError(
                f"{file.rows.file}: no rows under the header, or all are skipped. Add examples."
            )
        if "id" not in file.rows.roles and sum(f.source.split == split for f in files) > 1:
            for example in examples[before:]:
                example["id"] = f"{file.rows.file.name}:{example['id']}"
    readers[0].finish(*readers[1:])
    counted = any(file.rows.span_format == "characters" for file in files)
    given = [example for example in examples if counted and not example["located"]]
    if cut := [example for example in given if cuts_a_word(example["target"], example["spans"])]:
        logger.warning(
            f"{name_rows(cut)}: a span begins or ends inside a word. Ranges must count characters "
            "from 0 and leave out their end."
        )
    return examples


def _open(source: Source, settings: DataSettings) -> OpenFile | None:
    if isinstance(source.file, Location):
        remedy = "Use a part of it here; `predict` takes files of any size."
        refuse_if_large(source.file, source.file.size(), remedy=remedy)
    expected = source.split in (None, *LABELLED_SPLITS, "eval", "test")
    try:
        rows = read_rows(source.file, settings)
        is_blind = not any(marked_groups(each) or each.expression for each in rows.sentences)
        if rows.sentences and is_blind and source.split not in (None, *LABELLED_SPLITS):
            expected = False
            raise InputError(
                f"{source.file}: no token is marked, as in a blind test set, so it has no "
                'expression to label. "idiomsearch find" looks for idioms in such a file.'
            )
        if rows.sentences and not expected and not named_splits(source.split or ""):
            raise InputError(
                f"{source.file}: it has one token a line, so it is read only if its name has "
                "train, dev or test in it."
            )
    except InputError as error:
        if expected or not isinstance(source.file, Location):
            raise
        logger.warning(f"A file is left out. {error}")  # notes and metadata lie beside data
        return None
    labels = LabelReader(rows, settings.labels)
    if not source.gold:
        return OpenFile(source, rows, labels)
    answers = read_rows(source.gold, settings, required=["id", "label"], wanted=[])
    read_label, gold = LabelReader(answers, settings.labels), dict[str, int]()
    for row in answers:  # labels may be absent, and an ID may repeat its label
        if (label := read_label(row)) is not None and gold.setdefault(row.id, label) != label:
            raise InputError(
                f'{answers.place(row)}: ID "{row.id}" is also in an earlier row. '
                "Make the IDs unique."
            )
    return OpenFile(source, rows, labels, read_label, gold)


def _report_unused_spans(files: list[OpenFile], settings: DataSettings) -> None:
    ignored = settings.columns.get("spans") == ""
    for rows in (file.rows for file in files):
        if not (ignored or rows.span_format) and (unused := _unused_spans(rows)):
            message = f"{rows.file}: its spans are used only if you give their form: {unused}."
            if "spans" in settings.columns:
                raise InputError(message)
            logger.warning(f"{message} The expressions are located instead.")
            break


def _unused_spans(rows: Rows) -> str:
    """The columns that may hold spans, each with the option that would use it."""
    if "spans" in rows.roles:
        name = rows.header[rows.roles["spans"]]
        return f'--span-format characters, token_marks, token_indices or text for "{name}"'
    return ", ".join(
        f'--span-format {form} for "{rows.header[position]}"'
        for form, names in SPAN_NAMES.items()
        if (position := first_named(rows.header, names)) is not None
    )


def _examples(
    opened: OpenFile,
    build: ExampleBuilder,
    settings: DataSettings,
    need_labels: bool,
    readers: Sequence[LabelReader],
) -> Iterator[Example]:
    source, rows, gold = opened.source, opened.rows, opened.gold
    file, size = str(rows.file), 0
    for row in build.rows:
        size += sum(map(len, row.cells))
        refuse_if_large(rows.file, size)
        split = _split_of(source, rows, row)
        label = opened.labels(row, optional=split not in LABELLED_SPLITS)
        if label == SKIP or any(r.unknown for r in readers):  # read on, to count unknown labels
            continue
        if (answer := gold.get(row.id, label) if gold else label) == SKIP:
            continue
        if label not in (None, answer):
            raise InputError(
                f'{rows.place(row)}: ID "{row.id}" has the other label in {source.gold}. '
                "Keep the labels in one of the two files."
            )
        if split in LABELLED_SPLITS and need_labels:
            if gold is not None and answer is None:
                raise InputError(
                    f'{rows.place(row)}: ID "{row.id}" has no label in {source.gold}. Add it there.'
                )
            if gold is None and "label" not in rows.roles:
                raise missing_column(file, "label", rows.header, settings.columns.get("label"))
        origin = {"split": split, "one_shot": source.one_shot, "file": file, "row": row.number}
        yield build(row) | origin | {"label": answer}


def _split_of(source: Source, rows: Rows, row: Row) -> str:
    name = row["split"]
    if source.split is None:
        if "split" in rows.roles and not name:
            raise InputError(
                f"{rows.place(row)}: the split is empty. Fill it in, or ignore that column with "
                "--column split="
            )
        return split_name(name) if name else TRAIN
    named = named_splits(name)
    if named and source.split not in named and {source.split, *named} & {TRAIN, DEV}:
        raise InputError(
            f'{rows.place(row)}: its split is "{name}", but the file is read as {source.split}. '
            "Give this file alone to follow its column, or ignore that with --column split="
        )
    return source.split
