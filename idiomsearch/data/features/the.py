"""The word "the" comes just before. As in the paper, only the English word counts."""


def holds(before: str, mwe: str, after: str, language: str) -> bool:
    return before.lower().split()[-1:] == ["the"]
