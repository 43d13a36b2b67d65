"""The outputs that every result shares."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from .._utils._extras import import_extra
from ._chart import Chart
from ._html import as_fragment, as_page
from ._latex import as_latex
from ._report import Report
from ._text import as_markdown, as_text

if TYPE_CHECKING:
    from pandas import DataFrame


class ReportMixin(ABC):
    """Gives a result every form of report, from its `_report` and its `_charts`."""

    @abstractmethod
    def _report(self) -> Report:
        """Return what the result has to say."""

    @abstractmethod
    def _charts(self) -> list[Chart]:
        """Return the pictures of its HTML report."""

    def __repr__(self) -> str:
        return as_text(self._report())

    def _repr_html_(self) -> str:
        return as_fragment(self._report(), self._charts())

    def to_markdown(self) -> str:
        """Return the report as Markdown, for a pull request or an issue.

        Returns
        -------
        str
            The answer, its tables, how it was obtained, and the notes.
        """
        return as_markdown(self._report())

    def to_latex(self) -> str:
        """Return the report as a LaTeX table, with the answer as its caption.

        Returns
        -------
        str
            A ``table`` environment, which needs the ``booktabs`` package.
        """
        return as_latex(self._report())

    def to_html(self, title: str | None = None) -> str:
        """Return the report as a web page with its plots inside.

        The page has no script, needs no network, and follows the reader's light or
        dark theme. Making it needs no extra.

        Parameters
        ----------
        title : str, default=None
            The page's heading and its name in the browser. By default there is no
            heading, and the answer names the page.

        Returns
        -------
        str
            A whole HTML document.
        """
        if not isinstance(title, str | None):
            raise TypeError(
                f"title must be a string, not a {type(title).__name__}. To save the "
                "page, write the text that to_html returns to a file."
            )
        return as_page(self._report(), self._charts(), title)


def as_frame(
    data: Sequence[Mapping[str, object]] | Mapping[str, object],
    dtype: type | None = None,
) -> "DataFrame":
    """Return a list of rows, or a dict of columns, as a pandas frame."""
    pandas = import_extra("pandas", extra="pandas", needed_by="to_frame")
    return pandas.DataFrame(data, dtype=dtype)
