"""Place an expression's words in a sentence where they are inflected, apart or reordered."""

import functools
from itertools import pairwise
from typing import NamedTuple

import regex

from idiomsearch.data.spans.function_words import is_everyday_word, is_function_word
from idiomsearch.data.spans.inflection import VERB_LAST, lemma, likeness, resemblance
from idiomsearch.data.spans.korean import is_korean
from idiomsearch.data.words import WORD

# Dictionaries write these where a sentence has any noun or pronoun. No lemmatiser relates the two.
PLACEHOLDER = regex.compile(
    r"(?i)\b(?:(?:some(?:one|body|thing)|sb|sth|smb|smth)(?:['’]s)?|one['’]s|oneself|your|yourself"
    r"|alguém|alguén|alguien|algo|qualcuno|qualcosa|quelqu['’]un|quelque chose|jemand(?:e[mns])?"
    r"|etwas)\b|\[[^\]]*\]|<[^>]*>|\{[^}]*\}|\([^)]*\)"
)

_SHORT_WORD_LETTERS = 3
_FUNCTION_WORD_REACH = 5  # how many words from the rest of the expression it may stand
_MAX_FILLER_WORDS = 3
_MAX_FILLER_LETTERS = 5  # in place of an article: "their", but not "railway"
_GAP_WORDS_PER_LONG_WORD = 8  # the more there is to match, the less likely a match by chance
_BEAM = 16

# In units of one long word, found as written.
_GAP_COST = 0.025
_BREAK_COST = 0.1
_ORDER_COST = 0.12
_STRAY_COST = 0.05  # on top of the word's own weight


class _Word(NamedTuple):
    text: str
    weight: float
    """What finding it is worth. A word that weighs less than 1 may be absent."""
    after_placeholder: bool
    may_stray: bool
    """An article or the like that may be absent, and that the sentence may have elsewhere."""
    is_everyday: bool


_Pattern = tuple[_Word, ...]
_Places = list[dict[int, float]]
_Placing = dict[int, int]
"""The position in the sentence of each placed word of the pattern."""


def align(mwe: str, words: list[str], lemmatiser: str | None, *, loosely: bool) -> set[int]:
    """The positions of the expression's words and of what fills its placeholders, or none.

    `loosely` also takes forms that only resemble a word, and lets a long expression lose one.
    """
    pattern = _pattern(mwe, lemmatiser)
    places = [likeness(word.text, words, lemmatiser) for word in pattern]
    if loosely:
        _add_resemblances(pattern, places, words, lemmatiser)
    total = sum(word.weight for word in pattern)
    for score, placing in _best_placings(pattern, places):
        found = sum(pattern[i].weight for i in placing)
        lost = any(word.weight == 1 and i not in placing for i, word in enumerate(pattern))
        enough = (loosely and found >= 0.7 * total) if lost else found >= 0.55 * total
        if enough and score >= 0.4 * total and _is_no_chance(pattern, placing, lemmatiser):
            return set(placing.values()) | _fillers(pattern, placing, words)
    return set()


def telling_words(mwe: str) -> list[str]:
    """The words without placeholders, and without the short ones if two long ones remain."""
    words = [word.text for word in _pattern(mwe, None)]
    long_words = [word for word in words if len(word) > _SHORT_WORD_LETTERS]
    return long_words if len(long_words) > 1 else words


@functools.lru_cache(maxsize=4096)
def _pattern(mwe: str, lemmatiser: str | None) -> _Pattern:
    parts = [WORD.findall(part) for part in PLACEHOLDER.split(mwe)]
    words = [(w, n > 0 and i == 0) for n, part in enumerate(parts) for i, w in enumerate(part)]
    function_words = {text for text, _ in words if is_function_word(text, lemmatiser)}
    long_words = [text for text, _ in words if _is_long(text) and text not in function_words]
    pattern = []
    for position, (text, after_placeholder) in enumerate(words):
        if text in long_words:
            weight = 1.0
        elif 0 < position < len(words) - 1 or _is_long(text):
            weight = 0.4 if text in function_words else 0.7
        else:  # without two long words, the short ones at the ends carry it: "on the go"
            weight = 1 if len(long_words) < 2 else 0.7
        may_stray = weight < 1 and text in function_words
        is_everyday = is_everyday_word(lemma(text, lemmatiser), lemmatiser)
        pattern.append(_Word(text, weight, after_placeholder, may_stray, is_everyday))
    return tuple(pattern)


def _is_no_chance(pattern: _Pattern, placing: _Placing, lemmatiser: str | None) -> bool:
    """Any sentence has everyday words. So two content words must be there, one of them a telling
    one, or else the words must stand in their order and near each other."""
    telling = [i for i, word in enumerate(pattern) if not word.is_everyday]
    found = sum(i in placing for i in telling)
    if found < min(2, len(telling)):
        return False
    if found and sum(not is_function_word(pattern[i].text, lemmatiser) for i in placing) > 1:
        return True
    places = [at for _, at in sorted(placing.items())]
    return all(0 < b - a <= _FUNCTION_WORD_REACH for a, b in pairwise(places))


def _is_long(word: str) -> bool:
    return len(word) > _SHORT_WORD_LETTERS or (len(word) > 1 and is_korean(word))


def _add_resemblances(
    pattern: _Pattern, places: _Places, words: list[str], lemmatiser: str | None
) -> None:
    """Add to `places` the words that only resemble a form, if near a word that surely matches."""
    verbs = (0, len(pattern) - 1) if lemmatiser in VERB_LAST else (0,)
    sure = [set(found) for found in places]
    for i, wanted in enumerate(pattern):
        if wanted.weight < 1:
            continue
        others = {at for k, found in enumerate(sure) if k != i for at in found}
        near = {at + step for at in others for step in range(-4, 5) if 0 <= at + step < len(words)}
        for position in near - sure[i]:
            if score := resemblance(wanted.text, words[position], lemmatiser, is_verb=i in verbs):
                places[i][position] = score


def _best_placings(pattern: _Pattern, places: _Places) -> list[tuple[float, _Placing]]:
    """The best ways to place the words, by a beam search. Ties go to the earliest place."""
    long_words = sum(_is_long(word.text) for word in pattern)
    reach = max(len(pattern), 3 + _GAP_WORDS_PER_LONG_WORD * min(long_words, 3))
    beam: list[tuple[float, _Placing]] = [(0, {})]
    for i in sorted(range(len(pattern)), key=lambda i: (-pattern[i].weight, len(places[i]))):
        grown = list(beam)
        for _, placing in beam:
            taken = placing.values()
            low, high = min(taken, default=0), max(taken, default=0)
            for at in sorted(places[i]):
                if not taken or (low - reach <= at <= high + reach and at not in taken):
                    longer = placing | {i: at}
                    grown.append((_score(pattern, places, longer), longer))
        beam = sorted(grown, key=lambda entry: -entry[0])[:_BEAM]
    return beam


def _score(pattern: _Pattern, places: _Places, placing: _Placing) -> float:
    score = sum(pattern[i].weight * places[i][at] for i, at in placing.items())
    score -= _GAP_COST * (max(placing.values()) - min(placing.values()) + 1 - len(placing))
    for (i, at), (k, following) in pairwise(sorted(placing.items())):
        if pattern[i].may_stray and _strays(at, following, pattern[k], placing):
            score -= _STRAY_COST + pattern[i].weight
        elif following < at:
            score -= _ORDER_COST
        elif following - at > k - i + pattern[k].after_placeholder:
            score -= _BREAK_COST
    return round(score, 6)


def _strays(at: int, following: int, next_word: _Word, placing: _Placing) -> bool:
    """Whether an article or preposition follows its noun, or stands far from all the rest."""
    nearest = min(abs(at - other) for other in placing.values() if other != at)
    return (following < at and next_word.weight > 0.5) or nearest > _FUNCTION_WORD_REACH


def _fillers(pattern: _Pattern, placing: _Placing, words: list[str]) -> set[int]:
    """The few words that stand where the expression has a placeholder or an absent short word."""
    fillers: set[int] = set()
    for (i, at), (k, following) in pairwise(sorted(placing.items())):
        open_slot = any(word.after_placeholder for word in pattern[i + 1 : k + 1])
        if following - at - 1 <= k - i - 1 + open_slot * _MAX_FILLER_WORDS:
            between = range(at + 1, following)
            articles_only = not open_slot and all(word.may_stray for word in pattern[i + 1 : k])
            if not (articles_only and any(len(words[p]) > _MAX_FILLER_LETTERS for p in between)):
                fillers.update(between)
    return fillers
