"""An ensemble with its members loaded, which decides on tables of examples."""

import logging
from collections import Counter
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from idiomsearch.config.own_code import NO_CODE, Code
from idiomsearch.data.examples import EXAMPLE_SCHEMA, PREDICT, SELECT, TRAIN
from idiomsearch.ensemble.combiners import combine
from idiomsearch.ensemble.rules import MODEL, apply_rules, calibrate, pool_expressions
from idiomsearch.errors import count_of
from idiomsearch.evaluation.sets import Set
from idiomsearch.inference.spec import Spec, exposure_of

BATCH_ROWS = 2048
WHOLE_SENTENCE = "fallback:whole_sentence"

Progress = Callable[[float], None]
"""A function that is called with the number of rows that each step has done."""


class LoadedEnsemble:
    def __init__(
        self, spec: Spec, *, trust_remote_code: bool = False, code: Code = NO_CODE
    ) -> None:
        from idiomsearch.inference.members import Members  # imports torch

        for model in spec.pretrained:
            model.require_trust(trust_remote_code)
        code.require(spec.code, same=True)
        self.spec, self._code = spec, code
        self._members, self._exposure = Members(spec, code), exposure_of(spec)

    def count_known(self, examples: pa.Table) -> Counter[str]:
        """How many of these rows have a sentence that `train`ed it, or else served to `select`."""
        on = Set("", PREDICT, examples)
        trained, chosen = (self._exposure.sentences(on, role) for role in (TRAIN, SELECT))
        return Counter({TRAIN: int(trained.sum()), SELECT: int((chosen & ~trained).sum())})

    def predict_examples(self, examples: pa.Table, progress: Progress | None = None) -> pa.Table:
        """`idiomatic_probability`, `label` and `decided_by` for a table of examples, in its order.

        On a split of `ExperimentFolder.examples()`, this is what the ensemble stores.
        """
        rules = self.spec.ensemble.rules
        tables = [apply_rules(rules, EXAMPLE_SCHEMA.empty_table(), [])]
        for start in range(0, len(examples), BATCH_ROWS):
            tables.append(self.predict_unpooled(examples.slice(start, BATCH_ROWS), progress))
        pooled = pool_expressions(rules, examples["expression"], pa.concat_tables(tables))
        return calibrate(self.spec.ensemble.calibration, pooled)

    def predict_unpooled(self, batch: pa.Table, progress: Progress | None = None) -> pa.Table:
        """The same for one batch of a longer file, before the pool rule and calibration."""
        with self._code.explaining_errors():
            probabilities = self._members.probabilities(batch, progress or (lambda rows: None))
        combined = combine(self.spec.ensemble.combiners, batch["language"], probabilities)
        return apply_rules(self.spec.ensemble.rules, batch, combined)


def warn_of_known(place: object, known: Counter[str]) -> None:
    for role, verb in ((TRAIN, "trained"), (SELECT, "chosen")):
        if known[role]:
            logging.getLogger("idiomsearch").warning(
                f"{place}: the model was {verb} on the sentence of {count_of(known[role], 'row')} "
                "here, so a score on these predictions would be too high."
            )


def mark_fallbacks(decisions: pa.Table, spans: pa.ChunkedArray) -> pa.Table:
    """Mark in `decided_by` the rows that the model decided without finding the expression."""
    decided_by = decisions["decided_by"]
    blind = pc.and_(pc.equal(decided_by, MODEL), pc.equal(pc.list_value_length(spans), 0))
    column = decisions.schema.get_field_index("decided_by")
    return decisions.set_column(column, "decided_by", pc.if_else(blind, WHOLE_SENTENCE, decided_by))
