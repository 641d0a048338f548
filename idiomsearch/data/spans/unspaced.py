"""Inflected and split expressions in scripts without spaces: Chinese, Japanese, Thai and others."""

import functools
from itertools import combinations, pairwise

import regex

from idiomsearch.data.words import UNSPACED, WORD

_GAP = r"\w{1,8}?"  # no punctuation, so the pieces stay in one clause
_PARTICLE = "[をがはのもにへ]"
_ENDING = r"(?:\p{Hiragana}(?:なかった|かった|った|って|ない|ます|ました|ません|[たてだで])?)?"
_SCRIPT = regex.compile(f"[{UNSPACED}]")
_HAN = regex.compile(r"\p{Han}|\p{Katakana}")
_MOST_CHARACTERS = 16


def is_unspaced(mwe: str) -> bool:
    return bool(_SCRIPT.search(mwe))


def find_unspaced(mwe: str, sentence: str) -> list[list[int]]:
    """The expression in the fewest pieces, at most three, and with the least between them."""
    for patterns in _patterns(mwe):
        matches = [m for pattern in patterns for m in pattern.finditer(sentence, overlapped=True)]
        if matches:
            best = min(matches, key=lambda m: (len(m[0]) - sum(map(len, m.groups())), m.start()))
            return [list(best.span(i + 1)) for i in range(len(best.groups()))]
    return []


@functools.lru_cache(maxsize=1024)
def _patterns(mwe: str) -> list[list[regex.Pattern]]:
    """In one piece; in two; in two with the object first (鱿鱼被炒); in three."""
    letters = WORD.findall(mwe)
    if not 1 < len(letters) <= _MOST_CHARACTERS:
        return []
    units = list(map(regex.escape, letters))
    for i in range(1, len(letters) - 1):  # a particle after a noun varies: 顔が広い, 顔の広い
        if regex.match(_PARTICLE, letters[i]) and _HAN.match(letters[i - 1]):
            units[i] = f"{_PARTICLE}?"
    if len(letters) > 2 and regex.match("[うくぐすつぬぶむるい]", letters[-1]):  # Japanese inflects
        units[-2:] = ["[さしすせ]" if letters[-2:] == ["す", "る"] else units[-2], _ENDING]

    def cut(*places: int) -> list[str]:
        """The pieces, or none if one is too slight: a letter that is no word, or only an ending."""
        edges = list(pairwise((0, *places, len(units))))
        if any(end - start < 2 and not _HAN.match(letters[start]) for start, end in edges):
            return []
        return [f"({''.join(units[start:end])})" for start, end in edges]

    inner = [i for i in range(1, len(units)) if units[i] != f"{_PARTICLE}?"]
    halves = [cut(place) for place in inner]
    thirds = [cut(*places) for places in combinations(inner, 2)]
    return [
        [regex.compile(gap.join(pieces)) for pieces in ways if pieces]
        for gap, ways in (
            (_GAP, [cut()]),
            (_GAP, halves),
            (r"\w{0,8}?", [pieces[::-1] for pieces in halves]),
            (_GAP, thirds),
        )
    ]
