"""A report as HTML, with its style and its charts inside."""

from collections.abc import Sequence
from html import escape
from importlib.resources import files

from ._chart import Chart
from ._report import Report, Table, visible
from ._svg import as_svg

_HEADING = "font: 600 1.6em system-ui, sans-serif; overflow-wrap: anywhere"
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
    parts = [
        # Notebooks would otherwise typeset a name such as "$x$" as mathematics.
        '<div class="skb-report tex2jax_ignore mathjax_ignore">',
        f"<style>{style}</style>",
        f'<p class="skb-answer">{report.answer}</p>',
        *map(_table, report.tables),
        f'<p class="skb-method">{report.method}</p>',
        *(f'<p class="skb-note">Note: {note}</p>' for note in report.notes),
        *(f'<div class="skb-scroll">{as_svg(chart)}</div>' for chart in charts),
        "</div>",
    ]
    return _ascii("\n".join(parts))


def as_page(report: Report, charts: Sequence[Chart], title: str | None) -> str:
    """Return the report as a whole page, headed by the `title` if there is one."""
    name = _ascii(escape(visible(title or report.answer)))
    head = f'<h1 style="{_HEADING}">{name}</h1>\n'
    body = head * bool(title) + as_fragment(report, charts)
    return _PAGE.format(title=name, body=body)


def _ascii(html: str) -> str:
    """Make the text safe to write to a file in any platform's default encoding."""
    return html.encode("ascii", "xmlcharrefreplace").decode()


def _table(table: Table) -> str:
    classes = [' class="skb-r"' if side == "r" else "" for side in table.align]

    def row(tag: str, cells: Sequence[str], kind: str = "") -> str:
        pairs = zip(cells, classes, strict=True)
        inside = "".join(f"<{tag}{c}>{cell}</{tag}>" for cell, c in pairs)
        return f'<tr class="skb-{kind}">{inside}</tr>' if kind else f"<tr>{inside}</tr>"

    body = "\n".join(
        row(
            "td",
            cells,
            "nested" if table.is_nested(i) else "head" * (i in table.headings),
        )
        for i, cells in enumerate(table.rows)
    )
    return (
        f'<div class="skb-scroll"><table>\n<thead>{row("th", table.header)}</thead>\n'
        f"<tbody>\n{body}\n</tbody></table></div>"
    ) + "".join(f"\n<p>{footer}</p>" for footer in table.footers)
