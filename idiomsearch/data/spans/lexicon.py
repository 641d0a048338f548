"""Match a list of expressions against any sentence.

The locator knows that its expression is there, and takes the nearest thing. Here most sentences
have none, so the words must stand in order, in forms that are sure, with at most one short gap.
"""

import functools
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import regex

from idiomsearch.data.spans.function_words import OBJECTS, POSSESSIVES, is_function_word
from idiomsearch.data.spans.inflection import lemma, lemmatiser_for, sure_forms
from idiomsearch.data.spans.locator import Spans, as_spans, locate
from idiomsearch.data.spans.patterns import OUTSIDE, Pattern, Step, is_weak, patterns_of
from idiomsearch.data.words import CACHED_WORDS, WORD, fold, text_key

_SPACE = r"[\s*_\p{Cf}]*"  # with marks of emphasis, and invisible characters
_JOINS = regex.compile(rf"{_SPACE}(?:[-‐‑'’]{_SPACE})?")
_AS_HYPHEN = str.maketrans("‐‑", "--")
_SLOT_WORDS = 3


class Match(NamedTuple):
    mwe: str
    spans: Spans


@dataclass(slots=True)
class _Node:
    """Of a tree of the patterns' steps, so that a longer list takes little more time."""

    exact: dict[str, "_Node"] = field(default_factory=dict)
    inflected: dict[str, "_Node"] = field(default_factory=dict)
    others: dict[Step, "_Node"] = field(default_factory=dict)
    ends: list[Pattern] = field(default_factory=list)


class Lexicon:
    def __init__(
        self,
        entries: Iterable[str],
        language: str,
        trusted: Collection[str] = (),
        *,
        as_cited: bool = True,
    ) -> None:
        """An entry that is too common to tell anything goes to `left_out`, unless it is trusted.

        Entries that aren't `as_cited` in a dictionary may have an inflected first word.
        """
        self._language, self._lemmatiser = language, lemmatiser_for(language or "en")
        self._root, self.left_out = _Node(), list[str]()
        entries, keys = list(dict.fromkeys(entries)), set(map(text_key, trusted))
        with_capitals = sum(entry != entry.lower() for entry in entries)
        capitals_count = as_cited and with_capitals < len(entries) / 2
        for entry in entries:
            if text_key(entry) not in keys and is_weak(entry, self._lemmatiser):
                self.left_out.append(entry)
                continue
            for pattern in patterns_of(entry, self._lemmatiser, with_capitals=capitals_count):
                self._add(pattern)
                if not as_cited and (first := pattern.steps[0]).kind == "inflected":
                    cited = first._replace(word=lemma(first.word, self._lemmatiser))
                    self._add(pattern._replace(steps=(cited, *pattern.steps[1:])))
        self._forms = functools.lru_cache(CACHED_WORDS)(lambda w: sure_forms(w, self._lemmatiser))

    def _add(self, pattern: Pattern) -> None:
        node = self._root
        for step in pattern.steps:
            if step.kind in ("exact", "inflected"):
                node = getattr(node, step.kind).setdefault(step.word, _Node())
            else:
                node = node.others.setdefault(step, _Node())
        node.ends.append(pattern)

    def find(self, sentence: str) -> list[Match]:
        """In order. Of two that overlap, the one with more words stays, and then the closer one."""
        tokens = list(WORD.finditer(sentence))
        words = [token[0] for token in tokens]
        found = []
        for start in range(len(words)):
            for pattern, places, changes in self._walk(self._root, words, start, (), 0):
                if spans := self._checked(pattern, places, tokens, sentence):
                    rank = -pattern.size, changes, start, pattern.mwe
                    found.append((rank, Match(pattern.mwe, spans)))
        kept: list[Match] = []
        taken: set[int] = set()
        for _, match in sorted(found):
            if taken.isdisjoint(own := {at for span in match.spans for at in range(*span)}):
                kept.append(match)
                taken |= own
        return sorted(kept, key=lambda match: match.spans)

    def _walk(
        self, node: _Node, words: Sequence[str], at: int, places: tuple[int, ...], changes: int
    ) -> Iterator[tuple[Pattern, tuple[int, ...], int]]:
        for pattern in node.ends:
            yield pattern, places, changes
        if at == len(words):
            return
        if following := node.exact.get(word := fold(words[at])):
            yield from self._walk(following, words, at + 1, (*places, at), changes)
        for form in self._forms(words[at]) if node.inflected else ():
            if following := node.inflected.get(form):
                yield from self._walk(
                    following, words, at + 1, (*places, at), changes + (form != word)
                )
        for step, following in node.others.items():
            for end in self._stretches(step, following, words, at):
                own = () if step.kind in OUTSIDE else range(at, end)
                yield from self._walk(following, words, end, (*places, *own), changes + end - at)

    def _stretches(self, step: Step, then: _Node, words: Sequence[str], at: int) -> Iterator[int]:
        """Where a placeholder or a gap that starts here may end."""
        needs_a_word = not (then.ends or then.inflected or then.others)  # most gaps lead nowhere
        for end in range(at + 1, min(at + (step.most or _SLOT_WORDS), len(words)) + 1):
            if needs_a_word and (end == len(words) or fold(words[end]) not in then.exact):
                continue
            last, is_alone = fold(words[end - 1]), end == at + 1
            if step.kind == "possessive":
                fits = last in POSSESSIVES if is_alone else last == "s"
            elif step.kind == "reflexive":
                fits = is_alone and last.endswith(("self", "selves"))
            elif step.kind == "object":
                fits = is_alone and last in OBJECTS
            elif step.kind == "be":
                fits = lemma(last, "en") == "be"
            else:  # a phrase doesn't end in a preposition or an article
                fits = (is_alone and last in OBJECTS) or not is_function_word(
                    last, self._lemmatiser
                )
            if fits:
                yield end

    def _checked(
        self, pattern: Pattern, places: Sequence[int], tokens: Sequence[regex.Match], sentence: str
    ) -> Spans:
        for at in range(places[0], places[-1]):
            between = sentence[tokens[at].end() : tokens[at + 1].start()]
            if not _JOINS.fullmatch(between) and not set(between.strip()) <= set(pattern.mwe):
                return []
        start, end = tokens[places[0]].start(), tokens[places[-1]].end()
        if not set(pattern.needs) <= set(sentence[start:end].translate(_AS_HYPHEN)):
            return []
        if not pattern.is_a_start:
            return as_spans(places, tokens)
        spans = locate(pattern.mwe, sentence[start : end + 20], self._language)
        return [[start, start + spans[0][1]]] if len(spans) == 1 and spans[0][0] == 0 else []
