"""Several thresholds of a net benefit: one family, one answer and one picture."""

import re

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression

from sklearn_baseline import (
    Comparison,
    NetBenefit,
    compare_features,
    compare_predictions,
    rank_predictions,
)
from sklearn_baseline.exceptions import RequirementError, WeakEvidenceWarning

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1500, 2))
RISK = expit(1.5 * X[:, 0] - 1)
Y = RNG.random(1500) < RISK
TOO_HIGH = expit(1.5 * X[:, 0] + 1)
THRESHOLDS = np.arange(2, 17) / 20
QUICK = {"n_resamples": 300, "random_state": 0}


def on_curve(thresholds, y=Y, risk=RISK, **options):
    scoring = NetBenefit(thresholds)
    return compare_predictions(y, y_score=risk, scoring=scoring, **QUICK | options)


@pytest.fixture(scope="module")
def mixed():
    """A model that helps at low thresholds, and harms at high ones."""
    return on_curve(np.roll(THRESHOLDS, -4), risk=TOO_HIGH)


def words(report):
    return " ".join(str(report).split())


def test_the_first_threshold_never_gives_the_verdict_of_the_curve(mixed):
    assert mixed["net_benefit@0.3"].verdict == mixed.results[0].verdict == "better"
    assert (mixed.verdict, mixed.beats_baseline) == ("inconclusive", False)
    assert mixed.p_value == 1
    assert mixed.difference == mixed["net_benefit@0.3"].difference
    with pytest.raises(RequirementError, match=r"net_benefit at .* must be better"):
        mixed.require({"net_benefit": "better"})
    assert mixed.check({"net_benefit@0.3": "better"}).passed
    assert on_curve([0.3, 0.4]).verdict == "better"


def test_the_report_gives_the_ranges_of_the_frame(mixed):
    frame = mixed.to_frame()
    better = frame.loc[frame["verdict"] == "better", "threshold"]
    worse = frame.loc[frame["verdict"] == "worse", "threshold"]
    assert f"benefit at {better.min()} to {better.max()}: {len(better)} of" in words(
        mixed
    )
    assert f"worse than treat none at {worse.min()} to {worse.max()}." in words(mixed)
    assert len(str(mixed).splitlines()) < 35
    assert len(str(mixed.check()).splitlines()) < 25
    assert mixed.to_html().count("<svg") == 2  # with the reliability plot


def test_a_win_over_a_rule_alone_says_if_treating_none_is_better_still():
    y = np.arange(1000) % 10 == 0
    options = {"scoring": NetBenefit(0.5), "n_resamples": 200, "random_state": 0}
    risk = np.where(np.arange(1000) < 300, 0.6, 0.1)
    baselines = {"rule": np.ones(1000, dtype=bool)}
    comparison = compare_predictions(y, y_score=risk, baselines=baselines, **options)
    assert comparison.verdict == "better"
    assert "Treating none has a higher" in words(comparison.check())
    sound = compare_predictions(y, y_score=y * 0.9, baselines=baselines, **options)
    assert "policy_scores_higher" not in [note.code for note in sound.notes]


def test_a_note_that_each_threshold_words_anew_takes_one_line():
    with pytest.warns(WeakEvidenceWarning):
        comparison = on_curve(THRESHOLDS, y=np.zeros_like(Y))
    assert words(comparison).count("already has a perfect") == 1
    assert "Likewise at 0.15 to 0.8." in words(comparison)


def test_a_ranking_tells_of_a_segment_that_loses_at_a_later_threshold():
    scoring = NetBenefit([0.2, 0.7])
    ranking = rank_predictions(
        Y, {"a": TOO_HIGH}, scoring=scoring, segments=X[:, 1] > 0, **QUICK
    )
    assert not ranking["a"]["net_benefit@0.2"].worse_segments
    assert "(a in 2 of 2, against treat none)" in words(ranking)


def test_thresholds_count_as_the_tests_that_they_amount_to():
    def n_tests(comparison):
        return 0.025 / comparison.results[0].tail

    assert n_tests(on_curve(0.3)) == pytest.approx(1)
    assert n_tests(on_curve(0.3 + 1e-9 * np.arange(5))) == pytest.approx(1, abs=0.01)
    assert 3 < n_tests(on_curve(THRESHOLDS)) < 13

    # At each threshold a rival differs on other rows, so the five are independent.
    thresholds = [0.1, 0.3, 0.5, 0.7, 0.9]
    risk = RNG.choice(thresholds, len(Y))
    apart = on_curve(thresholds, risk=risk + 0.01, baselines={"old": risk - 0.01})
    assert n_tests(apart) == pytest.approx(5, rel=0.1)
    halves = on_curve(
        thresholds,
        risk=risk + 0.01,
        baselines={"old": risk - 0.01},
        segments=X[:, 1] > 0,
    )
    for segment in halves.segments.values():
        assert n_tests(segment) == pytest.approx(10, rel=0.1)


def test_a_threshold_has_the_same_resamples_alone_and_on_a_curve():
    groups = np.arange(len(Y)) // 3
    options = {"groups": groups, "folds": groups % 4, "sample_weight": 1 + groups % 2}
    alone = on_curve(0.4, **options).results[0]
    among = on_curve([0.2, 0.4], **options).results[1]
    assert among.distribution == pytest.approx(alone.distribution)
    assert among.strongest.difference.low < alone.strongest.difference.low


@pytest.mark.parametrize("n_spared", [30, 70, 75, 200])
@pytest.mark.parametrize("n_missed", [0, 3])
def test_sparing_rows_wins_only_where_the_exact_binomial_test_agrees(
    n_spared, n_missed
):
    y = np.r_[np.arange(n_spared) < n_missed, np.arange(400) % 2 == 0]
    risk = np.r_[np.full(n_spared, 0.01), np.full(400, 0.5)]
    exact = binomtest(n_missed, n_spared, 0.05, alternative="less").pvalue
    verdict = on_curve(0.05, y, risk).verdict
    if exact >= 0.025:
        assert verdict == "inconclusive"
    elif exact < 0.001:
        assert verdict == "better"


def test_copies_of_a_row_in_its_group_are_no_more_evidence():
    y = np.r_[np.zeros(30, bool), np.arange(200) % 2 == 0].repeat(5)
    risk = np.r_[np.full(30, 0.01), np.full(200, 0.5)].repeat(5)
    assert on_curve(0.05, y, risk).verdict == "better"
    grouped = on_curve(0.05, y, risk, groups=np.arange(len(y)) // 5)
    assert grouped.verdict == "inconclusive"


def test_agreeing_on_every_row_leaves_an_interval():
    comparison = on_curve(0.2, baselines={"same": RISK})
    wilson = binomtest(0, len(Y)).proportion_ci(method="wilson").high
    assert tuple(comparison.difference) == pytest.approx((0, -wilson, wilson))
    assert comparison.verdict == "inconclusive"


def test_a_curves_key_gives_each_threshold_its_margin_and_floor():
    comparison = on_curve(
        [0.3, 0.4], margin={"net_benefit@0.4": 0.5, "net_benefit": 0.01}
    )
    assert [result.margin for result in comparison.results] == [0.01, 0.5]
    assert comparison["net_benefit"] == comparison
    between = np.mean([result.model.low for result in comparison.results])
    gate = comparison.check({}, at_least={"net_benefit": between})
    assert [(each.metric, each.passed) for each in gate.conditions] == [
        ("net_benefit@0.4", False),
        ("net_benefit@0.3", True),
    ]


def test_only_a_misaligned_rule_is_called_uninformative():
    def codes(rule):
        comparison = on_curve(0.1, baselines={"rule": rule})
        return [note.code for note in comparison.notes]

    rule = RISK > 0.5  # sound, though worse than treating all at this threshold
    assert "rival_uninformative" not in codes(rule)
    assert "rival_uninformative" in codes(rule[::-1])


def test_segments_and_slices_are_judged_at_every_threshold():
    is_harmed = X[:, 1] > 0.7
    risk = np.where(is_harmed, 1 - RISK, RISK)
    columns = {"harmed": is_harmed}
    comparison = on_curve(THRESHOLDS[:8], risk=risk, segments=columns, slices=columns)
    assert comparison.worse_segments == comparison.worse_slices == ("harmed=True",)
    assert comparison.slices["harmed=True"].comparison.metrics == comparison.metrics
    assert "worse in 1 of 2 segments (harmed=True" in words(comparison)
    assert Comparison.from_json(comparison.to_json()) == comparison


def test_a_ranking_warns_that_one_threshold_orders_it():
    models = {"low": np.minimum(RISK, 0.3), "high": np.where(RISK < 0.4, 0.4, RISK)}
    with pytest.warns(WeakEvidenceWarning, match="first threshold, 0.2"):
        ranking = rank_predictions(
            Y, models, scoring=NetBenefit([0.2, 0.6]), segments=X[:, 1] > 0, **QUICK
        )
    assert ranking.best == "low"
    assert ranking.beating_baseline == ()
    assert re.search(r"high +0\.6 +none +0\.6\n", str(ranking))


def test_a_feature_is_useful_if_it_gains_at_any_threshold():
    scoring = NetBenefit([0.001, 0.3])
    features = compare_features(LogisticRegression(), X, Y, scoring=scoring, **QUICK)
    assert features["x0"].results[0].verdict == "inconclusive"
    assert features.useful == ("x0",)
    assert "at one or more of 2 thresholds: x0." in words(features)


def test_the_plot_is_clipped_and_comes_from_json_too(mixed):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    ax = Comparison.from_json(mixed.to_json()).plot(figure.subplots(), kind="decision")
    lines = [line.get_xydata() for line in ax.lines]
    for threshold in (0.1, 0.3):
        gains = np.where(Y, 1, -threshold / (1 - threshold))
        for is_treated in (threshold <= TOO_HIGH, True, False):
            point = [threshold, np.mean(gains * is_treated)]
            assert any(np.isclose(line, point).all(axis=1).any() for line in lines)
    low, high = ax.get_ylim()
    assert -0.1 < low < 0 < high < 0.4  # "treat all" falls below -2
    assert min(line[:, 1].min() for line in lines) >= low
    assert len(ax.collections) == 1  # the model's band

    with pytest.raises(ValueError, match="NetBenefit"):
        compare_predictions(Y, Y, **QUICK).plot(kind="decision")
