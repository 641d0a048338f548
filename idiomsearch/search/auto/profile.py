"""What a corpus is like, and the evaluation that suits it. No label outside training is read."""

import math
import statistics
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import simplemma

from idiomsearch.config.data import DataSettings
from idiomsearch.data.examples import DEV, HOLDOUT, LITERAL, TRAIN, Example, rows_of
from idiomsearch.data.splits.groups import spelling_families
from idiomsearch.data.words import WORD
from idiomsearch.errors import count_of

ENOUGH_EXPRESSIONS = 100
"""To choose on. A score on 50 has a standard deviation of 3.5 points."""
RARE = 0.15
"""A label with a smaller share of the rows."""
_FEW_SHOTS = 3
_FEW_ROWS = 1500  # with fewer, a fold can't spare a third of them, and five cost little


@dataclass(frozen=True)
class Profile:
    rows: int
    expressions: int
    literal_share: float
    has_context: bool
    """These first four are of the training rows."""
    languages: tuple[str, ...]
    unnamed_text: str
    """Some of the sentences whose language isn't named."""
    dev_expressions: int
    has_holdout: bool
    seen_share: float | None
    """Of the rows to be predicted, or else of dev, those whose expression is in training."""
    dev_is_alike: bool
    """Whether dev's share is near that."""
    shots: float
    """The training rows that such a row's expression has, as a median."""
    can_spare_shots: bool
    """Whether half the rows are left to choose on, once one-shot examples are set aside."""

    @classmethod
    def of(cls, every: list[Example]) -> "Profile":
        """The rows are in their files' own splits."""
        family, train, dev = spelling_families(every), rows_of(every, TRAIN), rows_of(every, DEV)
        known = Counter(family[row["expression"]] for row in train)
        scored = [row for row in every if row["split"] not in (TRAIN, DEV)] or dev
        shots = [count for row in scored if (count := known[family[row["expression"]]])]
        dev_seen = sum(family[row["expression"]] in known for row in dev) / max(1, len(dev))
        held_out = {family[row["expression"]] for row in rows_of(every, DEV, HOLDOUT)}
        spare = sum(max(0, count - 2) for key, count in known.items() if key not in held_out)
        unnamed = [row["target"][:200] for row in every if not row["language"]]
        return cls(
            rows=len(train),
            expressions=len(known),
            literal_share=sum(row["label"] == LITERAL for row in train) / max(1, len(train)),
            has_context=2 * sum(bool(row["previous"] or row["next"]) for row in train) > len(train),
            languages=tuple(sorted({row["language"] for row in every})),
            unnamed_text=" ".join(unnamed[:: len(unnamed) // 50 + 1]),
            dev_expressions=len({family[row["expression"]] for row in dev}),
            has_holdout=any(row.get("use") != "score" for row in rows_of(every, HOLDOUT)),
            seen_share=len(shots) / len(scored) if scored else None,
            dev_is_alike=abs(dev_seen - len(shots) / max(1, len(scored))) < 0.5,
            shots=statistics.median(shots or [0]),
            can_spare_shots=2 * spare >= len(train),
        )

    @property
    def has_many_shots(self) -> bool:
        return self.shots > _FEW_SHOTS

    def is_all_in(self, code: str) -> bool:
        """Where no language is named, its dictionary must know nearly all the words."""
        if {language.partition("-")[0] for language in self.languages} - {code, ""}:
            return False
        words = [word for word in WORD.findall(self.unnamed_text) if word.isalpha()]
        words = [word for word in words if not word[0].isupper()]  # less the names
        known = sum(simplemma.is_known(word, code.lower(), low_memory=True) for word in words)
        return known > 0.9 * len(words) or not self.unnamed_text

    def __str__(self) -> str:
        languages = ", ".join(language or "an unnamed language" for language in self.languages)
        text = (
            f"{count_of(self.rows, 'training row')} of {count_of(self.expressions, 'expression')}, "
            f"{self.literal_share:.0%} literal, in {languages}."
        )
        if self.seen_share is None:
            return text
        return (
            f"{text} Of the rows to predict, {self.seen_share:.0%} have one of those expressions."
        )


def with_evaluation(settings: DataSettings, data: Profile, given: Collection[str]) -> DataSettings:
    """Folds that are like the rows to be predicted, unless dev will do. `given` keys stay."""
    seen, chosen = round(data.seen_share or 0.0, 1), dict[str, Any]()
    leaves_shots = data.can_spare_shots and not data.has_many_shots
    # That setting would take examples from a holdout, and other files from the task's folder.
    if seen >= 0.5 and leaves_shots and not data.has_holdout and not settings.corpora:
        chosen["setting"] = "one_shot"
    setting = settings.setting if "setting" in given else chosen.get("setting", settings.setting)
    dev_will_do = data.dev_expressions >= ENOUGH_EXPRESSIONS and data.dev_is_alike
    has_uses = any(corpus.use in ("train", "dev") for corpus in settings.corpora.values())
    if (not dev_will_do or settings.folds or settings.hold_out_dev) and not has_uses:
        if setting == "one_shot":
            seen = 0.0 if leaves_shots else seen or 1.0
        expressions = data.expressions
        if settings.hold_out_dev and not data.dev_expressions:
            expressions = math.floor(expressions * (1 - 2 * settings.dev_share))  # dev is drawn
        if expressions < 2:
            seen = 1.0
        folds = 5 if data.rows < _FEW_ROWS else 3
        chosen |= {"folds": folds if seen else min(folds, expressions), "seen_share": seen}
        keeps_dev = bool(data.dev_expressions) and not data.has_holdout and "holdout" not in given
        chosen["hold_out_dev"] = keeps_dev and ("folds" not in given or bool(settings.folds))
    return settings.model_copy(update={key: v for key, v in chosen.items() if key not in given})


def describe_evaluation(settings: DataSettings, data: Profile) -> str:
    dev = f"Dev has {count_of(data.dev_expressions, 'expression')}"
    if not settings.folds and data.dev_expressions and not settings.hold_out_dev:
        return f"{dev}, and the search chooses on it."
    if not settings.folds:
        return "The search chooses on some expressions that are taken out of training."
    if isinstance(settings.folds, str):
        return f"The search chooses on folds that each leave out one {settings.folds}."
    if settings.seen_share == 1:
        kind = "that each have every expression"
    elif settings.seen_share:
        kind = f"in which {settings.seen_share:.0%} of the rows have an expression from training"
    elif settings.setting == "one_shot":
        kind = "of whole expressions, with an example or two of each left in training"
    else:
        kind = "of whole expressions"
    text = f"The search chooses on {settings.folds} folds {kind}."
    if settings.hold_out_dev and data.dev_expressions:
        is_small = data.dev_expressions < ENOUGH_EXPRESSIONS
        return f"{text} {f'{dev}, so it' if is_small else 'Dev'} is kept as a test."
    if data.seen_share is None and not settings.hold_out_dev and not settings.holdout:
        return f"{text} For a test set too, add --test FILE or --set hold_out_dev=true."
    return text
