"""Single against vote against stack: `python results/combiners.py EXPERIMENT`.

Each seed's trials make one pool, so that the three systems are built once for every seed.
"""

import itertools
import shutil
import sys
import tempfile

import numpy as np
import pyarrow.compute as pc

import idiomsearch
from idiomsearch.evaluation.resampling import permutation_test
from idiomsearch.evaluation.sets import sets_of
from idiomsearch.metrics import macro_f1

METHODS = ("best", "vote", "stacker")
IS_DEV = pc.field("split") == "dev"


def main(folder: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:  # the experiment gains no ensembles
        experiment = idiomsearch.Experiment(shutil.copytree(folder, f"{scratch}/copy"))
        dev = sets_of(experiment.examples())["dev"]
        trials = experiment.trials().to_pandas().query("status == 'complete'")
        built = {
            method: [
                idiomsearch.build_ensemble(
                    experiment, name=f"{method}{seed}", method=method, members=list(pool.trial_id)
                )
                for seed, pool in trials.groupby("seed")
            ]
            for method in METHODS
        }
        labels = {
            method: [e.predictions.filter(IS_DEV)["estimated_label"].to_numpy() for e in ensembles]
            for method, ensembles in built.items()
        }

    print("| Method | Fitted | Estimated |\n| --- | ---: | ---: |")
    for method, ensembles in built.items():
        fitted = [ensemble.fitted_f1 for ensemble in ensembles]
        estimated = [macro_f1(dev.gold, run) for run in labels[method]]
        cells = (f"{np.mean(f1):.3f} ± {np.std(f1, ddof=1):.3f}" for f1 in (fitted, estimated))
        print(f"| {method} | {' | '.join(cells)} |")
    print("\n| First | Second | Estimated difference |\n| --- | --- | ---: |")
    for second, first in itertools.combinations(METHODS, 2):
        sides = (1 - np.array(labels[method]) for method in (first, second))
        gap, (low, high), _ = permutation_test(dev.gold, *sides, dev.groups)
        print(f"| {first} | {second} | {gap:+.3f} [{low:+.3f}, {high:+.3f}] |")


if __name__ == "__main__":
    main(sys.argv[1])
