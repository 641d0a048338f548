"""`trials.parquet`, which is derived from the trials' records."""

from collections.abc import Iterable
from typing import Any, get_args

import pyarrow as pa

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.parts import SEPARATOR
from idiomsearch.experiment.records import ANY_LANGUAGE, Outcome, Trial

_ARROW_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64()}
_IDENTITY = ("trial_id", "config_id", "proposal", "purpose", "variant", "seed", "fold")
_ENDING = ("status", "reason", "reseed_of", "retrain_of")
_MODEL = ("dev_f1", "objective", "size", "gflops", "best_epoch", "epochs_run")
_EFFORT = ("seconds", "model_seconds", "attempts", "device", "node", "fallback")
_DERIVED = {"variant": str, "best_epoch": float, "epochs_run": float}


def trial_table(trials: Iterable[Trial]) -> pa.Table:
    """A row for each trial: its result, its scores by language and corpus, and its parameters."""
    rows = [_row(trial) for trial in trials]
    languages = sorted({name for row in rows for name in row if name.startswith("dev_f1_")})
    fields = Outcome.model_fields | Trial.model_fields | Configuration.model_fields
    known: dict[str, Any] = {name: field.annotation for name, field in fields.items()}
    known |= _DERIVED | dict.fromkeys(languages, float)
    names = *_IDENTITY, *_ENDING, *_MODEL, *_EFFORT, *languages, *Configuration.model_fields
    columns = {n: pa.array([row.get(n) for row in rows], _arrow_type(known[n])) for n in names}
    for name in sorted({name for row in rows for name in row if SEPARATOR in name} - {*names}):
        values = [row.get(name) for row in rows]
        kinds = {type(value) for value in values if value is not None}
        if len(kinds) > 1 and kinds != {int, float}:  # an edit of the code changed its type
            values = [None if value is None else str(value) for value in values]
        columns[name] = pa.array(values)
    return pa.table(columns)


def _arrow_type(annotation: Any) -> pa.DataType:
    """A column's type. It comes from the schema, since all values may be null."""
    kinds = get_args(annotation) or (annotation,)
    return next((_ARROW_TYPES[kind] for kind in kinds if kind in _ARROW_TYPES), pa.string())


def _row(trial: Trial) -> dict[str, Any]:
    outcome = trial.outcome
    best = outcome.checkpoints.get(ANY_LANGUAGE)
    return {
        **vars(outcome),
        **vars(trial),
        **trial.configuration.values,  # last but for the derived ones: `precision` is the parameter
        **{f"dev_f1_{language}": f1 for language, f1 in outcome.f1_by_language.items()},
        **{f"dev_f1_corpus_{name}": f1 for name, f1 in outcome.f1_by_corpus.items()},
        "variant": trial.point.get("variant"),
        "best_epoch": best.epoch if best else None,
        "epochs_run": outcome.curve[-1].epoch if outcome.curve else 0.0,
    }
