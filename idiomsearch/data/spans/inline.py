"""Spans that tags mark inside the sentence, as in "A joke <b>broke the ice</b>"."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from idiomsearch.data.words import text_key

MARKUP = re.compile(
    r"""<[/\\]?\w[\w:.-]*(?:\s+[\w:-]+\s*=\s*(?:"[^"<>]*"|'[^'<>]*'|[^\s<>]+))*\s*/?>"""
    r"|\[/\w+\]|\[(\w+)\](?=.{0,300}?\[/\1\])|\[\[|\]\]|(?<!\*)\*\*(?!\*)"
)
_NEARLY_ALL = 0.8
_ESCAPED = re.compile(r"&lt;(/?\w+)&gt;")
# Ordinary text has these too, so they are tags only where they plainly mark the expression.
_BRACKETS = {
    name: re.compile("([^\n]{1,300}?)".join(map(re.escape, name.split("..."))))
    for name in ("[START]...[END]", "{{...}}", "<<...>>", "{...}", "[...]", "*...*", "_..._")
}


class Untagged(NamedTuple):
    text: str
    marked: dict[str, list[tuple[int, int]]]
    """For each opening tag, the ranges of `text` that it marked."""


def untag(tagged: str, name: str = "") -> Untagged:
    """The text without any tag, or the brackets `name`. A tag may be closed by itself again."""
    tagged = _ESCAPED.sub(r"<\1>", tagged)
    if name in _BRACKETS:
        tagged = _BRACKETS[name].sub(r"<brackets>\1</brackets>", tagged)
    text, end = "", 0
    opened: list[tuple[str, int]] = []
    marked = defaultdict(list)
    for match in MARKUP.finditer(tagged):
        text, end, tag = _extended(text, tagged[end : match.start()]), match.end(), match[0]
        closes = tag[1] in "/\\]"
        recent = [o for o in opened[-8:] if (_name(o[0]) == _name(tag) if closes else o[0] == tag)]
        if _name(tag) == "br":
            text = _extended(text, " ")
        elif recent:
            opened.remove(recent[-1])
            marked[recent[-1][0]].append((recent[-1][1], len(text)))
        elif not closes:
            opened.append((tag, len(text)))
    text = _extended(text, tagged[end:])
    ranges = {tag: [r for r in found if text[slice(*r)].strip()] for tag, found in marked.items()}
    return Untagged(text, {tag: found for tag, found in ranges.items() if found})


def choose_tag(rows: Sequence[tuple[str, str]], *, plainly: bool) -> str:
    """The name of the tag that marks the expression in these pairs of expression and sentence.

    `plainly` asks that nearly every row has it, mostly round words like the expression's.
    """
    if name := _most_telling(rows, "", plainly):
        return name
    for name, brackets in _BRACKETS.items():
        common = sum(bool(brackets.search(text)) for _, text in rows) >= _NEARLY_ALL * len(rows)
        if common and _most_telling(rows, name, plainly) == "brackets":
            return name
    return ""


def _most_telling(rows: Sequence[tuple[str, str]], brackets: str, plainly: bool) -> str:
    present, alike, whole = Counter[str](), Counter[str](), Counter[str]()
    for mwe, sentence in rows:
        untagged = untag(sentence, brackets)
        words = {tag: _words(untagged, tag) for tag in untagged.marked}
        present.update({_family(tag) for tag in words})
        alike.update({_family(tag) for tag in words if _likeness(mwe, words[tag]) >= 0.4})
        whole.update({_family(t) for t in words if text_key(words[t]) == text_key(untagged.text)})
    names = [name for name in present if whole[name] <= present[name] / 2]  # not a <p>
    name = max(sorted(names), key=lambda name: (alike[name], present[name]), default="")
    plain = present[name] >= _NEARLY_ALL * len(rows) and alike[name] >= present[name] / 2
    return name if plain or not plainly else ""


def marked_ranges(untagged: Untagged, name: str, mwe: str) -> list[tuple[int, int]]:
    """What the tag marks. One with a number, such as <b2>, counts only round this expression."""
    ranked, name = [], "brackets" if name in _BRACKETS else name
    for tag, ranges in untagged.marked.items():
        likeness, plain = _likeness(mwe, _words(untagged, tag)), not re.search(r"\d", tag)
        if _family(tag) == name and (plain or likeness >= 0.4 or not mwe):
            ranked.append(((likeness >= 0.4, plain, likeness, -ranges[0][0]), ranges))
    return max(ranked)[1] if ranked else []


def _extended(text: str, more: str) -> str:
    """A tag with a space on both sides leaves one space."""
    return text + (more.lstrip(" ") if text.endswith(" ") else more)


def _name(tag: str) -> str:
    name = re.search(r"[\w:.-]+", tag)
    return name[0].lower() if name else tag.replace("]", "[")


def _family(tag: str) -> str:
    return re.sub(r"[_.-]?\d+$", "", _name(tag)) or "1"


def _words(untagged: Untagged, tag: str) -> str:
    return " ".join(untagged.text[start:end] for start, end in untagged.marked[tag])


def _likeness(one: str, other: str) -> float:
    """The share of letter pairs in common, which needs no lemmas and ignores word order."""
    a, b = (set(pairwise(f" {text_key(text)} ")) for text in (one, other))
    return 2 * len(a & b) / (len(a) + len(b))
