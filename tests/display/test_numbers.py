"""Digits follow the interval, and rounding never changes what a figure says."""

import math
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sklearn_baseline import Interval, compare_predictions
from sklearn_baseline._display._numbers import Rounding, format_number, format_p_value

quick = settings(derandomize=True, max_examples=200, deadline=None)


def read(text):
    return float(text.replace(",", ""))


@pytest.mark.parametrize(
    ("interval", "text"),
    [
        ((43.127, 38.911, 47.504), "43.1 [38.9, 47.5]"),
        ((0.912345, 0.91101, 0.91368), "0.91234 [0.91101, 0.91368]"),
        ((2993.1, 2521.7, 3468.2), "2,990 [2,520, 3,470]"),
        ((2.531e15, 2.18e15, 2.95e15), "2.53e15 [2.18e15, 2.95e15]"),
        ((4.051e-8, 3.76e-8, 4.34e-8), "4.05e-8 [3.76e-8, 4.34e-8]"),
        ((-1e-5, -0.1, 0.1), "0.000 [-0.100, 0.100]"),
        ((0.5, 0.5, 0.5 + 1e-16), "0.500 [0.500, 0.500]"),
        ((0.0, 0.0, 0.0), "0.000 [0.000, 0.000]"),
        ((0.25, -math.inf, 1.0), "0.25 [-inf, 1.00]"),
        ((math.nan,) * 3, "undefined"),
    ],
)
def test_digits_follow_the_width(interval, text):
    value = Interval(*interval)
    assert repr(value) == str(value) == f"{value}" == text


def test_a_format_applies_to_all_three_numbers():
    assert f"{Interval(0.8, 0.712, 0.9):.1%}" == "80.0% [71.2%, 90.0%]"


@quick
@given(st.floats(-5, 5), st.floats(1e-6, 5), st.integers(-200, 200))
def test_rounding_is_small_beside_the_width(centre, arm, power):
    values = [v * 10.0**power for v in (centre, centre - arm, centre + arm)]
    interval = Interval(*values)
    estimate, ends = Rounding.suited_to(interval).format(interval)
    shown = [read(text) for text in (estimate, *ends[1:-1].split(", "))]
    assert shown == pytest.approx(values, rel=0, abs=0.03 * arm * 10.0**power)


@quick
@given(st.sampled_from([0.0, 0.05, 0.0125, 2.5]), st.floats(-1e-3, 1e-3))
def test_an_end_stays_on_its_side_of_the_margin(margin, offset):
    value = margin + round(offset, 12)
    shown = read(format_number(value, 2, (-margin, margin)))
    assert (shown > margin, shown < margin) == (value > margin, value < margin)


@pytest.mark.parametrize(
    ("p", "n_resamples", "text"),
    [
        (1 / 2001, 2000, "p < 0.0005"),
        (1 / 1_000_001, 1_000_000, "p < 0.000001"),
        (1 / 41, 40, "p < 0.025"),
        (0.00084, 2000, "p = 0.00084"),
        (0.02496, 2000, "p = 0.02496"),
        (0.02504, 2000, "p = 0.02504"),
        (0.1372, 2000, "p = 0.14"),
        (1.0, 2000, "p = 1"),
    ],
)
def test_p_values(p, n_resamples, text):
    assert format_p_value(p, (1 - 0.95) / 2, n_resamples) == text


@quick
@given(st.sampled_from([0.25, 0.05, 0.025, 0.0125, 0.00135]), st.floats(0.5, 2))
def test_a_p_value_stays_on_its_side_of_the_level(tail, ratio):
    _, sign, shown = format_p_value(tail * ratio, tail, 10_000).split()
    assert float(shown) > 0
    assert (sign == "<" or float(shown) < tail) == (tail * ratio < tail)


@pytest.mark.parametrize("reach", [2410, 3e6, 1e27, math.inf])
def test_a_wide_interval_leaves_the_scores_their_digits(reach):
    y = [0.0, 1.0] * 10
    found = compare_predictions(y, y, scoring="neg_mean_absolute_error", random_state=0)
    old = ("old", Interval(-103.2, -reach, 0.0), Interval(9.8, -reach, 330.0))
    model = Interval(-93.4, -reach, 0.0)
    result = replace(found.results[0], model=model, against=(old,))
    wide = replace(found, results=(result,))
    for report in (str(wide), wide._repr_html_(), wide.to_markdown(), wide.to_latex()):
        assert "93.4" in report and "103" in report
    assert "MAE 93.4 against 103" in str(wide)
    assert repr(model).startswith("-93.4 [")
