"""From members' probabilities to an ensemble's decisions. Nothing here reads a file."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from idiomsearch.data.examples import IDIOMATIC, labels_of, says_idiomatic
from idiomsearch.experiment.ensembles import Combiner, EnsembleRecord, Rules
from idiomsearch.experiment.records import ANY_LANGUAGE

MODEL = "model"


def apply_ensemble(
    record: EnsembleRecord, examples: pa.Table, probabilities: Mapping[str, ArrayLike]
) -> pa.Table:
    """`idiomatic_probability`, `label` and `decided_by` for each example, in their order.

    `examples` needs the columns `language`, `expression` and `capitalised`. `probabilities` has,
    by `Member.name`, a probability of idiomatic use for each example: for a member of several
    trials, their mean. A member is read only on rows where `record.combiner_for(language)` weighs
    it. A row's result doesn't depend on the others, so batches can have any size; the pooling rule
    is left to `pool_expressions`.
    """
    combined = combine(record.combiners, examples["language"].to_numpy(), probabilities)
    return apply_rules(record.rules, examples, combined)


def pool_expressions(rules: Rules, expressions: ArrayLike, decisions: pa.Table) -> pa.Table:
    """The last step, on all of a file's rows at once. It does nothing unless `pool` is applied.

    The rows of an expression that the model decided, if two or more, get their mean probability.
    """
    if "pool" not in rules.applied:
        return decisions
    probability = decisions["idiomatic_probability"].to_numpy().copy()
    decided_by = decisions["decided_by"].to_numpy().copy()
    rows = np.flatnonzero(decided_by == MODEL)
    _, groups, sizes = np.unique(
        np.asarray(expressions)[rows], return_inverse=True, return_counts=True
    )
    probability[rows] = (np.bincount(groups, probability[rows]) / sizes)[groups]
    decided_by[rows[sizes[groups] > 1]] = "rule:pool"
    return _decisions(probability, decided_by)


def combine(
    combiners: Mapping[str, Combiner], languages: ArrayLike, probabilities: Mapping[str, ArrayLike]
) -> NDArray[np.float32]:
    """The probability of each row, before any rule, from the combiner of its language."""
    languages = np.asarray(languages)
    combined = np.empty(len(languages), dtype=np.float32)
    served = {language: languages == language for language in combiners}
    served[ANY_LANGUAGE] |= ~np.logical_or.reduce(list(served.values()))
    for language, rows in served.items():
        if rows.any():
            combiner = combiners[language]
            columns = [
                np.asarray(probabilities[name], np.float32)[rows] for name in combiner.weights
            ]
            combined[rows] = _combine(combiner, np.array(columns, dtype=np.float64))
    return combined


def apply_rules(rules: Rules, examples: pa.Table, combined: ArrayLike) -> pa.Table:
    """The decisions after the rules that look at one row only."""
    probability = np.array(combined, dtype=np.float32)
    decided_by = np.full(len(probability), MODEL, dtype=object)
    if "capitalised" in rules.applied:
        names = examples["capitalised"].fill_null(False).to_numpy()
        probability[names], decided_by[names] = 0, "rule:capitalised"
    if "one_shot" in rules.applied:
        expressions = examples["expression"].to_pylist()
        labels = np.array([rules.one_shot_labels.get(key, -1) for key in expressions], dtype=int)
        known = labels >= 0
        probability[known], decided_by[known] = labels[known] == IDIOMATIC, "rule:one_shot"
    return _decisions(probability, decided_by)


def _combine(combiner: Combiner, members: NDArray[np.float64]) -> NDArray[Any]:
    weights = np.array(list(combiner.weights.values()))[:, None]  # members: [members, rows]
    votes = says_idiomatic(members)
    total = np.zeros(members.shape[1])
    for term in weights * (votes if combiner.reads == "labels" else members):
        total += term  # one by one, so that rounding doesn't depend on the size of the batch
    match combiner.kind:
        case "mean":
            return np.asarray(total / weights.sum())
        case "vote":
            # The mean probability is one more vote: it breaks a tie, and can't undo a majority.
            return np.asarray((votes.sum(axis=0) + total / weights.sum()) / (len(members) + 1))
        case "ridge":  # a regression on -1 and 1
            return np.asarray(np.clip((1 + total + combiner.intercept) / 2, 0, 1))
        case "logistic":
            return np.asarray((1 + np.tanh((total + combiner.intercept) / 2)) / 2)


def _decisions(probability: NDArray[np.float32], decided_by: NDArray[Any]) -> pa.Table:
    return pa.table(
        {
            "idiomatic_probability": probability,
            "label": labels_of(probability),
            "decided_by": pa.array(decided_by, pa.string()),
        }
    )
