"""Find an expression in a sentence."""

from collections.abc import Collection

import regex

from idiomsearch.data.spans.alignment import align
from idiomsearch.data.spans.inflection import guess_lemmatiser, lemmatiser_for
from idiomsearch.data.words import WORD, fold

Spans = list[list[int]]


def locate(mwe: str, sentence: str, language: str = "") -> Spans:
    """The `[start, end)` ranges of the expression's pieces in order, or none if it isn't there.

    The first occurrence as written wins, whatever its case, accents and hyphens. Failing that, the
    closest arrangement of forms of its words; words in between are left out, unless they fill a
    placeholder. Without a language, English is tried and then a guess from the sentence.
    """
    matches = list(WORD.finditer(sentence))
    words = [match[0] for match in matches]
    positions = _as_written(mwe, words) or _inflected(mwe, words, language)
    if not positions:
        return _unspaced(mwe, sentence)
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


def _as_written(mwe: str, words: list[str]) -> range:
    """The first run of words with the expression's letters: spaced as it is, or else anyhow."""
    wanted, folded = list(map(fold, WORD.findall(mwe))), list(map(fold, words))
    letters, respaced = "".join(wanted), range(0)
    if not letters or letters not in "".join(folded):
        return respaced
    for start, joined in enumerate(folded):
        if not letters.startswith(joined):
            continue
        end = start + 1
        while end < len(folded) and joined != letters and letters.startswith(joined):
            joined += folded[end]
            end += 1
        if joined == letters:
            if folded[start:end] == wanted:
                return range(start, end)
            respaced = respaced or range(start, end)
    return respaced


def _inflected(mwe: str, words: list[str], language: str) -> Collection[int]:
    lemmatiser = lemmatiser_for(language or "en")
    if found := align(mwe, words, lemmatiser, loosely=False):
        return found
    if not language:
        lemmatiser = guess_lemmatiser(WORD.findall(mwe.lower()) + words)
        if lemmatiser != "en" and (found := align(mwe, words, lemmatiser, loosely=False)):
            return found
    return _compounded(mwe, words) or align(mwe, words, lemmatiser, loosely=True)


def _compounded(mwe: str, words: list[str]) -> range:
    """An inflected form written as one word ("nightowls"), or as two for one ("book worms")."""
    letters = fold("".join(WORD.findall(mwe)))
    for start in range(len(words) if len(letters) > 5 else 0):
        joined = ""
        for end, word in enumerate(words[start : start + 2], start + 1):
            joined += fold(word)
            if joined.startswith(letters) and len(joined) <= len(letters) + 3:
                return range(start, end)
    return range(0)


def _unspaced(mwe: str, sentence: str) -> Spans:
    """At either end of a longer word: scraped text loses spaces, and hashtags have none."""
    words = WORD.findall(mwe)
    if len(words) < 2 or sum(map(len, words)) < 7:
        return []
    letters = r"\W{0,3}".join(map(regex.escape, words))
    match = regex.search(rf"\b{letters}|{letters}\b", sentence, regex.IGNORECASE)
    return [list(match.span())] if match else []
