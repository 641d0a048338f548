"""Clean text, its words, and keys that ignore case, accents and punctuation."""

import functools
import unicodedata

import regex

# Scripts written without spaces are matched a character at a time.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}ʼ]]"
WORD = regex.compile(
    rf"(?V1){_LETTER}+(?:[\xad\u200c\u200d\u2060]+{_LETTER}+)*|[{UNSPACED}]\p{{M}}*"
)
_IGNORED = regex.compile(r"[\u0300-\u036f\p{Cf}]")
_PADDING = " \0\t\n\ufeff\u200b"
CACHED_WORDS = 1 << 14
"""Most words of any text are among so many, and a longer text then takes no more memory."""


def clean(text: str) -> str:
    """Text with composed accents, one kind of space and line end, and no blanks round it."""
    return normalise(text).strip().strip(_PADDING).strip()


def normalise(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    return unicodedata.normalize("NFC", text)


@functools.lru_cache(maxsize=CACHED_WORDS)
def fold(word: str) -> str:
    """A word without case, accents and invisible characters."""
    bare = _IGNORED.sub("", unicodedata.normalize("NFKD", word).casefold())
    return unicodedata.normalize("NFC", bare).replace("ı", "i")


def text_key(text: str) -> str:
    """One key for the spellings of a text that differ in case, accents, hyphens or punctuation."""
    return " ".join(map(fold, WORD.findall(text))) or text
