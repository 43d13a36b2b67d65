"""A report as a LaTeX table."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from ._report import Report, Table

# A name with more characters than this gets a line to itself, above its figures.
_LONGEST_NAME = 24
# What fits on a page of the class `article`, in the size of `_STYLE`.
_CHARACTERS_PER_LINE = 80
_LINES_PER_PAGE = 42
# The lines that a table's rules, header and footer take.
_LINES_AROUND_TABLE = 4

_BEGIN_FLOAT = r"\begin{table}[htbp]"
_END_FLOAT = r"\end{table}"
_STYLE = r"\centering\footnotesize\setlength{\tabcolsep}{3pt}"
_END_TABULAR = r"\bottomrule\end{tabular}\par\smallskip"

# In the order of Unicode. LaTeX has no command for omicron.
_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron "
    "pi rho varsigma sigma tau upsilon phi chi psi omega"
)
_GREEK_LETTERS = {
    chr(code_point): rf"$\{name}$"
    for code_point, name in enumerate(
        _GREEK_NAMES.split(), start=ord("\N{GREEK SMALL LETTER ALPHA}")
    )
    if name != "omicron"
}
# What to write for each character that LaTeX would misread, or has no glyph for.
_SYMBOLS = {
    **_GREEK_LETTERS,
    **{char: "\\" + char for char in "&%$#_{}"},
    # Braces keep these from being read as an argument of `\\`, or as a ligature.
    **{char: "{" + char + "}" for char in "[]*"},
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
    "æ": r"\ae{}",
    "œ": r"\oe{}",
    "ø": r"\o{}",
    "ł": r"\l{}",
    "Æ": r"\AE{}",
    "Œ": r"\OE{}",
    "Ø": r"\O{}",
    "Ł": r"\L{}",
}
# The command that puts each accent on a letter.
_ACCENTS = {
    "\N{COMBINING GRAVE ACCENT}": r"\`",
    "\N{COMBINING ACUTE ACCENT}": r"\'",
    "\N{COMBINING CIRCUMFLEX ACCENT}": r"\^",
    "\N{COMBINING TILDE}": r"\~",
    "\N{COMBINING MACRON}": r"\=",
    "\N{COMBINING BREVE}": r"\u",
    "\N{COMBINING DOT ABOVE}": r"\.",
    "\N{COMBINING DIAERESIS}": r"\"",
    "\N{COMBINING RING ABOVE}": r"\r",
    "\N{COMBINING DOUBLE ACUTE ACCENT}": r"\H",
    "\N{COMBINING CARON}": r"\v",
    "\N{COMBINING CEDILLA}": r"\c",
}

# A word starts the text, or follows a space, an opening bracket or "=".
_START_OF_WORD = r"(?<![^\s\[(=])"
_MINUS_SIGN = re.compile(_START_OF_WORD + r"-(?=\d|inf)")
_OPENING_QUOTE = re.compile(_START_OF_WORD + "'")
# TeX would join each of -- ,, and '' into one dash or quote. This matches the first.
_START_OF_LIGATURE = re.compile(r"([-,'])(?=\1)")


def as_latex(report: Report) -> str:
    """Return a `table` environment, with the answer as its caption."""
    escaped = report.escaped(_escape)
    lines = [
        r"% Needs \usepackage{booktabs}.",
        _BEGIN_FLOAT,
        rf"\caption{{{escaped.answer}}}",
        _STYLE,
    ]

    for note in escaped.doubts:
        lines.append(rf"{{\raggedright Note: {note}\par}}")
    for finding in escaped.findings:
        text = rf"\textbf{{{finding.outcome}}}: {finding.demand}. {finding.evidence}"
        lines.append(rf"{{\smallskip\raggedright {text}\par}}")

    height = 0  # of the current float, in printed lines
    for plain_table, table in zip(_unfolded(report), _unfolded(escaped), strict=True):
        lines += _begin_tabular(table)
        height += _LINES_AROUND_TABLE
        for position, (name, *figures) in enumerate(table.rows):
            # A float cannot break across pages, so a full one continues in another.
            if height >= _LINES_PER_PAGE:
                lines += [_END_TABULAR, _END_FLOAT]
                lines += [_BEGIN_FLOAT, _STYLE, "(continued)", ""]
                lines += _begin_tabular(table)
                height = 0

            if table.is_nested(position):
                name = rf"\quad {name}"
            # Escaping adds characters that take no room, so the plain name is measured.
            name_length = len(plain_table.rows[position][0])
            if name_length > _LONGEST_NAME and len(figures) > 1:
                lines.append(_spanning_row(name, n_columns=len(table.header)))
                height += 1 + name_length // _CHARACTERS_PER_LINE
                name = ""
            lines.append(_row([name, *figures]))
            height += 1
        lines += [_END_TABULAR, "\n\n".join(table.footers), ""]

    lines += [r"\medskip\raggedright", rf"{escaped.method}\par"]
    lines += [rf"Note: {note}\par" for note in escaped.notes]
    lines.append(_END_FLOAT)
    return "\n".join(lines) + "\n"


def _unfolded(report: Report) -> list[Table]:
    """Return every table, as a reader of paper cannot open one that is folded."""
    tables = []
    for table in report.tables:
        if table.fold is None:
            tables.append(table)
        else:
            tables.append(replace(table, footers=()))
            tables.append(replace(table.fold.table, footers=table.footers))
    return tables


def _begin_tabular(table: Table) -> list[str]:
    """Return the lines that open a table, down to the rule beneath its header."""
    return [
        rf"\medskip\begin{{tabular}}{{{table.align}}}",
        r"\toprule",
        _row(table.header),
        r"\midrule",
    ]


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _spanning_row(text: str, n_columns: int) -> str:
    """Return a row of one cell, which spans every column and wraps its text."""
    span = rf"\multicolumn{{{n_columns}}}{{p{{0.95\linewidth}}}}"
    return rf"{span}{{\raggedright {text}}} \\"


def _escape(text: str) -> str:
    """Return LaTeX that prints `text` as it is, with true minus signs and quotes."""
    # Join each letter with its accent, so that the two are translated as one.
    text = unicodedata.normalize("NFC", text)
    text = _MINUS_SIGN.sub("\N{MINUS SIGN}", text)
    text = _OPENING_QUOTE.sub("\N{LEFT SINGLE QUOTATION MARK}", text)

    latex = "".join(_escape_character(char) for char in text)
    latex = _START_OF_LIGATURE.sub(r"\1{}", latex)
    # Parameter names are long, and TeX would not break them.
    return latex.replace(r"\_\_", r"\_\_\allowbreak{}")


def _escape_character(char: str) -> str:
    """Return LaTeX that prints one character under any engine."""
    if char in _SYMBOLS:
        return _SYMBOLS[char]
    if char.isascii():
        return char

    decomposed = unicodedata.normalize("NFD", char)
    letter = decomposed[0]
    accent = decomposed[1:]
    if letter.isascii() and letter.isalpha() and accent in _ACCENTS:
        return f"{_ACCENTS[accent]}{{{letter}}}"

    # pdfLaTeX stops at a character that it has no font for: give it the code point.
    # Only the Unicode engines, XeLaTeX and LuaLaTeX, define \Umathchar.
    return rf"\ifdefined\Umathchar {char}\else{{[U+{ord(char):04X}]}}\fi{{}}"
