"""JSON and JSON Lines."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from idiomsearch.data.files.cells import Records, as_text
from idiomsearch.data.files.limits import MAX_DOCUMENT_BYTES, STREAM_IT, refuse_if_large
from idiomsearch.data.files.sources import named_splits
from idiomsearch.data.files.text import is_blank, read_lines
from idiomsearch.errors import InputError
from idiomsearch.storage import Location


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Python would keep the last of two equal keys, and so lose a cell or a row."""
    if len(found := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f'the key "{key[:40]}" is given twice')
    return found


_JSON = json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats)


def read_json_lines(file: Location, encoding: str) -> Records:
    def objects() -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(read_lines(file, encoding), 1):
            if not is_blank(line):
                try:
                    yield number, _JSON.decode(line)
                except (ValueError, RecursionError) as error:
                    raise InputError(
                        f"{file}, row {number}: not valid JSON ({getattr(error, 'msg', error)}). "
                        "Write one complete object on each line."
                    ) from None

    return _tabulate(file, objects)


def read_json(file: Location, encoding: str) -> Records:
    """A list of objects, alone or as an object's only list; or pandas' columns; or JSON Lines."""
    refuse_if_large(file, file.size(), MAX_DOCUMENT_BYTES, STREAM_IT)
    try:
        document = _JSON.decode(file.read_bytes().decode(encoding).lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        if str(error).startswith("Extra data") or not getattr(error, "doc", "?").strip():
            return read_json_lines(file, encoding)
        raise InputError(f"{file}: not valid JSON ({error}). Mend it or export again.") from None
    rows = _rows_of(file, document) if isinstance(document, dict) else document
    return _tabulate(file, lambda: enumerate(rows if isinstance(rows, list) else [rows], 1))


def _rows_of(file: Location, document: dict[str, Any]) -> list[Any]:
    values = list(document.values())
    lists = {key: v for key, v in document.items() if v and isinstance(v, list)}
    splits = [key for key in lists if named_splits(key) and isinstance(lists[key][0], list | dict)]
    tables = [key for key in lists if key in splits or isinstance(lists[key][0], dict)]
    by_split = (named_splits(k) and not k[-1].isdigit() for k in document)
    if len(document) > 1 and all(by_split) and all(isinstance(v, dict) for v in values):
        splits = tables = list(document)
    if len(tables) > 1:
        what = "splits as its keys" if len(splits) > 1 else "several lists of rows"
        raise InputError(
            f"{file}: it holds {what} ({', '.join(tables)}). Save each as its own file, such "
            f"as {tables[0]}.json, and give their folder."
        )
    if tables:
        return list(document[tables[0]])
    if values and all(isinstance(v, list) and len(v) == len(values[0]) for v in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if values and all(isinstance(v, dict) for v in values):
        if all(key.isdigit() for key in values[0]):
            return [{name: v.get(key) for name, v in document.items()} for key in values[0]]
        return [{"id": key} | row for key, row in document.items()]
    return [document]


def _tabulate(file: Location, objects: Callable[[], Iterable[tuple[int, Any]]]) -> Records:
    """Two passes, since any object may bring a new key."""
    keys: dict[str, None] = {}
    for number, row in objects():
        if isinstance(row, list) and not keys:  # rows as lists, with or without a header
            for number, row in objects():
                yield number, [as_text(cell) for cell in (row if isinstance(row, list) else [row])]
            return
        if not isinstance(row, dict):
            raise InputError(
                f"{file}, row {number}: not an object. Write each example as "
                '{"mwe": ..., "target": ...}.'
            )
        keys.update(dict.fromkeys(row))
    if keys:
        yield 0, [as_text(key) for key in keys]
        for number, row in objects():
            yield number, [as_text(row.get(key)) for key in keys]
