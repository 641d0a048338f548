"""The expression is in quotation marks. A comma may come before the closing one."""

_QUOTES = tuple("\"'“”‘’«»‹›„‚")


def holds(before: str, mwe: str, after: str, language: str) -> bool:
    return before.endswith(_QUOTES) and after.removeprefix(",").startswith(_QUOTES)
