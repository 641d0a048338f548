"""When two words are forms of one word. A lemmatiser is named by simplemma's language code."""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import product, starmap

import simplemma
from simplemma.strategies.dictionaries.dictionary_factory import (
    DEFAULT_DICTIONARY_FACTORY,
    SUPPORTED_LANGUAGES,
)

from idiomsearch.data.spans.function_words import CONTRACTIONS, is_everyday_word
from idiomsearch.data.spans.korean import is_form, is_korean
from idiomsearch.data.words import CACHED_WORDS, fold

_LEMMAS = simplemma.Lemmatizer(cache_max_size=0)  # `lemma` has the cache
_GUESSED_LANGUAGES = ("en", "it", "es", "pt", "fr", "de")

_PASTS = (
    "bit:bite bore:bear bound:bind broke:break fell:fall felt:feel found:find ground:grind "
    "lay:lie left:leave lit:light lost:lose rose:rise saw:see shot:shoot spoke:speak "
    "stole:steal thought:think wound:wind gone:go done:do spent:spend stuck:stick won:win"
)
_ALSO_PAST_OF = dict(pair.split(":") for pair in _PASTS.split())
"""English forms that are words of their own too, so that a lemmatiser may leave them."""
_ENGLISH_PARTICIPLE = re.compile("(.{2,})(?:ing|(?<!e)ed)")
"""A lemmatiser leaves many of these too, as nouns or adjectives: "burning", "living"."""
_WOULD_DOUBLE = re.compile("[^aeiou]*[aeiou][^aeiouwxy]")  # "hoping" is of "hope", not of "hop"

VERB_LAST = ("de", "nl")
"""Languages that cite an idiom with its verb last, and whose verbs have separable prefixes."""
_SEPARABLE = re.compile(
    "(?:zusammen|zurück|heraus|hinaus|herunter|durch|nach|fest|über|unter|weg|auf|aus|bei|ein|her"
    "|hin|los|mit|vor|ab|an|um|zu|terug|door|voor|over|aan|uit|mee|bij|toe|af|in|om|op)(?=.{4})"
)

# A Turkish or Azerbaijani verb has thousands of forms, so a dictionary lacks many. After `fold`:
_TURKIC_INFINITIVE = re.compile("(.{2,})m[aeə][kq]")
_TURKIC_SUFFIXES = (
    "(?:[iu]?[lns]|[dt][iu]r){0,2}(?:y?[aeə]bil|(?:y?[aeə])?m[aeəiu])?"  # voice; can, not
    "(?:[dt][iu]|m[iu]s|[iu]?yor|y?[aeə]c[aeə][gkq]|m[aeəz]|s[aeə]|s[iu]n"  # tense or mood
    "|y?(?:[iu][bp]|[aeə]r[aeə][kq]|[iu]nc[aeə]|[aeə]n|[aeə][ly][iu]m|[iu]n$)"
    "|(?:y?[aeəiu])?[rz](?:$|[iu][kmqz]|s[aeəiu]|l[aeə]r|d[iu]|m[iu]s|ken)|$)"  # the aorist
)


def lemmatiser_for(language: str) -> str | None:
    """The lemmatiser of a language such as `PT` or `PT-BR`, if there is one."""
    code = language.lower().partition("-")[0]
    code = {"no": "nb", "hr": "hbs", "sr": "hbs", "bs": "hbs"}.get(code, code)
    return code if code in SUPPORTED_LANGUAGES else None


def guess_lemmatiser(words: Sequence[str]) -> str:
    """Of a few common languages, the one that knows most of these words. Each is slow to load."""
    words = [word for word in words[:60] if word.islower()] or words[:60]
    known: dict[str, int] = {}
    for code in _GUESSED_LANGUAGES:
        known[code] = sum(simplemma.is_known(word, code, low_memory=True) for word in words)
        if known[code] >= (0.7 if code == "en" else 0.85) * len(words):
            break
    return max(known, key=known.__getitem__)


@functools.lru_cache(maxsize=CACHED_WORDS)
def lemma(word: str, lemmatiser: str | None) -> str:
    if lemmatiser is None or len(word) > 60:
        return fold(word)
    return fold(_LEMMAS.lemmatize(word.lower(), lemmatiser))


def likeness(wanted: str, words: Sequence[str], lemmatiser: str | None) -> dict[int, float]:
    """The position of each form of `wanted`: 1 as written, 0.9 by lemma, less by stem."""
    if is_korean(wanted):
        forms = {i: word for i, word in enumerate(words) if is_form(wanted, word)}
        return {i: 1 if word == wanted else 0.9 for i, word in forms.items()}
    contractions = CONTRACTIONS.get(fold(wanted), "").split()
    folded, ones = fold(wanted), _forms(wanted, lemmatiser)
    beginnings, conjugated = {one[:3] for one in ones}, turkic_verb(folded, lemmatiser)
    found = {}
    for position, word in enumerate(words):
        bare, others = fold(word), _forms(word, lemmatiser)
        if not ones.isdisjoint(others):
            found[position] = 1 if bare == folded else 0.9
        elif bare in contractions or (conjugated and conjugated.match(bare)):
            found[position] = 0.9
        elif _is_only_itself(word, lemmatiser):
            continue
        elif bare[:3] in beginnings and any(starmap(_share_a_stem, product(ones, others))):
            found[position] = 0.8 if bare.startswith(folded) else 0.7
    return found


def _is_only_itself(word: str, lemmatiser: str | None) -> bool:
    """Whether its lemmas are all that it can be a form of: "may" is no form of "make"."""
    return lemmatiser == "en" and is_everyday_word(fold(word), lemmatiser)


def sure_forms(word: str, lemmatiser: str | None) -> frozenset[str]:
    """What a word may be listed as: itself, its lemmas, or the preposition in it."""
    forms, bare = _forms(word, lemmatiser), fold(word)
    if lemmatiser != "en":
        return forms.union(name for name, joined in CONTRACTIONS.items() if bare in joined.split())
    if not (participle := _ENGLISH_PARTICIPLE.fullmatch(bare)):
        return forms
    if _WOULD_DOUBLE.fullmatch(stem := participle[1]):
        return forms | {f"{stem}e"}
    return forms | {stem, f"{stem}e", stem[:-1] if stem[-1] == stem[-2] else stem}


def separated(mwe: str, lemmatiser: str | None) -> str | None:
    """ "Atem halten an" for "Atem anhalten", if the last word may have a separable prefix."""
    rest, _, verb = mwe.rpartition(" ")
    prefix = _SEPARABLE.match(verb) if lemmatiser in VERB_LAST else None
    return prefix and f"{rest} {verb[prefix.end() :]} {prefix[0]}"


def resemblance(wanted: str, word: str, lemmatiser: str | None, *, is_verb: bool) -> float:
    """As `likeness`, for a word that only resembles a form: 0.6, 0.5 or else 0."""
    if _is_only_itself(word, lemmatiser):
        return 0
    if _resembles_irregular_form(wanted, word, lemmatiser):
        return 0.6
    return 0.5 if is_verb and _resembles_verb_form(wanted, word) else 0


def _resembles_irregular_form(wanted: str, word: str, lemmatiser: str | None) -> bool:
    """Whether the word differs only in its ending from an irregular form of `wanted`.

    A lemmatiser gives one lemma a spelling, so it misses a form that is also another word:
    "broke" and the Italian "prese". It does know their neighbours, "broken" and "preso".
    """
    word = fold(word)
    forms = _irregular_forms(lemmatiser).get(lemma(wanted, lemmatiser), []) if lemmatiser else []
    least = max(2 if len(word) == 3 else 3, len(word) - 2)
    return any(_shared(word, form) >= max(least, len(form) - 2) for form in forms)


def _resembles_verb_form(wanted: str, word: str) -> bool:
    """Whether it only adds an ending ("gone") or changes vowels or voicing ("rose", "left")."""
    if fold(word).startswith(fold(wanted)) and 2 <= len(wanted) < len(word) <= len(wanted) + 4:
        return True
    one, other = (re.sub("(?<=.)[aeiou]", "", fold(w)).replace("v", "f") for w in (wanted, word))
    return min(len(wanted), len(word)) >= 3 and len(one) > 1 and other in (one, f"{one}t")


@functools.lru_cache(maxsize=CACHED_WORDS)
def _forms(word: str, lemmatiser: str | None) -> frozenset[str]:
    """The word, its lemma and the lemma's lemma, as a participle's is often an adjective."""
    first = lemma(word, lemmatiser)
    forms = {fold(word), first, lemma(first, lemmatiser) if first else first}
    if lemmatiser in VERB_LAST and re.match("ge.{5}", word):  # "gefallen" is also a lemma itself
        forms.add(lemma(word[2:], lemmatiser))
    if lemmatiser == "en":
        forms.add(_ALSO_PAST_OF.get(fold(word), first))
    return frozenset(forms)


def turkic_verb(word: str, lemmatiser: str | None) -> re.Pattern[str] | None:
    """How its forms begin. The stem's end may change: etmek and eder, yemek and yiyor."""
    verb = _TURKIC_INFINITIVE.fullmatch(word)
    if not verb or lemmatiser not in ("tr", None, *_GUESSED_LANGUAGES):
        return None
    changed = {"t": "|d(?=[aeəiu])", "a": "|[iu](?=y)", "e": "|[iu](?=y)"}.get(verb[1][-1], "")
    return re.compile(f"{verb[1][:-1]}(?:{verb[1][-1]}{changed}){_TURKIC_SUFFIXES}")


@functools.cache
def _irregular_forms(lemmatiser: str) -> dict[str, list[str]]:
    dictionary = DEFAULT_DICTIONARY_FACTORY.get_dictionary(lemmatiser)
    forms = defaultdict(list)
    for form, base in dictionary.items():
        if not form.startswith(base[: max(3, len(base) - 3)]) and form.islower():
            forms[fold(base)].append(fold(form))
    return forms


def _share_a_stem(one: str, other: str) -> bool:
    """Whether two words begin alike. This finds derived words, and serves without lemmas."""
    shared = _shared(one, other)
    shorter, longer = sorted((len(one), len(other)))
    if shared >= 4:
        return shorter - shared <= 3 and shared >= 0.55 * len(one) and longer - shared <= 7
    return shared == 3 and shorter <= 4 and longer <= 6


def _shared(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071
