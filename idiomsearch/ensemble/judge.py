"""An ensemble's scores, the effect of each rule, and the baselines."""

from collections.abc import Iterator, Mapping
from typing import Literal

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from idiomsearch import metrics
from idiomsearch.data.examples import DEV, HOLDOUT, IDIOMATIC, TRAINED_ON
from idiomsearch.data.splits.groups import expression_groups
from idiomsearch.ensemble.candidates import scored_splits
from idiomsearch.ensemble.rules import MODEL, available_rules, decide, make_rules
from idiomsearch.experiment.ensembles import (
    Baseline,
    EnsembleRecord,
    RuleEffect,
    Rules,
    Score,
    Scores,
)
from idiomsearch.metrics import Difference

MIN_EXPRESSIONS = 10
"""With fewer, a bootstrap interval is too rough to tell two combiners apart."""


class Judge:
    """Scores predicted labels against one split's true ones, with bootstrap intervals."""

    def __init__(self, rows: pa.Table, seed: int) -> None:
        self.rows, self.seed = rows, seed
        self.gold: NDArray[np.int8] = rows["label"].to_numpy()
        self.languages: NDArray[np.str_] = rows["language"].to_numpy().astype(str)
        self.corpora = rows["corpus"].to_numpy()
        self.expressions = expression_groups(rows)
        self.expression_count = len(np.unique(self.expressions))

    def score(self, labels: ArrayLike) -> Score:
        interval = metrics.bootstrap_interval(self.gold, labels, self.expressions, seed=self.seed)
        low, high = interval or (None, None)
        return Score(
            f1=metrics.macro_f1(self.gold, labels),
            low=low,
            high=high,
            by_language=metrics.f1_by_language(self.gold, labels, self.languages),
            by_corpus=metrics.f1_by_language(self.gold, labels, self.corpora),
            rows=len(self.gold),
            expressions=self.expression_count,
        )

    def difference(self, first: ArrayLike, second: ArrayLike, widen: float = 1) -> Difference:
        return metrics.paired_comparison(
            self.gold, first, second, self.expressions, seed=self.seed, widen=widen
        )


def with_scores(
    record: EnsembleRecord,
    examples: pa.Table,
    combined: Mapping[str, NDArray[np.float32]],
    estimate: NDArray[np.float32] | None,
) -> EnsembleRecord:
    """The record with its scores filled in, from each split's probabilities before any rule."""
    rules, setting, seed = record.rules, record.setting, record.settings.ensemble_seed
    splits = scored_splits(examples)
    judges = {split: Judge(splits[split], seed) for split in (DEV, HOLDOUT) if split in combined}

    def score(split: str, using: Rules, probabilities: ArrayLike | None) -> Score | None:
        if split not in judges or probabilities is None:
            return None
        return judges[split].score(decide(using, splits[split], probabilities)["label"])

    def scores(using: Rules) -> Scores:
        return Scores(
            fitted=score(DEV, using, combined.get(DEV)),
            estimated=score(DEV, using, estimate),
            holdout=score(HOLDOUT, using, combined.get(HOLDOUT)),
        )

    record = record.model_copy(update={"scores": scores(rules), "without_rules": scores(Rules())})
    if DEV not in judges:
        return record
    dev, headline = judges[DEV], combined[DEV] if estimate is None else estimate
    plain, effects = decide(Rules(), dev.rows, headline)["label"], []
    for rule in available_rules(setting):
        alone = make_rules([rule], examples, setting)
        decisions = decide(alone, dev.rows, headline)
        decided = decisions["decided_by"].to_numpy() != MODEL
        effect = RuleEffect(
            rule=rule,
            applied=rule in rules.applied,
            rows=int(decided.sum()),
            correct=int((decisions["label"].to_numpy() == dev.gold)[decided].sum()),
            scores=scores(alone),
            gain=dev.difference(decisions["label"], plain),
        )
        effects.append(effect)
    baselines = _baselines(examples, judges, decide(rules, dev.rows, headline)["label"], setting)
    return record.model_copy(update={"rule_effects": tuple(effects), "baselines": tuple(baselines)})


def _baselines(
    examples: pa.Table, judges: Mapping[str, Judge], ours: ArrayLike, setting: str
) -> Iterator[Baseline]:
    """Two baselines: always training's commoner label, and idiomatic unless a rule says no."""
    seen = examples.filter(TRAINED_ON)["label"].to_numpy()
    majority = float(2 * (seen == IDIOMATIC).sum() >= len(seen))
    row_rules = make_rules([r for r in available_rules(setting) if r != "pool"], examples, setting)
    predictors: dict[Literal["majority_class", "rules_only"], tuple[Rules, float]] = {
        "majority_class": (Rules(), majority),
        "rules_only": (row_rules, 1.0),
    }
    for name, (rules, probability) in predictors.items():
        labels = {
            split: decide(rules, judge.rows, np.full(len(judge.rows), probability))["label"]
            for split, judge in judges.items()
        }
        yield Baseline(
            name=name,
            dev=judges[DEV].score(labels[DEV]),
            holdout=judges[HOLDOUT].score(labels[HOLDOUT]) if HOLDOUT in judges else None,
            lead=judges[DEV].difference(ours, labels[DEV]),
        )
