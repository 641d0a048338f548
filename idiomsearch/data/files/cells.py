"""Cells: any value as text, and text that a spreadsheet won't run as a formula."""

import json
import re
from collections.abc import Iterator
from typing import Any

Records = Iterator[tuple[int, list[str]]]
"""What each format's reader yields: the header, then the rows, each with its number."""

_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?")
_JSON = json.JSONEncoder(ensure_ascii=False, default=lambda v: getattr(v, "tolist", v.__str__)())


class Typed(str):
    """The text of a cell that was not stored as text, so that its point is a decimal point."""


def as_text(value: Any) -> str:
    """A typed cell as a CSV file would hold it: null is empty, 1.0 is 1, and a list is JSON."""
    if isinstance(value, str):
        # JSON can spell half a surrogate pair, which Arrow can't store.
        return value if value.isascii() else value.encode("utf-8", "replace").decode()
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return as_text(value.tolist())
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    if isinstance(value, list | tuple | dict | bool):
        return as_text(_JSON.encode(value))
    return Typed(value)


def inert(cell: str, *, may_be_number: bool = True) -> str:
    """With an apostrophe before whatever starts like a formula. A plain number needs none."""
    is_number = may_be_number and _NUMBER.fullmatch(cell)
    return f"'{cell}" if _FORMULA.match(cell) and not is_number else cell


def original(cell: str) -> str:
    """Undoes `inert`."""
    return cell[1:] if inert(cell[1:]) == cell else cell
