"""A report as plain text and as Markdown."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence
from itertools import zip_longest

from ._report import Finding, Report, Table

_LINE_WIDTH = 88
_INDENT = "  "
_COLUMN_GAP = "  "
# When a table is too wide, its names and its headers wrap, but not below these widths.
# With less room than that, a long name gets a line to itself, above its figures.
_NARROWEST_NAMES = 20
_NARROWEST_HEADERS = 9

# What needs a backslash in Markdown. Intervals and "p < 0.01" cannot become markup, so
# they are left to stay readable in the source.
_MARKUP = re.compile(
    r"""
      [\\`*_|$~&#>@]
    | <(?![ ])       # a tag, but not "p < 0.01"
    | \[(?![-\d])    # a link, but not an interval
    | (?<=\])[(\[]   # a link's address, after what looked like an interval
    | :(?=\S)        # an emoji or a web address
    """,
    re.VERBOSE,
)
# The spaces at which a line must not break.
_UNBREAKABLE_SPACE = re.compile(
    r"""
      [ ](?=[<=][ ])          # before the sign in "p < 0.01"
    | (?<=[ ][<=])[ ]         # after it
    | [ ](?=\[-?\d)           # before an interval, in "2 [1, 3]"
    | (?<=\d,)[ ](?=\S+\])    # inside it
    | (?<=Skill:)[ ]
    | [ ](?=\*$)              # before the star in "name *"
    | (?<=[ ]\*)[ ]           # after the star in "A * marks"
    """,
    re.VERBOSE,
)


# Plain text


def as_text(report: Report) -> str:
    """Return the report within 88 columns, unless a name cannot be broken."""
    report = report.escaped()
    paragraphs = [_fill(report.answer)]
    if report.doubts:
        doubts = [_fill(f"Note: {note}", _INDENT) for note in report.doubts]
        paragraphs.append("\n".join(doubts))
    if report.findings:
        findings = [_text_finding(finding) for finding in report.findings]
        paragraphs.append("\n".join(findings))
    paragraphs += [_text_table(table) for table in report.tables]

    method_and_notes = [_fill(report.method)]
    method_and_notes += [_fill(f"Note: {note}", _INDENT) for note in report.notes]
    paragraphs.append("\n".join(method_and_notes))
    return "\n\n".join(paragraphs)


def _text_finding(finding: Finding) -> str:
    """Return the outcome and the demand, with the evidence beneath the demand."""
    outcome = finding.outcome + _COLUMN_GAP
    indent = " " * len(outcome)
    demand = _fill(outcome + finding.demand, indent)
    evidence = _fill(indent + finding.evidence, indent)
    return f"{demand}\n{evidence}"


def _text_table(table: Table) -> str:
    """Return a table in aligned columns, with a rule under its header."""
    indents = []
    rows = []
    for position, (name, *figures) in enumerate(table.rows):
        indent = _INDENT if table.is_nested(position) else ""
        indents.append(indent)
        rows.append([indent + name, *figures])

    # A cell that wraps spreads its row over several lines.
    limits = _width_limits(table.header, rows)
    header_lines = _wrap_row(table.header, limits, hanging_indent="")
    has_room_for_names = _can_wrap_names([row[0] for row in rows], limits[0])
    body_lines: list[Sequence[str]] = []
    names_above = {}  # by the line of their figures
    for (name, *figures), indent in zip(rows, indents, strict=True):
        if not has_room_for_names and _display_width(name) > limits[0]:
            names_above[len(body_lines)] = _fill(name, indent + _INDENT)
            name = ""
        body_lines += _wrap_row([name, *figures], limits, indent + _INDENT)

    widths = _column_widths(header_lines + body_lines)
    rule = ["-" * width for width in widths]
    lines = [_text_row(cells, widths, table.align) for cells in [*header_lines, rule]]
    for position, cells in enumerate(body_lines):
        if position in names_above:
            lines.append(names_above[position])
        lines.append(_text_row(cells, widths, table.align))

    if table.fold is not None:
        lines.append(_fill(f"{table.fold.summary}: see to_frame() or to_html()."))

    # With several footers, a hanging indent shows where each begins.
    footer_indent = _INDENT if len(table.footers) > 1 else ""
    lines += [_fill(footer, footer_indent) for footer in table.footers]
    return "\n".join(lines)


def _can_wrap_names(names: Sequence[str], width: int) -> bool:
    """Return whether the names can be read in a column of this width, and fit in it."""
    lines = [line for name in names for line in _wrap(name, width, _INDENT)]
    return width >= _NARROWEST_NAMES and all(len(line) <= width for line in lines)


def _text_row(cells: Sequence[str], widths: Sequence[int], align: str) -> str:
    return _COLUMN_GAP.join(_pad_cells(cells, widths, align)).rstrip()


def _width_limits(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[int]:
    """Return the width at which each column wraps, for the table to fit in a line."""
    full_widths = _column_widths([header, *rows])
    gaps = len(_COLUMN_GAP) * (len(header) - 1)
    if sum(full_widths) + gaps <= _LINE_WIDTH:
        return full_widths

    # Figures never wrap, but a header that is wider than its figures does. The names,
    # in the first column, get the room that is left.
    figure_widths = _column_widths(rows)
    room_for_names = _LINE_WIDTH - gaps
    limits = []
    for column in range(1, len(header)):
        limit = max(figure_widths[column], _NARROWEST_HEADERS)
        limits.append(limit)
        room_for_names -= min(limit, full_widths[column])
    return [max(room_for_names, _NARROWEST_HEADERS), *limits]


def _wrap_row(
    row: Sequence[str], widths: Sequence[int], hanging_indent: str
) -> list[Sequence[str]]:
    """Wrap each cell at its width, and return the cells of each line of the row."""
    lines_of_cells = [
        _wrap(cell, width, hanging_indent)
        for cell, width in zip(row, widths, strict=True)
    ]
    return list(zip_longest(*lines_of_cells, fillvalue=""))


def _fill(text: str, hanging_indent: str = "") -> str:
    """Return a paragraph that is wrapped at the width of a line."""
    return "\n".join(_wrap(text, _LINE_WIDTH, hanging_indent))


def _wrap(text: str, width: int, hanging_indent: str) -> list[str]:
    """Return the lines of `text`, broken only where that keeps it readable."""
    # A null character stands in for each such space. An escaped report holds none.
    protected = _UNBREAKABLE_SPACE.sub("\0", text)
    # Left in the text, an indent would be dropped before a word that is too long.
    words = protected.lstrip(" ")
    lines = textwrap.wrap(
        words,
        width,
        initial_indent=" " * (len(protected) - len(words)),
        subsequent_indent=hanging_indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [line.replace("\0", " ") for line in lines]


# Markdown


def as_markdown(report: Report) -> str:
    """Return the report as GitHub-flavoured Markdown."""
    report = report.escaped(_escape_markdown)
    paragraphs = [f"**{report.answer}**"]
    paragraphs += [f"> Note: {note}" for note in report.doubts]
    if report.findings:
        findings = [_markdown_finding(finding) for finding in report.findings]
        paragraphs.append("\n".join(findings))
    for table in report.tables:
        paragraphs.append(_markdown_table(table))
        if table.fold is not None:
            paragraphs.append(f"<details><summary>{table.fold.summary}</summary>")
            paragraphs += [_markdown_table(table.fold.table), "</details>"]
        paragraphs += table.footers
    paragraphs.append(report.method)
    if report.notes:
        paragraphs.append("\n".join(f"- Note: {note}" for note in report.notes))
    return "\n\n".join(paragraphs) + "\n"


def _escape_markdown(text: str) -> str:
    """Put a backslash before whatever Markdown would read as markup."""
    return _MARKUP.sub(r"\\\g<0>", text)


def _markdown_finding(finding: Finding) -> str:
    """Return an item of a list, in which a failure is bold."""
    heading = f"{finding.outcome}: {finding.demand}."
    if not finding.passed:
        heading = f"**{heading}**"
    return f"- {heading} {finding.evidence}"


def _markdown_table(table: Table) -> str:
    """Return a table whose columns are aligned in the source too."""
    rows = []
    for position, (name, *figures) in enumerate(table.rows):
        if position in table.heading_rows:
            name = f"**{name}**"
        rows.append([name, *figures])
    widths = _column_widths([table.header, *rows])

    # The colon in the rule marks the side on which a column is aligned.
    rule = []
    for width, side in zip(widths, table.align, strict=True):
        dashes = "-" * max(width - 1, 1)
        rule.append(f":{dashes}" if side == "l" else f"{dashes}:")

    lines = []
    for cells in [table.header, rule, *rows]:
        padded = _pad_cells(cells, widths, table.align)
        lines.append(f"| {' | '.join(padded)} |")
    return "\n".join(lines)


# Aligning columns


def _display_width(text: str) -> int:
    """Return the columns that `text` takes in a terminal."""
    width = 0
    for char in text:
        if unicodedata.combining(char):
            continue  # an accent sits on the letter before it
        is_wide = unicodedata.east_asian_width(char) in ("W", "F")
        width += 2 if is_wide else 1
    return width


def _column_widths(rows: Sequence[Sequence[str]]) -> list[int]:
    """Return the width of the widest cell in each column."""
    columns = zip(*rows, strict=True)
    return [max(_display_width(cell) for cell in column) for column in columns]


def _pad_cells(cells: Sequence[str], widths: Sequence[int], align: str) -> list[str]:
    """Return each cell with the spaces that bring it to its column's width."""
    padded = []
    for cell, width, side in zip(cells, widths, align, strict=True):
        spaces = " " * (width - _display_width(cell))
        padded.append(cell + spaces if side == "l" else spaces + cell)
    return padded
