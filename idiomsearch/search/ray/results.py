"""A trial in Ray Tune's terms: flat parameters, and flat metrics that any logger can show."""

import json
import re
from collections.abc import Mapping
from typing import Any

from idiomsearch.experiment.records import Outcome, Trial

_ENDINGS = ("complete", "pruned", "collapsed", "failed")


def parameters(trial: Trial) -> dict[str, Any]:
    values = trial.configuration.model_dump(mode="json")
    values |= trial.model_dump(include={"config_id", "seed", "fold", "reseed_of", "attempts"})
    return {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in values.items()}


def metrics(outcome: Outcome) -> dict[str, Any]:
    """`eval_f1` is the latest evaluation's score, and `dev_f1` the trial's, once it has ended."""
    flat: dict[str, Any] = {"status": outcome.status}
    if outcome.curve:
        latest = outcome.curve[-1]
        # Tune's own count would begin again when a trial goes on from its saved state.
        flat |= {"training_iteration": len(outcome.curve), "epoch": latest.epoch}
        flat |= {"loss": latest.loss} | _scores("eval_f1", latest.dev_f1, latest.f1_by_language)
        flat["eval_objective"] = latest.objective
    flat |= _scores("dev_f1", outcome.dev_f1, outcome.f1_by_language)
    flat["objective"] = outcome.objective
    if outcome.status != "running":  # loggers keep only numbers
        flat |= {f"status_{ending}": int(outcome.status == ending) for ending in _ENDINGS}
    return {name: value for name, value in flat.items() if value is not None}


def _scores(name: str, f1: float | None, by_language: Mapping[str, float]) -> dict[str, Any]:
    # MLflow refuses a name with other characters.
    return {name: f1} | {re.sub(r"[^\w.-]", "_", f"{name}_{k}"): v for k, v in by_language.items()}
