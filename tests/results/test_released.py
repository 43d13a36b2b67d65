"""What a release has stored opens whole, and still works.

`released/write.py` wrote the files.
"""

import copy
import gzip
import json
import pickle
from dataclasses import fields
from pathlib import Path

import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from sklearn_baseline import (
    BaselineResult,
    Comparison,
    Ranking,
    ScaledError,
    compare_search,
)

RELEASED = Path(__file__).parent / "released"
FORMAT_VERSIONS = {"0.1.0": 1, "0.2.0": 2}
JSON_FILES = [
    (release, path.stem)
    for release in FORMAT_VERSIONS
    for path in sorted((RELEASED / release).glob("*.json"))
]


def unpickled(release, name):
    path = RELEASED / release / f"{name}.pickle.gz"
    return pickle.loads(gzip.decompress(path.read_bytes()))


@pytest.fixture(params=FORMAT_VERSIONS)
def release(request):
    return request.param


@pytest.fixture
def results(release):
    return unpickled(release, "results")


@pytest.fixture
def estimators(release):
    name = f"scikit-learn-{sklearn.__version__}"
    if not (RELEASED / release / f"{name}.pickle.gz").exists():
        pytest.skip(f"no estimators were pickled with {name}")
    return unpickled(release, name)


since_0_2 = pytest.mark.parametrize("release", list(FORMAT_VERSIONS)[1:])


def holds(new, old):
    """Return whether every value of `old` is in `new`, in the same place."""
    if isinstance(old, dict):
        return all(holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def codes(result):
    return [note.code for note in result.notes]


def assert_same_estimates(now, then):
    assert now.metrics == then.metrics
    for metric in then:
        assert now[metric].verdict == then[metric].verdict == "better"
        for baseline, lead in then[metric].differences.items():
            assert_allclose(now[metric].differences[baseline].estimate, lead.estimate)


def test_every_result_but_a_background_has_its_json(release, results):
    names = {name for written_by, name in JSON_FILES if written_by == release}
    assert names == set(results) - {"background"}


@pytest.mark.parametrize(("release", "name"), JSON_FILES)
def test_json_opens_whole_and_agrees_with_the_pickle(release, results, name):
    text = (RELEASED / release / f"{name}.json").read_text()
    old = json.loads(text)
    cls = Ranking if old["format"].endswith("Ranking") else Comparison
    result = cls.from_json(text)
    assert old.pop("version") == FORMAT_VERSIONS[release]
    assert holds(json.loads(result.to_json()), old)
    assert result.to_json() == results[name].to_json()
    assert cls.from_json(result.to_json()) == result
    assert "<svg" in result.to_html() and result.to_latex() and result.to_markdown()


def test_pickled_results_have_every_field(results):
    comparison = results["comparison"]
    for value in (*results.values(), comparison.procedure, *comparison.results):
        assert set(vars(value)) == {field.name for field in fields(value)}


def test_pickled_baselines_have_named_fields(results):
    comparisons = [results["comparison"], *results["ranking"].comparisons]
    if "segments" in results:
        comparisons += results["segments"].segments.values()
    for comparison in comparisons:
        for result in comparison.results:
            assert {type(baseline) for baseline in result.against} == {BaselineResult}
        assert comparison.results[0].strongest.name == comparison.baseline_name


def test_notes_get_their_codes_and_keep_them(results):
    for kept in (results, pickle.loads(pickle.dumps(results)), copy.deepcopy(results)):
        assert codes(kept["comparison"]) == ["few_groups"]
        assert codes(kept["withheld"]) == ["too_few_units", "baselines_fitted_on_test"]
        assert codes(kept["background"].diagnostics) == ["few_background_rows"]
        assert codes(kept["ranking"]) == ["failed_models"]
        assert codes(kept["ranking"]["ridge"]) == ["allows_for_choice"]


def test_released_results_answer_the_new_questions(release, results):
    comparison = results["comparison"]
    assert comparison.require("better").non_inferior and not comparison.segments
    assert comparison.procedure.version == release
    assert comparison.rows_needed() < 200 < comparison.rows_needed(0.01)
    assert not results["withheld"].non_inferior
    # The paired interval clears the margin, but the rule of that result does not.
    assert results["overlap"].difference.low > -0.1
    assert not results["overlap"].non_inferior


def test_released_results_name_their_losses(results):
    comparisons = [results["comparison"], results["withheld"]]
    assert not any(comparison.results[0].worse_than for comparison in comparisons)
    procedure = results["comparison"].procedure
    assert not procedure.reseeded and not procedure.fold_factor_given
    if "segments" in results:
        segment = results["segments"].segments["new"]
        assert segment.results[0].worse_than[0] == segment.baseline_name


def test_the_first_release_had_one_factor_for_folds():
    comparison = unpickled("0.1.0", "results")["comparison"]
    assert comparison.results[0].fold_factor == 2**0.5


@since_0_2
def test_segments_open(results):
    comparison = results["segments"]
    assert list(comparison.segments) == ["new", "old"]
    assert comparison.beats_baseline and comparison.worse_segments == ("new",)
    assert "allows_for_segments" in codes(comparison.segments["old"])
    with pytest.raises(AssertionError, match="in new"):
        comparison.require(segments="not_worse")


@since_0_2
def test_a_panel_keeps_its_periods(results):
    comparison = results["panel"]
    assert comparison.procedure.n_periods == 40 and codes(comparison) == ["few_periods"]
    last_day, lead = comparison.results[0].cumulative[-1]
    assert last_day.startswith("2024-03-20")
    assert_allclose(lead, comparison.difference.estimate)


@since_0_2
def test_rankings_keep_their_candidates(results):
    stored, search = results["stored"], results["search"]
    assert list(stored) == ["good", "rough"] and stored.n_candidates == 3
    assert codes(stored) == ["optimism_remains"]
    assert dict(search.params)[search.best] == (("alpha", 1.0), ("max_iter", None))


def test_a_background_opens(results):
    background = results["background"]
    assert_allclose(background.mean_output, 0, atol=0.02)
    assert "5 equally weighted rows" in background.to_html()


@pytest.mark.parametrize(
    "name", ["forecaster", "classifier", "reference", "logits", "search"]
)
def test_estimators_predict_and_refit(estimators, name):
    saved = estimators[name]
    estimator, (X, y) = saved["estimator"], saved["test"]
    same = assert_array_equal if y.dtype.kind == "U" else assert_allclose
    same(estimator.predict(X), saved["predictions"])
    assert_allclose(estimator.score(X, y), saved["score"])
    assert repr(estimator)
    for duplicate in (clone(estimator), pickle.loads(pickle.dumps(estimator))):
        same(duplicate.fit(*saved["train"]).predict(X), saved["predictions"])


@pytest.mark.parametrize("name", ["forecaster", "classifier"])
def test_comparators_compare(estimators, name):
    saved = estimators[name]
    comparator = saved["estimator"]
    assert comparator.comparison_.verdict == "better"
    assert comparator.comparison_.results[0].strongest.difference.low > 0
    assert_same_estimates(comparator.compare(*saved["test"]), saved["comparison"])


@since_0_2
def test_a_comparator_keeps_the_history_of_its_panel(estimators):
    saved = estimators["panel"]
    comparator, (X, y) = saved["estimator"], saved["test"]
    assert comparator.scoring["mase"] == ScaledError(7)
    assert_allclose(comparator.predict(X), saved["predictions"])
    assert_allclose(comparator.score(X, y), saved["score"])
    refitted = clone(comparator).fit(*saved["train"], **saved["train_metadata"])
    for fitted in (comparator, pickle.loads(pickle.dumps(comparator)), refitted):
        comparison = fitted.compare(X, y, **saved["test_metadata"])
        assert_same_estimates(comparison, saved["comparison"])


@pytest.mark.parametrize("name", ["reference", "logits"])
def test_references_explain(estimators, name):
    pytest.importorskip("shap")
    saved = estimators[name]
    explanation = saved["estimator"].explain(saved["test"][0][:3])
    assert_allclose(explanation.values, saved["contributions"], atol=1e-9)


def test_a_search_is_ranked(estimators):
    saved = estimators["search"]
    ranking = compare_search(saved["estimator"], *saved["train"], random_state=0)
    assert len(ranking) == 3 and ranking.beating_baseline
