"""An ensemble with its members loaded, which decides on tables of examples."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from idiomsearch.config.own_code import NO_CODE, Code
from idiomsearch.data.examples import EXAMPLE_SCHEMA
from idiomsearch.ensemble.combiners import combine
from idiomsearch.ensemble.rules import MODEL, apply_rules, pool_expressions
from idiomsearch.inference.spec import Spec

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
        self._members = Members(spec, code)

    def predict_examples(self, examples: pa.Table, progress: Progress | None = None) -> pa.Table:
        """`idiomatic_probability`, `label` and `decided_by` for a table of examples, in its order.

        On a split of `ExperimentFolder.examples()`, this is what the ensemble stores.
        """
        rules = self.spec.ensemble.rules
        tables = [apply_rules(rules, EXAMPLE_SCHEMA.empty_table(), [])]
        for start in range(0, len(examples), BATCH_ROWS):
            tables.append(self.predict_unpooled(examples.slice(start, BATCH_ROWS), progress))
        return pool_expressions(rules, examples["expression"].to_numpy(), pa.concat_tables(tables))

    def predict_unpooled(self, batch: pa.Table, progress: Progress | None = None) -> pa.Table:
        """The same for one batch of a longer file, without the pool rule, which needs all rows."""
        with self._code.explaining_errors():
            probabilities = self._members.probabilities(batch, progress or (lambda rows: None))
        combined = combine(self.spec.ensemble.combiners, batch["language"], probabilities)
        return apply_rules(self.spec.ensemble.rules, batch, combined)


def mark_fallbacks(decisions: pa.Table, spans: pa.ChunkedArray) -> pa.Table:
    """Mark in `decided_by` the rows that the model decided without finding the expression."""
    decided_by = decisions["decided_by"]
    blind = pc.and_(pc.equal(decided_by, MODEL), pc.equal(pc.list_value_length(spans), 0))
    column = decisions.schema.get_field_index("decided_by")
    return decisions.set_column(column, "decided_by", pc.if_else(blind, WHOLE_SENTENCE, decided_by))
