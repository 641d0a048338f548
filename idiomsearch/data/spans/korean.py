"""The forms of a Korean word, for which simplemma has no lemmas."""

import functools
import re
import unicodedata

_PARTICLE = re.compile("(?<=.)(?:에서|으로|[이가을를은는에도의])$")
_PARTICLES = "(?:에서|으로|[이가을를은는에도의만까조부로와과].?)?"
# What a stem's last vowel becomes before an ending: 하다 and 했다, 쓰다 and 썼다, 보다 and 봤다.
_VOWELS = {"ᅡ": "ᅡᅢ", "ᅳ": "ᅳᅥᅡ", "ᅵ": "ᅵᅧ", "ᅩ": "ᅩᅪ", "ᅮ": "ᅮᅯ", "ᅬ": "ᅬᅫ"}
_UNSTABLE_CONSONANTS = "ᆮᆯᆸᆺᇂ"  # 듣다 and 들어, 무겁다 and 무거워


def is_korean(word: str) -> bool:
    return "가" <= word[:1] <= "힣"


def is_form(wanted: str, word: str) -> bool:
    """Whether `word` is the same verb with another ending, or noun with another particle."""
    if wanted.endswith("다") and len(wanted) > 1:
        return bool(_verb_stem(wanted).match(unicodedata.normalize("NFD", word)))
    return bool(re.fullmatch(re.escape(_PARTICLE.sub("", wanted)) + _PARTICLES, word))


@functools.lru_cache(maxsize=4096)
def _verb_stem(verb: str) -> re.Pattern[str]:
    """A pattern over letters, not syllables, as an ending may join the stem's last syllable."""
    stem = verb[:-1]
    if len(stem) > 1 and stem.endswith("르"):  # 빠르다 and 빨라
        return re.compile(re.escape(unicodedata.normalize("NFD", stem[:-1])) + "ᆯ?ᄅ")
    letters = unicodedata.normalize("NFD", stem).rstrip(_UNSTABLE_CONSONANTS)
    return re.compile(f"{re.escape(letters[:-1])}[{_VOWELS.get(letters[-1], letters[-1])}]")
