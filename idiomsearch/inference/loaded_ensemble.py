"""An ensemble with its members loaded, which decides on tables of examples."""

from collections import Counter
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from idiomsearch import upgrade
from idiomsearch.config.own_code import NO_CODE, Code
from idiomsearch.data.examples import EXAMPLE_SCHEMA, IDIOMATIC, NOT_FOUND, SELECT, TRAIN
from idiomsearch.ensemble.combiners import combine
from idiomsearch.ensemble.rules import apply_rules, calibrate, pool_expressions
from idiomsearch.errors import count_of, logger
from idiomsearch.inference.spec import Spec, exposure_of

BATCH_ROWS = 2048
DECISIONS = ["idiomatic_probability", "label", "decided_by"]

Progress = Callable[[float], None]
"""A function that is called with the number of rows that each step has done."""


class LoadedEnsemble:
    def __init__(
        self, spec: Spec, *, trust_remote_code: bool = False, code: Code = NO_CODE
    ) -> None:
        from idiomsearch.inference.members import Members  # imports torch

        spec.require_trust(trust_remote_code)
        for part in code.require(spec.code):
            logger.warning(
                f'The code of the {part.kind} "{part.name}" has changed since it was trained '
                f"(its checksum was {part.checksum[:12]}). If it computes something else now, the "
                "stored scores don't hold for it."
            )
        self.spec, self._code = spec, code
        self._members, self.exposure = Members(spec, code), exposure_of(spec)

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
        batch = upgrade.languages_as_trained(batch, self.spec.training.rows_by_language)
        with self._code.explaining_errors():
            probabilities = self._members.probabilities(batch, progress or (lambda rows: None))
        combined = combine(self.spec.ensemble.combiners, batch["language"], probabilities)
        return apply_rules(self.spec.ensemble.rules, batch, combined)


def warn_of_exposure(place: object, counts: Counter[str]) -> None:
    """`counts` are from `Exposure.doubtful_rows`."""
    for key, count in counts.items():
        if key in (TRAIN, SELECT):
            logger.warning(
                f"{place}: the model was {'trained' if key == TRAIN else 'chosen'} on the sentence "
                f"of {count_of(count, 'row')} here, so a score on these predictions would be too "
                "high."
            )
        else:
            logger.warning(
                f"{place}: the model was never trained on {key}, the language of "
                f"{count_of(count, 'row')} here, so it may do much worse on them."
            )


def with_usage(decisions: pa.Table, spans: pa.ChunkedArray) -> pa.Table:
    """Where the expression isn't in its sentence, the usage is `not_found` and the rest is null."""
    found = pc.greater(pc.list_value_length(spans), 0)
    columns = {name: pc.if_else(found, decisions[name], None) for name in DECISIONS}
    usage = pc.if_else(pc.equal(columns["label"], IDIOMATIC), "idiomatic", "literal")
    return pa.table(columns | {"usage": usage.fill_null(NOT_FOUND)})
