"""In a browser: a stopped search, files to save, ensembles, wide tables and other scripts."""

import csv
import io

import numpy as np
import pyarrow as pa
import pytest
from playwright.sync_api import expect

from idiomsearch.config.configuration import Configuration
from idiomsearch.experiment.lease import Lease
from idiomsearch.report.folder import write_report
from idiomsearch.storage import Location
from tests.report.helpers import NASTY, predicted, rewrite, rows_of, with_ensemble, with_own_parts
from tests.report.server.browsing import NEEDS_A_BROWSER, column, opened, refresh, served, visit
from tests.synthetic import make_experiment

pytestmark = NEEDS_A_BROWSER


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    made = make_experiment(tmp_path_factory.mktemp("page") / "mine", proposals=6, holdout=12)
    return with_ensemble(with_ensemble(made), "single", method="best")


def downloaded(page, block, kind):
    with page.expect_download() as download:
        page.locator(block).get_by_label(f"Download {kind}").click()
    return download.value.path().read_bytes()


def changed_rows(experiment, change):
    examples = experiment.examples()
    rows = [row | change(row) for row in examples.to_pylist()]
    experiment.write_examples(pa.Table.from_pylist(rows, examples.schema))


def test_every_view_says_that_the_search_has_stopped_and_how_to_go_on(browser, tmp_path):
    made = make_experiment(tmp_path / "cut", proposals=2, statuses=["complete", "running"])
    with served(made) as url, opened(browser, f"{url}#view=ensemble") as page:
        with Lease(made.root):
            refresh(page)
            expect(page.locator("#connection")).to_contain_text("Updates by itself")
            expect(page.locator("main")).to_contain_text("builds one as it ends")
        expect(page.locator("#connection")).to_have_text("Interrupted")
        expect(page.locator("main")).not_to_contain_text("builds one as it ends")
        for tab in page.locator("nav a").all_text_contents():
            visit(page, tab)
            expect(page.locator("main")).to_contain_text("The search was interrupted")
            expect(page.locator("main")).to_contain_text(f"run: idiomsearch search {made.root}")


def test_a_trial_that_was_cut_off_is_not_running_while_a_resume_starts(browser, tmp_path):
    made = make_experiment(tmp_path / "cut", proposals=2, statuses=["complete", "running"])
    made.write_trial(made.trials()[1].model_copy(update={"driver": "the one that was killed"}))
    with Lease(made.root), served(made) as url, opened(browser, f"{url}#view=leaderboard") as page:
        assert column(page, "trials", 2) == ["complete", "interrupted"]


def test_with_no_server_a_tab_never_stands_over_anothers_content(browser, experiment):
    with served(experiment) as url, opened(browser, url, outlives_its_server=True) as page:
        page.route("**/view?*", lambda route: route.abort("connectionrefused"))
        visit(page, "What wins?")
        expect(page.locator("main")).to_have_text(
            "This view can't be loaded until the dashboard answers."
        )
        page.unroute("**/view?*")
        expect(page.locator("#table-trials")).to_be_visible()


def test_every_figure_and_table_can_be_saved(browser, experiment, tmp_path):
    write_report([str(experiment.root)], Location(tmp_path))
    with served(experiment) as live:
        for url in (live, (tmp_path / "report.html").as_uri()):
            with opened(browser, url) as page:
                for tab in page.locator("nav a").all_text_contents():
                    visit(page, tab)
                    for part, kinds in ((".plot", ["PDF"]), ("table", ["LaTeX", "CSV"])):
                        for kind in kinds:
                            cards = page.locator(f".card:has({part})")
                            assert cards.get_by_label(f"Download {kind}").count() == cards.count()
                visit(page, "What wins?")
                assert downloaded(page, "#plot-learning_curves", "PDF").startswith(b"%PDF")
                for kind, suffix in (("LaTeX", "tex"), ("CSV", "csv")):
                    written = (tmp_path / f"tables/trials.{suffix}").read_bytes()
                    assert downloaded(page, "#table-trials", kind) == written


def test_the_filtered_sentences_are_saved_with_their_votes(browser, finished):
    address = "#view=mistakes&sentences.language=PT&sentences.show=all"
    with served(finished) as url, opened(browser, url + address) as page:
        saved = list(csv.DictReader(io.StringIO(downloaded(page, "#sentences", "CSV").decode())))
        latex = downloaded(page, "#sentences", "LaTeX").decode()
    rows = rows_of(finished, "dev")
    assert sorted(row["ID"] for row in saved) == sorted(
        r["id"] for r in rows if r["language"] == "PT"
    )
    assert saved[0]["Sentence"].startswith(f"'{NASTY}")
    member = list(saved[0])[-1]
    said = dict(zip((r["id"] for r in rows), predicted(finished, member[:5], "dev"), strict=True))
    assert all((int(row[member]) < 50) == said[row["ID"]] for row in saved)
    assert member[:5] in latex and r"100\% a\_b" in latex


def test_the_chosen_ensemble_is_kept_and_two_can_be_compared(browser, experiment):
    with served(experiment) as url, opened(browser, f"{url}#view=ensemble") as page:
        assert "capitalised + pool" in column(page, "rules", 1)
        page.get_by_label("Ensemble").select_option("single")
        expect(page.locator("main")).to_contain_text("Ensemble single")
        visit(page, "Paper tables")
        visit(page, "Where is it wrong?")
        assert page.get_by_label("System").input_value() == "ensemble:single"
        visit(page, "Compare")
        assert column(page, "compared_holdout", 2) == ["mine:single"]
        assert len(column(page, "compared_holdout", 7)[0].split()) <= 2


def test_a_file_of_predictions_is_a_row_of_the_main_table(browser, experiment, tmp_path):
    lines = [f"{row['id']},{row['mwe']},literal" for row in rows_of(experiment, "holdout")]
    (file := tmp_path / "llm.csv").write_text("\n".join(["ID,MWE,Prediction", *lines]))
    with (
        served(experiment, files=(str(file),)) as url,
        opened(browser, f"{url}#view=tables") as page,
    ):
        assert "llm.csv" in column(page, "main", 1)
        expect(page.locator("main")).not_to_contain_text("-0.000")


def test_mistakes_are_in_the_order_of_their_exact_probabilities(browser, tmp_path):
    made = make_experiment(tmp_path, proposals=1, statuses=["complete"], unlabelled=())
    changed_rows(made, lambda row: {"label": 1, "capitalised": False, "entity": False})
    stored = made.predictions_file("t0000").read_table()
    given = pa.array(np.linspace(0.991, 0.999, len(stored)), pa.float32())  # all are "99%"
    made.predictions_file("t0000").write_table(stored.set_column(4, stored.field(4), given))
    with served(made) as url, opened(browser, f"{url}#view=mistakes") as page:
        expect(page.locator(".facts").first).to_contain_text(f"ID {stored['id'][-1]}")
        visit(page, "Paper tables")
        expect(page.locator("#table-entity_confusion_dev")).to_contain_text(
            "have no named entities"
        )
        expect(page.locator("#table-entity_confusion_dev table")).to_have_count(0)


def test_no_table_is_cut_off_at_1100_pixels(browser, tmp_path):
    made = with_own_parts(with_ensemble(make_experiment(tmp_path, proposals=4, holdout=12)))
    for number, trial in enumerate(made.trials()):
        names = ["warmup", "weight_decay", "dropout", "rdrop", "adversarial", "label_smoothing"]
        wide = Configuration(**trial.configuration.values | dict.fromkeys(names, number / 70))
        rewrite(made, trial.model_copy(update={"configuration": wide}))
    size = {"width": 1100, "height": 800}
    with served(made) as url, opened(browser, url, viewport=size) as page:
        for tab in page.locator("nav a").all_text_contents():
            visit(page, tab)
            cut = "all => all.filter(b => b.scrollWidth > b.clientWidth).map(b => b.parentNode.id)"
            assert page.locator(".body:has(table)").evaluate_all(cut) == [], tab


def test_hebrew_runs_from_the_right(browser, tmp_path):
    made = make_experiment(tmp_path, proposals=1, statuses=["complete"])
    changed_rows(
        made, lambda r: {"target": "שבר את הקרח!", "mwe": "שבר את הקרח", "spans": [[0, 11]]}
    )
    direction = "cell => getComputedStyle(cell).direction"
    with served(made) as url, opened(browser, f"{url}#view=mistakes") as page:
        for place in (".sentence p", "#table-by_expression_dev td"):
            assert page.locator(place).first.evaluate(direction) == "rtl"
        visit(page, "Paper tables")
        assert page.locator("#table-mistakes_dev td").nth(2).evaluate(direction) == "rtl"
