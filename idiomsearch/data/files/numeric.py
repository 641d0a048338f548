"""Numeric columns of the user's own, which `feature_columns` names."""

import math
import re
from collections.abc import Callable, Iterable

from idiomsearch.data.files.table import Row, Rows
from idiomsearch.data.numbers import own_column
from idiomsearch.data.words import clean
from idiomsearch.errors import InputError, did_you_mean

_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_LARGEST = 1e30  # float32 must hold it


def number_reader(rows: Rows, names: Iterable[str]) -> Callable[[Row], dict[str, float]]:
    """Gives a row's numbers, under their names in the examples. Every column must be there."""
    places = {name: _place(rows, name) for name in names}
    return lambda row: {
        own_column(name): as_number(row.cells[place], f'{rows.place(row)}, column "{name}"')
        for name, place in places.items()
    }


def as_number(value: object, place: str) -> float:
    """A decimal comma is read too, unless it may separate thousands."""
    text = "" if value is None else clean(str(value)).replace("\N{MINUS SIGN}", "-")
    if _THOUSANDS_OR_DECIMALS.fullmatch(text):
        raise InputError(
            f'{place}: the comma in "{text}" may mark decimals or thousands. '
            f"Write {text.replace(',', '.')} or {text.replace(',', '')}."
        )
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
