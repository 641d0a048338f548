"""Find an expression in a sentence, through inflection, words in between and changed order."""

import functools
from typing import NamedTuple

import regex

from idiomsearch.data.words import WORD, fold, lemmatiser_for, likeness

Spans = list[list[int]]

# Dictionaries write these where a sentence has any noun or pronoun. No lemmatiser relates the two.
_PLACEHOLDER = regex.compile(
    r"(?i)\b(?:(?:some(?:one|body|thing)|sb|sth|smb|smth)(?:['’]s)?|one['’]s|oneself|your|yourself"
    r"|alguém|alguén|alguien|algo|qualcuno|qualcosa|quelqu['’]un|quelque chose|jemand(?:e[mns])?"
    r"|etwas)\b|\[[^\]]*\]|<[^>]*>|\{[^}]*\}|\([^)]*\)"
)
_PIECE_BREAK = regex.compile(r"[.!?;:]\s")

_SHORT_WORD = 3  # letters; such a word is mostly an article or a preposition, which vary freely
_MAX_GAP_WORDS = 25
_GAP_COST = 0.04
_ORDER_COST = 0.15
_BEAM = 24


class _Word(NamedTuple):
    text: str
    weight: float
    """What finding it is worth. Words that weigh less than 1 may be absent."""


class _Path(NamedTuple):
    score: float
    positions: tuple[int, ...]
    found: float
    """The weight of the words that were found."""
    missed: int
    """How many words that weigh 1 were not."""


def locate(mwe: str, sentence: str, language: str = "") -> Spans:
    """The `[start, end)` ranges of the expression's pieces in order, or none if it isn't there.

    The first occurrence as written wins, whatever its case, accents and hyphens. Failing that, the
    closest arrangement of forms of its words. A placeholder's filler is not part of the span.
    Without a language, the English lemmatiser and likeness of spelling are used.
    """
    matches = list(WORD.finditer(sentence))
    words = [match[0] for match in matches]
    lemmatiser = lemmatiser_for(language or "en")
    positions = (
        _as_written(mwe, words)
        or _aligned(_pattern(mwe), words, lemmatiser)
        or _compounded(mwe, words, lemmatiser)
    )
    if not positions:
        return _inside_a_word(mwe, sentence)
    spans: Spans = []
    for position in sorted(positions):
        if position - 1 in positions:
            spans[-1][1] = matches[position].end()
        else:
            spans.append(list(matches[position].span()))
    return spans


def count_occurrences(mwe: str, sentence: str) -> int:
    """How often the expression stands in the sentence as written, case and hyphens apart."""
    words, count = WORD.findall(sentence), 0
    while positions := _as_written(mwe, words):
        words, count = words[positions[-1] + 1 :], count + 1
    return count


def _as_written(mwe: str, words: list[str]) -> tuple[int, ...]:
    """The first run of words with the expression's letters, wherever the spaces fall."""
    letters = "".join(map(fold, WORD.findall(mwe)))
    folded = list(map(fold, words))
    for start, joined in enumerate(folded):
        end = start + 1
        while end < len(folded) and joined != letters and letters.startswith(joined):
            joined += folded[end]
            end += 1
        if letters and joined == letters:
            return tuple(range(start, end))
    return ()


@functools.lru_cache(maxsize=4096)
def _pattern(mwe: str) -> tuple[_Word, ...]:
    slots = [match.span() for match in _PLACEHOLDER.finditer(mwe)]
    matches = list(WORD.finditer(mwe))
    fixed = [m for m in matches if not any(start <= m.start() < end for start, end in slots)]
    long_words = sum(len(match[0]) > _SHORT_WORD for match in fixed)

    def weight(match: regex.Match) -> float:
        if match not in fixed:
            return 0.1
        # With few long words the short ones carry the expression, as in "on the go".
        if len(match[0]) > _SHORT_WORD or len(fixed) <= 2:
            return 1
        return 0.4 if long_words >= 2 else 0.6

    return tuple(_Word(match[0], weight(match)) for match in matches) if fixed else ()


def _aligned(
    pattern: tuple[_Word, ...], words: list[str], lemmatiser: str | None
) -> tuple[int, ...]:
    """A beam search for the best place of each word; a word may also stay unplaced."""
    paths = [_Path(0, (), 0, 0)]
    for wanted in sorted(range(len(pattern)), key=lambda i: i):
        word = pattern[wanted]
        places = [
            (position, like)
            for position, text in enumerate(words)
            if (like := likeness(word.text, text, lemmatiser))
        ]
        grown = [path._replace(missed=path.missed + (word.weight == 1)) for path in paths]
        for path in paths:
            for position, like in places:
                if position in path.positions:
                    continue
                cost = 0.0
                if path.positions:
                    last = path.positions[-1]
                    gap = abs(position - last) - 1
                    if gap > _MAX_GAP_WORDS:
                        continue
                    cost = _GAP_COST * gap + _ORDER_COST * (position < last)
                grown.append(
                    _Path(
                        path.score + word.weight * like - cost,
                        (*path.positions, position),
                        path.found + word.weight,
                        path.missed,
                    )
                )
        paths = sorted(grown, key=lambda path: -path.score)[:_BEAM]
    total = sum(word.weight for word in pattern)
    for path in paths:
        if path.positions and path.found >= (0.7 if path.missed else 0.6) * total:
            return path.positions
    return ()


def _compounded(mwe: str, words: list[str], lemmatiser: str | None) -> tuple[int, ...]:
    """An inflected form written as one word ("nightowls"), or as two for one ("book worms")."""
    letters = "".join(WORD.findall(mwe))
    for length in (1, 2):
        for start in range(len(words) - length + 1):
            joined = "".join(words[start : start + length])
            if (
                letters
                and fold(joined).startswith(fold(letters))
                and len(joined) <= len(letters) + 3
            ):
                return tuple(range(start, start + length))
    return ()


def _inside_a_word(mwe: str, sentence: str) -> Spans:
    """Scraped text loses spaces, and hashtags have none."""
    words = WORD.findall(mwe)
    if len(words) < 2:
        return []
    match = regex.search(
        r"(?i)\W{0,3}".join(map(regex.escape, words)).replace("(?i)", ""), sentence, regex.I
    )
    return [list(match.span())] if match and len(match[0]) >= 8 else []
