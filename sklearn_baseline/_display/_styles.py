"""How an interval is drawn, so that a verdict looks the same in every chart."""

from typing import NamedTuple

from ._chart import BLUE, GREY, ORANGE
from ._phrases import LeadRow


class WhiskerStyle(NamedTuple):
    """The look of an interval, and its name in the legend."""

    legend: str
    color: str
    filled: bool = True


_VERDICT_STYLES = {
    "better": WhiskerStyle("Better", BLUE),
    "worse": WhiskerStyle("Worse", ORANGE),
    "equivalent": WhiskerStyle("Equivalent", GREY),
    "inconclusive": WhiskerStyle("Inconclusive", BLUE, filled=False),
}
STANDING_STYLES = {
    "Useful": WhiskerStyle("Useful", BLUE),
    "Undecided": WhiskerStyle("Undecided", BLUE, filled=False),
    "Dispensable": WhiskerStyle("Dispensable", GREY),
}
_WITHHELD_STYLE = WhiskerStyle("No verdict", GREY, filled=False)


def verdict_style(lead: LeadRow) -> WhiskerStyle:
    """Return the style that shows the verdict on a lead, or that it has none."""
    if lead.result._is_withheld:
        return _WITHHELD_STYLE
    return _VERDICT_STYLES[lead.verdict]
