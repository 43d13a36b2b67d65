"""A difference stays within what its scores allow, and no verdict moves for it."""

import math

import numpy as np
import pytest
from scipy.signal import lfilter

from sklearn_baseline import Comparison, compare_predictions, rank_predictions
from sklearn_baseline._inference._bounds import BoundedDifference, _raise_on_its_side
from sklearn_baseline._inference._intervals import ends

MAE = "neg_mean_absolute_error"
SCORINGS = [MAE, "neg_mean_squared_error", "neg_median_absolute_error", "r2"]

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def short_series(seed, n_segments=1, **options):
    """Compare two forecasts with lasting errors, on a few periods in each segment."""
    rng = np.random.default_rng(seed)
    n = n_segments * rng.choice([6, 8, 12, 20, 40])
    memory = rng.choice([0, 0.6, 0.95])
    new, old = 100 * lfilter([1], [1, -memory], rng.normal(size=(2, n)))
    y = 300 * rng.normal(size=n).cumsum()
    if n_segments > 1:
        options["segments"] = np.arange(n) * n_segments // n
    return compare_predictions(
        y,
        y + new * rng.choice([0.1, 0.4, 0.9, 3]),
        baselines={"old": y + old},
        periods=np.arange(n),
        n_resamples=100,
        random_state=0,
        **{"scoring": SCORINGS[seed % 4], **options},
    )


def codes(comparison):
    return {note.code for note in comparison.notes}


def without_bounds(monkeypatch):
    def own_ends(lead, tail):
        return ends(lead.difference, tail)

    monkeypatch.setattr(BoundedDifference, "shown_ends", own_ends)


def test_a_difference_is_within_its_scores_or_has_a_note():
    n_cut = 0
    for seed in range(60):
        found = short_series(seed)
        model, baseline = found.model, found.results[0].strongest.score
        allowed = (model.low - baseline.high, model.high - baseline.low)
        estimate, low, high = found.difference
        assert low <= estimate <= high
        n_cut += low == allowed[0]
        if math.isinf(high - low):
            assert "end_withheld" in codes(found)
        else:
            is_within = allowed[0] <= low and high <= allowed[1]
            assert is_within != ("wider_than_scores" in codes(found))
    assert n_cut >= 10


@pytest.mark.parametrize("seed", range(8))
def test_no_end_in_a_segment_dwarfs_the_losses(seed):
    found = short_series(seed, n_segments=12, scoring=SCORINGS[seed % 3])
    for segment in found.segments.values():
        (result,) = segment.results
        difference, skill = result.strongest.difference, result.skill
        gap = -result.strongest.score.estimate
        larger_loss = max(gap, -result.model.estimate)
        all_ends = np.array([difference.low, difference.high, skill.low * gap])
        assert (np.abs(all_ends[np.isfinite(all_ends)]) < 100 * larger_loss).all()
        assert np.isinf(all_ends).any() == ("end_withheld" in codes(segment))
        assert np.sign(skill.low) == np.sign(difference.low)
        assert np.sign(skill.high) == np.sign(difference.high)
        assert result.lower_bound == difference.low
        assert (
            (result.p_value < 0.025) == (difference.low > 0) == segment.beats_baseline
        )


@pytest.mark.parametrize("margin", [0, 60])
def test_the_bounds_change_no_verdict_or_p_value(margin, monkeypatch):
    def conclusions():
        found = [short_series(seed, scoring=MAE, margin=margin) for seed in range(20)]
        found += short_series(1, 6, scoring=MAE, margin=margin).segments.values()
        return [(c.verdict, c.p_value, c.non_inferior) for c in found]

    bounded = conclusions()
    without_bounds(monkeypatch)
    assert conclusions() == bounded


def test_an_end_is_not_cut_across_zero_or_the_margin():
    lows = np.array([-9.0, -9, -1, -1, 1, 1, 3, -3])
    allowed = np.array([-3.0, -2, -0.5, 0.5, 1.5, 2.5, 5, -9])
    expected = [-3, -9, -0.5, -1, 1.5, 1, 5, -3]
    assert _raise_on_its_side(lows, allowed, margin=2).tolist() == expected


def test_a_corrected_difference_is_cut_at_the_corrected_scores():
    rng = np.random.default_rng(0)
    new, old = 10 + rng.normal(size=(2, 24)).cumsum(axis=1)

    def compare(rows, **options):
        return compare_predictions(
            np.zeros(24)[rows],
            new[rows],
            baselines={"old": old[rows]},
            periods=np.arange(24)[rows],
            scoring=MAE,
            random_state=0,
            **options,
        )

    both = compare(slice(None), segments=np.arange(24) // 12)
    first = next(iter(both.segments.values()))
    alone = compare(slice(12), confidence_level=0.975)
    allowed_low = alone.model.low - alone.results[0].strongest.score.high
    assert first.difference.low == pytest.approx(allowed_low)


@pytest.mark.filterwarnings("ignore:The rows are in time order")
def test_luck_in_fitting_is_not_cut_away():
    """Two folds disagree on the lead by far more than either score's rows vary."""
    rng = np.random.default_rng(0)
    folds = np.arange(400) % 2
    new, old = 10 + rng.normal(size=(2, 400)) / 10
    found = compare_predictions(
        np.zeros(400),
        new + folds,
        baselines={"old": old + 0.4},
        periods=np.arange(400),
        folds=folds,
        scoring=MAE,
        random_state=0,
    )
    allowed_high = found.model.high - found.results[0].strongest.score.low
    assert found.difference.high > allowed_high + 1
    assert "wider_than_scores" not in codes(found)


@pytest.mark.parametrize("scoring", SCORINGS)
def test_independent_rows_keep_their_intervals(scoring, monkeypatch):
    def intervals():
        found = []
        for n in (10, 30, 200):
            y, new, old = np.random.default_rng(n).standard_t(3, size=(3, n))
            options = {"scoring": scoring, "n_resamples": 200, "random_state": 0}
            result = compare_predictions(y, new, baselines={"old": old}, **options)
            assert not codes(result) & {"end_withheld", "wider_than_scores"}
            found.append(tuple(result.difference))
        return found

    bounded = intervals()
    without_bounds(monkeypatch)
    assert intervals() == bounded


def test_a_withheld_end_survives_every_format():
    found = short_series(4, n_segments=12, scoring=MAE)
    assert any(s.difference.low == -np.inf for s in found.segments.values())
    assert "[-inf, " in str(found) and "dwarf the scores" in str(found)
    assert str(Comparison.from_json(found.to_json())) == str(found)
    for result in (found, *found.segments.values()):
        assert "nan" not in result._repr_html_().replace("dominant", "")


def test_the_pairs_of_a_ranking_are_bounded_too():
    errors = np.random.default_rng(0).normal(size=(4, 8)).cumsum(axis=1)
    y = 100.0 * np.arange(8)
    ranking = rank_predictions(
        y,
        dict(zip("abcd", y + errors, strict=True)),
        periods=np.arange(8),
        scoring=MAE,
        random_state=0,
    )
    for other in "bcd":
        allowed_low = ranking["a"].model.low - ranking[other].model.high
        assert ranking.difference("a", other).low >= allowed_low
