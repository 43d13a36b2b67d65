"""A report as HTML, with its style and its charts inside."""

from collections.abc import Sequence
from html import escape
from importlib.resources import files

from ._chart import Chart
from ._report import Report, Table, visible
from ._svg import as_svg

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
    for table in report.tables:
        lines += _table_lines(table)
    lines.append(f'<p class="skb-method">{report.method}</p>')
    for note in report.notes:
        lines.append(f'<p class="skb-note">Note: {note}</p>')
    for chart in charts:
        lines.append(f'<div class="skb-scroll">{as_svg(chart)}</div>')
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


def _table_lines(table: Table) -> list[str]:
    """Return the HTML of a table whose text is already escaped, and of its footers."""
    header = _cells("th", table.header, table.align)
    lines = [
        '<div class="skb-scroll"><table>',
        f"<thead><tr>{header}</tr></thead>",
        "<tbody>",
    ]
    for position, row in enumerate(table.rows):
        if position in table.heading_rows:
            opening = '<tr class="skb-head">'
        elif table.is_nested(position):
            opening = '<tr class="skb-nested">'
        else:
            opening = "<tr>"
        lines.append(f"{opening}{_cells('td', row, table.align)}</tr>")
    lines.append("</tbody></table></div>")
    lines += [f"<p>{footer}</p>" for footer in table.footers]
    return lines


def _cells(tag: str, texts: Sequence[str], align: str) -> str:
    """Return one row's cells, each as an element `tag`."""
    cells = []
    for text, side in zip(texts, align, strict=True):
        attributes = ' class="skb-r"' if side == "r" else ""
        cells.append(f"<{tag}{attributes}>{text}</{tag}>")
    return "".join(cells)
