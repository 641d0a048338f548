"""When a trial has collapsed, and when it is pruned."""

import math
from collections.abc import Sequence

from idiomsearch.config.search import SearchSettings
from idiomsearch.experiment.records import Evaluation
from idiomsearch.experiment.rungs import rung_scores

_HOPELESS_EVALUATIONS = 3
_NEARLY = 0.98


def chance_loss(idiomatic_share: float) -> float:
    """The loss of a model that knows nothing but how common each label is."""
    return -sum(p * math.log(p) for p in (idiomatic_share, 1 - idiomatic_share) if p > 0)


def early_collapse(
    curve: Sequence[Evaluation], settings: SearchSettings, warmup_steps: int, chance: float
) -> str | None:
    """The reason to stop this trial as collapsed, or None if it should go on."""
    latest = curve[-1]
    if latest.loss is None:
        return "the loss is not finite"
    if settings.hopeless_epochs is None:
        return None
    for stuck, evaluation in enumerate(reversed(curve), 1):
        at_chance = evaluation.one_class and (evaluation.loss or 0) >= _NEARLY * chance
        if evaluation.step <= warmup_steps or not at_chance:
            break
        long_enough = latest.epoch - evaluation.epoch >= settings.hopeless_epochs - 1e-9
        if stuck >= _HOPELESS_EVALUATIONS and long_enough:
            # A loss that is still falling towards chance, as span prediction's does, is progress.
            if latest.loss >= _NEARLY * (evaluation.loss or 0):
                return (
                    f"it has predicted only one class since epoch {evaluation.epoch:.3g}, "
                    "and its loss is not falling"
                )
            break
    return None


def final_collapse(last: Evaluation, dev_f1: float | None, settings: SearchSettings) -> str | None:
    if last.one_class:
        return "it ended up predicting only one class"
    if dev_f1 is not None and dev_f1 < settings.collapse_threshold:
        return f"its best F1 is under {settings.collapse_threshold:g}, the collapse_threshold"
    return None


def pruning(
    curve: Sequence[Evaluation], settings: SearchSettings, cutoffs: Sequence[float]
) -> str | None:
    """The reason to prune the trial now, or None. A trial that may collapse is never pruned."""
    if final_collapse(curve[-1], max(evaluation.dev_f1 or 0 for evaluation in curve), settings):
        return None
    scores = rung_scores(curve, settings)
    for rung in range(len(rung_scores(curve[:-1], settings)), min(len(scores), len(cutoffs))):
        if scores[rung] < cutoffs[rung]:
            name = "F1" if curve[-1].objective is None else "score"
            had, needed = f"{scores[rung]:.3f}", f"{cutoffs[rung]:.3f}"
            return (
                f"stopped after epoch {round(curve[-1].epoch, 2):g}: {name} {had}, "
                f"and {'slightly more' if had == needed else needed} was needed to continue"
            )
    return None
