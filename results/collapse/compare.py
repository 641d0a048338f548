"""What stopping hopeless trials saves: `python results/collapse/compare.py STOPPED UNSTOPPED`.

A trial follows from its configuration and seed, so its unstopped curve shows what would have come.
"""

import math
import sys

import pyarrow.compute as pc

from idiomsearch.config.search import SearchSettings
from idiomsearch.data.examples import TRAIN
from idiomsearch.experiment.folder import ExperimentFolder
from idiomsearch.experiment.records import Trial
from idiomsearch.training.stopping import chance_loss, early_collapse

HOPELESS_EPOCHS = (0.5, 1, 1.5, 2, 3)


def main(*folders: str) -> None:
    stopped, unstopped = map(ExperimentFolder, folders)
    header("Hopeless trials", "Trials", "Collapsed", "Seeds that succeed", "with reseeds", "Epochs")
    for name, experiment in (("stopped", stopped), ("run to the end", unstopped)):
        trials = experiment.trials()
        complete = [trial for trial in trials if trial.status == "complete"]
        planned = sum(trial.reseed_of is None for trial in trials)
        at_once = sum(trial.reseed_of is None for trial in complete)
        epochs = sum(trial.outcome.curve[-1].epoch for trial in trials)
        successes = f"{at_once} of {planned}", f"{len(complete)} of {planned}"
        row(name, len(trials), len(trials) - len(complete), *successes, f"{epochs:.1f}")

    print()
    header("`hopeless_epochs`", "Stopped", "Would have recovered", "Their F1", "Epochs saved")
    trials = unstopped.trials()
    labels = unstopped.examples().filter(pc.field("split") == TRAIN)["label"]
    chance = chance_loss(pc.mean(labels).as_py())
    for patience in HOPELESS_EPOCHS:
        saved = [epochs_saved(trial, patience, chance) for trial in trials]
        given_up = [trial for trial, epochs in zip(trials, saved, strict=True) if epochs]
        recovered = sorted(t.outcome.dev_f1 or 0 for t in given_up if t.status == "complete")
        scores = ", ".join(f"{f1:.3f}" for f1 in recovered)
        row(patience, len(given_up), len(recovered), scores, f"{sum(saved):.1f}")


def epochs_saved(trial: Trial, patience: float, chance: float) -> float:
    """By the search's own test, replayed on a whole curve."""
    curve, settings = trial.outcome.curve, SearchSettings(hopeless_epochs=patience)
    warmup_steps = math.ceil(trial.configuration.warmup * curve[-1].step)
    for seen in range(1, len(curve)):
        if early_collapse(curve[:seen], settings, warmup_steps, chance):
            return curve[-1].epoch - curve[seen - 1].epoch
    return 0


def header(*names: str) -> None:
    row(*names)
    row(*("---" for _ in names))


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
