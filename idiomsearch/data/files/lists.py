"""Cells that hold a list: of a sentence's tokens, or of sentences."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress

from idiomsearch.data.spans.unspaced import is_unspaced

_ITEM = re.compile(r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\"""")
_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM.pattern})[\s,]*+)++\]")


def as_list(cell: str) -> list[str] | None:
    """The texts in a list as JSON, Python or NumPy prints it, or None for any other cell."""
    if not _LIST.fullmatch(cell):
        return None
    with suppress(ValueError):
        return list(json.loads(cell))
    with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
        return [ast.literal_eval(item) for item in _ITEM.findall(cell)]  # warns of unknown escapes
    return None


def are_sentences(lists: Iterable[Sequence[str]]) -> bool:
    """Whether most items are sentences, and not tokens."""
    items = [item for items in lists for item in items if item.strip()]
    long = sum(len(i.split()) > 2 or bool(re.search(r"\w{3}[.!?。！？]$", i)) for i in items)
    return long > len(items) / 2


def joined(tokens: Sequence[str]) -> tuple[str, list[tuple[int, int]]]:
    """The sentence, and each token's range in it. Chinese or Thai tokens get no spaces."""
    parts, ranges, size = [], [], 0
    for i, token in enumerate(tokens):
        space = i > 0 and not (is_unspaced(tokens[i - 1][-1:]) or is_unspaced(token[:1]))
        parts.append(" " * space + token)
        size += len(parts[-1])
        ranges.append((size - len(token), size))
    return "".join(parts), ranges
