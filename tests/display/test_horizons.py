"""A backtest's plot and report speak of its horizons."""

import math
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from sklearn_baseline import Comparison, Interval, Note

Figure = pytest.importorskip("matplotlib.figure").Figure


def backtest(make, segments):
    """Return a backtest with these segments, or those of `segmented` that they name."""
    examples = make.segmented().segments
    results = tuple(
        (name, examples[part] if isinstance(part, str) else part)
        for name, part in segments.items()
    )
    whole = make.comparison(procedure={"n_cutoffs": 9}, margin=1.0)
    return replace(whole, segment_results=results)


def panels(comparison):
    ax = Figure().subplots()
    assert comparison.plot(ax, kind="horizons") is ax
    return ax.figure.axes


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_losses_and_leads_are_drawn_from_json_without_own_segments(make):
    kinds = {"horizon=1-4": "bad", "horizon=5-8": "unsure", "horizon=9": "good"}
    stored = backtest(make, kinds | {"plan=pro": "awful"}).to_json()
    scores, leads = panels(Comparison.from_json(stored))

    model = scores.lines[0].get_xydata().tolist()
    assert model == [[2.5, 43.127], [6.5, 43.127], [9, 43.127]]
    assert legend(scores)[0] == "Ridge"
    assert [65.012] * 3 in [list(line.get_ydata()) for line in scores.lines]

    whiskers = [lines.get_segments()[0].tolist() for lines in leads.collections]
    assert whiskers == [[[2.5, -6], [2.5, -4]], [[6.5, -3], [6.5, 3]], [[9, 4], [9, 6]]]
    assert legend(leads) == ["Margin ±1", "Worse", "Inconclusive", "Better"]
    assert [tick.get_text() for tick in leads.get_xticklabels()] == ["1–4", "5–8", "9"]


def test_a_horizon_with_no_verdict_does_not_set_the_axis(make):
    _, leads = panels(backtest(make, {"horizon=1": "good", "horizon=2": "tiny"}))
    assert leads.get_ylim()[1] < 10
    assert "No verdict" in legend(leads)


def test_a_hopeless_baseline_is_named_and_leaves_the_axis_alone(make):
    against = make.comparison().results[0].against
    far = ("far", Interval(-5e6, -6e6, -4e6), Interval(5e6, 4e6, 6e6))
    part = make.comparison(against=(*against, far))
    scores, _ = panels(backtest(make, {"horizon=1": part}))
    assert scores.get_ylim()[1] < 100
    assert legend(scores)[-1] == "far (off the axis)"


@pytest.mark.parametrize("value", [math.nan, -math.inf, 0.0, -1e300])
def test_degenerate_figures_can_be_drawn(make, value):
    point = Interval(value, value, value)
    part = make.comparison(model=point, against=(("<$a$>", point, point),))
    comparison = backtest(make, {"horizon=1": part})
    assert all(np.isfinite(ax.get_ylim()).all() for ax in panels(comparison))

    page = comparison.to_html()
    assert "nan" not in page.replace("tabular-nums", "")
    chart = ElementTree.fromstring(
        page[page.rindex("<svg") : page.rindex("</svg>") + 6]
    )
    assert chart.get("aria-label").startswith("Horizon")


def test_axes_placed_by_hand_keep_to_their_place(make):
    ax = Figure().add_axes((0.2, 0.2, 0.6, 0.6))
    backtest(make, {"horizon=1": "good"}).plot(ax, kind="horizons")
    upper, lower = (each.get_position() for each in ax.figure.axes)
    assert (lower.y0, upper.y1) == pytest.approx((0.2, 0.8))
    assert lower.y1 < upper.y0


def test_without_cutoffs_there_are_no_horizons(make):
    own = replace(
        make.comparison(), segment_results=(("horizon=1", make.comparison()),)
    )
    assert "any of 1 segment" in own.to_markdown()
    for comparison in (make.comparison(), own):
        with pytest.raises(ValueError, match=r"no horizons\. Pass cutoffs="):
            comparison.plot(kind="horizons")


def test_a_report_of_horizons_alone_does_not_speak_of_segments(make):
    kinds = {"horizon=1": "bad", "horizon=2": "bad", "horizon=3": "good"}
    comparison = backtest(make, kinds)
    report = comparison.to_markdown()
    assert "worse at 2 of 3 horizons (horizons 1 to 2, against rival 0)" in report
    assert "segment" not in comparison.to_html().lower()

    ranking = make.ranking(["Ridge"], comparisons=(comparison,))
    assert "at some horizons (Ridge at 2 of 3" in ranking.to_markdown()
    ranges = backtest(make, {"horizon=1-2": "good", "horizon=3": "good"})
    assert "in any of 2 ranges of horizons" in ranges.to_markdown()
    mixed = backtest(make, kinds | {"plan=pro": "good"})
    assert "in 2 of 4 segments" in mixed.to_markdown()


@pytest.mark.parametrize(
    ("texts", "line"),
    [
        ("AAAAA-", "(every horizon) A"),
        ("AAA-A-", "(horizons 1 to 3 and 5) A"),
        ("-ABBBA", "(horizon 2) A Likewise at horizons 3 to 5, and in own."),
    ],
)
def test_a_note_of_many_horizons_is_given_once(make, texts, line):
    names = [*(f"horizon={number}" for number in range(1, 6)), "own"]
    segments = {
        name: make.comparison(notes=(Note(text, "few_periods"),) * (text != "-"))
        for name, text in zip(names, texts, strict=True)
    }
    assert backtest(make, segments)._report().notes == [line]
