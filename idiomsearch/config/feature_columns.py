"""How `feature_columns` and `own_features` are written: as text, such as "a, b", not as a list."""

from typing import Any


def in_one_spelling(written: Any) -> Any:
    if not isinstance(written, str):
        return written
    return ", ".join(sorted({name.strip() for name in written.split(",")} - {""})) or None


def with_lists_joined(domains: Any) -> Any:
    """A list of names is one value, so `[a, b]` is both columns. `[[a, b], null]` is a choice."""
    if not isinstance(domains, dict):
        return domains
    listed = domains.keys() & {"feature_columns", "own_features"}
    return domains | {name: _joined(domains[name]) for name in listed}


def _joined(written: Any) -> Any:
    if isinstance(written, dict) and isinstance(choices := written.get("choices"), list):
        return written | {"choices": list(map(_joined, choices))}
    if not isinstance(written, list | tuple):
        return written
    are_names = all(type(name) in (str, int) for name in written)
    return ", ".join(map(str, written)) if are_names else list(map(_joined, written))
