"""In a browser, nothing on the page claims what didn't happen."""

import time

import pytest
from playwright.sync_api import expect

from idiomsearch.config.configuration import Configuration
from idiomsearch.config.ensemble import EnsembleSettings
from idiomsearch.ensemble.build import build_ensemble
from idiomsearch.experiment.ensembles import ensemble_folder, read_ensemble
from tests.report.helpers import rewrite, with_ensemble
from tests.report.server.browsing import NEEDS_A_BROWSER, opened, refresh, served, visit
from tests.synthetic import make_experiment

pytestmark = NEEDS_A_BROWSER
WITH_AN_ENSEMBLE = ("How is it going?", "Which ensemble?", "Where is it wrong?", "Paper tables")


@pytest.fixture
def experiment(tmp_path):
    return with_ensemble(make_experiment(tmp_path / "home", proposals=3, statuses=["complete"]))


def test_a_trial_without_predictions_for_these_rows_is_not_compared(browser, finished):
    pruned = next(trial for trial in finished.trials() if trial.status == "pruned")
    with served(finished) as url, opened(browser, f"{url}#view=mistakes&split=holdout") as page:
        page.get_by_label("Compare with").select_option(pruned.trial_id)
        expect(page.locator("#sentences")).to_contain_text("has no predictions for these rows")
        expect(page.locator("#sentences")).not_to_contain_text("right on")


def test_no_collapsed_configuration_is_marked_as_best(browser, tmp_path):
    collapsed = make_experiment(tmp_path, proposals=3, statuses=["unstable"])
    with served(collapsed) as url, opened(browser, f"{url}#view=leaderboard") as page:
        expect(page.locator("#plot-parallel_coordinates .tip").first).to_be_attached()
        assert page.locator(".legend span").all_text_contents() == []
        expect(page.locator("main")).to_contain_text("No configuration can be called the best")
        expect(page.locator("#plot-learning_curves")).not_to_contain_text("best")


def test_an_ensemble_that_is_older_than_a_better_trial_says_so(browser, experiment):
    with served(experiment) as url, opened(browser, url) as page:
        expect(page.locator("main")).not_to_contain_text("was built before")
        late = experiment.trials()[0].model_copy(update={"trial_id": "t0003", "config_id": "new"})
        stored = experiment.predictions_file("t0000").read_bytes()
        experiment.predictions_file("t0003").write_bytes(stored)
        rewrite(experiment, late.model_copy(update={"ended_at": time.time()}), dev_f1=0.99)
        refresh(page)
        for tab in WITH_AN_ENSEMBLE:
            visit(page, tab)
            expect(page.locator("main")).to_contain_text(
                "was built before 1 trial ended. t0003 now leads the search"
            )
        with_ensemble(experiment)
        refresh(page)
        expect(page.locator("main")).not_to_contain_text("was built before")


def test_an_ensemble_says_when_a_borrowed_member_has_moved(browser, experiment, tmp_path):
    lender = make_experiment(tmp_path / "lender", proposals=1, statuses=["complete"], seed=1)
    settings = EnsembleSettings(method="mean", top_members=4, estimate_folds=2)
    build_ensemble([experiment, lender], settings)
    with served(experiment) as url, opened(browser, f"{url}#view=ensemble") as page:
        expect(page.locator("main")).not_to_contain_text("moved")
        (tmp_path / "lender").rename(tmp_path / "elsewhere")
        for tab in WITH_AN_ENSEMBLE:
            visit(page, tab)
            expect(page.locator("main")).to_contain_text(
                f"borrows lender:t0000 from {lender.root}, which has been moved"
            )


def test_the_sentences_follow_an_ensemble_that_is_rebuilt_or_deleted(browser, experiment):
    with_ensemble(experiment, "other")
    address = "#view=mistakes&system=ensemble:default&sentences.rival=ensemble:other"
    with served(experiment) as url, opened(browser, url + address) as page:
        sentences, find = page.locator("#sentences"), page.get_by_label("Find")
        votes = sentences.locator(".votes").first.locator(".tag")
        expect(votes).to_have_count(3)
        expect(sentences).to_contain_text("right on 0 rows, and the other alone on 0")  # twins
        find.focus()

        with_ensemble(experiment, "other", method="best")
        refresh(page)
        expect(sentences).not_to_contain_text("right on 0 rows, and the other alone on 0")
        with_ensemble(experiment, method="best")
        refresh(page)
        expect(votes).to_have_count(1)
        expect(find).to_be_focused()

        ensemble_folder(experiment, "other").delete()
        refresh(page)
        expect(sentences).to_contain_text("There is no comparison")
        ensemble_folder(experiment, "default").delete()
        refresh(page)
        expect(page.locator("main")).to_contain_text('There is no ensemble "default"')
        expect(page.locator(".sentence").first).to_be_visible()
        expect(page.locator(".votes")).to_have_count(0)


def test_a_score_has_one_interval_in_every_view(browser, tmp_path, experiment):
    seeded = make_experiment(tmp_path / "seeded", proposals=3, statuses=["complete"], holdout=12)
    score = read_ensemble(with_ensemble(seeded, ensemble_seed=7)).scores["holdout"]
    with (
        served(seeded, experiment) as url,
        opened(browser, f"{url}#view=mistakes&split=holdout") as page,
    ):
        expect(page.locator("#tiles")).to_contain_text(f"{score.low:.3f} to {score.high:.3f}")
        visit(page, "Which ensemble?")
        expect(page.locator("#tiles")).to_contain_text(f"{score.low:.3f} to {score.high:.3f}")
        for tab, table in (("Paper tables", "systems"), ("Compare", "experiments_holdout")):
            visit(page, tab)
            expect(page.locator(f"#table-{table}")).to_contain_text(
                f"{score.f1:.3f} [{score.low:.3f}, {score.high:.3f}]"
            )


def test_the_best_of_three_poolings_is_not_said_to_be_otherwise_equal(browser, tmp_path):
    made = make_experiment(tmp_path, proposals=4, statuses=["complete"])
    poolings = [{"pooling": name} for name in ("span", "span+first_token", "span+expression")]
    for trial, values in zip(made.trials(), [*poolings, {"head": "first_token"}], strict=True):
        configuration = Configuration(**values)
        changes = {"configuration": configuration, "config_id": configuration.config_id}
        made.write_trial(trial.model_copy(update=changes))
    with served(made) as url, opened(browser, f"{url}#view=tables") as page:
        expect(page.locator("#table-by_head")).to_contain_text("best of 3 configurations")
        expect(page.locator("#table-by_head")).not_to_contain_text("All other hyperparameters are")
