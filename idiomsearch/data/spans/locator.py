"""Find an expression in a sentence."""

from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, pairwise

import regex

from idiomsearch.data.spans.alignment import PLACEHOLDER, align
from idiomsearch.data.spans.inflection import guess_lemmatiser, lemmatiser_for, separated
from idiomsearch.data.spans.unspaced import find_unspaced, is_unspaced
from idiomsearch.data.words import WORD, fold

Spans = list[list[int]]

_SENTENCE_END = regex.compile(r"[.!?…।؟]\S*\s|[。！？]")


def locate(mwe: str, sentence: str, language: str = "") -> Spans:
    """The `[start, end)` ranges of the expression's pieces in order, or none if it isn't there.

    The first occurrence as written wins, whatever its case, accents and hyphens. Failing that, the
    closest arrangement of forms of its words; words in between are left out, unless they fill a
    placeholder. A match across a full stop is taken only if there is no other. Without a language,
    English is tried and then a guess from the sentence.
    """
    matches = list(WORD.finditer(sentence))
    words = [match[0] for match in matches]
    positions: Collection[int] = _as_written(mwe, words)
    if not positions and is_unspaced(mwe):
        pieces = find_unspaced(PLACEHOLDER.sub("", mwe), sentence)
        # Any sentence has a few of its letters, so only a long saying is aligned letter by letter.
        if pieces or (len(regex.findall(r"\p{Han}", mwe)) < 5 and len(mwe) <= 16):
            return pieces
    positions = positions or _inflected(mwe, words, language)
    if not positions:
        return _inside_a_word(mwe, sentence)
    covered = sentence[matches[min(positions)].end() : matches[max(positions)].start()]
    if _SENTENCE_END.search(covered) and not _SENTENCE_END.search(mwe):
        positions = _in_one_sentence(mwe, sentence, language, len(positions)) or positions
    return as_spans(positions, matches)


def as_spans(positions: Collection[int], matches: Sequence[regex.Match]) -> Spans:
    """The ranges of these words, with neighbours joined."""
    spans: Spans = []
    for position in sorted(positions):
        if position - 1 in positions:
            spans[-1][1] = matches[position].end()
        else:
            spans.append(list(matches[position].span()))
    return spans


def is_spelt_by(mwe: str, text: str, language: str = "") -> bool:
    """Whether the text has the expression in forms that are sure, with none that only resembles."""
    words = WORD.findall(text)
    if is_unspaced(mwe):
        return bool(locate(mwe, text, language))
    return bool(_as_written(mwe, words) or _inflected(mwe, words, language, loosely=False))


def count_occurrences(mwe: str, sentence: str) -> int:
    """How often the expression stands in the sentence as written, case and hyphens apart."""
    return sum(1 for _ in _occurrences(mwe, WORD.findall(sentence)))


def _occurrences(mwe: str, words: list[str]) -> Iterator[range]:
    """Each run of words that has the expression's letters, however they are spaced."""
    letters, folded = "".join(map(fold, WORD.findall(mwe))), list(map(fold, words))
    if not letters or letters not in "".join(folded):
        return
    taken = 0
    for start, joined in enumerate(folded):
        end = start + 1
        while end < len(folded) and joined != letters and letters.startswith(joined):
            joined += folded[end]
            end += 1
        if joined == letters and start >= taken:
            taken = end
            yield range(start, end)


def _as_written(mwe: str, words: list[str]) -> range:
    """The first occurrence that is spaced as the expression is, or else the first of all."""
    wanted, runs = list(map(fold, WORD.findall(mwe))), _occurrences(mwe, words)
    return min(runs, key=lambda run: [fold(words[i]) for i in run] != wanted, default=range(0))


def _in_one_sentence(mwe: str, text: str, language: str, words_found: int) -> Collection[int]:
    """The first match within one sentence of the text: as written, or else inflected."""
    matches = list(WORD.finditer(text))
    gaps = enumerate((text[one.end() : other.start()] for one, other in pairwise(matches)), 1)
    edges = [0, *(i for i, gap in gaps if _SENTENCE_END.search(gap)), len(matches)]
    sentences = [(start, [m[0] for m in matches[start:end]]) for start, end in pairwise(edges)]
    for start, words in sentences:
        if run := _as_written(mwe, words):
            return range(start + run.start, start + run.stop)
    language = language or guess_lemmatiser([match[0] for match in matches])
    for start, words in sentences:
        found = _inflected(mwe, words, language)
        if len(found) >= max(min(2, words_found), words_found - 1):
            return {start + position for position in found}
    return ()


def _inflected(
    mwe: str, words: list[str], language: str, *, loosely: bool = True
) -> Collection[int]:
    lemmatiser = lemmatiser_for(language or "en")
    if found := align(mwe, words, lemmatiser, loosely=False):
        return found
    if not language:
        lemmatiser = guess_lemmatiser(WORD.findall(mwe.lower()) + words)
        if lemmatiser != "en" and (found := align(mwe, words, lemmatiser, loosely=False)):
            return found
    if apart := separated(mwe, lemmatiser):
        found = align(apart, words, lemmatiser, loosely=False)
        if any(words[position] == apart.split()[-1] for position in found):
            return found
    return _compounded(mwe, words) or (
        align(mwe, words, lemmatiser, loosely=True) if loosely else ()
    )


def _compounded(mwe: str, words: list[str]) -> range:
    """An inflected form written as one word ("nightowls"), or as two for one ("book worms")."""
    letters = fold("".join(WORD.findall(mwe)))
    for start in range(len(words) if len(letters) > 5 else 0):
        for end, joined in enumerate(accumulate(map(fold, words[start : start + 2])), start + 1):
            if joined.startswith(letters) and len(joined) <= len(letters) + 3:
                return range(start, end)
    return range(0)


def _inside_a_word(mwe: str, sentence: str) -> Spans:
    """At either end of a longer word: scraped text loses spaces, and hashtags have none."""
    words = WORD.findall(mwe)
    if len(words) < 2 or sum(map(len, words)) < 7:
        return []
    letters = r"\W{0,3}".join(map(regex.escape, words))
    match = regex.search(rf"\b{letters}|{letters}\b", sentence, regex.IGNORECASE)
    return [list(match.span())] if match else []
