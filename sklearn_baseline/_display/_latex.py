"""A report as a LaTeX table."""

import re
import unicodedata
from collections.abc import Sequence

from ._report import Report

_LONGEST_NAME = 24  # a longer one gets a line to itself
_LINES_PER_PAGE, _LINES_AROUND_TABLE = 42, 4
_BEGIN, _END = r"\begin{table}[htbp]", r"\end{table}"
_STYLE = r"\centering\footnotesize\setlength{\tabcolsep}{3pt}"
_FOOT = r"\bottomrule\end{tabular}\par\smallskip"
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi - pi rho "
    "varsigma sigma tau upsilon phi chi psi omega"
)
_SYMBOLS = {
    **{char: "\\" + char for char in "&%$#_{}"},
    # Braces keep these from being read as an argument of `\\`, or as a ligature.
    **{char: "{" + char + "}" for char in "[]*"},
    **{
        chr(0x3B1 + i): rf"$\{name}$"
        for i, name in enumerate(_GREEK.split())
        if name != "-"
    },
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "\u2018": r"\textquoteleft{}",
    "\u2019": r"\textquoteright{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "²": r"\textsuperscript{2}",
    "³": r"\textsuperscript{3}",
    "×": r"$\times$",
    "−": "$-$",
    "±": r"$\pm$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "–": r"\textendash{}",
    "—": r"\textemdash{}",
    "…": r"\dots{}",
    "°": r"\textdegree{}",
    "€": r"\texteuro{}",
    "£": r"\pounds{}",
    "µ": r"\textmu{}",
    "ß": r"\ss{}",
    **{"æ": r"\ae{}", "œ": r"\oe{}", "ø": r"\o{}", "ł": r"\l{}"},
    **{"Æ": r"\AE{}", "Œ": r"\OE{}", "Ø": r"\O{}", "Ł": r"\L{}"},
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def as_latex(report: Report) -> str:
    """Return a `table` environment, with the answer as its caption."""
    text = report.escaped(_escape)
    lines = [r"% Needs \usepackage{booktabs}.", _BEGIN, rf"\caption{{{text.answer}}}"]
    lines.append(_STYLE)
    height = 0
    for plain, table in zip(report.tables, text.tables, strict=True):
        head = [rf"\medskip\begin{{tabular}}{{{table.align}}}", r"\toprule"]
        head += [_row(table.header), r"\midrule"]
        lines += head
        height += _LINES_AROUND_TABLE
        for i, ((name, *_), row) in enumerate(zip(plain.rows, table.rows, strict=True)):
            row = [r"\quad " * table.is_nested(i) + row[0], *row[1:]]
            if height >= _LINES_PER_PAGE:  # a float cannot break across pages
                lines += [_FOOT, _END, _BEGIN, _STYLE, "(continued)", "", *head]
                height = 0
            if len(name) > _LONGEST_NAME and len(row) > 2:
                span = rf"\multicolumn{{{len(row)}}}{{p{{0.95\linewidth}}}}"
                lines.append(rf"{span}{{\raggedright {row[0]}}} \\")
                row, height = ["", *row[1:]], height + 1 + len(name) // 80
            lines.append(_row(row))
            height += 1
        lines += [_FOOT, "\n\n".join(table.footers), ""]
    lines += [r"\medskip\raggedright", text.method + r"\par"]
    lines += [rf"Note: {note}\par" for note in text.notes]
    return "\n".join([*lines, _END, ""])


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _escape(text: str) -> str:
    text = re.sub(r"(?<![^\s\[(=])-(?=\d|inf)", "−", unicodedata.normalize("NFC", text))
    text = re.sub(r"(?<![^\s\[(=])'", "\u2018", text)
    text = re.sub(r"([-,'])(?=\1)", r"\1{}", "".join(map(_character, text)))
    # Parameter names are long, and TeX would not break them.
    return text.replace(r"\_\_", r"\_\_\allowbreak{}")


def _character(char: str) -> str:
    if char in _SYMBOLS or char.isascii():
        return _SYMBOLS.get(char, char)
    parts = unicodedata.normalize("NFD", char)
    if parts[0].isascii() and parts[0].isalpha() and parts[1:] in _ACCENTS:
        return rf"\{_ACCENTS[parts[1]]}{{{parts[0]}}}"
    # pdfLaTeX stops at a character that it has no font for: give it the code point.
    return rf"\ifdefined\Umathchar {char}\else{{[U+{ord(char):04X}]}}\fi{{}}"
