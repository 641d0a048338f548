"""Scores the predictions in one file against the true labels in another."""

from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa

from idiomsearch.config.data import DataSettings
from idiomsearch.data.files.cells import original
from idiomsearch.data.files.gold import Answers, read_gold
from idiomsearch.data.files.predictions import id_key, read_predictions
from idiomsearch.data.splits.groups import expression_groups
from idiomsearch.errors import InputError, some
from idiomsearch.experiment.records import Record
from idiomsearch.metrics import bootstrap_interval, f1_by_language, macro_f1
from idiomsearch.storage import Location


class FileScore(Record):
    setting: str | None
    """None unless the file is a submission."""
    f1: float
    """Macro F1 on all rows pooled, which is the shared task's metric."""
    low: float | None
    """The 95% bootstrap interval by expression, if either file names two or more expressions."""
    high: float | None
    accuracy: float
    rows: int
    by_language: dict[str, float]
    rows_by_language: dict[str, int]


def score_file(
    predictions: str | Path | Location,
    gold: str | Path | Location,
    settings: DataSettings | None = None,
) -> list[FileScore]:
    """A score for each setting entered. Rows are joined by ID; both files need the same IDs."""
    predictions, gold, settings = Location(predictions), Location(gold), settings or DataSettings()
    entered, truth = read_predictions(predictions, settings), read_gold(gold, settings)
    scores = []
    for setting, answers in entered.items():
        answers = {name: a for name, a in answers.items() if original(name) not in truth.skipped}
        if answers.keys() != truth.keys():
            answers = _respelled(answers, truth)
        _check_same_rows(answers, truth, f"{predictions}{f', {setting}' if setting else ''}", gold)
        scores.append(_score(setting, answers, truth))
    return scores


def _respelled(answers: Answers, truth: Answers) -> Answers:
    """Spell IDs as the gold file does: 11 matches 11.0, and '=1 matches =1."""
    spellings = {id_key(name): name for name in truth}
    restored = {original(name): answer for name, answer in answers.items()}
    restored = {n if n in truth else spellings.get(id_key(n), n): a for n, a in restored.items()}
    return restored if len(restored) == len(answers) else answers


def _check_same_rows(answers: Answers, truth: Answers, place: str, gold: Location) -> None:
    causes = []
    if missing := [name for name in truth if name not in answers]:
        causes.append(f"no prediction for {some(missing)}")
    if extra := [name for name in answers if name not in truth]:
        causes.append(f"no gold label for {some(extra)}")
    if causes:
        raise InputError(
            f"{place}: its IDs are not those of {gold} ({'; '.join(causes)}). "
            "Check that both files are of the same split, and whole."
        )
    if other := [
        name
        for name, true in truth.items()
        if true.expression and answers[name].expression not in ("", true.expression)
    ]:
        raise InputError(
            f"{place}: the IDs {some(other)} have another expression in {gold}. "
            "Check that both files are of the same split, as IDs can repeat across splits."
        )


def _score(setting: str | None, answers: Answers, truth: Answers) -> FileScore:
    pairs = [(true, answers[name]) for name, true in truth.items()]
    gold, predicted = np.array([(true.label, ours.label) for true, ours in pairs]).T
    languages = [true.language or ours.language for true, ours in pairs]
    expressions = [true.expression or ours.expression for true, ours in pairs]
    interval = None
    if all(expressions):
        named = pa.table({"expression": expressions, "mwe": expressions, "language": languages})
        interval = bootstrap_interval(gold, predicted, expression_groups(named))
    low, high = interval or (None, None)
    return FileScore(
        setting=setting,
        f1=macro_f1(gold, predicted),
        low=low,
        high=high,
        accuracy=float(np.mean(gold == predicted)),
        rows=len(pairs),
        by_language=f1_by_language(gold, predicted, languages),
        rows_by_language=dict(sorted(Counter(filter(None, languages)).items())),
    )
