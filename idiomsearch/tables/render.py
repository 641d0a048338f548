"""A table as Markdown, CSV and LaTeX. In each, text stays text."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from idiomsearch.data.files.cells import inert
from idiomsearch.tables import layout
from idiomsearch.tables.latex_text import BREAK, ENGINE, MACROS, latex_text
from idiomsearch.tables.table import Cell, Drill, Number, Seconds, Table, cell_text

_PARTS = {"spread": "sd", "low": "low", "high": "high"}


def caption(shown: Any) -> str:
    """Of a table, or of a plot."""
    return " ".join(filter(None, [f"{_title(shown)}.", shown.note, *map(str, shown.caveats)]))


def to_markdown(table: Table, *, captioned: bool = True) -> str:
    rule = ["---:" if numeric else "---" for numeric in table.numeric]
    header, *rows = [[markdown(cell) for cell in row] for row in (table.columns, *table.rows)]
    lines = "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))
    return f"{markdown(caption(table))}\n\n{lines}" if captioned else lines


def as_columns(table: Table) -> Iterator[tuple[str, Sequence[Any]]]:
    """Numbers are not rounded. A spread, an interval, counts or a mark get columns of their own."""
    for place, name in enumerate(table.columns):
        cells = [row[place] for row in table.rows]
        unit = " (s)" if any(isinstance(cell, Seconds) for cell in cells) else ""
        yield name + unit, list(map(_value, cells))
        numbers = [cell if isinstance(cell, Number) else None for cell in cells]
        extras: dict[str, list[Any]] = {
            word: [getattr(n, part, None) for n in numbers] for part, word in _PARTS.items()
        }
        extras["count"] = [n.of[0] if n and n.of else None for n in numbers]
        extras["of"] = [n.of[1] if n and n.of else None for n in numbers]
        extras["mark"] = [n.mark if n and n.mark else None for n in numbers]
        for word, values in extras.items():
            if any(value is not None for value in values):
                yield f"{name} {word}", values


def to_csv(table: Table) -> str:
    sink, columns = io.StringIO(), ([name, *values] for name, values in as_columns(table))
    csv.writer(sink).writerows(
        [inert(cell, may_be_number=False) if isinstance(cell, str) else cell for cell in row]
        for row in zip(*columns, strict=True)
    )
    return sink.getvalue()


def to_latex(table: Table) -> str:
    """A float to `\\input`, or several if a page can't hold it. It needs booktabs and T1 fonts."""
    name = "".join(c if c.isascii() else f"{ord(c):x}" for c in f"{table.experiment} {table.name}")
    label = "tab:" + re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")
    first, *rest = layout.lay_out(table, caption(table))
    floats = [_float(first, _latex(caption(table), breakable=True), label)]
    for turn, piece in enumerate(rest, 2):
        words = rf"{_latex(_title(table), breakable=True)}, continued from Table~\ref{{{label}}}."
        floats.append(_float(piece, words, f"{label}:{turn}"))
    text = "".join(floats)
    return MACROS + text if "\\idiom" in text else text


FORMATS: dict[str, Callable[[Table], str]] = {"tex": to_latex, "md": to_markdown, "csv": to_csv}


def latex_document(tables: Sequence[Table]) -> str:
    """All the tables. If they need XeLaTeX, its first line says so."""
    body = "\\clearpage\n".join(map(to_latex, tables)) or "No tables.\n"
    preamble = [
        r"\documentclass{article}",
        r"\usepackage[margin=2cm]{geometry}",
        r"\usepackage{booktabs,iftex}",
        r"\ifPDFTeX\usepackage[T1]{fontenc}\fi",
        r"\begin{document}",
    ]
    return (ENGINE if MACROS in body else "") + "\n".join([*preamble, body + "\\end{document}\n"])


def _title(shown: Any) -> str:
    return f"{shown.title} (experiment {shown.experiment})" if shown.experiment else shown.title


def _float(piece: layout.Piece, words: str, label: str) -> str:
    def line(row: Sequence[Cell], edge: str) -> str:
        """`edge` is the line of a wrapped cell that is level with the others: top or bottom."""
        cells = []
        for cell, width, numeric in zip(row, piece.widths, piece.numeric, strict=True):
            if layout.width(cell) <= width:
                cells.append(_latex(cell))
            else:
                side = "raggedleft" if numeric else "raggedright"
                text = _latex(cell, breakable=True)
                cells.append(rf"\parbox[{edge}]{{{width:.1f}em}}{{\{side}\strut {text}\strut}}")
        return " & ".join(cells) + r" \\"

    rows = [line(row, "t") for row in piece.table.rows]
    wraps = any(r"\parbox" in row for row in rows)
    between = rf" \addlinespace[{layout.ROW_GAP}em]" * wraps + "\n"
    kind = "table*" if piece.wide else "table"
    alignment = "".join("r" if numeric else "l" for numeric in piece.numeric)
    return "\n".join(
        [
            rf"\begin{{{kind}}}[tp]\centering",
            rf"{{\footnotesize\setlength{{\tabcolsep}}{{{layout.GAP / 2:g}em}}",
            rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}",
            r"\toprule",
            line(piece.table.columns, "b"),
            r"\midrule",
            between.join(rows),
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\caption{{{words}}}",
            rf"\label{{{label}}}",
            rf"\end{{{kind}}}",
            "",
        ]
    )


def _one_line(cell: Cell) -> str:
    """Line breaks and control characters become spaces."""
    breaking = ("Cc", "Zl", "Zp")
    return "".join(" " if unicodedata.category(c) in breaking else c for c in cell_text(cell))


def markdown(cell: Cell) -> str:
    """Text that Markdown shows as it is. An underscore within a word needs no escape."""
    if isinstance(cell, Number):
        return cell_text(cell).replace("<", "&lt;")
    text = re.sub(
        r"[\\`*\[\]|~$#@^]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", r"\\\g<0>", _one_line(cell)
    )
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _value(cell: Cell) -> str | float | None:
    if isinstance(cell, Drill):
        cell = cell.text
    if cell is None or isinstance(cell, int):
        return cell
    return cell.value if isinstance(cell, Number | Seconds) else cell_text(cell)


def _latex(cell: Cell, *, breakable: bool = False) -> str:
    """With `breakable`, a line may break inside a long name, and between a number's two parts."""
    if isinstance(cell, Number):
        parts = [re.sub(r"(?<!e)-", "$-$", latex_text(part)) for part in (cell.main, cell.detail)]
        if breakable and cell.detail:
            return rf"{parts[0]}\\\mbox{{{parts[1]}}}"
        return " ".join(parts).rstrip()
    return latex_text(layout.BREAKS.sub(BREAK, _one_line(cell)) if breakable else _one_line(cell))
