"""Text in any script as LaTeX, which needs no package.

XeLaTeX gets a font for what its own lacks, and the direction of Hebrew and Arabic. Other engines
print code points there.
"""

import itertools

import regex

from idiomsearch.tables.fonts import font_for

BREAK = "\0"
"""In a text, a place where a line may break."""
FOREIGN = regex.compile(r"[^\0-\x7e\xa0-\u017eȘșȚț–—‘’‚“”„†‡…€✓]|[ĦħĸĿŀŉŦŧ]")
"""What pdfLaTeX's usual fonts lack."""

ENGINE = "% !TeX program = xelatex\n"
MACROS = r"""% This text needs XeLaTeX, and the fonts that it names.
\ifdefined\XeTeXversion\global\TeXXeTstate=1
\protected\gdef\idiomfont#1#2#3{{\font\own="#1" at \csname f@size\endcsname pt\own#2}}
\protected\gdef\idiomrtl#1{\leavevmode\beginR#1\endR}\protected\gdef\idiomltr#1{\beginL#1\endL}
\else
\protected\gdef\idiomfont#1#2#3{\GenericWarning{}{Warning: use XeLaTeX for the font #1}#3}
\protected\gdef\idiomrtl#1{#1}\protected\gdef\idiomltr#1{#1}
\fi
"""

_APART = "\1"
_ESCAPES = {
    _APART: r"\kern0pt{}",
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
    "✓": r"$\surd$",
    BREAK: r"\allowbreak{}",
}
_RIGHT = r"[\p{bc=R}\p{bc=AL}]"
_LEFT = r"[\p{bc=L}\p{N}]"
_FROM_THE_RIGHT = regex.compile(rf"({_RIGHT}(?:\P{{bc=L}}*{_RIGHT})?\p{{M}}*)")
_FROM_THE_LEFT = regex.compile(rf"({_LEFT}(?:(?:(?!{_RIGHT}).)*{_LEFT})?%?)")
_MIRRORED = str.maketrans("()[]{}<>«»", ")(][}{><»«")


def latex_text(text: str) -> str:
    if not text.isascii() and regex.match(rf"\P{{L}}*{_RIGHT}", text):
        return _from_the_right(text)
    parts = [text] if text.isascii() else _FROM_THE_RIGHT.split(text)
    return "".join(_from_the_right(p) if n % 2 else _in_fonts(p) for n, p in enumerate(parts))


def _from_the_right(text: str) -> str:
    pieces = (
        rf"\idiomltr{{{_in_fonts(part)}}}" if n % 2 else _in_fonts(_mirrored(part))
        for n, part in enumerate(_FROM_THE_LEFT.split(text))
    )
    return rf"\idiomrtl{{{''.join(pieces)}}}"


def _mirrored(text: str) -> str:
    """XeTeX turns words round, but not a run of punctuation, unless a kern divides it."""
    return str(regex.sub(r"(?<=\p{P})(?=\p{P})", _APART, text.translate(_MIRRORED)))


def _in_fonts(text: str) -> str:
    """A word stays in one font if that can be, or its letters wouldn't join."""
    pieces = []
    for family, run in itertools.groupby(zip(text, _families(text), strict=True), lambda p: p[1]):
        letters = "".join(letter for letter, _ in run)
        if family is None:
            escaped = "".join(_ESCAPES.get(letter, letter) for letter in letters)
            pieces.append(regex.sub(r"([-,'])(?=\1)", r"\1{}", escaped))  # or -- would be a dash
        else:
            codes = "".join(rf"{{[}}U+{ord(letter):04X}{{]}}\allowbreak{{}}" for letter in letters)
            pieces.append(rf"\idiomfont{{{family}}}{{{letters}}}{{{codes}}}" if family else codes)
    return "".join(pieces)


def _families(text: str) -> list[str | None]:
    """For each character: None for the document's font, and empty if no font has it."""
    families: list[str | None] = [None] * len(text)
    for match in FOREIGN.finditer(text):
        place, font = match.start(), font_for(match[0])
        before = families[place - 1] if place else None
        joins = before and regex.match(r"[\p{M}\p{Cf}]", match[0])
        families[place] = before if joins else font.family if font else ""
    return families
