"""How `feature_columns` is written. Its value is text, such as "a, b": a value is never a list."""

from typing import Any


def in_one_spelling(written: Any) -> Any:
    if not isinstance(written, str):
        return written
    return ", ".join(sorted({name.strip() for name in written.split(",")} - {""})) or None


def with_lists_joined(domains: Any) -> Any:
    """A list of names is one value, so `[a, b]` is both columns. `[[a, b], null]` is a choice."""
    if not isinstance(domains, dict) or "feature_columns" not in domains:
        return domains
    return domains | {"feature_columns": _joined(domains["feature_columns"])}


def _joined(written: Any) -> Any:
    if isinstance(written, dict) and isinstance(choices := written.get("choices"), list):
        return written | {"choices": list(map(_joined, choices))}
    if not isinstance(written, list | tuple):
        return written
    are_names = all(type(name) in (str, int) for name in written)
    return ", ".join(map(str, written)) if are_names else list(map(_joined, written))
