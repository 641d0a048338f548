"""Numeric columns of the user's own, which `feature_columns` names."""

import math
import re
from collections.abc import Callable, Iterable, Iterator

from idiomsearch.data.files.cells import Typed
from idiomsearch.data.files.table import Row, Rows
from idiomsearch.data.numbers import own_column
from idiomsearch.data.words import clean
from idiomsearch.errors import InputError, did_you_mean

_THOUSANDS_OR_DECIMALS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_LARGEST = 1e30  # float32 must hold it


def number_reader(rows: Rows, names: Iterable[str]) -> Callable[[Row], dict[str, float]]:
    """Gives a row's numbers, under their names in the examples. Every column must be there."""
    places = {name: _place(rows, name) for name in names}
    return lambda row: {
        own_column(name): as_number(row.cells[place], f'{rows.place(row)}, column "{name}"')
        for name, place in places.items()
    }


def with_points_checked(rows: Rows, names: Iterable[str], *, is_part: bool) -> Iterator[Row]:
    """The rows. After the last, a column is refused if all its points may separate thousands.

    A few rows to predict are only a part of their column, so they must show a whole number too.
    """
    places, doubts = {name: _place(rows, name) for name in names}, dict[str, str]()
    suspects = set() if is_part else set(places)
    for row in rows:
        for name, place in places.items():
            if not isinstance(cell := row.cells[place], Typed) and re.search(r"\.\d", cell):
                if not _THOUSANDS_OR_DECIMALS.fullmatch(text := clean(cell)):
                    doubts[name] = ""  # one 3.5 settles it
                doubts.setdefault(name, _doubt(text, f'{rows.place(row)}, column "{name}"'))
            elif cell.strip().isdigit():
                suspects.add(name)
        yield row
    if doubt := next(filter(None, map(doubts.get, sorted(suspects))), ""):
        raise InputError(doubt)


def _doubt(text: str, place: str) -> str:
    return (
        f'{place}: the {"comma" if "," in text else "point"} in "{text}" may mark decimals or '
        f"thousands. Write {text[:-4]}.{text[-3:]}0 for decimals, or else write all such numbers "
        f"like {text[:-4]}{text[-3:]}."
    )


def as_number(value: object, place: str) -> float:
    """A decimal comma is read too, unless it may separate thousands."""
    text = "" if value is None else clean(str(value)).replace("\N{MINUS SIGN}", "-")
    if "," in text and _THOUSANDS_OR_DECIMALS.fullmatch(text):
        raise InputError(_doubt(text, place))
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not abs(number) < _LARGEST:
        cause = f'"{text[:40]}" is not a usable number' if text else "no number"
        raise InputError(
            f"{place}: {cause}, and feature_columns needs one in every row, such as 3.5. "
            "Where none is known, fill in the column's mean."
        )
    return number


def _place(rows: Rows, name: str) -> int:
    place = rows.header.index(name) if name in rows.header else rows.column(name)
    if place is None:
        raise InputError(
            f'{rows.file}: no column "{name}", which the model reads (feature_columns). '
            f"Add it, with a number in every row. {did_you_mean(name, filter(None, rows.header))}"
        )
    if place == rows.roles.get("label"):
        raise InputError(
            f'{rows.file}: the column "{name}" holds the labels, so as a feature it would give '
            "the answer away. Take it out of feature_columns."
        )
    return place
