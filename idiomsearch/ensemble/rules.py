"""Which rules an experiment can use, and the tables that they need."""

from collections import defaultdict
from collections.abc import Collection
from typing import get_args

import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from idiomsearch.config.checks import ONE_SHOT_RULE_MISTAKE
from idiomsearch.config.ensemble import Rule
from idiomsearch.data.examples import TRAIN
from idiomsearch.data.splits.groups import spelling_families
from idiomsearch.ensemble.apply import apply_rules, pool_expressions
from idiomsearch.errors import InputError
from idiomsearch.experiment.ensembles import Rules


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
    """For each expression whose one-shot examples, under all its spellings, have one label."""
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


def decide(rules: Rules, split: pa.Table, combined: ArrayLike) -> pa.Table:
    """The decisions on one whole split, after every rule."""
    decisions = apply_rules(rules, split, combined)
    return pool_expressions(rules, split["expression"].to_numpy(), decisions)
