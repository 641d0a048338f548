"""An ensemble that predicts, from an export or an experiment."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc

from idiomsearch.data.examples import EXAMPLE_SCHEMA, IDIOMATIC
from idiomsearch.data.making import make_examples
from idiomsearch.ensemble.apply import MODEL, apply_ensemble, apply_rules, pool_expressions
from idiomsearch.errors import InputError
from idiomsearch.inference.system import System, open_system
from idiomsearch.storage import Location

BATCH_ROWS = 2048
WHOLE_SENTENCE = "fallback:whole_sentence"

Progress = Callable[[float], None]
"""Is told of each piece of work, in rows."""


@dataclass(frozen=True)
class Prediction:
    usage: Literal["idiomatic", "literal"]
    """`literal` includes proper names, as in the shared task."""
    label: int
    """0 is idiomatic."""
    idiomatic_probability: float
    decided_by: str
    """`model`, a rule such as `rule:one_shot`, or `fallback:whole_sentence`."""
    spans: tuple[tuple[int, int], ...]
    """Where the expression was found in `sentence`; empty if it wasn't."""
    sentence: str
    """As it was read: trimmed, and with composed accents."""


class Predictor:
    """`Predictor.load("export").predict("She kicked the bucket.", "kick the bucket")`.

    Models load at the first prediction, on the GPU if there is one.
    """

    def __init__(self, system: System, *, trust_remote_code: bool = False) -> None:
        from idiomsearch.inference.members import Members  # imports torch

        for model in (m for trial in system.trials for m in (trial.backbone, trial.tagger) if m):
            if model.runs_own_code and not trust_remote_code:
                raise InputError(
                    f'Model "{model.origin}" was trained with trust_remote_code, so loading it may '
                    "run its own Python code. If you trust it, pass --trust-remote-code."
                )
        self.system = system
        self._members = Members(system)

    @classmethod
    def load(
        cls,
        path: str | Path | Location,
        ensemble: str | None = None,
        *,
        trust_remote_code: bool = False,
    ) -> "Predictor":
        """`path` is an export, or an experiment, of which `ensemble` or the default is taken."""
        return cls(open_system(path, ensemble), trust_remote_code=trust_remote_code)

    def predict(
        self,
        sentence: str,
        expression: str,
        *,
        language: str | None = None,
        previous: str = "",
        next: str = "",
    ) -> Prediction:
        """How the expression is used. If it isn't found, the whole sentence stands for it.

        `language` helps to find inflected forms, and picks the members that serve that language.
        """
        for name, text in (("sentence", sentence), ("expression", expression)):
            if not isinstance(text, str) or not text.strip():
                raise InputError(f"The {name} is {text!r}. Give it as text that isn't empty.")
        row = {"target": sentence, "mwe": expression, "previous": previous, "next": next}
        return self.predict_many([row | {"language": language}])[0]

    def predict_many(self, rows: Iterable[Mapping[str, Any]]) -> list[Prediction]:
        """For dictionaries with `target` (the sentence) and `mwe`, and optionally `language`,
        `previous`, `next` and `spans`. The pool rule, if applied, sees these rows together.
        """
        default = self.system.training.reading.default_language
        examples = make_examples(
            {**row, "language": row.get("language") or default} for row in rows
        )
        decisions = mark_fallbacks(self.predict_examples(examples), examples["spans"])
        return [
            Prediction(
                usage="idiomatic" if decision["label"] == IDIOMATIC else "literal",
                spans=tuple((start, end) for start, end in example["spans"]),
                sentence=example["target"],
                **decision,
            )
            for example, decision in zip(
                examples.select(["target", "spans"]).to_pylist(), decisions.to_pylist(), strict=True
            )
        ]

    def predict_examples(self, examples: pa.Table, progress: Progress | None = None) -> pa.Table:
        """`idiomatic_probability`, `label` and `decided_by` for a table of examples, in its order.

        On a split of `Experiment.examples()`, this is what the ensemble stores.
        """
        rules = self.system.ensemble.rules
        tables = [apply_rules(rules, EXAMPLE_SCHEMA.empty_table(), [])]
        for start in range(0, len(examples), BATCH_ROWS):
            tables.append(self.predict_unpooled(examples.slice(start, BATCH_ROWS), progress))
        return pool_expressions(rules, examples["expression"].to_numpy(), pa.concat_tables(tables))

    def predict_unpooled(self, batch: pa.Table, progress: Progress | None = None) -> pa.Table:
        """The same for one batch of a longer file, before the rule that looks at other rows."""
        probabilities = self._members.probabilities(batch, progress or (lambda rows: None))
        return apply_ensemble(self.system.ensemble, batch, probabilities)


def mark_fallbacks(decisions: pa.Table, spans: pa.ChunkedArray) -> pa.Table:
    """Say so where the model decided without knowing the expression's place."""
    decided_by = decisions["decided_by"]
    blind = pc.and_(pc.equal(decided_by, MODEL), pc.equal(pc.list_value_length(spans), 0))
    column = decisions.schema.get_field_index("decided_by")
    return decisions.set_column(column, "decided_by", pc.if_else(blind, WHOLE_SENTENCE, decided_by))
