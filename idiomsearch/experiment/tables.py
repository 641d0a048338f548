"""`trials.parquet`, which is derived from the trials' records."""

from collections.abc import Iterable
from typing import Any, get_args

import pyarrow as pa

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.parts import SEPARATOR
from idiomsearch.experiment.records import ANY_LANGUAGE, Trial

_ARROW_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64()}
_COLUMNS = {
    "trial_id": pa.string(),
    "config_id": pa.string(),
    "proposal": pa.int64(),
    "purpose": pa.string(),
    "variant": pa.string(),
    "seed": pa.int64(),
    "fold": pa.int64(),
    "status": pa.string(),
    "reason": pa.string(),
    "reseed_of": pa.string(),
    "retrain_of": pa.string(),
    "dev_f1": pa.float64(),
    "objective": pa.float64(),
    "size": pa.int64(),
    "gflops": pa.float64(),
    "best_epoch": pa.float64(),
    "epochs_run": pa.float64(),
    "seconds": pa.float64(),
    "model_seconds": pa.float64(),
    "attempts": pa.int64(),
    "device": pa.string(),
    "node": pa.string(),
    "fallback": pa.string(),
}


def trial_table(trials: Iterable[Trial]) -> pa.Table:
    """A row for each trial: its result, its scores by language and corpus, and its parameters."""
    rows = [_row(trial) for trial in trials]
    languages = sorted({name for row in rows for name in row if name.startswith("dev_f1_")})
    types = _COLUMNS | dict.fromkeys(languages, pa.float64())
    types |= {name: _arrow_type(f.annotation) for name, f in Configuration.model_fields.items()}
    for name in sorted({name for row in rows for name in row if SEPARATOR in name} - types.keys()):
        kinds = {type(row[name]) for row in rows if name in row}
        types[name] = pa.float64() if kinds == {int, float} else _arrow_type(kinds.pop())
    return pa.table(
        {name: pa.array([row.get(name) for row in rows], kind) for name, kind in types.items()}
    )


def _arrow_type(annotation: Any) -> pa.DataType:
    """A parameter's column type. It comes from the schema, since all values may be null."""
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
