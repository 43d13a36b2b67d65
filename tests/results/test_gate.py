"""`non_inferior`, `require` and `rows_needed`, against figures known beforehand."""

import json
import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold

from sklearn_baseline import (
    BaselineComparator,
    Comparison,
    Interval,
    Note,
    compare_models,
    compare_predictions,
    compare_scores,
)
from sklearn_baseline._results._schema import _ADDED_IN_3
from sklearn_baseline.exceptions import RequirementError, WeakEvidenceWarning

MAE = "neg_mean_absolute_error"
WITHHELD = (Note("Too few.", "too_few_units"),)


def unmet(comparison, *args, **options):
    with pytest.raises(RequirementError) as caught:
        comparison.require(*args, **options)
    return str(caught.value).split("\n- ")[1:]


@pytest.mark.parametrize(
    ("lows", "changes", "expected"),
    [
        ([-0.003], {}, True),
        ([-0.05], {}, False),
        ([-0.003], {"margin": 0.0}, False),
        ([-0.003, -0.06], {}, False),
        ([-0.003, math.nan], {}, False),
        ([-0.003], {"notes": WITHHELD}, False),
        ([-0.003], {"lower_bound": -0.07}, False),
    ],
)
def test_non_inferior_needs_every_lower_end_and_a_verdict(
    make, lows, changes, expected
):
    result = make.leading(
        *[(0.033, low, 0.068) for low in lows], **{"margin": 0.05} | changes
    )
    assert result.non_inferior is result.results[0].non_inferior is expected
    assert ("non-inferior" in str(result)) is expected
    if expected:
        assert result.require("non_inferior") is result
    else:
        assert len(unmet(result, "non_inferior")) == 1


def test_a_gate_reads_every_metric(make):
    won = make.leading((0.03, 0.01, 0.05), metric="roc_auc", verdict="better")
    lost = make.leading(
        (-0.3, -0.4, -0.2), metric="recall", verdict="worse", margin=0.05
    )
    both = replace(won, results=won.results + lost.results)
    assert both.beats_baseline and not both.non_inferior
    assert both["roc_auc"].non_inferior
    assert both.require({"roc_auc": "better"}) is both
    assert unmet(both, {"roc_auc": "better", "recall": "non_inferior"}) == [
        "recall must be non-inferior, but the verdict is worse: the lead over rival 0 "
        "is -0.300 [-0.400, -0.200], and the lower end must be above -0.05."
    ]
    assert "must be above 0.05" in unmet(both)[0]


def test_the_error_is_an_assertion_that_can_cross_processes(make):
    with pytest.raises(AssertionError, match="Ridge misses 1 requirement") as caught:
        make.leading((0, -1, 1)).require()
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize(
    ("args", "options", "message"),
    [
        (["worse"], {}, "Unknown requirement='worse'"),
        (["not_worse"], {}, "'better', 'non_inferior'"),
        ([["better"]], {}, "Unknown requirement"),
        ([{"mae": "better"}], {}, f"Unknown metric='mae'.*{MAE}"),
        ([{}], {}, "would pass any model"),
        ([], {"segments": True}, "Unknown segments"),
        ([], {"segments": "not_worse"}, "no segments"),
        ([], {"allow": ["groups"]}, "Unknown code 'groups' in allow.*groups_in_both"),
        ([], {"allow": ["too_few_units"]}, "Unknown code 'too_few_units'"),
        ([], {"allow": [["rows_in_both_sets"]]}, "Unknown code"),
        ([], {"allow": {"rows_in_both_sets": False}}, "Unknown code"),
        ([], {"allow": True}, "Unknown code True"),
    ],
)
def test_a_mistaken_gate_neither_passes_nor_fails(make, args, options, message):
    with pytest.raises(ValueError, match=message):
        make.comparison().require(*args, **options)


@pytest.mark.parametrize(
    ("wanted", "failing"),
    [
        ("not_worse", ["bad", "tiny", "awful"]),
        ("non_inferior", ["bad", "unsure", "tiny", "awful"]),
        ("better", ["bad", "close", "unsure", "tiny", "awful"]),
    ],
)
def test_segments_are_gated(make, wanted, failing):
    lines = unmet(make.segmented(), segments=wanted)
    assert [line.split()[2] for line in lines] == failing


def test_a_segment_that_was_never_scored_does_not_pass(make):
    whole = make.comparison(notes=(Note("1 has no row.", "segments_unscored"),))
    result = replace(whole, segment_results=(("a", make.comparison()),)).require()
    assert unmet(result, segments="better")[0].endswith("but 1 has no row.")


def test_a_loss_whose_verdict_is_held_back_does_not_pass(make):
    understated = (Note("Tilted.", "one_class_folds"),)
    whole = make.comparison()
    lost, unsure = (make.leading((-2, -3, h), notes=understated) for h in (-1, 1))
    replace(whole, segment_results=(("a", unsure),)).require(segments="not_worse")
    (line,) = unmet(
        replace(whole, segment_results=(("a", lost),)), segments="not_worse"
    )
    assert line.endswith("Tilted.")


def test_an_understated_loss_to_a_weaker_baseline_does_not_pass(make):
    understated = (Note("Tilted.", "one_class_folds"),)
    lost = make.leading((-3, -7, 1), (-2, -3, -1), notes=understated)
    result = replace(make.comparison(), segment_results=(("a", lost),))
    assert unmet(result, segments="not_worse")[0].endswith("Tilted.")


def test_a_worse_verdict_fails_whatever_names_go_with_it(make):
    lost = make.leading((-3, -4, -2), verdict="worse", worse_than=("renamed",))
    result = replace(make.comparison(), segment_results=(("a", lost),))
    assert len(unmet(result, segments="not_worse")) == 1


def with_a_hidden_loss(**options):
    """Return a comparison, and the west's leads over each rival, row by row.

    In the west, the model's errors are a little larger than production's, row for row.
    An unrelated rival is just ahead of both.
    """
    y, error, other = np.random.default_rng(1).normal(size=(3, 1200))
    west = np.arange(1200) < 200
    new = np.where(west, 1.05, 0.5) * error
    other *= 0.99 * np.abs(error[west]).mean() / np.abs(other[west]).mean()
    comparison = compare_predictions(
        y,
        y + new,
        baselines={"production": y + error, "other": y + other},
        scoring=MAE,
        segments=np.where(west, "west", "east"),
        random_state=0,
        **options,
    )
    return comparison, [(np.abs(rival) - np.abs(new))[west] for rival in (error, other)]


def test_a_noisy_leader_does_not_hide_a_loss_in_a_segment():
    comparison, (over_production, over_other) = with_a_hidden_loss()
    assert over_other.mean() < over_production.mean() < 0
    assert stats.ttest_1samp(over_production, 0).pvalue < 1e-9
    assert stats.ttest_1samp(over_other, 0).pvalue > 0.2

    west = comparison.segments["west"]
    assert (west.verdict, west.baseline_name) == ("inconclusive", "other")
    assert west.results[0].worse_than == ("production",)
    assert comparison.results[0].worse_than == ()
    assert comparison.worse_segments == ("west",)
    (line,) = unmet(comparison, segments="not_worse")
    assert "in west" in line and "over production" in line and "over other" not in line


@pytest.mark.parametrize("options", [{"margin": 0.1}, {"rule": "overlap"}])
def test_a_loss_follows_the_margin_and_the_rule(options):
    comparison = with_a_hidden_loss(**options)[0]
    assert comparison.segments["west"].differences["production"].high < 0
    assert comparison.require(segments="not_worse").worse_segments == ()


@pytest.mark.filterwarnings("ignore::sklearn_baseline.exceptions.WeakEvidenceWarning")
def test_a_withheld_verdict_records_no_loss():
    comparison = with_a_hidden_loss(method="percentile", n_resamples=50)[0]
    assert comparison.segments["west"].notes[0].code == "too_few_resamples"
    assert comparison.worse_segments == ()


@pytest.mark.parametrize("options", [{}, {"margin": 0.1}, {"rule": "overlap"}])
def test_the_losses_are_recovered_from_json_that_lacks_them(options):
    comparison = with_a_hidden_loss(**options)[0]

    def as_version_2(record):
        for fields in _ADDED_IN_3.values():
            for field in fields:
                record.pop(field, None)
        return record

    data = json.loads(comparison.to_json(), object_hook=as_version_2)
    assert Comparison.from_json(json.dumps(data | {"version": 2})) == comparison


@pytest.mark.parametrize(
    "code", ["rows_in_both_sets", "groups_in_both_sets", "trained_on_future"]
)
def test_a_leak_fails_unless_it_is_allowed(make, code):
    result = make.comparison(notes=(Note("Leaked.", code),))
    (line,) = unmet(result)
    assert "Leaked." in line and f"pass allow=['{code}']" in line
    for allow in (code, [code], {code}, iter([code])):
        assert result.require(allow=allow) is result


def test_allowing_one_leak_allows_nothing_else(make):
    notes = (Note("A.", "groups_in_both_sets"), Note("B.", "trained_on_future"))
    (line,) = unmet(make.comparison(notes=notes), allow=["groups_in_both_sets"])
    assert "allow=['groups_in_both_sets', 'trained_on_future']" in line
    tied = make.leading((0, -1, 1), notes=notes)
    (line,) = unmet(tied, allow=[note.code for note in notes])
    assert "must be better" in line


@pytest.mark.filterwarnings("ignore::sklearn_baseline.exceptions.WeakEvidenceWarning")
def test_real_leaks_fail_the_gate():
    X = np.random.default_rng(0).normal(size=(400, 2))
    y = X[:, 0] + X[:, 1] / 4
    X = X[:, :1]
    groups = np.arange(400) % 50
    options = {"cv": KFold(3), "n_resamples": 199, "random_state": 0}
    comparator = BaselineComparator(LinearRegression(), **options)
    ranking = compare_models({"a": LinearRegression()}, X, y, groups=groups, **options)
    for comparison, code in [
        (comparator.fit(X, y).compare(X, y), "rows_in_both_sets"),
        (comparator.fit(X, y, groups=groups).comparison_, "groups_in_both_sets"),
        (comparator.fit(X, y, periods=np.arange(400)).comparison_, "trained_on_future"),
        (ranking["a"], "groups_in_both_sets"),
    ]:
        assert code in unmet(comparison)[0]
        comparison.require(allow=[code])


@pytest.mark.parametrize(
    "code", ["rival_uninformative", "seed_luck", "repeated_rows", "index_order_differs"]
)
def test_a_doubt_is_shown_whether_or_not_the_gate_passes(make, code):
    notes = (Note("Doubtful.", code), Note("Harmless.", "buckets"))
    with pytest.warns(WeakEvidenceWarning) as caught:
        make.comparison(notes=notes).require()
    assert [str(warning.message) for warning in caught] == [f"({MAE}) Doubtful."]
    assert caught[0].filename == __file__
    (line,) = unmet(make.leading((0, -1, 1), notes=notes))
    assert line.endswith(f"\nNote: ({MAE}) Doubtful.")


@pytest.mark.filterwarnings("error")
def test_a_doubt_is_shown_only_where_something_is_required(make):
    doubtful = make.comparison(metric="r2", notes=(Note("Luck.", "seed_luck"),))
    plain = make.comparison(metric="r2")
    both = replace(plain, results=make.comparison().results + doubtful.results)
    both.require({MAE: "better"})

    misaligned = make.comparison(
        metric="r2", notes=(Note("Odd.", "rival_uninformative"),)
    )
    both = replace(plain, results=make.comparison().results + misaligned.results)
    with pytest.warns(WeakEvidenceWarning, match=r"^\(r2\) Odd.$"):
        both.require({MAE: "better"})


def test_segments_that_are_too_small_share_a_line():
    segments = np.minimum(np.arange(200) // 2, 3)
    comparison, _ = errors(200, segments=segments, margin=1)
    with pytest.raises(
        AssertionError, match=r"in 0 \(2 rows\), 1 \(2 rows\), 2 \(2 rows\)"
    ):
        comparison.require("non_inferior", segments="not_worse")


def test_groups_that_only_fit_was_given_are_shown():
    X = np.random.default_rng(0).normal(size=(200, 1))
    comparator = BaselineComparator(LinearRegression(), cv="skip")
    comparator.fit(X[:100], X[:100, 0], groups=np.arange(100) // 2)
    with pytest.warns(WeakEvidenceWarning, match="fitted with groups"):
        comparison = comparator.compare(X[100:], X[100:, 0])
    with pytest.warns(WeakEvidenceWarning, match="fitted with groups"):
        comparison.require()


def errors(n_rows=4000, **options):
    """Return a comparison, and each row's lead over the rival."""
    y, new, old = np.random.default_rng(0).normal(size=(3, n_rows))
    options = {"baselines": {"old": y + old}, "scoring": MAE} | options
    comparison = compare_predictions(y, y + new, random_state=0, **options)
    return comparison, np.abs(old) - np.abs(new)


@pytest.mark.parametrize("margin", [1e308, math.inf, {MAE: 10**400}])
def test_a_vast_margin_is_refused_as_such(margin):
    with pytest.raises(ValueError, match="is too large"):
        errors(50, margin=margin)


def test_the_overlap_rule_is_stricter_for_non_inferiority_too():
    paired = errors()[0]
    gap = paired.model.low - paired.baseline.high
    margin = -(gap + paired.difference.low) / 2
    assert errors(margin=margin)[0].non_inferior
    strict = errors(margin=margin, rule="overlap")[0]
    assert not strict.non_inferior
    assert "the rule puts the lower end at" in unmet(strict, "non_inferior")[0]
    assert strict.rows_needed(0.1) > 1.4 * errors(margin=margin)[0].rows_needed(0.1)


@pytest.mark.parametrize(
    ("difference", "power", "options"),
    [
        (0.02, 0.8, {}),
        (-0.02, 0.8, {}),
        (0.03, 0.95, {"margin": 0.01}),
        (0.02, 0.5, {"confidence_level": 0.8}),
    ],
)
def test_rows_needed_is_the_textbook_size_on_many_rows(difference, power, options):
    comparison, leads = errors(**options)
    z = stats.norm.ppf([(1 + options.get("confidence_level", 0.95)) / 2, power]).sum()
    textbook = (z * leads.std() / (abs(difference) - comparison.margin)) ** 2
    needed = comparison.rows_needed(difference, power=power)
    assert type(needed) is int and needed == pytest.approx(textbook, rel=0.1)


def test_the_detectable_difference_needs_exactly_these_rows():
    comparison = errors(300, margin=0.02)[0]
    least = comparison.results[0].detectable_difference
    assert comparison.rows_needed(least) in (300, 301)
    assert f"true difference of about {least:.2f} or" in " ".join(
        str(comparison).split()
    )


def test_rows_needed_defaults_to_the_observed_difference():
    comparison = errors(300)[0]
    assert comparison.rows_needed() == comparison.rows_needed(
        comparison.difference.estimate
    )


def test_rows_needed_is_enough_for_a_verdict_however_large_the_difference():
    comparison = compare_predictions(
        np.arange(2000) < 40, y_score=-np.arange(2000.0), random_state=0
    )
    assert comparison.rows_needed() * 40 / 2000 >= 10


def test_a_noisy_second_baseline_asks_for_more_rows(make):
    known = {"n_rows": 1000, "tail": 0.025, "effective_size": 1000.0}
    alone = make.leading((1, -1, 3), **known)
    # Its lead is 2 where the first is 1, and its interval is 4 times as wide.
    with_another = make.leading((1, -1, 3), (2, -6, 10), **known)
    assert with_another.rows_needed() == pytest.approx(
        4 * alone.rows_needed(), rel=1e-3
    )


def test_rows_needed_allows_for_a_correction(make):
    known = {"n_rows": 100, "effective_size": 100.0}
    for tail, z in [(0.025, 1.95996), (0.001, 3.09023)]:  # a standard error of 1
        needed = make.leading((0, -z, z), tail=tail, **known).rows_needed(0.1)
        assert needed == pytest.approx(100 * ((z + 0.84162) / 0.1) ** 2, rel=1e-4)


@pytest.mark.parametrize(
    ("args", "options", "message"),
    [
        ([0.5], {}, "inside the margin of 0.5"),
        ([-0.1], {}, "inside the margin"),
        ([], {}, "The observed difference of"),
        ([math.nan], {}, "must be a number"),
        (["1"], {}, "must be a number"),
        ([1], {"power": 80}, "such as 0.8"),
        ([1], {"power": 0.01}, "such as 0.8"),
    ],
)
def test_rows_needed_refuses_a_question_without_an_answer(args, options, message):
    with pytest.raises(ValueError, match=message):
        errors(50, margin=0.5, n_resamples=99)[0].rows_needed(*args, **options)


def test_rows_needed_refuses_rows_that_say_nothing(make):
    y = np.arange(60) % 2
    same = {"baselines": {"old": y + 0.5}, "scoring": MAE}
    for comparison, message in [
        (make.comparison(notes=WITHHELD), "Too few"),
        (compare_predictions(y, 1 - y, scoring="recall"), "No model can beat always 1"),
        (compare_predictions(y * 1.0, y + 0.5, **same), "does not vary"),
    ]:
        with pytest.raises(ValueError, match=message):
            comparison.rows_needed(0.1)
        assert math.isnan(comparison.results[0].detectable_difference)


def test_a_rival_that_is_perfect_on_few_rows_may_yet_be_beaten(make):
    known = {"n_rows": 60, "tail": 0.025, "effective_size": 60.0}
    result = make.leading(
        (-1, -3, 1), notes=(Note("So.", "perfect_baseline"),), **known
    )
    assert result.rows_needed(1) > 60 and "No model can" not in str(result)


def test_an_undefined_lead_fails_with_its_figures(make):
    assert "undefined" in unmet(make.leading(Interval(math.nan, math.nan, math.nan)))[0]


def test_a_loss_that_no_condition_covers_is_shown():
    comparison = with_a_hidden_loss()[0]
    (note,) = [n for n in comparison.check().notes if n.code == "parts_not_gated"]
    assert "west" in note
    codes = {note.code for note in comparison.check(segments="not_worse").notes}
    assert "parts_not_gated" not in codes


def test_a_margin_in_points_gets_a_warning():
    y = [0, 1] * 50
    with pytest.warns(WeakEvidenceWarning, match="spans the whole range"):
        comparison = compare_predictions(y, y[::-1], margin=2)
    assert "margin_too_large" in {note.code for note in comparison.check().notes}


def test_named_columns_that_were_averaged_are_shown():
    table = pytest.importorskip("pandas").DataFrame({"new": [1, 0] * 20, "old": 1})
    gate = compare_scores(table, baselines=0.25).check()
    assert [note.code for note in gate.notes] == ["columns_averaged"]
