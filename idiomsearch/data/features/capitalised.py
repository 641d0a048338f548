"""The expression's first and last words are capitalised."""

from idiomsearch.data.words import WORD


def holds(before: str, mwe: str, after: str, language: str) -> bool:
    words = WORD.findall(mwe) or [""]
    return bool(words[0][:1].isupper() and words[-1][:1].isupper())
