"""Text in a CSV cell that a spreadsheet won't run as a formula."""

import re

_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?")


def as_text(cell: str) -> str:
    """With an apostrophe before whatever starts like a formula. Plain numbers stay as they are."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def from_text(cell: str) -> str:
    """Undoes `as_text`."""
    return cell[1:] if as_text(cell[1:]) == cell else cell
