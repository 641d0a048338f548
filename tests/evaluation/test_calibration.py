import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from idiomsearch.data.examples import labels_of
from idiomsearch.evaluation.calibration import calibrated, calibration_error, fit_calibration
from idiomsearch.report.plots import Plot
from tests.ensemble.helpers import build, rows_of, stored, trial_probabilities
from tests.report.helpers import view
from tests.synthetic import make_experiment


def test_the_error_is_the_gap_between_confidence_and_accuracy():
    given = np.array([[0.95] * 10 + [0.35] * 30])
    gold = np.array([0] * 7 + [1] * 3 + [1] * 15 + [0] * 15)
    assert calibration_error(gold, given) == pytest.approx((10 * 0.25 + 30 * 0.15) / 40)
    assert calibration_error(gold, np.round(given)) is None


@pytest.mark.parametrize("sharpness", [0.25, 4])
def test_timid_and_rash_probabilities_come_to_mean_what_they_say(sharpness):
    rng = np.random.default_rng(0)
    odds = rng.normal(0, 2, 8000)
    gold, given = (rng.random(8000) > expit(odds)).astype(np.int8), expit(sharpness * odds)
    mended = calibrated(fit_calibration(gold[:4000], given[:4000]), given[4000:])
    assert calibration_error(gold[4000:], given[None, 4000:]) > 0.12
    assert calibration_error(gold[4000:], mended[None]) < 0.02


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 1), st.floats(0, 1, width=32)), max_size=30))
def test_no_label_changes_whatever_it_was_fitted_to(rows):
    gold, given = np.array(rows).reshape(-1, 2).T
    new = np.array([*given, 0, 0.5, np.nextafter(np.float32(0.5), 0), 1], np.float32)
    assert (labels_of(calibrated(fit_calibration(gold, given), new)) == labels_of(new)).all()


def test_a_vote_is_calibrated_on_rows_that_had_no_part_in_that(tmp_path):
    shape = {"proposals": 5, "statuses": ["complete"], "expressions": 150, "holdout": 150}
    experiment = make_experiment(tmp_path, skill=3, unlabelled=(), **shape)
    record = build(experiment, method="vote", top_members=5)
    members = [trial_probabilities(experiment, [m.name], "holdout") for m in record.members]
    share = ((np.array(members) >= 0.5).sum(axis=0) + np.mean(members, axis=0)) / 6
    gold, ours = rows_of(experiment.examples(), "holdout")["label"], stored(experiment, "holdout")
    assert ours["label"].to_pylist() == labels_of(share).tolist()
    error = calibration_error(gold.to_numpy(), ours["idiomatic_probability"].to_numpy()[None])
    assert record.scores["holdout"].calibration_error == pytest.approx(error)
    assert error < 0.06 < calibration_error(gold.to_numpy(), share[None])
    plots = {block.name: block for block in view(experiment, "ensemble") if isinstance(block, Plot)}
    assert list(plots["reliability"].legend) == ["dev", "holdout"]
