"""Text in a CSV cell that a spreadsheet won't run as a formula."""

import re

_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?")


def inert(cell: str, *, may_be_number: bool = True) -> str:
    """With an apostrophe before whatever starts like a formula. A plain number needs none."""
    is_number = may_be_number and _NUMBER.fullmatch(cell)
    return f"'{cell}" if _FORMULA.match(cell) and not is_number else cell


def original(cell: str) -> str:
    """Undoes `inert`."""
    return cell[1:] if inert(cell[1:]) == cell else cell
