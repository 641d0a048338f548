"""What `--data` names, or `data=` in Python: one corpus or several, as paths or as tables."""

import os
import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from idiomsearch.config.data import Corpus, DataSettings
from idiomsearch.data.examples import TRAIN
from idiomsearch.data.files.formats.memory import MemoryTable, is_table
from idiomsearch.data.files.sources import Source, data_location, split_name
from idiomsearch.errors import InputError, logger, some

Tables = Mapping[str, list[Source]]
"""The corpora that are in memory, by name. A lone one's name is empty."""


def with_data(settings: DataSettings, data: Any) -> tuple[DataSettings, Tables]:
    """The settings with `data` in place of their own, and the tables among it.

    A corpus of the settings that has the same name or path passes its keys on.
    """
    if data is None:
        return settings, {}
    corpora, tables = {}, {}
    for name, item in _by_name(data, settings).items():
        path = str(item) if _is_path(item) else None
        corpora[name] = settings.corpora.get(name, Corpus()).model_copy(update={"path": path})
        if path is None:
            tables[name] = _sources(item, name)
    if dropped := [name for name in settings.corpora if name not in corpora]:
        logger.warning(f"The data that is given replaces the space's corpora {some(dropped)}.")
    [first, *others] = corpora
    if others or first in settings.corpora:
        return settings.model_copy(update={"path": None, "corpora": corpora}), tables
    alone = settings.model_copy(update={"path": corpora[first].path, "corpora": {}})
    return alone, {"": tables[first]} if tables else {}


def corpus_name(path: str, *, with_folder: bool = False) -> str:
    """Such as `magpie` for data/magpie.tsv."""
    location = data_location(path)
    name = location.name if location.is_dir() else PurePath(location.name).stem
    return re.sub(r"[^\w.-]+", "_", f"{location.parent.name}_" * with_folder + name)


def _is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def _is_one_corpus(data: object) -> bool:
    if isinstance(data, Mapping):
        by_split = TRAIN in (split_name(str(key)) for key in data)
        return by_split and all(is_table(v) or _is_rows(v) for v in data.values())
    return _is_path(data) or is_table(data) or _is_rows(data)


def _is_rows(data: object) -> bool:
    """Whether it is a list of dictionaries, and those aren't corpora by split."""
    first = data[0] if isinstance(data, list | tuple) and data else None
    return isinstance(first, Mapping) and not any(map(is_table, first.values()))


def _by_name(data: Any, settings: DataSettings) -> dict[str, Any]:
    if _is_one_corpus(data):
        data = [data]
    items = list(data.values()) if isinstance(data, Mapping) else data
    if not isinstance(items, list | tuple) or not items or not all(map(_is_one_corpus, items)):
        raise InputError(
            f"data: this {type(data).__name__} can't be read. Give a path, a DataFrame, an Arrow "
            "table or a Hugging Face dataset; a list of those; or a dictionary of them, by split "
            'with one named "train", or by corpus.'
        )
    if isinstance(data, Mapping):
        return {str(name): item for name, item in data.items()}
    known = {data_location(c.path): name for name, c in settings.corpora.items() if c.path}
    stems = [corpus_name(str(item)) for item in items if _is_path(item)]
    named: dict[str, Any] = {}
    for number, item in enumerate(items, 1):
        name = f"table{number}" if len(items) > 1 else "data"
        if _is_path(item):
            clash = stems.count(corpus_name(str(item))) > 1
            name = known.get(data_location(str(item))) or corpus_name(str(item), with_folder=clash)
        if name in named:
            raise InputError(
                f'{item}: two corpora would be named "{name}". Give each once, or rename one.'
            )
        named[name] = item
    return named


def _sources(item: Any, name: str) -> list[Source]:
    if not isinstance(item, Mapping):
        return [Source(MemoryTable.of(item, name), None)]
    return [
        Source(MemoryTable.of(table, f'{name}["{key}"]'), split_name(str(key)))
        for key, table in item.items()
    ]
