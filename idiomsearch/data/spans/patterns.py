"""From an entry of a list of idioms to the sequences of words that count as a use of it."""

from collections.abc import Iterator
from itertools import islice, product, takewhile
from typing import Literal, NamedTuple

import regex

from idiomsearch.data.spans.alignment import PLACEHOLDER
from idiomsearch.data.spans.function_words import (
    CONTRACTIONS,
    PARTICLES,
    is_everyday_word,
    is_function_word,
)
from idiomsearch.data.spans.inflection import VERB_LAST, lemma, separated, turkic_verb
from idiomsearch.data.spans.korean import is_korean
from idiomsearch.data.spans.unspaced import is_unspaced
from idiomsearch.data.words import WORD, fold

_CHOICE = regex.compile(r"\(([^()]*)\)|([^\s()/\d]+(?:/[^\s()/\d]+)+)")
_ARTICLES = ("a", "an", "the")
OUTSIDE = ("gap", "object", "be")
"""Steps whose words are no part of the span: any words, a pronoun, and a passive's auxiliary."""
_MOST_SPELLINGS = 16
_GAP_WORDS, _CLAUSE_WORDS = 2, 6


class Step(NamedTuple):
    kind: Literal["exact", "inflected", "possessive", "reflexive", "slot", "gap", "object", "be"]
    word: str = ""
    most: int = 0


class Pattern(NamedTuple):
    mwe: str
    steps: tuple[Step, ...]
    needs: str = ""
    """The hyphens that the text must have too, and the capitals after the first letter."""
    is_a_start: bool = False
    """Whether the steps leave out a verb's ending, which the locator then has to find."""

    @property
    def size(self) -> int:
        return sum(step.kind not in OUTSIDE for step in self.steps)


def is_weak(entry: str, lemmatiser: str | None) -> bool:
    """One word; up to three everyday ones ("do it"); or in English, one other word with a particle
    or preposition ("ask for", "on top of")."""
    fixed = PLACEHOLDER.sub(" ", regex.sub("[()]", "", entry))
    words = [lemma(word, lemmatiser) for word in WORD.findall(fixed)]
    if len(words) < 2 or len(words) > 3 or is_unspaced(entry):
        return len(words) < 2
    is_slight = [is_function_word(word, "en") or word in PARTICLES for word in words]
    if lemmatiser == "en" and (
        any(is_slight) if len(words) == 2 else is_slight[-1] and any(is_slight[:2])
    ):
        return True
    return all(is_everyday_word(word, lemmatiser) for word in words)


def patterns_of(entry: str, lemmatiser: str | None, *, with_capitals: bool) -> Iterator[Pattern]:
    needs = regex.findall(r"\p{Lu}", entry[1:]) if with_capitals and lemmatiser != "de" else []
    needs += ["-"] if regex.fullmatch(r"\w+-\w+", entry) else []
    for spelling in _spellings(entry, lemmatiser):
        steps = _steps(spelling, lemmatiser)
        if not any(step.word for step in steps):
            continue
        last = steps[-1].word
        is_a_start = bool(regex.match(r"\p{Hiragana}", last)) and len(steps) > 2
        if is_a_start or (len(steps) > 1 and (is_korean(last) or turkic_verb(last, lemmatiser))):
            cut = 2 if spelling.endswith(("ない", "する", "くる", "ある")) and len(steps) > 3 else 1
            yield Pattern(entry, tuple(steps[:-cut]), is_a_start=True)
            continue
        for each in _with_gaps(steps, lemmatiser):
            yield Pattern(entry, tuple(each), "".join(needs))
        if lemmatiser == "en" and (passive := _passive(steps)):
            yield Pattern(entry, tuple(passive), "".join(needs))
        if lemmatiser in VERB_LAST and len(steps) > 1:  # in a main clause, the verb comes first
            clause = Step("gap", most=_CLAUSE_WORDS)
            apart = _steps(separated(spelling, lemmatiser) or "", lemmatiser)
            for verb, *rest in (
                [steps[-1], *steps[:-1]],
                *([[apart[-2], *apart[:-2], apart[-1]]] if apart else []),
            ):
                yield from (Pattern(entry, (verb, *gap, *rest)) for gap in ((), (clause,)))


def _spellings(entry: str, lemmatiser: str | None) -> Iterator[str]:
    """ "(all) at sea" and "blow a fuse/gasket" have two each. A leading "to" or article may go."""
    parts, end = [], 0
    for match in _CHOICE.finditer(entry):
        parts += [[entry[end : match.start()]], match[2].split("/") if match[2] else ["", match[1]]]
        end = match.end()
    for chosen in islice(product(*parts, [entry[end:]]), _MOST_SPELLINGS):
        yield (spelling := "".join(chosen).strip())
        first, *rest = spelling.lower().split() or [""]
        if lemmatiser == "en" and first in (*_ARTICLES, "to") and len(rest) > 1:
            shorter = " ".join(rest)
            if not is_function_word(rest[0], "en") and not is_weak(shorter, "en"):
                yield shorter


def _steps(spelling: str, lemmatiser: str | None) -> list[Step]:
    steps, end = list[Step](), 0
    for match in (*PLACEHOLDER.finditer(spelling), None):
        words = map(fold, WORD.findall(spelling[end : match.start() if match else None]))
        steps += [Step("exact", word) for word in words]
        if match and regex.search(r"(?i)['’]s$|^your$", match[0]):
            steps.append(Step("possessive"))
        elif match:
            steps.append(Step("reflexive" if match[0].endswith("self") else "slot"))
        end = match.end() if match else end
    while steps and "slot" in (steps[0].kind, steps[-1].kind):
        del steps[0 if steps[0].kind == "slot" else -1]
    return [_inflected(step, place, steps, lemmatiser) for place, step in enumerate(steps)]


def _inflected(step: Step, place: int, steps: list[Step], lemmatiser: str | None) -> Step:
    """In a short English entry only the first word inflects, and a last one such as in "gold mine"
    or "lose one's head". A long entry is sure in any form."""
    if step.kind != "exact":
        return step
    is_content = not is_function_word(step.word, lemmatiser)
    if lemmatiser != "en":
        return step._replace(kind="inflected") if is_content or step.word in CONTRACTIONS else step
    if place == 0 and (is_content or step.word in ("be", "do")):
        return Step("inflected", step.word)
    if len(steps) > 3 and sum(map(_is_rare, steps)) > 1:
        may_change = is_content or step.word in ("is", "are")
        return Step("inflected", lemma(step.word, "en")) if may_change else step
    before = steps[place - 1]
    modifies = before.kind == "possessive" or not is_function_word(before.word or "the", "en")
    is_a_noun = is_content and modifies and place == len(steps) - 1 and len(steps) <= 3
    return Step("inflected", step.word) if is_a_noun else step


def _is_rare(step: Step) -> bool:
    return bool(step.word) and not is_everyday_word(step.word, "en")


def _passive(steps: list[Step]) -> list[Step] | None:
    """As in "the ice was broken", or "taken to task" for *take someone to task*."""
    if len(steps) < 3 or steps[0].kind != "inflected" or not any(map(_is_rare, steps[2:])):
        return None
    verb, second, *rest = steps
    if second.kind == "slot":
        return [verb, *rest]
    if second.word not in _ARTICLES and second.kind != "possessive":
        return None
    noun = list(takewhile(_is_rare, rest))
    return [second, *noun, Step("be"), verb, *rest[len(noun) :]] if noun else None


def _with_gaps(steps: list[Step], lemmatiser: str | None) -> Iterator[list[Step]]:
    """An object after the verb ("bear it in mind"), or words before the noun ("a big splash")."""
    yield steps
    content = [
        n for n, s in enumerate(steps) if s.word and not is_everyday_word(s.word, lemmatiser)
    ]
    if len(steps) < 2 or steps[0].kind != "inflected" or not steps[1].word or not content:
        return
    is_particle = is_function_word(steps[1].word, lemmatiser) and steps[1].word not in _ARTICLES
    if len(steps) > 2 and content[-1] > 0 and (is_particle or lemmatiser != "en"):
        yield [steps[0], Step("gap", most=_GAP_WORDS), *steps[1:]]
    elif is_particle or (len(steps) > 3 and lemmatiser == "en"):
        yield [steps[0], Step("object"), *steps[1:]]
    if len(content) > 1 and steps[-2].word in _ARTICLES and lemmatiser == "en":
        yield [*steps[:-1], Step("gap", most=1), steps[-1]]
