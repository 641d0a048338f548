"""A table as Markdown, CSV and LaTeX. In each, text stays text."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence

from idiomsearch.data.files.cells import inert
from idiomsearch.report.blocks import BASES, Cell, Drill, Number, Seconds, Table, cell_text
from idiomsearch.report.plots import Plot

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # after a line break, LaTeX would read these as its options
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
}
_PARTS = {"spread": "sd", "low": "low", "high": "high"}
_WRAPPED = 64
"""A LaTeX column with a longer cell than this wraps. A SHA-256 digest just fits."""


def caption(block: Table | Plot) -> str:
    sentences = [f"{block.title}.", block.note, *(BASES[basis][1] for basis in block.basis)]
    return " ".join(filter(None, sentences))


def figure_captions(plots: Sequence[Plot]) -> str:
    """As Markdown."""
    return "".join(f"- **{_markdown(plot.name)}**: {_markdown(caption(plot))}\n" for plot in plots)


def to_markdown(table: Table) -> str:
    rule = ["---:" if numeric else "---" for numeric in table.numeric]
    header, *rows = [[_markdown(cell) for cell in row] for row in (table.columns, *table.rows)]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
    return "\n".join([_markdown(caption(table)), "", *lines, ""])


def to_csv(table: Table) -> str:
    """Numbers are not rounded. A spread, an interval or counts get columns of their own."""
    columns: list[list[str | float | None]] = []
    for place, name in enumerate(table.columns):
        cells = [row[place] for row in table.rows]
        unit = " (s)" if any(isinstance(cell, Seconds) for cell in cells) else ""
        columns.append([_csv(name + unit), *map(_csv, cells)])
        numbers = [cell if isinstance(cell, Number) else None for cell in cells]
        extras: dict[str, list[float | None]] = {
            word: [getattr(n, part, None) for n in numbers] for part, word in _PARTS.items()
        }
        extras["count"] = [n.of[0] if n and n.of else None for n in numbers]
        extras["of"] = [n.of[1] if n and n.of else None for n in numbers]
        for word, values in extras.items():
            if any(value is not None for value in values):
                columns.append([_csv(f"{name} {word}"), *values])
    sink = io.StringIO()
    csv.writer(sink).writerows(zip(*columns, strict=True))
    return sink.getvalue()


def to_latex(table: Table) -> str:
    """A float to `\\input`. It needs booktabs, graphicx and T1 fonts, and shrinks to fit."""
    kinds = ["r" if numeric else "l" for numeric in table.numeric]
    for place in range(len(kinds)):
        if any(len(cell_text(row[place])) > _WRAPPED for row in table.rows):
            kinds[place] = "p{9cm}"
    header, *rows = [" & ".join(map(_latex, row)) + r" \\" for row in (table.columns, *table.rows)]
    return "\n".join(
        [
            r"\begin{table*}[tp]\centering\small",
            rf"\sbox0{{\begin{{tabular}}{{{''.join(kinds)}}}",
            r"\toprule",
            header,
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}}",
            r"\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi",
            rf"\caption{{{_latex(caption(table))}}}",
            rf"\label{{tab:{re.sub('[^a-z0-9]+', '-', table.name.lower())}}}",
            r"\end{table*}",
            "",
        ]
    )


def latex_document(tables: Sequence[Table]) -> str:
    """All the tables. A character that pdfLaTeX lacks is printed as its code point."""
    body = "\\clearpage\n".join(map(to_latex, tables)) or "No tables.\n"
    fallbacks = [
        rf"\ifcsname u8:\detokenize{{{character}}}\endcsname\else"
        rf"\DeclareUnicodeCharacter{{{ord(character):04X}}}{{[U+{ord(character):04X}]}}\fi"
        for character in sorted(set(body))
        if not character.isascii()
    ]
    return "\n".join(
        [
            r"\documentclass{article}",
            r"\usepackage[margin=2cm]{geometry}",
            r"\usepackage{booktabs,graphicx,iftex}",
            r"\ifPDFTeX\usepackage[T1]{fontenc}",
            *fallbacks,
            r"\fi",
            r"\begin{document}",
            body + r"\end{document}",
            "",
        ]
    )


def _one_line(cell: Cell) -> str:
    """Line breaks and control characters become spaces."""
    breaking = ("Cc", "Zl", "Zp")
    return "".join(" " if unicodedata.category(c) in breaking else c for c in cell_text(cell))


def _markdown(cell: Cell) -> str:
    if isinstance(cell, Number):
        return cell_text(cell)
    text = re.sub(r"[\\`*_\[\]|~$#@^]|:(?=//)|(?<=www)\.", r"\\\g<0>", _one_line(cell))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _csv(cell: Cell) -> str | float | None:
    if isinstance(cell, Drill):
        cell = cell.text
    if cell is None or isinstance(cell, int):
        return cell
    if isinstance(cell, Number | Seconds):
        return cell.value
    return inert(cell_text(cell), may_be_number=False)


def _latex(cell: Cell) -> str:
    text = "".join(_LATEX.get(character, character) for character in _one_line(cell))
    if isinstance(cell, Number):
        return re.sub(r"(?<!e)-", "$-$", text)
    return re.sub(r"([-,'])(?=\1)", r"\1{}", text)  # or -- would become a dash
