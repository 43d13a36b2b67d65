"""What a printed result says, and its tidy frame."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import mean_absolute_error

from sklearn_baseline import Interval, Note, Ranking, compare_predictions
from sklearn_baseline._results._ranking import plain_params

NAN = Interval(math.nan, math.nan, math.nan)
SCORES = "MAE 43.1 against 65.0 for the median."


def answer(result):
    return " ".join(str(result).partition("\n\n")[0].split())


def prose(result):
    return " ".join(str(result).split())


def test_a_comparison_prints_its_answer_first(make):
    expected = """\
Ridge beats the baseline: MAE 43.1 against 65.0 for the median.

MAE (lower is better)  Loss  95% interval  Model lower by  95% interval
---------------------  ----  ------------  --------------  ------------
Ridge                  43.1  [38.9, 47.5]
median = 140.5         65.0  [59.3, 70.9]            21.9  [16.1, 27.6]
mean = 152.1           65.8  [60.2, 71.3]            22.7  [16.7, 28.4]
Verdict: better (one-sided p < 0.0005). Skill: 0.337 [0.260, 0.410].

Scored out of fold on 1,442 rows (5 splits by KFold); calibrated intervals from 2,000
resamples of rows; seed 7.
Note: Take care."""
    result = make.comparison(notes=("Take care.",))
    assert str(result) == repr(result) == expected


def test_a_ranking_prints_its_answer_first(make):
    expected = """\
Ridge ranks first (MAE 43.1 against 65.0 for the median), tied with 1 other; 2 of 3
models beat the baseline.

MAE (lower is better)  Loss  95% interval  Behind  Lower by  95% interval  Verdict
---------------------  ----  ------------  ------  --------  ------------  ------------
Ridge *                43.1  [38.9, 47.5]              21.9  [16.1, 27.6]  better
Forest *               53.1  [48.9, 57.5]    10.0      11.9  [6.1, 17.6]   better
Tree                   63.1  [58.9, 67.5]    20.0       1.9  [-3.9, 7.6]   inconclusive
median = 140.5         65.0  [59.3, 70.9]                                  (baseline)
mean = 152.1           65.8  [60.2, 71.3]                                  (baseline)
"""
    ranking = make.ranking(errors=(("SVR", "ValueError: no\nNaN"),))
    assert str(make.ranking()).startswith(expected)
    assert "the winner's MAE is about 44.3." in prose(ranking)
    assert "SVR failed: ValueError: no NaN" in prose(ranking)


@pytest.mark.parametrize(
    ("verdict", "margin", "claim"),
    [
        ("better", 2.5, "beats the baseline by more than the margin of 2.5"),
        ("worse", 0.0, "is worse than the baseline"),
        ("worse", 2.0, "is worse than the baseline by more than the margin of 2"),
        ("equivalent", 0.0, "is equivalent to the baseline"),
        ("equivalent", 30.0, "is equivalent to the baseline, within the margin of 30"),
        ("inconclusive", 0.0, "is not shown to beat the baseline"),
    ],
)
def test_every_verdict_has_its_sentence(make, verdict, margin, claim):
    result = make.comparison("the model", verdict=verdict, margin=margin)
    assert answer(result) == f"The model {claim}: {SCORES}"


def test_a_ranking_claims_nothing_of_models_that_it_did_not_rank(make):
    for changes in ({"n_candidates": 50}, {"errors": (("SVR", "no"),)}):
        assert "the only ranked model" in answer(make.ranking(("a",), **changes))
        sentence = answer(make.ranking(tied_with_best=("Ridge",), **changes))
        assert "rest of those ranked; 2 of 3 ranked models beat" in sentence
    assert "is about 44.3" in prose(make.ranking(("a",), n_candidates=50))


def test_a_ranking_says_which_model_and_which_metric_beat_the_baseline(make):
    unsure, sure = make.comparison("a", verdict="inconclusive"), make.comparison("b")
    ranking = make.ranking(("a", "b"), comparisons=(unsure, sure))
    assert answer(ranking).endswith("the baseline, but the first is not shown to.")
    other = replace(sure.results[0], metric="r2", label="R²")
    both = replace(unsure, results=(*unsure.results, other))
    ranking = make.ranking(("a",), comparisons=(both,))
    assert answer(ranking).startswith("No model is shown to beat the baseline on MAE;")


def test_a_ranking_without_a_winner_says_so_first(make):
    losers = tuple(make.comparison(name, verdict="inconclusive") for name in "ab")
    ranking = make.ranking(("a", "b"), comparisons=losers)
    assert answer(ranking).startswith("No model is shown to beat the baseline;")
    assert "clearly ahead" in answer(make.ranking(tied_with_best=("Ridge",)))
    assert answer(make.ranking(("a",))).startswith("a, the only model, beats")


def test_several_metrics_share_one_sentence_and_their_common_notes(make):
    first = make.comparison(notes=("Shared.",)).results[0]
    second = replace(first, metric="other", verdict="worse", notes=("Shared.", "Own."))
    third = replace(first, metric="r2", label="R²", margin=0.1)
    result = replace(make.comparison(), results=(first, second, third))
    assert answer(result) == (
        "Ridge beats the baseline on MAE (neg_mean_absolute_error) and R² (margin "
        "0.1), but is worse than it on MAE (other)."
    )
    assert str(result).endswith("Note: Shared.\nNote: (MAE (other)) Own.")


def test_one_table_holds_every_metric(make):
    expected = """\
Ridge beats the baseline on MAE, and is non-inferior to rival 0 on R² (margin 5).

Metric                 Score  95% interval    Better by  95% interval  Verdict
---------------------  -----  --------------  ---------  ------------  ------------
MAE (lower is better)   43.1  [38.9, 47.5]                             better
  vs median = 140.5     65.0  [59.3, 70.9]         21.9  [16.1, 27.6]
  vs mean = 152.1       65.8  [60.2, 71.3]         22.7  [16.7, 28.4]
R²                     -43.1  [-47.5, -38.9]                           inconclusive
  vs rival 0           -65.0  [-70.9, -59.3]        3.0  [-2.0, 8.0]   non-inferior
MAE: better (one-sided p < 0.0005). Skill: 0.337 [0.260, 0.410].
R²: inconclusive (one-sided p = 0.3; a win needs p < 0.025), and non-inferior: a loss as
  large as the margin of 5 is ruled out, but a gain beyond it is not shown.
"""
    first = make.comparison()
    second = make.leading(
        (3, -2, 8), metric="r2", label="R²", is_loss=False, margin=5.0
    )
    both = replace(first, results=first.results + second.results)
    assert str(both).startswith(expected)
    assert both.to_html().count("<table") == 1
    ranking = make.ranking(("Ridge",), comparisons=(both,))
    assert answer(ranking).endswith("is non-inferior to rival 0 on R² (margin 5).")


def test_the_answer_calls_a_rival_by_its_name(make):
    won = make.leading((22, 16, 28), verdict="better")
    assert answer(won) == "Ridge beats rival 0: MAE 43.1 against 65.0."
    assert "beats rival 0:" in answer(make.ranking(("Ridge",), comparisons=(won,)))
    weaker = make.comparison(rivals=("mean = 152.1",))
    assert "beats the baseline and mean = 152.1:" in answer(weaker)
    unbeaten = (Note("Not the other.", "baseline_unbeaten"),)
    partly = make.leading((22, 16, 28), (23, -1, 47), notes=unbeaten)
    assert "is not shown to beat every baseline" in answer(partly)


def test_the_answer_says_when_no_model_could_win():
    y = np.arange(200) % 2
    y_pred = y * (np.arange(200) < 150)
    excuse = "No model can beat always 1 on recall, where it is already perfect."
    assert answer(compare_predictions(y, y_pred, scoring="recall")).startswith(excuse)
    both = compare_predictions(y, y_pred, scoring=["accuracy", "recall"])
    assert answer(both).endswith(excuse)


def test_a_search_frame_has_a_column_for_each_parameter(make):
    pytest.importorskip("pandas")
    candidates = {
        "Tree": {"depth": None, "alpha": np.float64(0.5), "kind": "a"},
        "Forest": {"depth": np.int64(3), "alpha": 1.0, "sizes": (8, 8)},
        "Ridge": {"depth": 5, "alpha": 2.0, "kind": None, "cap": math.inf},
    }
    ranking = make.ranking(params=plain_params(candidates))
    assert Ranking.from_json(ranking.to_json()) == ranking
    frame = ranking.to_frame().set_index("model")
    assert frame.param_depth.tolist() == [5, 3, None]
    assert frame.param_alpha.dtype == float and frame.param_alpha["Tree"] == 0.5
    assert frame.param_sizes["Forest"] == "(8, 8)"
    assert frame.param_kind["Ridge"] is None and math.isnan(frame.param_kind["Forest"])


def test_a_narrow_result_does_not_round_into_another_verdict(make):
    lead = Interval(10.0, 0.0004, 20.0)
    against = (("median = 3", Interval(-53.0, -60.0, -46.0), lead),)
    assert "[0.0004, 20.0]" in str(make.comparison(against=against))
    near = make.comparison(verdict="inconclusive", p_value=0.02502)
    assert "p = 0.02502; a win needs p < 0.025" in prose(near)


def test_undefined_figures_are_named(make):
    result = make.comparison(
        model=NAN, skill=NAN, against=(("mean = 1", NAN, NAN),), verdict="inconclusive"
    )
    assert answer(result).endswith("MAE is undefined on these rows.")
    assert "nan" not in str(result) and "Skill" not in str(result)


@pytest.mark.parametrize(
    ("procedure", "words"),
    [
        ({"evaluation": "held out", "splitter": None}, "on 1,442 held-out rows;"),
        ({"weighted": True}, "1,442 weighted rows"),
        ({"resampling": "groups", "n_units": 31}, "resamples of 31 groups"),
        ({"resampling": "blocks", "n_units": 9, "block_size": 4}, "9 blocks of 4 rows"),
        ({"method": "bca", "confidence_level": 0.995}, "99.5% interval"),
        ({"rule": "overlap"}, "disjoint"),
        ({"cosine_test": True, "n_periods": 52}, "from the cosine test over periods"),
        ({"resampling": "blocks", "n_periods": 52, "block_size": 4}, "of 4 periods"),
        ({"class_counts": (("0", 0), ("1", 1442))}, "Every row is of class 1."),
        ({"version": "1.2.3"}, "sklearn_baseline 1.2.3."),
        (
            {"class_counts": (("'a'", 1400), ("'b'", 42))},
            "Class 'a' has 1,400 rows and class 'b' has 42.",
        ),
        (
            {"class_counts": tuple((str(i), 20 - i) for i in range(20))},
            "20 classes have from 1 row (class 19) to 20 (class 0).",
        ),
    ],
)
def test_the_procedure_is_told(make, procedure, words):
    assert words in prose(make.comparison(procedure=procedure))


def test_the_factor_for_folds_is_told(make):
    a, b = (make.comparison(n, fold_factor=f) for n, f in [("a", 1.034), ("b", 1.4)])
    assert "factor for folds is 1.03." in prose(a)
    assert "is 1.03 to 1.40." in prose(make.ranking("ab", comparisons=(a, b)))


def test_long_names_wrap_within_88_columns(make):
    names = [
        f"alpha={i}, max_depth=None, min_samples_leaf=20, loss=huber" for i in range(30)
    ]
    text = str(make.ranking(names))
    assert max(map(len, text.splitlines())) <= 88
    assert all(f"alpha={i}," in text for i in range(30))
    assert max(map(len, str(make.ranking(names[:6])).splitlines())) <= 88


def test_a_large_search_keeps_its_notes_short(make):
    names = [f"m{i}" for i in range(9)]
    models = [make.comparison(name, notes=("Flat.",) * (name > "m0")) for name in names]
    errors = tuple((f"bad{i}", f"Error {i // 2}: " + "word " * 99) for i in range(50))
    text = prose(make.ranking(names, comparisons=tuple(models), errors=errors))
    assert re.findall(r"(\w+) failed:", text) == ["bad0", "bad2", "bad4"]
    assert text.count("word") < 99
    assert text.endswith("Note: (m1; m2; m3; and 5 more) Flat.")


def test_control_characters_are_spelt_out(make):
    assert answer(make.comparison("a\nb\x1b[2J")).startswith(r"a\nb\x1b[2J beats")


@pytest.mark.parametrize("scale", [1e-9, 1.0, 1e9])
def test_the_sentence_gives_the_real_loss(scale):
    y, noise = scale * np.random.default_rng(0).normal(size=(2, 300))
    result = compare_predictions(
        y, y + noise / 3, scoring="neg_mean_absolute_error", random_state=0
    )
    own, _, other = answer(result).split("MAE ")[1].split()[:3]
    truth = [mean_absolute_error(y, p) for p in (y + noise / 3, 0 * y + np.median(y))]
    assert_allclose([float(own), float(other)], truth, rtol=0.005)
    assert max(map(len, str(result).splitlines())) <= 88


def test_frames_are_tidy_and_keep_the_sign(make):
    pytest.importorskip("pandas")
    frame = make.comparison().to_frame()
    assert frame.shape == (1, 18)
    row = frame.iloc[0]
    assert (row.model, row.baseline, row.verdict) == (
        "Ridge",
        "median = 140.5",
        "better",
    )
    assert (row.score, row.score_low, row.difference_high) == (-43.127, -47.504, 27.6)

    every = make.comparison().to_frame(all_baselines=True)
    assert every.baseline_score.tolist() == [-65.012, -65.8]
    assert every.verdict.isna().tolist() == [False, True]

    ranked = make.ranking().to_frame()
    assert list(ranked) == [*frame, "rank", "tied_with_best"]
    assert ranked.model.tolist() == ["Ridge", "Forest", "Tree"]
    assert ranked["rank"].tolist() == [1, 2, 3]
    assert ranked.tied_with_best.tolist() == [True, True, False]


@pytest.mark.parametrize("names", [["y"], ["a", "b", "c"]])
def test_a_background_frame_averages_to_f0(make, names):
    pytest.importorskip("pandas")
    found = make.background(names)
    frame = found.to_frame()
    means = (frame.weight * frame.output).groupby(frame.output_name).sum()
    assert_allclose(means[names], 0.25)
    assert (frame.f0 == 0.25).all()
    assert frame.position.unique().tolist() == found.indices.tolist()
    assert str(found) == str(found.diagnostics)


def test_a_vast_score_without_an_interval_has_few_digits(make):
    rival = ("diverged", Interval(-1.2345e198, -np.inf, np.nan), Interval(1, 0, 2))
    against = (*make.comparison().results[0].against, rival)
    assert " 1.23e198 " in str(make.comparison(against=against))


@pytest.mark.parametrize(
    ("field", "sentence"),
    [
        ("reseeded", "Each fit on a fold had its own seed."),
        ("fold_factor_given", "; it was given, not measured."),
    ],
)
def test_the_method_line_says_what_the_user_chose(make, field, sentence):
    chosen = make.comparison(procedure={field: True})
    assert type(chosen).from_json(chosen.to_json()) == chosen
    assert sentence in " ".join(str(chosen).split())
    assert sentence not in " ".join(str(make.comparison()).split())
