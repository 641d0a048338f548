"""Words of a sentence, and when two of them are forms of one word."""

import functools
import os
import unicodedata

import regex
import simplemma
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

# Scripts written without spaces are matched a character at a time.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}ʼ]]"
WORD = regex.compile(
    rf"(?V1){_LETTER}+(?:[\xad\u200c\u200d\u2060]+{_LETTER}+)*|[{_UNSPACED}]\p{{M}}*"
)
_IGNORED = regex.compile(r"[\u0300-\u036f\p{Cf}]")


@functools.lru_cache(maxsize=1 << 17)
def fold(word: str) -> str:
    """A word without case, accents and invisible characters."""
    bare = _IGNORED.sub("", unicodedata.normalize("NFKD", word).casefold())
    return unicodedata.normalize("NFC", bare).replace("ı", "i")


def text_key(text: str) -> str:
    """One key for the spellings of a text that differ in case, accents, hyphens or punctuation."""
    return " ".join(map(fold, WORD.findall(text))) or text


def lemmatiser_for(language: str) -> str | None:
    """simplemma's code for a language such as `PT` or `PT-BR`, if it has one."""
    code = language.lower().replace("_", "-").partition("-")[0]
    code = {"no": "nb", "hr": "hbs", "sr": "hbs", "bs": "hbs"}.get(code, code)
    return code if code in SUPPORTED_LANGUAGES else None


@functools.lru_cache(maxsize=1 << 17)
def lemma(word: str, lemmatiser: str | None) -> str:
    if lemmatiser is None or len(word) > 60:
        return fold(word)
    return fold(simplemma.lemmatize(word.lower(), lang=lemmatiser))


@functools.lru_cache(maxsize=1 << 18)
def likeness(wanted: str, word: str, lemmatiser: str | None) -> float:
    """1 for the same word, 0.9 for the same lemma, less for a shared stem, and otherwise 0."""
    one, other = fold(wanted), fold(word)
    if one == other:
        return 1
    ones, others = _forms(wanted, lemmatiser), _forms(word, lemmatiser)
    if not ones.isdisjoint(others):
        return 0.9
    if any(a[0] == b[0] and _share_a_stem(a, b) for a in ones for b in others):
        return 0.7
    return 0


@functools.lru_cache(maxsize=1 << 17)
def _forms(word: str, lemmatiser: str | None) -> frozenset[str]:
    """The word, its lemma and that one's: a participle's lemma is often an adjective."""
    first = lemma(word, lemmatiser)
    return frozenset(filter(None, (fold(word), first, lemma(first, lemmatiser))))


def _share_a_stem(one: str, other: str) -> bool:
    """For what lemmatisers miss: derived words, attached pronouns, languages that have none."""
    shared = len(os.path.commonprefix([one, other]))
    shorter, longer = sorted((len(one), len(other)))
    if shared >= 4:
        return shorter - shared <= 3 and shared >= 0.55 * shorter and longer - shared <= 7
    return shared == 3 and shorter <= 4 and longer <= 6
