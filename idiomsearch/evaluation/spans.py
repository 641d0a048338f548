"""Precision, recall and F1 of the idioms that were found in a text."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple

from idiomsearch.config.data import DataSettings
from idiomsearch.data.builder import make_examples
from idiomsearch.data.corpus import read_examples
from idiomsearch.data.examples import IDIOMATIC, PREDICT
from idiomsearch.data.files.label_words import chosen_labels, label_key, label_word
from idiomsearch.data.files.labels import LABEL_NAMES
from idiomsearch.data.files.lists import joined
from idiomsearch.data.files.table import read_rows
from idiomsearch.data.files.tagged.marks import marked_groups
from idiomsearch.data.languages import language_code
from idiomsearch.data.running_text import is_empty, is_of_find
from idiomsearch.data.spans.given import Ranges, within
from idiomsearch.data.spans.lexicon import Lexicon
from idiomsearch.data.words import fold
from idiomsearch.errors import InputError, count_of, logger, some
from idiomsearch.evaluation.exposure import Exposure
from idiomsearch.evaluation.sets import Set
from idiomsearch.storage import Location

Letters = frozenset[int]
"""A span, as the places of its letters among all of the gold file's. Spaces don't count."""


class Marked(NamedTuple):
    sentence: str
    ranges: Ranges = ()
    mwe: str = ""
    kind: str = ""
    place: object = None
    """Tells equal sentences apart."""


Spans = dict[Letters, Marked]


def has_spans_to_score(found: Location, gold: Location, settings: DataSettings) -> bool:
    """Whether `find` wrote the first, or it tags tokens. If it is empty, the gold file says."""
    file = gold if is_empty(found) else found
    if file.name.lower().endswith(".zip"):
        return False
    rows = read_rows(file, settings, required=(), wanted=())
    return bool(rows.sentences) or is_of_find(rows)


def score_spans(
    found: Location, gold: Location, settings: DataSettings, exposure: Exposure | None = None
) -> dict[str, Any]:
    """Only idiomatic uses count. With a model's `exposure`, seen and unseen are told apart."""
    known = chosen_labels(settings.labels)

    def meaning(each: Marked) -> int | None:
        return known.get(label_key(each.kind), label_word(each.kind))

    def is_idiom(each: Marked) -> bool:
        return bool(each.ranges) and meaning(each) == IDIOMATIC

    truth = list(_marked(gold, settings))
    given = [] if is_empty(found) else list(_marked(found, settings))
    others = Counter(each.kind for each in truth + given if each.ranges and meaning(each) is None)
    if lost := [each.mwe for each in truth if meaning(each) == IDIOMATIC and not each.ranges]:
        logger.warning(
            f"{gold}: recall leaves out {count_of(len(lost), 'idiomatic row')} whose expression is "
            f"not in the sentence: {some(lost)}. Give their spans, with --span-format."
        )
    if not any(map(is_idiom, truth)):
        raise InputError(
            f"{gold}: it marks no idiom. Say which of its kinds are, as in --label VID=idiomatic. "
            f"It has: {some(others, 20) or 'none'}."
        )
    keys = list(dict.fromkeys("".join(_letters(each.sentence)) for each in truth))
    starts = dict(zip(keys, accumulate(map(len, keys), initial=0), strict=False))
    text, start, last = "".join(keys), 0, Marked("")

    def placed(each: Marked) -> Letters:
        """A sentence that was split in another way is looked for after the one before it."""
        nonlocal start, last
        key = "".join(letters := _letters(each.sentence))
        is_repeated = each.sentence == last.sentence and each.place != last.place
        start, last = starts[key] if key in starts else text.find(key, start + is_repeated), each
        if start < 0 and (start := text.find(key)) < 0:
            raise InputError(
                f'{found}: the sentence "{each.sentence[:60]}" is not in {gold}. Run "idiomsearch '
                'find" on that file itself.'
            )
        edges = list(accumulate(map(len, letters), initial=start))
        return frozenset(n for a, b in each.ranges for n in range(edges[a], edges[b]))

    true = {placed(each): each for each in truth if is_idiom(each)}
    start, last = 0, Marked("")
    said = {placed(each): each for each in given if is_idiom(each)}
    pairs = {"exact": {span: span for span in said if span in true}, "overlap": _paired(said, true)}
    parts = {"all": (set(said), set(true))}
    if exposure is not None:
        language = language_code(settings.language or "")
        is_seen, was_seen = (_seen(side, exposure, language) for side in (said, true))
        is_seen |= {ours: was_seen[theirs] for ours, theirs in pairs["overlap"].items()}
        for name, wanted in (("seen", True), ("unseen", False)):
            ours, theirs = ({s for s in side if side[s] == wanted} for side in (is_seen, was_seen))
            parts[name] = ours, theirs
    scores = []
    for match, paired in pairs.items():
        for name, (ours, theirs) in parts.items():
            right = len(ours & paired.keys())
            counts = {"found": len(ours), "gold": len(theirs), "right": right}
            shares = {
                "precision": right / len(ours) if ours else None,
                "recall": right / len(theirs) if theirs else None,
                "f1": 2 * right / (len(ours) + len(theirs)) if ours or theirs else None,
            }
            scores.append({"match": match, "expressions": name, **counts, **shares})
    return {"spans": scores, "other_kinds": dict(others.most_common())}


def _paired(said: Spans, true: Spans) -> dict[Letters, Letters]:
    """Each gold span serves one that was found, and an exact one first."""
    at: dict[int, list[Letters]] = {}
    for span in true:
        for letter in span:
            at.setdefault(letter, []).append(span)
    pairs, taken = {}, set()
    for span in sorted(said, key=lambda span: span not in true):
        free = (
            other for letter in sorted(span) for other in at.get(letter, ()) if other not in taken
        )
        if other := span if span in true else next(free, None):
            pairs[span] = other
            taken.add(other)
    return pairs


def _seen(spans: Spans, exposure: Exposure, language: str) -> dict[Letters, bool]:
    """Whether each is spelt like a training expression, or has one in it."""
    trained = exposure.trained_expressions(language)
    lexicon = Lexicon(trained, language, set(trained), as_cited=False)
    rows = [{"mwe": each.mwe, "target": each.mwe, "language": language} for each in spans.values()]
    alike: Any = exposure.seen(Set("", PREDICT, make_examples(rows))).expressions if rows else []
    return {
        span: bool(is_alike or lexicon.find(each.sentence[each.ranges[0][0] : each.ranges[-1][1]]))
        for (span, each), is_alike in zip(spans.items(), alike, strict=True)
    }


def _letters(sentence: str) -> list[str]:
    return [fold(letter) if letter.isalnum() else "" for letter in sentence]


def _marked(file: Location, settings: DataSettings) -> Iterator[Marked]:
    rows = read_rows(file, settings, required=(), wanted=["label"])
    if is_of_find(rows) and settings.encoding:  # that is meant for the other file
        rows = read_rows(file, required=(), wanted=())
    for each in rows.sentences:
        yield Marked(each.text)
        for kind, ranges in marked_groups(each):
            mwe = each.expression or joined([each.text[a:b] for a, b in ranges])[0]
            yield Marked(each.text, ranges, mwe, each.label or kind, each.line)
    for row in rows if is_of_find(rows) else ():
        cells = dict(zip(rows.header, row.cells, strict=True))
        try:
            start = int(cells.get("sentence_start") or 0)
            ranges = [(a - start, b - start) for a, b in json.loads(cells["spans"])]
            within(cells["sentence"], ranges)
        except (ValueError, TypeError) as error:
            raise InputError(f"{rows.place(row)}: its spans can't be read ({error}).") from None
        place = cells["source"], start
        yield Marked(cells["sentence"], ranges, cells.get("mwe", ""), cells["usage"], place)
    for e in () if rows.sentences or is_of_find(rows) else read_examples(file, settings):
        yield Marked(e["target"], e["spans"], e["mwe"], LABEL_NAMES[e["label"]])
