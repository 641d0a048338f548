"""Expressions that look like forms of each other, where no lemmas can say if they are."""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

import simplemma

from idiomsearch.data.examples import Example
from idiomsearch.data.spans.inflection import lemmatiser_for
from idiomsearch.data.spans.korean import is_korean
from idiomsearch.data.spans.unspaced import is_unspaced
from idiomsearch.data.splits.groups import spelling_families
from idiomsearch.errors import and_more

logger = logging.getLogger("idiomsearch")

_NEIGHBOURS = 10  # in alphabetical order; comparing every pair would be quadratic
_NO_LEMMAS = (None, "he", "ar")  # the lemmas of these two leave a verb's tenses apart
_FINAL_LETTERS = str.maketrans("ךםןףץ", "כמנפצ")


def report_lookalikes(examples: Sequence[Example], place: str) -> None:
    family = spelling_families(examples)
    mwe = {example["expression"]: example["mwe"] for example in reversed(examples)}
    by_language = defaultdict(set)
    for example in examples:
        by_language[example["language"]].add(example["expression"])
    for language, keys in sorted(by_language.items()):
        if lemmatiser_for(language) not in _NO_LEMMAS:
            continue
        pairs = [
            f'"{mwe[one]}" and "{mwe[other]}"'
            for one, other in _pairs(keys)
            if family[one] != family[other] and (language or not _is_english(f"{one} {other}"))
        ]
        if pairs:
            cause = f"{language} has no lemmas" if language else "no --language gives lemmas"
            logger.warning(
                f"{place}: some expressions look like forms of each other, and {cause}: "
                f"{'; '.join(pairs[:3])}{and_more(len(pairs) - 3)}. One may go to train and the "
                "other to dev, which makes the scores too high. Give each idiom in one form."
            )


def _is_english(text: str) -> bool:
    """With no language, English lemmas are used."""
    return all(simplemma.is_known(word, "en") for word in text.split())


def _pairs(keys: set[str]) -> Iterator[tuple[str, str]]:
    """Expressions that differ in one word, whose two spellings share most letters."""
    frames = defaultdict(list)
    for key in keys:
        letters = re.sub("[ 了过着]", "", key)  # without Chinese aspect markers
        words = [letters[:2], letters[1:]] if is_unspaced(key) else key.split()
        for i, word in enumerate(words):
            spelling = unicodedata.normalize("NFD", word).translate(_FINAL_LETTERS)
            frames[i, *words[:i], *words[i + 1 :]].append((spelling, key))
    for frame in sorted(map(sorted, frames.values())):
        for i, (one, key) in enumerate(frame):
            for other, other_key in frame[i + 1 : i + 1 + _NEIGHBOURS]:
                shared = sum(
                    b.size for b in SequenceMatcher(None, one, other).get_matching_blocks()
                )
                share = 0.6 if is_unspaced(key) or is_korean(key) else 0.75
                if shared >= max(2, share * min(len(one), len(other))):
                    yield key, other_key
