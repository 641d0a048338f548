"""Finds a list's expressions in running text, and has the ensemble say how each is used."""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa
import regex

from idiomsearch.data.builder import make_examples
from idiomsearch.data.examples import PREDICT, says_idiomatic
from idiomsearch.data.running_text import Passage
from idiomsearch.data.spans.inflection import lemmatiser_for
from idiomsearch.data.spans.lexicon import Lexicon, Match
from idiomsearch.data.words import UNSPACED
from idiomsearch.ensemble.rules import calibrate
from idiomsearch.errors import InputError, logger
from idiomsearch.evaluation.sets import Set
from idiomsearch.inference.loaded_ensemble import LoadedEnsemble

_BATCH_MATCHES, _BATCH_PASSAGES = 256, 4096
_INFLECTS = regex.compile(rf"(?V1)[\p{{L}}--[{UNSPACED}\p{{Hangul}}ー]]{{4}}")
"""A word in a script whose forms the matcher can't tell without a lemmatiser."""


@dataclass(frozen=True)
class Occurrence:
    """One use of an expression, as `Predictor.find` returns it."""

    source: str
    mwe: str
    """As the lexicon spells it."""
    spans: tuple[tuple[int, int], ...]
    """Character ranges in the source's own text."""
    sentence: str
    sentence_start: int
    usage: Literal["idiomatic", "literal"]
    idiomatic_probability: float
    seen: bool
    """Whether the model was trained on this expression."""


Found = tuple[Passage, list[Occurrence]]


class Finder:
    def __init__(
        self, loaded: LoadedEnsemble, entries: Sequence[str] | None, *, keep_common: bool = False
    ) -> None:
        """Without `entries`, it looks for the training expressions of each text's language."""
        if columns := loaded.spec.feature_columns:
            raise InputError(
                f"{loaded.spec.place}: it reads the column {columns[0]}, which a text doesn't "
                "have. Use a model without feature_columns."
            )
        self._loaded, self._entries, self._keep_common = loaded, entries, keep_common
        self.lexicon = functools.cache(self._lexicon)
        self.left_out: dict[str, None] = {}
        self.doubts = Counter[str]()
        """As `Exposure.doubtful_rows` counts them."""

    def find(self, passages: Iterable[Passage]) -> Iterator[Found]:
        """Every passage, in order. Only a batch of them is held at a time."""
        batch, matches = list[tuple[Passage, list[Match]]](), 0
        for passage in passages:
            batch.append((passage, self.lexicon(passage.language).find(passage.text)))
            matches += len(batch[-1][1])
            if matches >= _BATCH_MATCHES or len(batch) >= _BATCH_PASSAGES:
                yield from self._judged(batch)
                batch, matches = [], 0
        yield from self._judged(batch)

    def _lexicon(self, language: str) -> Lexicon:
        known = self._loaded.exposure.trained_expressions(language)
        if not (entries := known if self._entries is None else self._entries):
            logger.warning(
                f"{self._loaded.spec.place}: it was trained on no expression in {language}, so "
                "none is found in such text. Give a list of them with --lexicon FILE."
            )
        elif not lemmatiser_for(language or "en") and any(map(_INFLECTS.search, entries)):
            logger.warning(
                f'There is no lemmatiser for the language "{language}", so inflected forms are '
                "missed. If that is a slip, give a code such as EN or SV."
            )
        trusted = set(entries if self._keep_common else known)
        lexicon = Lexicon(entries, language, trusted, as_cited=self._entries is not None)
        self.left_out |= dict.fromkeys(lexicon.left_out)
        return lexicon

    def _judged(self, batch: Sequence[tuple[Passage, list[Match]]]) -> Iterator[Found]:
        rows = [_example(passage, match) for passage, matches in batch for match in matches]
        answers = iter(self._answers(make_examples(rows)) if rows else ())
        for passage, matches in batch:
            found, sentence = [], passage.text.strip()
            start = passage.start + passage.text.index(sentence)
            for (mwe, spans), (probability, seen) in zip(matches, answers, strict=False):
                own = tuple((passage.start + a, passage.start + b) for a, b in spans)
                usage: Literal["idiomatic", "literal"]
                usage = "idiomatic" if says_idiomatic(probability) else "literal"
                found.append(
                    Occurrence(passage.source, mwe, own, sentence, start, usage, probability, seen)
                )
            yield passage, found

    def _answers(self, examples: pa.Table) -> Iterable[tuple[float, bool]]:
        """The pool rule is left out: it would give all of a text's uses of an idiom one label."""
        loaded, exposure = self._loaded, self._loaded.exposure
        decisions = calibrate(loaded.spec.ensemble.calibration, loaded.predict_unpooled(examples))
        self.doubts.update(exposure.doubtful_rows(examples))
        # A new Exposure each time, since one remembers every set that it is asked about.
        seen = type(exposure)(exposure.rows).seen(Set("", PREDICT, examples)).expressions
        given = decisions["idiomatic_probability"].cast(pa.string()).cast(pa.float64())
        return zip(given.to_pylist(), seen.tolist(), strict=True)


def _example(passage: Passage, match: Match) -> dict[str, object]:
    return {
        "mwe": match.mwe,
        "spans": [[len(_plain(passage.text[:edge])) for edge in span] for span in match.spans],
        "target": _plain(passage.text),
        "previous": _plain(passage.previous),
        "next": _plain(passage.next),
        "language": passage.language,
    }


def _plain(text: str) -> str:
    """Without wrapping, indents and marks of emphasis, each of which would sway the model."""
    return re.sub(r"\s+", " ", re.sub("[*_]", "", text))
