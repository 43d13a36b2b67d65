"""What a result has to say, before it takes the form of text, Markdown or the like."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

# Characters in a user's names that would disturb the text around them.
_CONTROL_CHARACTERS = re.compile(
    "["
    "\x00-\x1f\x7f-\x9f"  # line breaks and terminal escapes
    "\u2028-\u202e\u2066-\u2069"  # more line breaks, and changes of writing direction
    "\ud800-\udfff"  # lone surrogates, which cannot be encoded
    "]"
)


@dataclass(frozen=True, kw_only=True)
class Table:
    """Cells of text, with lines beneath them.

    Attributes
    ----------
    header : sequence of str
        The name of each column.
    rows : sequence of sequence of str
        The cells of each row. The first column holds names.
    align : str
        A letter for each column: "l" to align it left, or "r" to align it right.
    footers : sequence of str
        The lines beneath the table.
    heading_rows : sequence of int
        The positions of any rows that head a group. The other rows are then indented.
    fold : Fold or None
        Further rows of less interest, which a reader may open.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str
    footers: Sequence[str] = ()
    heading_rows: Sequence[int] = ()
    fold: "Fold | None" = None

    def is_nested(self, position: int) -> bool:
        """Return whether the row at this position stands under a heading."""
        return bool(self.heading_rows) and position not in self.heading_rows


class Fold(NamedTuple):
    """A table that is hidden behind a line of text. Plain text has that line alone."""

    summary: str  # our own words, which need no escaping in any format
    table: Table


class Finding(NamedTuple):
    """A condition of a gate, with its outcome."""

    passed: bool
    demand: str
    evidence: str

    @property
    def outcome(self) -> str:
        return "PASS" if self.passed else "FAIL"


@dataclass(frozen=True, kw_only=True)
class Report:
    """The answer in a sentence, its figures, how it was obtained, and its limits.

    `doubts` are the notes that stand right beneath the answer, and `notes` the others.
    """

    answer: str
    doubts: Sequence[str] = ()
    findings: Sequence[Finding] = ()
    tables: Sequence[Table]
    method: str
    notes: Sequence[str]

    def escaped(self, escape: Callable[[str], str] | None = None) -> "Report":
        """Return the report with every text made `visible`, then passed to `escape`."""

        def clean(text: str) -> str:
            text = visible(text)
            return text if escape is None else escape(text)

        def clean_each(texts: Sequence[str]) -> list[str]:
            return [clean(text) for text in texts]

        def clean_table(table: Table) -> Table:
            fold = table.fold
            if fold is not None:
                fold = Fold(fold.summary, clean_table(fold.table))
            return replace(
                table,
                header=clean_each(table.header),
                rows=[clean_each(row) for row in table.rows],
                footers=clean_each(table.footers),
                fold=fold,
            )

        return Report(
            answer=clean(self.answer),
            doubts=clean_each(self.doubts),
            findings=[
                Finding(passed, clean(demand), clean(evidence))
                for passed, demand, evidence in self.findings
            ],
            tables=[clean_table(table) for table in self.tables],
            method=clean(self.method),
            notes=clean_each(self.notes),
        )


def visible(text: str) -> str:
    r"""Return `text` on one line, with any control character spelt out, as in "\n"."""
    return _CONTROL_CHARACTERS.sub(_spelt_out, text).strip()


def _spelt_out(match: re.Match[str]) -> str:
    """Return the matched character as Python writes it between quotes."""
    return ascii(match[0]).strip("'")
