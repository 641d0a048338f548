"""What is wrong with the splits, as they were given or made."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

import simplemma

from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import DEV, HOLDOUT, TRAIN, Example, rows_of
from idiomsearch.data.files.labels import LABEL_NAMES
from idiomsearch.data.spans.inflection import lemmatiser_for
from idiomsearch.data.spans.korean import is_korean
from idiomsearch.data.spans.unspaced import is_unspaced
from idiomsearch.data.splits.groups import spelling_families
from idiomsearch.errors import InputError, and_more, logger

_NEIGHBOURS = 10  # in alphabetical order; comparing every pair would be quadratic
_NO_LEMMAS = (None, "he", "ar")  # the lemmas of these two leave a verb's tenses apart
_FINAL_LETTERS = str.maketrans("ךםןףץ", "כמנפצ")


def report_unused_labels(examples: list[Example], has_dev: bool, place: str) -> None:
    """Warn of labelled splits that are only scored, as a misspelt "train" would be."""
    expected = (TRAIN, DEV, HOLDOUT, *(("test", "eval") if has_dev else ("test",)))
    counts = Counter(e["split"] for e in examples if e["label"] is not None)
    if unused := [f"{split} ({n:,})" for split, n in counts.items() if split not in expected]:
        logger.warning(
            f"{place}: the labelled rows of {', '.join(unused[:10])} are only scored. To train "
            "or select on them, name their split train or dev."
        )


def require_both_labels(examples: list[Example], settings: DataSettings, place: str) -> None:
    dev = rows_of(examples, DEV)
    if not dev:
        raise InputError(f"{place}: no rows are left for dev. Add examples of each expression.")
    trained = {e["label"] for e in rows_of(examples, TRAIN) + (dev if settings.folds else [])}
    if not trained:
        raise InputError(f"{place}: every training sentence is also in dev. Add other sentences.")
    if len(trained) < 2:
        raise InputError(
            f"{place}: every training row is {LABEL_NAMES[trained.pop()]}, so nothing can be "
            "learned. Add rows with the other label, and check any --label."
        )
    if len({(e.get("fold"), e["label"]) for e in dev}) < 2 * len({e.get("fold") for e in dev}):
        logger.warning(
            f"{place}: {'a fold' if settings.folds else 'dev'} has only one label, so its macro F1 "
            "says little. Add expressions with both usages."
        )


def report_lookalikes(examples: Sequence[Example], place: str) -> None:
    """Warn of expressions that look like forms of each other, where no lemmas can tell."""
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
                blocks = SequenceMatcher(None, one, other).get_matching_blocks()
                share = 0.6 if is_unspaced(key) or is_korean(key) else 0.75
                if sum(block.size for block in blocks) >= max(2, share * min(len(one), len(other))):
                    yield key, other_key
