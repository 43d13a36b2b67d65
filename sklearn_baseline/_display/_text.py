"""A report as plain text and as Markdown."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence
from itertools import zip_longest

from ._report import Report, Table

WIDTH = 88
_NARROWEST_NAMES, _NARROWEST_FIGURES = 20, 9

# Intervals and "p < 0.01" stay readable in the source: they cannot become markup.
_MARKUP = re.compile(r"[\\`*_|$~&#>@]|<(?! )|\[(?![-\d])|(?<=\])[(\[]|:(?=\S)")
# Spaces that a line must not break at: in "p < 0.01", "Skill: 2 [1, 3]" and "name *".
_TIGHT = re.compile(
    r" (?=[<=] |\*$|\[-?\d)|(?<= [<=]) |(?<=\d,) (?=\S+\])|(?<=Skill:) |(?<= \*) "
)


def as_text(report: Report) -> str:
    """Return the report within 88 columns, unless a name cannot be broken."""
    report = report.escaped(str)
    blocks = [_fill(report.answer)]
    for table in report.tables:
        header, rows = _fitted(table)
        padded = _padded([*header, *rows], table.align)
        padded.insert(len(header), ["-" * _width(cell) for cell in padded[0]])
        lines = ["  ".join(row).rstrip() for row in padded]
        indent = "  " * (len(table.footers) > 1)
        blocks.append("\n".join([*lines, *(_fill(f, indent) for f in table.footers)]))
    notes = [_fill(f"Note: {note}", indent="  ") for note in report.notes]
    return "\n\n".join([*blocks, "\n".join([_fill(report.method), *notes])])


def as_markdown(report: Report) -> str:
    """Return the report as GitHub-flavoured Markdown."""
    report = report.escaped(lambda text: _MARKUP.sub(r"\\\g<0>", text))
    blocks = [f"**{report.answer}**"]
    for table in report.tables:
        body = [
            [f"**{name}**" if i in table.headings else name, *rest]
            for i, (name, *rest) in enumerate(table.rows)
        ]
        header, *rows = _padded([table.header, *body], table.align)
        rule = [
            (":{}" if side == "l" else "{}:").format("-" * max(_width(cell) - 1, 1))
            for cell, side in zip(header, table.align, strict=True)
        ]
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
        blocks += ["\n".join(lines), *table.footers]
    blocks += [report.method, "\n".join(f"- Note: {note}" for note in report.notes)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _wrap(text: str, width: int, indent: str) -> list[str]:
    lines = textwrap.wrap(
        _TIGHT.sub("\0", text),
        width,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [line.replace("\0", " ") for line in lines]


def _fill(text: str, indent: str = "") -> str:
    return "\n".join(_wrap(text, WIDTH, indent))


def _width(text: str) -> int:
    """Return the columns that `text` takes in a terminal."""
    return sum(
        2 if unicodedata.east_asian_width(char) in "WF" else 1
        for char in text
        if not unicodedata.combining(char)
    )


def _widths(rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(_width, column)) for column in zip(*rows, strict=True)]


def _fitted(table: Table) -> tuple[list[Sequence[str]], list[Sequence[str]]]:
    """Return the lines of the header and of the body, wrapped if they are too wide."""
    insets = ["  " * table.is_nested(i) for i in range(len(table.rows))]
    rows = [(inset + r[0], *r[1:]) for inset, r in zip(insets, table.rows, strict=True)]
    widths = _widths([table.header, *rows])
    if sum(widths) + 2 * len(widths[1:]) > WIDTH:
        figures = [max(width, _NARROWEST_FIGURES) for width in _widths(rows)[1:]]
        room = WIDTH - sum(map(min, figures, widths[1:])) - 2 * len(figures)
        widths = [max(room, _NARROWEST_NAMES), *figures]

    def lines(row: Sequence[str], indent: str) -> list[Sequence[str]]:
        cells = (_wrap(c, width, indent) for c, width in zip(row, widths, strict=True))
        return list(zip_longest(*cells, fillvalue=""))

    body = [
        line
        for row, inset in zip(rows, insets, strict=True)
        for line in lines(row, f"  {inset}")
    ]
    return lines(table.header, ""), body


def _padded(rows: Sequence[Sequence[str]], align: str) -> list[list[str]]:
    def pad(cell: str, width: int, side: str) -> str:
        spaces = " " * (width - _width(cell))
        return cell + spaces if side == "l" else spaces + cell

    widths = _widths(rows)
    return [list(map(pad, row, widths, align)) for row in rows]
