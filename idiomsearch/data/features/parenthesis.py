"""The expression is in parentheses."""


def holds(before: str, mwe: str, after: str, language: str) -> bool:
    return before.endswith("(") and after.startswith(")")
