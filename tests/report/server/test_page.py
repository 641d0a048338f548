"""The page in a browser: its address, the reader's place, filters, copying, themes and phones."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from idiomsearch.tables.render import to_csv, to_latex
from tests.report.helpers import rewrite, view, with_ensemble, with_own_parts
from tests.report.server.browsing import NEEDS_A_BROWSER, column, opened, refresh, served, visit
from tests.synthetic import make_experiment

pytestmark = NEEDS_A_BROWSER


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    made = make_experiment(tmp_path_factory.mktemp("page") / "mine", proposals=18)
    return with_own_parts(with_ensemble(with_ensemble(made), "single", method="best"))


@pytest.fixture(scope="module")
def url(experiment):
    with served(experiment) as address:
        yield address


def test_a_shared_address_gives_the_same_view(browser, url):
    def assert_shared(page, wanted):
        expect(page.locator("main")).to_contain_text(wanted)
        with opened(browser, page.url) as colleague:
            assert colleague.inner_text("main") == page.inner_text("main")
            values = "controls => controls.map(control => control.value)"
            first, second = (
                p.locator("input, select").evaluate_all(values) for p in (page, colleague)
            )
            assert first == second
            assert colleague.title() == page.title()

    with opened(browser, f"{url}#view=leaderboard") as page:
        trials = page.locator("#table-trials")
        trials.get_by_role("button", name="Learning rate").click()
        trials.get_by_label("Status").select_option("complete")
        trials.get_by_label("Filter").fill("loss=focal")
        rates = [float(text) for text in column(page, "trials", 11)]
        assert len(rates) > 2 and rates == sorted(rates, reverse=True)
        assert_shared(page, f"{len(rates)} of 21 rows")

        visit(page, "Which ensemble?")
        page.get_by_label("Ensemble").select_option("single")
        assert_shared(page, "Ensemble single")

        visit(page, "Where is it wrong?")
        page.get_by_label("Compare with").select_option("t0004")
        expect(page.locator("#sentences")).to_contain_text("the other alone")
        page.get_by_label("Show", exact=True).select_option("all")
        page.get_by_label("Language", exact=True).select_option("PT")
        page.get_by_role("button", name="Next").click()
        assert_shared(page, "11 to 20 of 80")


def test_a_refresh_back_and_a_reload_keep_the_readers_place(browser, url, experiment):
    with opened(browser, f"{url}#view=leaderboard&trials.rows=all") as page:
        link = page.locator("#table-trials").get_by_role("link", name="t0005")
        link.focus()
        height = link.bounding_box()["y"]
        assert page.evaluate("scrollY") > 1000

        def assert_in_place():
            expect(link).to_be_focused()
            assert link.bounding_box()["y"] == pytest.approx(height, abs=2)

        rewrite(experiment, experiment.trials()[0], seconds=77)
        refresh(page)
        expect(page.locator("#table-trials")).to_contain_text("77 s")
        assert_in_place()
        link.press("Enter")
        expect(page.locator("#table-siblings")).to_be_visible()
        assert (page.evaluate("scrollY"), page.title()) == (0, "Trial t0005 · mine · idiomsearch")
        page.go_back()
        assert_in_place()
        page.reload()
        assert_in_place()

        box = page.locator("#table-trials").get_by_label("Filter")
        box.press_sequentially("78s")
        box.press("ArrowLeft")
        rewrite(experiment, experiment.trials()[0], seconds=78)
        refresh(page)
        page.keyboard.type(" ")
        assert box.input_value() == "78 s" and "t0000" in column(page, "trials", 1)


def test_a_filter_matches_one_value_exactly(browser, url, experiment):
    trial = next(t for t in experiment.trials() if t.configuration.value("focal__gamma") == 0.25)
    rate = trial.configuration.learning_rate
    with opened(browser, f"{url}#view=leaderboard") as page:
        box = page.locator("#table-trials").get_by_label("Filter")
        for query in ("focal__gamma=0.25", '"0.25"', f"learning_rate={rate:.3g}", f'"{rate:.2e}"'):
            box.fill(query)
            assert column(page, "trials", 1) == [trial.trial_id], query
        for query in ("head=first", "time=soon"):
            box.fill(query)
            assert column(page, "trials", 1) == [], query
        box.fill("first")
        assert column(page, "trials", 1)


def test_a_paper_table_is_copied_and_downloaded(browser, url, experiment):
    table = next(b for b in view(experiment, "tables") if getattr(b, "name", "") == "systems")
    with opened(browser, f"{url}#view=tables", permissions=["clipboard-read"]) as page:
        card = page.locator("#table-systems")
        card.get_by_label("Copy LaTeX").click()
        copied = page.evaluate("navigator.clipboard.readText()")
        assert copied == to_latex(replace(table, experiment="mine"))
        with page.expect_download() as download:
            card.get_by_label("Download CSV").click()
        assert download.value.suggested_filename == "systems.csv"
        assert download.value.path().read_bytes() == to_csv(table).encode()


def test_every_view_has_its_title_and_fits_a_phone_in_the_dark(browser, url):
    phone = {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark"}
    sticking_out = """charts => charts.flatMap(chart => {
        const box = chart.getBoundingClientRect();
        return [...chart.querySelectorAll("text, circle")].filter(mark => {
            const own = mark.getBoundingClientRect();
            return own.width && (own.left < box.left - 1 || own.right > box.right + 1);
        }).map(mark => mark.outerHTML);
    })"""
    with opened(browser, url, **phone) as page:
        for tab in page.locator("nav a").all_text_contents():
            visit(page, tab)
            assert page.title() == f"{tab} · mine · idiomsearch"
            assert page.evaluate("document.documentElement.scrollWidth") == 360, tab
            assert page.locator(".plot").evaluate_all(sticking_out) == [], tab
        colour = page.evaluate("getComputedStyle(document.querySelector('.card')).backgroundColor")
        assert max(map(int, re.findall(r"\d+", colour))) < 64
