"""A report as HTML, with its style and its charts inside."""

from collections.abc import Sequence
from html import escape
from importlib.resources import files

from ._chart import Chart
from ._report import Finding, Report, Table, visible
from ._svg import as_svg

# The verdicts that have a colour.
_VERDICT_CLASSES = {"better": "skb-better", "worse": "skb-worse"}
# A chart with more rows than this is folded, or it would fill several screens.
_MOST_CHART_ROWS = 30

_HEADING_STYLE = "font: 600 1.6em system-ui, sans-serif; overflow-wrap: anywhere"
_PAGE = """\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{title}</title>
</head>
<body style="max-width: 880px; margin: 2em auto; padding: 0 1em">
{body}
</body>
</html>
"""


def as_fragment(report: Report, charts: Sequence[Chart]) -> str:
    """Return the report as one element, for a notebook or another page."""
    report = report.escaped(escape)
    style = files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    # Without the last two classes, notebooks would typeset "$x$" as mathematics.
    lines = ['<div class="skb-report tex2jax_ignore mathjax_ignore">']
    lines.append(f"<style>{style}</style>")
    lines.append(f'<p class="skb-answer">{report.answer}</p>')
    for note in report.doubts:
        lines.append(f'<p class="skb-note skb-doubt">Note: {note}</p>')
    lines += [_finding(finding) for finding in report.findings]
    for table in report.tables:
        lines += _table_lines(table)
    lines.append(f'<p class="skb-method">{report.method}</p>')
    for note in report.notes:
        lines.append(f'<p class="skb-note">Note: {note}</p>')
    for chart in charts:
        lines += _chart_lines(chart)
    lines.append("</div>")
    return _as_ascii("\n".join(lines))


def as_page(report: Report, charts: Sequence[Chart], title: str | None) -> str:
    """Return the report as a whole page, headed by the `title` if there is one."""
    page_name = title if title else report.answer
    page_name = _as_ascii(escape(visible(page_name)))
    body = as_fragment(report, charts)
    if title:
        body = f'<h1 style="{_HEADING_STYLE}">{page_name}</h1>\n{body}'
    return _PAGE.format(title=page_name, body=body)


def _as_ascii(html: str) -> str:
    """Make the text safe to write to a file in any platform's default encoding."""
    return html.encode("ascii", "xmlcharrefreplace").decode()


def _finding(finding: Finding) -> str:
    """Return the HTML of a gate's condition, whose text is already escaped."""
    return (
        f'<p class="skb-finding skb-{finding.outcome.lower()}">'
        f"<span>{finding.outcome}</span> "
        f"<span><span>{finding.demand}</span> {finding.evidence}</span></p>"
    )


def _chart_lines(chart: Chart) -> list[str]:
    """Return the HTML of a chart, which is folded if it is very tall."""
    lines = [f'<div class="skb-scroll">{as_svg(chart)}</div>']
    n_rows = len(chart.row_names)
    if n_rows > _MOST_CHART_ROWS:
        label = escape(visible(chart.x_label))
        return _folded(f"{label}: a chart of {n_rows:,} rows", lines)
    return lines


def _folded(summary: str, lines: Sequence[str]) -> list[str]:
    return [f"<details><summary>{summary}</summary>", *lines, "</details>"]


def _table_lines(table: Table) -> list[str]:
    """Return the HTML of a table whose text is already escaped, and of its footers."""
    header = _cells("th", table.header, table.align)
    lines = [
        '<div class="skb-scroll"><table>',
        f"<thead><tr>{header}</tr></thead>",
        "<tbody>",
    ]
    for position, row in enumerate(table.rows):
        classes = _row_classes(table, position)
        opening = f'<tr class="{" ".join(classes)}">' if classes else "<tr>"
        lines.append(f"{opening}{_cells('td', row, table.align)}</tr>")
    lines.append("</tbody></table></div>")
    if table.fold is not None:
        lines += _folded(table.fold.summary, _table_lines(table.fold.table))
    lines += [f"<p>{footer}</p>" for footer in table.footers]
    return lines


def _row_classes(table: Table, position: int) -> list[str]:
    """Return the CSS classes for a row's place in its table, and for its verdict."""
    classes = []
    if position in table.heading_rows:
        classes.append("skb-head")
    elif table.is_nested(position):
        classes.append("skb-nested")
    last_cell = table.rows[position][-1]
    if table.header[-1] == "Verdict" and last_cell in _VERDICT_CLASSES:
        classes.append(_VERDICT_CLASSES[last_cell])
    return classes


def _cells(tag: str, texts: Sequence[str], align: str) -> str:
    """Return one row's cells, each as an element `tag`."""
    cells = []
    for text, side in zip(texts, align, strict=True):
        attributes = ' class="skb-r"' if side == "r" else ""
        cells.append(f"<{tag}{attributes}>{text}</{tag}>")
    return "".join(cells)
