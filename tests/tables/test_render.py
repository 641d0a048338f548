import csv
import io

import pytest
from markdown_it import MarkdownIt

from idiomsearch.experiment.caveats import caveat
from idiomsearch.report.plots import linear_axis, log_axis
from idiomsearch.tables import render
from idiomsearch.tables.table import Number, Table, rate
from tests.report.helpers import NASTY, Parsed


def one_column(*cells, **more):
    return Table("name", "Title", ["Column"], [[cell] for cell in cells], **more)


def read_csv(table):
    return list(csv.reader(io.StringIO(render.to_csv(table))))


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t1"])
def test_csv_text_that_a_spreadsheet_would_run_gets_an_apostrophe(text):
    assert read_csv(one_column(text))[1] == [f"'{text}"]


def test_csv_numbers_stay_numbers_and_their_intervals_get_columns():
    row = [Number(-0.12345, "+.3f", low=-0.2, high=0.0), Number(0.5, spread=0.25), rate(1, 4)]
    assert read_csv(Table("name", "Title", ["a", "b", "c"], [row])) == [
        ["a", "a low", "a high", "b", "b sd", "c", "c count", "c of"],
        ["-0.12345", "-0.2", "0.0", "0.5", "0.25", "0.25", "1", "4"],
    ]


@pytest.mark.parametrize(
    "text", [NASTY, "*a* `b` ~~c~~ ![d](e) &amp; \\", "a\\|b", "_a_ b_c __d__"]
)
def test_markdown_shows_text_as_it_is(text):
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    page = Parsed(html.render(render.to_markdown(one_column(text))))
    assert page.tags == ["p", "table", "thead", "tr", "th", "tbody", "tr", "td"]
    assert text in page.text


def test_latex_escapes_its_special_characters_and_says_what_was_selected():
    latex = render.to_latex(
        one_column("[1] 5% a_b\n\\x--y", rate(1, 2), caveats=[caveat("selected", "dev")])
    )
    assert r"{[}1{]} 5\% a\_b \textbackslash{}x-{}-y \\" in latex
    assert r"50.0\% (1 of 2) \\" in latex
    assert "dev: A search chose on these" in latex


@pytest.mark.parametrize(
    "values", [[], [0], [0.7], [0.31, 0.92], [-0.2, 0.1], [0, 12345], [1e-6, 3e-6]]
)
def test_an_axis_holds_its_values_and_has_a_few_distinct_ticks(values):
    axes = [
        linear_axis("", values),
        *([log_axis("", values)] if min(values, default=1) > 0 else []),
    ]
    for axis in axes:
        assert all(-1e-9 <= axis.place(value) <= 1 + 1e-9 for value in values)
        assert 1 <= len({text for _, text in axis.ticks}) == len(axis.ticks) <= 9
