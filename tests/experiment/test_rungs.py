import random

import optuna
import pytest

from idiomsearch.config.search import SearchSettings
from idiomsearch.experiment.records import Evaluation
from idiomsearch.experiment.rungs import Rungs
from idiomsearch.training.stopping import pruning


def evaluation(epoch, f1):
    return Evaluation(
        step=epoch, epoch=epoch, seconds=0, loss=0.4, dev_f1=f1, f1_by_language={}, one_class=False
    )


@pytest.mark.parametrize("factor", [2, 3])
def test_trials_stop_where_optunas_successive_halving_stops_them(factor):
    settings, rng = SearchSettings(reduction_factor=factor), random.Random(factor)
    pruner = optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=factor)
    study, rungs = optuna.create_study(direction="maximize", pruner=pruner), Rungs(settings)
    stops = set()
    for number in range(40):
        theirs, curve = study.ask(), []
        for epoch, f1 in enumerate(sorted(rng.uniform(0.5, 1) for _ in range(10)), 1):
            curve.append(evaluation(epoch, f1))
            theirs.report(f1, epoch)
            stopped = pruning(curve, settings, rungs.cutoffs()) is not None
            assert stopped == theirs.should_prune()
            rungs.add(str(number), curve)
            if stopped:
                break
        stops.add(len(curve))
    assert len(stops) >= 3
