"""Rules that overrule the combiner on some rows: `one_shot`, `capitalised` and `pool`."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from idiomsearch.config.checks import ONE_SHOT_RULE_MISTAKE
from idiomsearch.config.ensemble import Rule
from idiomsearch.data.examples import IDIOMATIC, TRAIN, labels_of
from idiomsearch.data.splits.groups import spelling_families
from idiomsearch.errors import InputError
from idiomsearch.evaluation.calibration import calibrated
from idiomsearch.experiment.ensembles import Calibration, Rules

MODEL, POOL = "model", "rule:pool"
GUESS = "fallback:whole_sentence"
"""The expression isn't found, and the row belongs to a set that must be labelled whole."""


def available_rules(setting: str) -> tuple[Rule, ...]:
    return tuple(rule for rule in get_args(Rule) if rule != "one_shot" or setting == "one_shot")


def make_rules(wanted: Collection[Rule], examples: pa.Table, setting: str) -> Rules:
    """The wanted rules in order of precedence, their tables made from training examples only."""
    if "one_shot" in wanted and setting != "one_shot":
        raise InputError(ONE_SHOT_RULE_MISTAKE)
    return Rules(
        applied=tuple(rule for rule in get_args(Rule) if rule in wanted),
        one_shot_labels=_agreed_labels(examples) if "one_shot" in wanted else {},
    )


def _agreed_labels(examples: pa.Table) -> dict[str, int]:
    """The label of each expression whose one-shot examples, under all its spellings, agree."""
    # Outside the official folder, only the examples of dev's expressions are marked one_shot.
    to_predict = examples.filter(pc.field("split") != TRAIN)["expression"].unique()
    is_shot = pc.field("one_shot") | pc.field("expression").isin(to_predict)
    shots = examples.filter((pc.field("split") == TRAIN) & is_shot)
    named = examples.filter(is_shot).group_by(["expression", "mwe", "language"]).aggregate([])
    family = spelling_families(named.to_pylist())
    seen = defaultdict(set)
    for row in shots.select(["expression", "label"]).to_pylist():
        seen[family[row["expression"]]].add(row["label"])
    return {name: min(seen[key]) for name, key in family.items() if len(seen[key]) == 1}


def apply_rules(rules: Rules, examples: pa.Table, combined: ArrayLike) -> pa.Table:
    """Each example's `idiomatic_probability`, `label` and `decided_by`, without `pool`."""
    probability = np.array(combined, dtype=np.float32)
    decided_by = np.full(len(probability), MODEL, dtype=object)
    decided_by[pc.list_value_length(examples["spans"]).to_numpy() == 0] = GUESS
    if "capitalised" in rules.applied:
        names = examples["capitalised"].fill_null(False).to_numpy()
        probability[names], decided_by[names] = 0, "rule:capitalised"
    if "one_shot" in rules.applied:
        expressions = examples["expression"].to_pylist()
        labels = np.array([rules.one_shot_labels.get(key, -1) for key in expressions], dtype=int)
        known = labels >= 0
        probability[known], decided_by[known] = labels[known] == IDIOMATIC, "rule:one_shot"
    return _decisions(probability, decided_by)


def pool_expressions(rules: Rules, expressions: ArrayLike, decisions: pa.Table) -> pa.Table:
    """Apply the `pool` rule, if it is on. This comes last, and needs all of a file's rows.

    The rows of an expression that the model decided, if two or more, get their mean probability.
    """
    if "pool" not in rules.applied:
        return decisions
    probability = decisions["idiomatic_probability"].to_numpy().copy()
    decided_by = decisions["decided_by"].to_numpy().copy()
    rows = np.flatnonzero(decided_by == MODEL)
    sizes = np.bincount(groups := np.unique(np.asarray(expressions)[rows], return_inverse=True)[1])
    probability[rows] = (np.bincount(groups, probability[rows]) / sizes)[groups]
    decided_by[rows[sizes[groups] > 1]] = POOL
    return _decisions(probability, decided_by)


def decide(rules: Rules, split: pa.Table, combined: ArrayLike) -> pa.Table:
    """The decisions on one whole split, after every rule."""
    decisions = apply_rules(rules, split, combined)
    return pool_expressions(rules, split["expression"].to_numpy(), decisions)


def are_open(decisions: pa.Table) -> NDArray[np.bool_]:
    """The rows whose probability is the members', and not a rule's 1 or 0."""
    return np.isin(decisions["decided_by"].to_numpy(), [MODEL, POOL, GUESS])


def calibrate(calibration: Calibration | None, decisions: pa.Table) -> pa.Table:
    """This follows every rule, as a mean of calibrated probabilities could give another label."""
    if calibration is None:
        return decisions
    given = decisions[name := "idiomatic_probability"].to_numpy()
    probability = np.where(are_open(decisions), calibrated(calibration, given), given)
    return decisions.set_column(decisions.schema.get_field_index(name), name, [probability])


def _decisions(probability: NDArray[np.float32], decided_by: NDArray[Any]) -> pa.Table:
    columns = {"idiomatic_probability": probability, "label": labels_of(probability)}
    return pa.table(columns | {"decided_by": pa.array(decided_by, pa.string())})
