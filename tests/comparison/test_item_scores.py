"""Verdicts from scores of items, against textbook tests and against accuracy."""

import pickle
import re

import numpy as np
import pytest
from scipy import stats

from sklearn_baseline import (
    Comparison,
    Ranking,
    compare_predictions,
    compare_scores,
    rank_scores,
)

SEEDED = {"n_resamples": 999, "random_state": 0}
rng = np.random.default_rng(0)
EASE = rng.normal(size=200)
NEW = EASE + rng.normal(size=200) + 0.4
OLD = EASE + rng.normal(size=200)
WEIGHTS = rng.uniform(0.5, 2, size=200)
ITEMS = np.arange(200)


def codes(comparison):
    return [note.code for note in comparison.notes]


def test_continuous_scores_agree_with_the_paired_t_test():
    comparison = compare_scores(NEW, baselines=OLD, n_resamples=9999, random_state=0)
    low, high = stats.ttest_rel(NEW, OLD).confidence_interval()
    assert comparison.difference.estimate == pytest.approx(np.mean(NEW - OLD))
    _, *ends = comparison.difference
    assert ends == pytest.approx([low, high], abs=0.06 * (high - low))


@pytest.mark.parametrize(
    ("wins", "losses"), [(4, 0), (5, 0), (6, 0), (7, 1), (8, 1), (14, 5), (20, 5)]
)
def test_passes_and_failures_agree_with_mcnemars_exact_test(wins, losses):
    new = [1] * wins + [0] * losses + [1, 0] * 50
    old = [0] * wins + [1] * losses + [1, 0] * 50
    exact = stats.binomtest(wins, wins + losses, alternative="greater")
    comparison = compare_scores(new, baselines=old, **SEEDED)
    assert comparison.beats_baseline == (exact.pvalue < 0.025)


@pytest.mark.parametrize(
    "options", [{}, {"sample_weight": WEIGHTS}, {"groups": ITEMS // 4}]
)
@pytest.mark.parametrize("rival", [OLD, NEW - 0.05, NEW])
def test_hits_get_the_result_of_accuracy(rival, options):
    y = ITEMS % 2
    new, old = NEW > -1, rival > -1
    expected = compare_predictions(
        y,
        np.where(new, y, 1 - y),
        baselines={"old": np.where(old, y, 1 - y)},
        scoring="accuracy",
        **options,
        **SEEDED,
    )
    comparison = compare_scores(new, baselines={"old": old}, **options, **SEEDED)
    assert comparison.verdict == expected.verdict
    for figure in ("model", "difference", "skill"):
        ours, theirs = getattr(comparison, figure), getattr(expected, figure)
        assert tuple(ours) == pytest.approx(tuple(theirs))


def test_a_flawless_system_gets_wilsons_interval():
    comparison = compare_scores([True] * 20, baselines=0.9, **SEEDED)
    wilson = stats.binomtest(20, 20).proportion_ci(method="wilson")
    assert comparison.model.low == pytest.approx(wilson.low)
    assert comparison.verdict == "inconclusive"


def test_a_few_equal_ratings_do_not_show_equivalence():
    ratings = [2, 3, 4, 5] * 5
    comparison = compare_scores(
        ratings, baselines=ratings, bounds=(1, 5), margin=0.1, **SEEDED
    )
    assert comparison.verdict == "inconclusive"


def test_repeats_of_an_item_are_one_unit():
    once = compare_scores(NEW > 0, baselines=OLD > 0, **SEEDED)
    repeats = np.column_stack([NEW > 0] * 8)
    assert compare_scores(repeats, baselines=OLD > 0, **SEEDED) == once

    varied = np.column_stack([NEW, EASE])
    by_means = compare_scores(varied.mean(axis=1), baselines=OLD, **SEEDED)
    assert compare_scores(varied, baselines=OLD, **SEEDED) == by_means


def test_a_number_has_no_error_in_any_segment():
    comparison = compare_scores(
        NEW, baselines=0.1, sample_weight=WEIGHTS, segments=ITEMS % 2, **SEEDED
    )
    assert comparison.model.estimate == pytest.approx(np.average(NEW, weights=WEIGHTS))
    shifted = np.subtract(tuple(comparison.model), 0.1)
    assert tuple(comparison.difference) == pytest.approx(shifted)
    for part in (comparison, *comparison.segments.values()):
        assert tuple(part.results[0].strongest.score) == (0.1, 0.1, 0.1)
        assert part.results[0].rivals == ()


def test_bounds_give_limits_and_skill():
    ratings = [5] * 28 + [4] * 2
    bounded = compare_scores(ratings, baselines=3, bounds=(1, 5), **SEEDED)
    assert bounded.skill.estimate == pytest.approx((np.mean(ratings) - 3) / 2)
    assert bounded.model.high <= 5
    assert not bounded.notes
    assert codes(compare_scores(ratings, baselines=3, **SEEDED)) == ["skill_undefined"]


@pytest.mark.parametrize("bounds", [None, (1, 0), (0, 1)])
def test_a_loss_mirrors_a_score(bounds):
    score = compare_scores(NEW > 0, baselines=OLD > 0, **SEEDED)
    loss = compare_scores(
        NEW <= 0, baselines=OLD <= 0, greater_is_better=False, bounds=bounds, **SEEDED
    )
    assert loss.model.estimate == pytest.approx(-np.mean(NEW <= 0))
    assert tuple(loss.difference) == pytest.approx(tuple(score.difference))
    assert tuple(loss.skill) == pytest.approx(tuple(score.skill))
    assert "mean loss (lower is better)" in str(loss)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sample_weight": WEIGHTS * (ITEMS % 3 > 0), "segments": ITEMS % 3},
        {"groups": ITEMS // 20},
        {"periods": ITEMS // 2},
        {"periods": ITEMS // 2, "groups": ITEMS % 2},
        {"resampling": "blocks"},
        {"block_size": 5},
        {"rule": "overlap", "method": "bca", "margin": {"mean_score": 0.01}},
    ],
)
def test_reports_speak_of_items_and_survive_storage(options):
    scores = {"new": NEW > 0, "same": np.ones(200)}
    baselines = {"old": OLD > 0, "chance": 0.25}
    ranking = rank_scores(scores, baselines=baselines, **options, **SEEDED)
    for result in (ranking, *ranking.comparisons):
        foreign = r"\b(rows?|class(es)?|target|held.out|predictions?|previous)\b"
        assert not re.search(foreign, str(result), re.IGNORECASE)
    assert Ranking.from_json(ranking.to_json()) == ranking
    assert Comparison.from_json(ranking["new"].to_json()) == ranking["new"]
    assert pickle.loads(pickle.dumps(ranking)) == ranking


def test_periods_widen_the_interval_of_lasting_differences():
    lasting = np.repeat(NEW[:20], 10)
    plain = compare_scores(lasting, baselines=0, **SEEDED).difference
    ordered = compare_scores(lasting, baselines=0, periods=ITEMS, **SEEDED).difference
    assert ordered.high - ordered.low > 2 * (plain.high - plain.low)


def test_the_gate_names_a_worse_segment():
    harmed = np.where(ITEMS < 50, OLD - 1, OLD + 1) + EASE / 10
    topic = np.where(ITEMS < 50, "law", "maths")
    comparison = compare_scores(harmed, baselines=OLD, segments=topic, **SEEDED)
    comparison.require("better")
    with pytest.raises(Exception, match=r"law.*50 items"):
        comparison.require("better", segments="not_worse")


@pytest.mark.parametrize("baselines", [OLD, 0.0])
def test_a_worse_slice_is_found_and_reaches_the_gate(baselines):
    is_law = ITEMS % 3 == 0
    harmed = NEW - 4 * is_law
    slices = {"topic": np.where(is_law, "law", "maths"), "length": WEIGHTS}
    comparison = compare_scores(harmed, baselines=baselines, slices=slices, **SEEDED)
    assert comparison.worse_slices[0] == "topic=law"
    gate = comparison.check("better", segments="not_worse")
    assert any(each.segment == "topic=law" for each in gate.conditions)
    for result in (comparison, gate):
        assert not re.search(r"\brows?\b", str(result), re.IGNORECASE)


def test_a_ranking_allows_for_its_systems():
    scores = {"old": OLD, "new": NEW, "twin": NEW[::-1] - 0.01}
    ranking = rank_scores(scores, baselines=0, n_candidates=5, **SEEDED)
    assert ranking.tied_with_best == ("new", "twin")
    assert ranking["new"].results[0].tail < 0.025 / 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scores": [1, None, 0]}, r"lacks a score for 1 item.*positions \[1\]"),
        ({"scores": [[1, 0], [1, 1], [np.nan, 1]]}, r"positions \[2\]"),
        ({"scores": [1, np.inf, 0]}, "infinite"),
        ({"scores": [[1, 0], [1], [0]]}, "unequal numbers of repeats"),
        ({"scores": ["1", "0", "1"]}, "not a number"),
        ({"scores": {"q1": 1}}, "one number for each item"),
        ({"scores": []}, "shape"),
        ({"baselines": {"old": [1, 0]}}, r"baselines\['old'\] has 2 items"),
        ({"groups": [1, 0]}, "groups has 2 items"),
        ({"baselines": "auto"}, "needs a truth"),
        ({"baselines": {}}, "empty"),
        ({"baselines": 25}, "from 0 to 1"),
        ({"baselines": np.nan}, "finite"),
        ({"baselines": {"the model": 0.5}}, "its own name"),
        ({"bounds": (1, 5)}, r"outside bounds.*positions \[1\]"),
        ({"bounds": (1, 0)}, "greater_is_better=False"),
        ({"bounds": (0, np.nan)}, "two different numbers"),
        ({"greater_is_better": "no"}, "True, or False"),
        ({"resampling": "stratified"}, "needs classes"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        compare_scores(**{"scores": [1, 0, 1], "baselines": 0.5} | arguments)


def test_errors_name_the_items_of_a_frame():
    pd = pytest.importorskip("pandas")
    new = pd.Series(NEW, index=[f"q{item}" for item in ITEMS])
    swapped = new.iloc[[1, 0, *range(2, 200)]]
    with pytest.raises(ValueError, match=r"1 item\(s\): \['q7'\]"):
        compare_scores(new.astype("Float64").mask(ITEMS == 7), baselines=0)
    with pytest.raises(ValueError, match=r"lacks 1 item\(s\), \['q3'\]"):
        compare_scores(new, baselines=new.drop("q3"))
    with pytest.raises(ValueError, match=r"other places, \['q0', 'q1'\]"):
        rank_scores({"a": new, "b": swapped}, baselines=0)
    with pytest.raises(ValueError, match="index of segments"):
        compare_scores(new, baselines=0, segments={"sign": swapped > 0})


def test_frames_are_never_averaged_or_counted_in_doubt():
    pd = pytest.importorskip("pandas")
    systems = pd.DataFrame({"new": NEW, "old": OLD})
    assert rank_scores(systems, baselines=0, **SEEDED).best == "new"
    with pytest.raises(ValueError, match="may be systems or repeats"):
        compare_scores(EASE, baselines=systems)

    long = pd.concat([systems["new"], systems["old"]])
    with pytest.raises(ValueError, match="pass the index as groups="):
        compare_scores(long, baselines=0)
    grouped = compare_scores(long, baselines=0, groups=long.index, **SEEDED)
    wide = compare_scores(systems, baselines=0, **SEEDED)
    assert tuple(grouped.difference) == pytest.approx(tuple(wide.difference))
