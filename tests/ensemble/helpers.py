import numpy as np
import pyarrow.compute as pc
import pytest
from scipy.special import expit, logit

from idiomsearch.config.ensemble import EnsembleSettings
from idiomsearch.ensemble.build import build_ensemble
from idiomsearch.ensemble.combiners.base import Evidence
from idiomsearch.experiment.ensembles import read_ensemble_predictions


def build(*experiments, name="default", **settings):
    return build_ensemble(experiments, EnsembleSettings(**{"estimate_folds": 3} | settings), name)


def rows_of(table, split):
    return table.filter(pc.field("split") == split)


def stored(experiment, split, name="default"):
    return rows_of(read_ensemble_predictions(experiment, name), split)


def trial_probabilities(experiment, trial_ids, split):
    """The trials' mean for each of the split's examples, joined by pandas."""
    predictions = rows_of(experiment.predictions(trial_ids), split).to_pandas()
    means = predictions.groupby("id")["idiomatic_probability"].mean()
    return means[rows_of(experiment.examples(), split)["id"].to_pylist()].to_numpy()


def expected(record, probabilities):
    """These probabilities as the ensemble stores them: calibrated."""
    confidence = expit(
        record.calibration.slope * abs(logit(probabilities)) + record.calibration.shift
    )
    return pytest.approx(np.where(probabilities >= 0.5, confidence, 1 - confidence), abs=2e-4)


def evidence(probabilities, idiomatic, languages=None):
    """Candidates named m0, m1 and so on."""
    return Evidence(
        names=np.array([f"m{number}" for number in range(len(probabilities))]),
        probabilities=np.array(probabilities, dtype=np.float32),
        idiomatic=np.array(idiomatic, dtype=bool),
        languages=np.array(languages or ["EN"] * len(idiomatic)),
    )


def retrain(experiment, trial_id, *, status="complete", like=None):
    """Record a repeat of a trial, with the predictions of `like` or of itself."""
    trials = {trial.trial_id: trial for trial in experiment.trials()}
    old, new_id = trials[trial_id], f"t{len(trials):04d}"
    changes = {"trial_id": new_id, "purpose": "retrain", "retrain_of": trial_id}
    changes["outcome"] = old.outcome.model_copy(update={"status": status})
    experiment.predictions_file(like or trial_id).copy_to(experiment.predictions_file(new_id))
    experiment.write_trial(old.model_copy(update=changes))
    return new_id
