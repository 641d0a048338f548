"""Chinese, Hebrew and Arabic, through real TeX engines and in figures."""

import re
import shutil
import subprocess
import warnings

import pyarrow as pa
import pytest

from idiomsearch.report.folder import write_report
from idiomsearch.report.plots import interval_plot
from idiomsearch.report.render.figures import draw_figure, render_figure
from idiomsearch.storage import Location
from idiomsearch.tables.latex_text import FOREIGN
from idiomsearch.tables.render import latex_document, to_latex
from idiomsearch.tables.table import Number, Table
from tests.synthetic import make_experiment

pytestmark = [
    pytest.mark.cluster,
    pytest.mark.skipif(
        not all(map(shutil.which, ["xelatex", "pdftotext"])), reason="it needs xelatex and poppler"
    ),
]
HEBREW, ARABIC, CHINESE = (
    "הוא שבר את הקרח 12 פעמים",
    "كسر الجليد أمس",
    "他又画蛇添足了，大家都笑了。",
)
TABLE = Table("t", "Title", ["Sentence"], [[HEBREW], [ARABIC], [CHINESE * 6]], experiment="成语")


def compiled(engine, text, folder):
    """The log, and each word of the PDF with its left edge."""
    (folder / "paper.tex").write_text(text, encoding="utf-8")
    command = [engine, "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    log = (folder / "paper.log").read_text(encoding="utf-8", errors="replace")
    assert done.returncode == 0, log[-2000:]
    boxes = subprocess.check_output(["pdftotext", "-bbox", folder / "paper.pdf", "-"], text=True)
    return log, {word: float(x) for x, word in re.findall(r'<word xMin="([\d.]+).*>(.+)<', boxes)}


def paper(table):
    """One that knows nothing of these scripts, and reads the table with \\input."""
    start = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{booktabs,caption,hyperref}"
    return f"{start}\\begin{{document}}\n{to_latex(table)}\\end{{document}}\n"


@pytest.mark.parametrize("text", [latex_document([TABLE]), paper(TABLE)], ids=["ours", "hers"])
def test_every_letter_is_printed_and_words_run_from_the_right(text, tmp_path):
    log, lefts = compiled("xelatex", text, tmp_path)
    assert "Missing character" not in log and "Overfull" not in log
    assert "画蛇" in "".join(lefts) and "成语" in "".join(lefts)
    by_letters = {frozenset(word): left for word, left in lefts.items()}
    places = [by_letters[frozenset(word)] for word in HEBREW.split()]
    assert places == sorted(places, reverse=True) and "12" in lefts


def test_the_document_names_its_engine_only_if_it_needs_one():
    assert latex_document([TABLE]).startswith("% !TeX program = xelatex")
    assert "xelatex" not in latex_document([Table("t", "Title", ["Olá"], [["coração"]])])


def test_pdflatex_does_not_stop_at_any_character(tmp_path):
    native = [letter for letter in map(chr, range(0xA1, 0x2800)) if not FOREIGN.match(letter)]
    rows = [*TABLE.rows, ["😀 \U000f0000 ế"], [" ".join(native)]]
    log, words = compiled("pdflatex", paper(Table("t", "成语", ["Sentence"], rows)), tmp_path)
    assert "use XeLaTeX" in log and "[U+6210]" in "".join(words)


def test_a_figure_has_a_font_for_chinese(tmp_path):
    plot = interval_plot("p", "", "F1", {"中文": [Number(0.5)]}, ["成语"], "", [])
    with warnings.catch_warnings(action="error"):
        draw_figure(plot)
    (tmp_path / "p.pdf").write_bytes(render_figure(plot)["pdf"])
    assert "成语" in subprocess.check_output(["pdftotext", tmp_path / "p.pdf", "-"], text=True)


def test_the_report_names_the_engine_and_a_character_that_no_font_has(
    tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr("idiomsearch.report.folder.render_figure", lambda plot: {})
    made = make_experiment(tmp_path / "成语", proposals=1, statuses=["complete"])
    rows = [row | {"mwe": f"{HEBREW} \U00016a40"} for row in made.examples().to_pylist()]
    made.write_examples(pa.Table.from_pylist(rows, made.examples().schema))
    monkeypatch.setattr("idiomsearch.tables.fonts.font_for", lambda c: c != "\U00016a40")
    write_report([str(made.root)], Location(tmp_path / "out"))
    assert "MRO LETTER TA" in caplog.text and "with xelatex" in caplog.text
    log, _ = compiled("xelatex", (tmp_path / "out/tables.tex").read_text("utf-8"), tmp_path)
    assert "Missing character" not in log
