"""What a result has to say, before it takes the form of text, Markdown or the like."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

# Line breaks, terminal escapes, overrides of the writing direction, lone surrogates.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True)
class Table:
    """Cells of text, with lines beneath them.

    Attributes
    ----------
    align : "l" or "r" for each column. The first column holds names.
    headings : The positions of the rows that head a group. The rest are indented.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str
    footers: Sequence[str] = ()
    headings: Sequence[int] = ()

    def is_nested(self, row: int) -> bool:
        """Return whether this row stands under a heading."""
        return bool(self.headings) and row not in self.headings


@dataclass(frozen=True)
class Report:
    """The answer in a sentence, its figures, how it was obtained, and its limits."""

    answer: str
    tables: Sequence[Table]
    method: str
    notes: Sequence[str]

    def escaped(self, escape: Callable[[str], str]) -> "Report":
        """Return the report with every text made visible, then passed to `escape`."""

        def clean(text: str) -> str:
            return escape(visible(text))

        tables = [
            replace(
                table,
                header=[clean(cell) for cell in table.header],
                rows=[[clean(cell) for cell in row] for row in table.rows],
                footers=[clean(footer) for footer in table.footers],
            )
            for table in self.tables
        ]
        notes = [clean(note) for note in self.notes]
        return Report(clean(self.answer), tables, clean(self.method), notes)


def visible(text: str) -> str:
    """Return `text` on one line, with any control character spelt out."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text).strip()
