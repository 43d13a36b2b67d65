"""JSON comes back exactly, or is refused with a reason."""

import json
import math
import pickle
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from sklearn_baseline import (
    BaselineComparator,
    Comparison,
    Interval,
    Ranking,
    compare_models,
    compare_predictions,
)

SAMPLES = Path(__file__).parent / "samples"


def strictly(text):
    return json.loads(text, parse_constant=pytest.fail)


def paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from paths(value[key], (*path, key))


def changed(result, path, value):
    data = json.loads(result.to_json())
    reduce(getitem, path[:-1], data)[path[-1]] = value
    return json.dumps(data)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(), st.floats(), st.floats(), st.floats())
def test_any_name_and_any_float_come_back(make, name, estimate, low, high):
    result = make.comparison(name, model=Interval(estimate, low, high))
    text = result.to_json()
    assert strictly(text)["version"] == 3
    again = Comparison.from_json(text)
    assert again == result and again.to_json() == text


@pytest.mark.filterwarnings("ignore::sklearn_baseline.exceptions.WeakEvidenceWarning")
def test_real_results_come_back():
    X, y = load_iris(return_X_y=True)
    options = {
        "scoring": ["accuracy", "neg_log_loss"],
        "n_resamples": np.int64(99),
        "margin": np.float32(0.25),
        "confidence_level": np.float32(0.75),
        "random_state": np.int32(0),
    }
    models = {"bayes": GaussianNB(), "tree": DecisionTreeClassifier(random_state=0)}
    for result in (
        BaselineComparator(GaussianNB(), **options).fit(X, y).comparison_,
        compare_models(models, X, y, groups=np.arange(150) % 15, **options),
        compare_predictions(y > 0, y > 1, scoring="recall", block_size=np.int8(5)),
        compare_predictions(y > 0, y_score=X[:, 0], segments=y),  # one class in each
    ):
        again = type(result).from_json(result.to_json(indent=2).encode())
        assert again == result and str(again) == str(result)


def test_a_ranking_without_an_adjusted_score_comes_back(make):
    ranking = make.ranking(selection_adjusted_score=float("nan"))
    again = Ranking.from_json(ranking.to_json())
    assert math.isnan(again.selection_adjusted_score)
    assert again.to_json() == ranking.to_json()


def test_version_1_is_still_read():
    """Never regenerate the samples: users hold files like them."""
    comparison = Comparison.from_json((SAMPLES / "comparison-1.json").read_text())
    assert (comparison.verdict, comparison.baseline_name) == (
        "better",
        "median = 140.5",
    )
    assert comparison.difference == Interval(21.885, 16.1, 27.6)
    assert comparison.skill == Interval(math.nan, -math.inf, math.inf)
    ranking = Ranking.from_json((SAMPLES / "ranking-1.json").read_text())
    assert ranking.tied_with_best == ("Ridge", "Forest")
    assert ranking.difference("Ridge", "Forest") == Interval(10.0, -1.0, 21.0)
    assert ranking.failed == {"SVR": "ValueError: no"}
    assert str(ranking).startswith("Ridge ranks first")


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["version"], 4, "version 4.*Upgrade"),
        (["version"], True, "version must be a whole number"),
        (["format"], "sklearn_baseline.Ranking", "not a Comparison"),
        (["surprise"], 1, "surprise must be absent"),
        (["procedure"], {}, "must be present"),
        (["procedure", "seed"], 1.5, r"procedure\.seed must be a whole number"),
        (["results"], [], "results must be a list of one or more"),
        (["results", 0, "verdict"], "great", "verdict must be one of"),
        (["results", 0, "is_loss"], 1, "is_loss must be true or false"),
        (["results", 0, "model", "low"], "0.3", r"\[0\]\.model\.low must be a number"),
        (["results", 0, "model", "low"], math.nan, "NaN is not a JSON number"),
        (["results", 0, "against", 0], ["a"], "a list of 3"),
        (["results", 0, "worse_than"], ["a"], "worse_than must be names of its"),
        (["procedure", "n_rows"], 10**400, "n_rows must be a whole number of at most"),
    ],
)
def test_wrong_contents_are_named(make, path, value, message):
    with pytest.raises(ValueError, match=message):
        Comparison.from_json(changed(make.comparison(), path, value))


def test_wrong_texts_are_refused(make):
    text = make.comparison().to_json()
    repeated = text.replace('"seed"', '"seed": 1, "seed"')
    for damaged in (text[:-1], "", "result.json", b"\xff", "[" * 10**5, repeated):
        with pytest.raises(ValueError, match="not valid JSON"):
            Comparison.from_json(damaged)
    with pytest.raises(ValueError, match="not a Ranking"):
        Ranking.from_json("[]")
    with pytest.raises(TypeError, match="read_text"):
        Comparison.from_json(SAMPLES / "comparison-1.json")


@pytest.mark.parametrize("value", [None, [], {}, "x", -1, True])
def test_any_damage_is_refused_or_leaves_a_result_that_works(make, value):
    ranking = make.ranking("ab", params=(("a", (("depth", 3),)),))
    for path in list(paths(json.loads(ranking.to_json())))[1:]:
        try:
            loaded = Ranking.from_json(changed(ranking, path, value))
        except ValueError as error:
            assert "JSON" in str(error)
        else:
            assert loaded.best in loaded.to_html()
            assert isinstance(loaded.difference(*loaded), Interval)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [1e308, -1.7976931348623157e308, 5e-324, 10**99])
def test_an_extreme_number_is_refused_or_leaves_a_result_that_works(make, value):
    known = {"n_rows": 100, "tail": 0.025, "effective_size": 100.0}
    whole = make.leading((1, -1, 3), cumulative=(("May", 1.0),), **known)
    result = replace(whole, segment_results=(("a", whole),))
    data = json.loads(result.to_json())
    for path in paths(data):
        if path == ("version",) or type(reduce(getitem, path, data)) not in (
            int,
            float,
        ):
            continue
        try:
            loaded = Comparison.from_json(changed(result, path, value))
        except ValueError as error:
            assert "JSON" in str(error)
        else:
            assert str(loaded) and "<svg" in loaded.to_html()


def test_an_undefined_lower_bound_does_not_come_back_as_a_pass(make):
    result = make.leading((1, 0.5, 3), lower_bound=math.nan)
    again = Comparison.from_json(result.to_json())
    assert math.isnan(again.results[0].lower_bound) and not again.non_inferior


def test_a_ranking_keeps_the_segments_of_each_model(make):
    ranking = make.segmented_ranking(
        Ridge=["good", "close"], Forest=["bad", "tiny"], Tree=["awful", "bad"]
    )
    from_json = Ranking.from_json(ranking.to_json())
    for loaded in (from_json, pickle.loads(pickle.dumps(ranking))):
        assert loaded == ranking and str(loaded) == str(ranking)
        assert loaded["Tree"].worse_segments == ("segment 0", "segment 1")
        withheld = loaded["Forest"].segments["segment 1"]
        assert withheld.notes[0].code == "too_few_units"
        assert withheld.results[0].strongest.difference.high == 500

    verdict = ["comparisons", 2, "segment_results", 0, 1, "results", 0, "verdict"]
    with pytest.raises(ValueError, match=r"comparisons\[2\]\.segment_results\[0\]"):
        Ranking.from_json(changed(ranking, verdict, "great"))
