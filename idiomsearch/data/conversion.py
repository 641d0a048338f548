"""Write examples as they were understood."""

import json

from idiomsearch.config.data import DataSettings, MissingSpan
from idiomsearch.data.builder import to_table
from idiomsearch.data.corpus import examples_in, open_files
from idiomsearch.data.dataset import language_advice, settle_missing_spans
from idiomsearch.data.examples import TRAIN, name_rows
from idiomsearch.data.files.sources import find_sources
from idiomsearch.errors import logger
from idiomsearch.outputs import output_file

_COLUMNS = ["id", "language", "mwe", "previous", "target", "next", "label", "spans"]


def convert(
    path: str, out: str, settings: DataSettings, missing: MissingSpan | None, *, force: bool
) -> int:
    """Write Parquet or JSON Lines, by `out`'s ending, and return how many rows.

    Rows keep their order and nothing is split off; `split` is added if the input has splits.
    Unless `missing` says otherwise, a row whose expression isn't found gets no spans.
    """
    sources = find_sources(path, one_shot=settings.setting == "one_shot")
    inputs = [file for source in sources for file in (source.file, source.gold) if file]
    target = output_file(out, (".parquet", ".jsonl"), inputs, force=force)
    examples = examples_in(open_files(path, settings), settings, need_labels=False)
    if missing:
        examples = settle_missing_spans(examples, missing)
        for example in examples:
            example["spans"] = example["spans"] or [[0, len(example["target"])]]
    elif lost := [example for example in examples if not example["spans"]]:
        logger.warning(
            f"{name_rows(lost)}: the expression is not found, so spans is empty. "
            f"{language_advice(examples)}--missing-span chooses to stop, "
            "skip the rows or use the whole sentence."
        )
    columns = _COLUMNS + ["split"] * any(example["split"] != TRAIN for example in examples)
    if target.name.lower().endswith(".parquet"):
        target.write_table(to_table(examples).select(columns))
    else:
        with target.writer() as file:
            for example in examples:
                line = json.dumps({name: example[name] for name in columns}, ensure_ascii=False)
                file.write(f"{line}\n".encode())
    return len(examples)
