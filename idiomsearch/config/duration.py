"""Lengths of time as people write them."""

import math
import re

from idiomsearch.errors import InputError

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = r"(\d+(?:\.\d+)?)\s*([dhms])\s*"


def parse_duration(text: str, option: str = "--time-limit") -> float:
    """Seconds in `90s`, `2h` or `1h30m`. A bare number is refused, as its unit would be a guess."""
    written = text.strip().lower()
    seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, written))
    if not re.fullmatch(f"(?:{_PART})+", written) or not seconds:
        raise InputError(f"{option} {text}: write a time with its unit, such as 45m or 1h30m.")
    return seconds


def written_duration(seconds: float) -> str:
    """Rounded up, to ten seconds or to whole minutes."""
    return f"{math.ceil(seconds / 10) * 10}s" if seconds < 110 else f"{math.ceil(seconds / 60)}m"
