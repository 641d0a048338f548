"""Tables and figures at the size that an ACL paper gives them."""

import itertools
import re
import shutil
import subprocess

import numpy as np
import pytest
from matplotlib.text import Text

from idiomsearch.config.space_file import load_space
from idiomsearch.report.plots import Plot, interval_plot
from idiomsearch.report.render.figures import draw_figure, render_figure
from idiomsearch.report.site import Site, captioned
from idiomsearch.report.views import TABS
from idiomsearch.tables.render import to_latex
from idiomsearch.tables.table import Number, Table
from tests.report.helpers import with_ensemble
from tests.synthetic import make_experiment

pytestmark = pytest.mark.cluster  # figures and LaTeX take their time
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")

PREAMBLE = r"""\documentclass[11pt,a4paper,twocolumn]{article}
\usepackage[margin=2.5cm,columnsep=0.6cm]{geometry}
\usepackage[T1]{fontenc}
\usepackage{booktabs}
\pdfcompresslevel=0
"""


def blocks_of_space(folder, name, proposals):
    """The tables and plots of a made-up search of a bundled space, with two seeds."""
    space, rng = load_space(name), np.random.default_rng(0)
    shape = {"statuses": ["complete"], "seeds": (0, 1), "holdout": 4, "rows_per_expression": 4}
    experiment = make_experiment(folder / name, proposals=proposals, **shape)
    experiment.write_manifest(experiment.manifest().model_copy(update={"space": space}))
    if space.search.sampler == "grid":
        points = list(space.walk(lambda _, domain: domain.landmarks))
        rng.shuffle(points)
    else:
        walks = (
            space.walk(lambda _, d: [d.landmarks[rng.integers(len(d.landmarks))]])
            for _ in range(proposals)
        )
        points = list(map(next, walks))
    for trial in experiment.trials():
        point = points[trial.proposal % len(points)]
        made = space.resolve(point)[0]
        changes = {"point": point, "configuration": made, "config_id": made.config_id}
        experiment.write_trial(trial.model_copy(update=changes))
    with_ensemble(experiment, rules=["capitalised"])
    with_ensemble(experiment, "everyone", method="stacker", member_threshold=0)
    site = Site([str(experiment.root)])
    views = {view: site.blocks({"view": view}) for view in TABS}
    [results] = (watcher.results() for watcher in site.watchers.values())
    page = views["tables"] + views["reproducibility"]
    tables = [captioned(b, results, {}, []) for b in page if isinstance(b, Table)]
    plots = [b for blocks in views.values() for b in blocks if isinstance(b, Plot)]
    return [table for table in tables if table.rows], [p for p in plots if not p.is_empty]


@pytest.fixture(scope="module", params=[("neamer", 14), ("cpu-one-shot", 7)], ids=lambda p: p[0])
def bundled(request, tmp_path_factory):
    """The first has long names, and the second many parameters."""
    return blocks_of_space(tmp_path_factory.mktemp("paper"), *request.param)


def typeset(tables, folder):
    """Compile them, and check that all fits and that no type is small."""
    body = "\\clearpage\n".join(map(to_latex, tables))
    text = f"{PREAMBLE}\\begin{{document}}\n{body}\\end{{document}}\n"
    (folder / "paper.tex").write_text(text, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    log = (folder / "paper.log").read_text(encoding="latin-1")
    assert done.returncode == 0, log[-2000:]
    assert re.findall(r"(?:Overfull|Float too large|multiply).*", log) == []
    pdf = (folder / "paper.pdf").read_bytes()
    assert min(map(float, re.findall(rb"/F\d+ ([\d.]+) Tf", pdf))) >= 7
    assert not re.search(r"\\(resize|scale)box", body)  # which the sizes above would not show
    return body


@needs_latex
def test_the_tables_of_a_bundled_space_fit_an_acl_page(bundled, tmp_path):
    tables, _ = bundled
    body = typeset(tables, tmp_path)
    assert {"features_dev", "models", "ensembles"} <= {table.name for table in tables}
    assert rf"\label{{tab:{tables[0].experiment}-features-dev}}" in body
    assert r"\begin{table}" in body  # narrow ones take one column


@needs_latex
def test_a_table_too_wide_and_too_long_for_a_page_loses_no_cell(tmp_path):
    columns = ["Name", *(f"a_long_heading_{n}" for n in range(16))]
    rows = [[f"row{r}", *(Number(r + c / 100, spread=1) for c in range(16))] for r in range(40)]
    words = [["W" * 150, "Some/long_path/" * 12, "MUCH WIDER WORDS " * 30]] * 8
    tables = [Table("big", "Big", columns, rows), Table("words", "Words", list("abc"), words)]
    body = typeset(tables, tmp_path)
    assert all(f"{r + c / 100:.3f}" in body for r in range(40) for c in range(16))
    assert body.count("row39 &") > 1


def assert_legible(plot):
    figure = draw_figure(plot)
    assert round(figure.get_figwidth() * 2.54, 2) in (7.7, 16)
    assert figure.get_figheight() * 2.54 <= 20.01
    (axes,) = figure.axes
    assert axes.get_window_extent().width > 0.4 * figure.bbox.width, plot.name
    drawn = figure.get_tightbbox().transformed(figure.dpi_scale_trans)
    assert all(figure.bbox.padded(1).contains(*corner) for corner in drawn.corners()), plot.name
    assert min(text.get_fontsize() for text in figure.findobj(Text) if text.get_text()) >= 7
    for labels in (axes.get_xticklabels(), axes.get_yticklabels(), axes.texts):
        for a, b in itertools.combinations(labels, 2):
            assert not a.get_window_extent().overlaps(b.get_window_extent()), (plot.name, a, b)


def test_the_figures_of_a_bundled_space_fit_a_column_or_a_page(bundled):
    _, plots = bundled
    assert {"by_backbone_dev", "by_head_dev"} & {plot.name for plot in plots}
    for plot in plots:
        assert_legible(plot)


def test_a_figure_with_many_long_names_keeps_its_width():
    series = {f"{n} {'a-long-name ' * 5}": [Number(n / 10, spread=0.1)] * 12 for n in range(8)}
    rows = [f"{'xlm-roberta-large-' * 4}{n}" for n in range(12)]
    plot = interval_plot("many", "Many", "Macro F1", series, rows, "", [])
    assert_legible(plot)
    box = re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", render_figure(plot)["pdf"])
    assert float(box[1]) == pytest.approx(16 / 2.54 * 72)
