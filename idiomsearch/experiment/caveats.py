"""What a reader of a score has to know. A caveat is stored by its kind, and worded when shown."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from pydantic import Field

from idiomsearch.config.data import SAMPLE_WARNING
from idiomsearch.experiment.records import Record

BADGES = {
    "trained": "Trained on",
    "selected": "Took part in selection",
    "estimated": "Estimate: partly selected",
    "held_out": "Held out",
    "outside": "From a file",
}
"""The kinds that say what the rows were to the system. Every score has one at least."""

_ROUTINE = {
    "selected": "A search chose on these rows, so their scores are too high.",
    "estimated": "The estimate chooses members and weights without the expressions that it "
    "scores. It is still somewhat high, as these rows chose the trials, checkpoints and combiner.",
    "held_out": "This set was used neither to train nor to choose, so it is a fair test. It stays "
    "fair only if you don't choose between systems by it.",
    "outside": "A file doesn't say whether its system was trained or tuned on these rows. If it "
    "was, its score is too high.",
    "folds": "A row in a fold is predicted by the model that was trained without that fold. Other "
    "rows are predicted by the mean of all the folds' models.",
    "shots": "{count:,} of the {rows:,} rows have an expression that is also in the training data.",
    "part": "Only {count:,} of its {rows:,} rows are shared.",
    "plain": "{text}",
}
_WARNINGS = {
    "sample": SAMPLE_WARNING,
    "max_rows": "It learned from a random sample of at most {rows:,} rows, and any one-shot "
    "examples. To train its members on every row, refit it with --data and --all-data.",
    "trained": "The model was trained on many of these sentences, so this is no fair test.",
    "seen_sentences": "{count:,} of the {rows:,} rows have a sentence that is also in the training "
    "data, or in that of a trained backbone.",
    "seen_expressions": "{count:,} of the {rows:,} rows have an expression that is also in the "
    "training data, or in that of a trained backbone, so a score on them is not zero-shot.",
    "no_shots": "Training has no example of these expressions, so the score is zero-shot.",
    "chosen_sentences": "{count:,} of the {rows:,} rows have a sentence on which the model was "
    "chosen before: in another set, or through try_first, a refit or a trained backbone.",
    "chosen_expressions": "{count:,} of the {rows:,} rows have an expression on which the model "
    "was chosen before, in other sentences.",
    "few_expressions": "It has fewer than {least} expressions ({count}): too few for a score to "
    "quote, or to tell two systems apart.",
    "few_rows": "It has fewer than {least} {label} rows ({count}): too few for an interval or a "
    "score to quote.",
    "close_leaders": "It is too small to rank the configurations: the best one's lead of "
    "{lead:z.3f} may be luck. To rank them on more data, search again with --set folds=5 "
    "--set hold_out_dev=true and a new --out.",
    "row_numbers": "Its IDs may be only row numbers, and the file has nothing else to join by. If "
    "the file's rows are in another order, its score is wrong. A column MWE would show that.",
    "not_found": "{count:,} of the {rows:,} rows have no prediction, as their expression was not "
    "found. Each counts as a wrong label.",
    "guessed": "In {count:,} of the {rows:,} rows the expression is not found, so their labels are "
    "guessed from the whole sentence. predict gives such rows no label.",
    "named": "You named the members. If you went by their scores, those of the ensemble are too "
    "high.",
    "threshold": "No trial reaches the threshold of {threshold:g}, so only the best one is used.",
    "file": "{name} is a file of predictions, so this ensemble can't be exported or predict new "
    "rows. If that system was tuned on the rows that are scored here, every score is too high.",
    "rules": "The rules exploit how the SemEval-2022 data was built, and may not carry over to "
    "other text. Report the score without them too.",
    "pool": "The pool rule looks at other test rows: a sentence's label depends on what else is "
    "predicted with it.",
    "damaged": "The predictions of {name} are damaged, so it can't be a member. To mend them, run: "
    "{command}",
    "unpredicted": "No predictions are stored, as some member has none.",
    "retrained": "Its members were trained again after they were chosen, so it has no estimate of "
    "its own.",
    "original": "The original ensemble has macro F1 {score} on {rows}. If you quote that, say "
    "that it is the original's.",
    "earlier_version": "An earlier version built this ensemble, so its probabilities aren't "
    'calibrated and its combiners aren\'t tested. "idiomsearch ensemble" builds it anew.',
    "warning": "{text}",
}
WORDS = _WARNINGS | _ROUTINE


class Caveat(Record):
    kind: str
    """A key of `WORDS`."""
    set: str = ""
    system: str = ""
    """These two name what it is about, unless that is everything beside it."""
    facts: dict[str, int | float | str] = Field(default_factory=dict)

    def __str__(self) -> str:
        about = " on ".join(filter(None, (self.system, self.set)))
        return f"{about}: {self.sentence}" if about else self.sentence

    @property
    def sentence(self) -> str:
        return WORDS[self.kind].format(**self.facts)

    @property
    def badge(self) -> str:
        """Empty unless its kind has one."""
        label = BADGES.get(self.kind, "")
        return f"{self.set}: {label}" if self.set and label else label

    @property
    def is_warning(self) -> bool:
        """Whether it is about this system or this data, and not true of every one of its kind."""
        return self.kind in _WARNINGS


def caveat(kind: str, set: str = "", **facts: float | str) -> Caveat:
    return Caveat(kind=kind, set=set, facts=facts)


def are_fit(caveats: Iterable[Caveat]) -> bool:
    """Whether a score that has these can be quoted."""
    unfit = ("trained", "selected", "few_expressions", "few_rows")
    return not any(each.kind in unfit for each in caveats)


def merged(by_system: Mapping[str, Iterable[Caveat]]) -> tuple[Caveat, ...]:
    """Each caveat once. One that only some of the systems have names those."""
    systems, found = defaultdict[str, dict[str, None]](dict), {}
    for name, caveats in by_system.items():
        for each in caveats:
            systems[str(each)][name], found[str(each)] = None, each
    for words, names in systems.items():
        if len(names) < len(by_system):
            found[words] = found[words].model_copy(update={"system": ", ".join(names)})
    return tuple(found.values())


def distinct(caveats: Iterable[Caveat]) -> tuple[Caveat, ...]:
    return merged({"": caveats})
