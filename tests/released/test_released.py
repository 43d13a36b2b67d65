"""What a release has stored opens whole, and still works. `write.py` wrote it."""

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

from sklearn_baseline import Comparison, Ranking, compare_search

RELEASE = Path(__file__).parent / "0.1.0"
CLASSES = {
    "comparison": Comparison,
    "withheld": Comparison,
    "overlap": Comparison,
    "ranking": Ranking,
}


def unpickled(name):
    return pickle.loads(gzip.decompress((RELEASE / f"{name}.pickle.gz").read_bytes()))


@pytest.fixture
def results():
    return unpickled("results")


@pytest.fixture
def saved():
    name = f"scikit-learn-{sklearn.__version__}"
    if not (RELEASE / f"{name}.pickle.gz").exists():
        pytest.skip(f"no estimators were pickled with {name}")
    return unpickled(name)


def holds(new, old):
    """Return whether every value of `old` is in `new`, in the same place."""
    if isinstance(old, dict):
        return all(holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def codes(result):
    return [note.code for note in result.notes]


@pytest.mark.parametrize("name", CLASSES)
def test_json_opens_whole_and_agrees_with_the_pickle(results, name):
    text = (RELEASE / f"{name}.json").read_text()
    result, old = CLASSES[name].from_json(text), json.loads(text)
    assert old.pop("version") == 1
    assert holds(json.loads(result.to_json()), old)
    assert result.to_json() == results[name].to_json()
    assert CLASSES[name].from_json(result.to_json()) == result
    assert "<svg" in result.to_html() and result.to_latex() and result.to_markdown()


def test_pickled_results_have_every_field(results):
    comparison = results["comparison"]
    for value in (*results.values(), comparison.procedure, *comparison.results):
        assert set(vars(value)) == {field.name for field in fields(value)}


def test_notes_get_their_codes_and_keep_them(results):
    for own in (results, pickle.loads(pickle.dumps(results)), copy.deepcopy(results)):
        assert codes(own["comparison"]) == ["few_groups"]
        assert codes(own["withheld"]) == ["too_few_units", "baselines_fitted_on_test"]
        assert codes(own["background"].diagnostics) == ["few_background_rows"]
        assert codes(own["ranking"]) == ["failed_models"]
        assert codes(own["ranking"]["ridge"]) == ["allows_for_choice"]


def test_released_results_answer_the_new_questions(results):
    comparison = results["comparison"]
    assert comparison.require("better").non_inferior and not comparison.segments
    assert comparison.procedure.version == "0.1.0"
    assert comparison.results[0].fold_factor == 2**0.5
    assert comparison.rows_needed() < 200 < comparison.rows_needed(0.01)
    assert not results["withheld"].non_inferior
    # The paired interval clears the margin, but the rule of that result does not.
    assert results["overlap"].difference.low > -0.1
    assert not results["overlap"].non_inferior


def test_a_background_opens(results):
    found = results["background"]
    assert_allclose(found.mean_output, 0, atol=0.02)
    assert "5 equally weighted rows" in found.to_html()


@pytest.mark.parametrize(
    "name", ["forecaster", "classifier", "reference", "logits", "search"]
)
def test_estimators_predict_and_refit(saved, name):
    own = saved[name]
    estimator, (X, y) = own["estimator"], own["test"]
    same = assert_array_equal if y.dtype.kind == "U" else assert_allclose
    same(estimator.predict(X), own["predictions"])
    assert_allclose(estimator.score(X, y), own["score"])
    assert repr(estimator)
    for again in (clone(estimator), pickle.loads(pickle.dumps(estimator))):
        same(again.fit(*own["train"]).predict(X), own["predictions"])


@pytest.mark.parametrize("name", ["forecaster", "classifier"])
def test_comparators_compare(saved, name):
    own = saved[name]
    assert own["estimator"].comparison_.verdict == "better"
    now, then = own["estimator"].compare(*own["test"]), own["comparison"]
    assert now.metrics == then.metrics
    for metric in then:
        assert now[metric].verdict == then[metric].verdict == "better"
        for baseline, lead in then[metric].differences.items():
            assert_allclose(now[metric].differences[baseline].estimate, lead.estimate)


@pytest.mark.parametrize("name", ["reference", "logits"])
def test_references_explain(saved, name):
    pytest.importorskip("shap")
    own = saved[name]
    explanation = own["estimator"].explain(own["test"][0][:3])
    assert_allclose(explanation.values, own["contributions"], atol=1e-9)


def test_a_search_is_ranked(saved):
    own = saved["search"]
    ranking = compare_search(own["estimator"], *own["train"], random_state=0)
    assert len(ranking) == 3 and ranking.beating_baseline
