"""The charts of the page: their ticks, and their labels on a phone."""

import pytest

from idiomsearch.report.plots import Axis, Marks, Plot, log_axis
from idiomsearch.report.render.svg import render_svg


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([1e-5, 1e-4], "1e-05 2e-05 5e-05 0.0001"),
        ([3e-5, 3.5e-5], "3e-05 3.5e-05"),
        ([1e-12, 1], "1e-12 1e-10 1e-08 1e-06 0.0001 0.01 1"),
    ],
)
def test_a_log_axis_has_a_few_ticks_whatever_its_range(values, labels):
    assert [text for _, text in log_axis("", values).ticks] == labels.split()


@pytest.mark.parametrize(("name", "lines"), [("span", 1), ("xlm-roberta-large-xnli", 3)])
def test_names_that_would_touch_on_a_phone_get_a_line_each(name, lines):
    names = Marks("text", [(0, 0.1), (0, 0.5), (0, 0.9)], tips=[name] * 3)
    x, y = Axis("", -1, 1, [(0, "Model")], grid=False), Axis("", 0, 1, grid=False)
    phone = render_svg(Plot("p", "P", x, y, [names]), str).partition("turned")[2]
    texts = [tag for tag in phone.split("<text") if name in tag]
    assert len(texts) == 3
    assert len({tag.partition(" y=")[2].partition(">")[0] for tag in texts}) == lines
