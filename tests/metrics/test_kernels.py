"""Each kernel equals scikit-learn's metric on the same resample."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics import get_scorer, get_scorer_names

from sklearn_baseline._metrics._registry import DECLARATIONS
from sklearn_baseline._metrics._responses import repeat
from sklearn_baseline._metrics._scorer_parts import scorer_parts

SKLEARN = tuple(map(int, sklearn.__version__.split(".")[:2]))


def scikit_learn(case, target, response):
    """Return the metric, or NaN where we deliberately call it undefined."""
    function, _, keywords, methods, _ = case.parts
    name, keywords = function.__name__, dict(keywords)
    y, weights = target.decode(target.y), target.weights
    n_present = len(np.unique(y))
    if methods == ("predict",):
        response = target.decode(response)
    elif case.kind == "binary":
        response = response[:, keywords.get("pos_label", 1)]
    elif case.kind == "multiclass" and keywords.get("multi_class") == "ovo":
        return one_vs_one(y, response, weights, keywords.get("average"))
    elif case.kind == "multiclass" and name in (
        "roc_auc_score",
        "average_precision_score",
    ):
        y = np.eye(4, dtype=int)[y]  # so that an absent class keeps its column
    if y.ndim == 1 and ("log_loss" in name or "top_k" in name or "likelihood" in name):
        if "likelihood" in name:
            return likelihood_ratio(y, response, weights, name.startswith("positive"))
        keywords["labels"] = target.classes[0]
    if "brier" in name and case.kind == "multiclass":
        keywords["labels"] = target.classes[0]
    if name == "average_precision_score":
        alone = case.kind == "binary" or keywords.get("average", "macro") != "macro"
        if alone and not (y == keywords.get("pos_label", 1)).any():
            return np.nan
    if name == "roc_auc_score" and not y.any():
        return np.nan
    needs_spread = ("d2_log_loss_score", "d2_brier_score", "d2_tweedie_score")
    if name in needs_spread and (y == y[0]).all():
        return np.nan
    if keywords.get("adjusted") and n_present < 2:
        return np.nan
    if name in ("r2_score", "explained_variance_score"):
        # Or the weighted mean of a constant would leave it a variance, by rounding.
        y, response = y - y[0], response - y[0]
    if name != "max_error":
        keywords["sample_weight"] = weights
    with (
        warnings.catch_warnings(),
        sklearn.config_context(skip_parameter_validation=True),
    ):
        warnings.simplefilter("ignore")
        return function(y, response, **keywords)


def one_vs_one(y, scores, weights, average):
    """Count every pair of rows, as scikit-learn refuses weights here."""
    weights = np.ones(len(y)) if weights is None else weights
    areas, shares = [], []
    for a in np.unique(y):
        for b in np.setdiff1d(y, a):
            wins = np.sign(scores[y == a, a][:, None] - scores[y == b, a]) / 2 + 0.5
            first, second = weights[y == a], weights[y == b]
            areas.append(first @ wins @ second / first.sum() / second.sum())
            shares.append(first.sum() + second.sum() if average == "weighted" else 1)
    return np.average(areas, weights=shares) if areas else np.nan


def likelihood_ratio(y, labels, weights, positive):
    if len(np.unique(y)) < 2:
        return np.nan
    if not (labels == positive).any():
        return 1.0
    if not (labels[y == 0] == positive).any():
        return np.nan
    ratios = sklearn.metrics.class_likelihood_ratios(y, labels, sample_weight=weights)
    return ratios[not positive]


def skip_if_defined_otherwise(case):
    if case.name == "d2_pinball_score" and SKLEARN < (1, 8):
        pytest.skip("Its null model is an interpolated quantile: the scorer runs.")


@settings(max_examples=8, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 2**32),
    n_rows=st.sampled_from([37, 3, 6, 15, 120]),
    ties=st.booleans(),
    weighted=st.booleans(),
    grouped=st.booleans(),
    constant=st.sampled_from([False, False, False, True]),
)
def test_kernel_equals_the_metric(
    case, seed, n_rows, ties, weighted, grouped, constant
):
    skip_if_defined_otherwise(case)
    rng = np.random.default_rng(seed)
    target, response = case.data(rng, n_rows, ties=ties, weighted=weighted)
    response = repeat(response[0], n_rows) if constant else response
    units = rng.permutation(n_rows) // 2 if grouped else np.arange(n_rows)
    n_units = units.max() + 1
    counts = rng.multinomial(n_units, np.full(n_units, 1 / n_units), 3).T
    scores = case.kernel_scores(
        target, response, counts.astype(float), units if grouped else None
    )
    for score, column in zip(scores, counts.T, strict=True):
        rows = np.arange(n_rows).repeat(column[units])
        expected = scikit_learn(case, target.take(rows), response[rows])
        assert_allclose(score, expected, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("weighted", [False, True])
def test_targets_near_a_billion(case, weighted):
    skip_if_defined_otherwise(case)
    rng = np.random.default_rng(0)
    target, response = case.data(rng, 101, weighted=weighted, offset=1e9)
    counts = rng.multinomial(101, np.full(101, 1 / 101), 2).T
    for score, column in zip(
        case.kernel_scores(target, response, counts * 1.0), counts.T, strict=True
    ):
        rows = np.arange(101).repeat(column)
        expected = scikit_learn(case, target.take(rows), response[rows])
        assert_allclose(score, expected, rtol=1e-10, atol=1e-10 * ("d2" in case.name))


# With these powers, scikit-learn's own deviance is rounding error at this scale.
test_targets_near_a_billion.cases = lambda case: (
    case.kind in ("regression", "multi-output")
    and not (case.keywords.get("power") or "deviance" in case.name)
)


def test_one_vs_one_equals_scikit_learn(case):
    target, response = case.data(np.random.default_rng(0), 200, ties=True)
    function, keywords = case.parts.function, case.parts.keywords
    assert_allclose(
        case.kernel_scores(target, response),
        function(target.y, response, **keywords),
        1e-10,
    )


test_one_vs_one_equals_scikit_learn.cases = lambda case: "ovo" in case.name


@pytest.mark.parametrize("weighted", [False, True])
def test_large_sample_form(case, weighted):
    """It is exact on the sample, and errs by far less than a resample varies."""
    rng, n_rows = np.random.default_rng(1), 30_000
    target, response = case.data(rng, n_rows, weighted=weighted)
    if target.classes:  # some ties, but still many distinct scores
        response = response.round(5)
    units = rng.integers(256, size=n_rows)
    counts = rng.multinomial(256, np.full(256, 1 / 256), 20).T.astype(float)
    counts[:, 0] = 1
    exact = case.kernel_scores(target, response, counts, units)
    large = case.kernel_scores(replace(target, is_large=True), response, counts, units)
    assert_allclose(large[0], exact[0], rtol=1e-10)
    assert np.abs(large - exact).max() <= 0.15 * exact.std()


test_large_sample_form.cases = lambda case: any(
    word in case.name
    for word in ("auc", "average_precision", "median", "max", "d2_pin", "d2_abs")
)


def test_large_quantile_beyond_its_window(case):
    """The null loss stays close to right though the quantile's level was merged."""
    target, response = case.data(np.random.default_rng(0), 20_000)
    y = target.y[:, 0]
    counts = np.column_stack(
        [1 + 0.2 * (y > np.median(y)), 1 + 0.2 * (y < np.median(y))]
    )
    large = case.kernel_scores(replace(target, is_large=True), response, counts)
    assert_allclose(large, case.kernel_scores(target, response, counts), atol=2e-3)


test_large_quantile_beyond_its_window.cases = lambda case: "d2_abs" in case.name


def test_every_kernel_is_tested_and_every_scorer_has_one(all_cases):
    tested = {case.parts.function for case in all_cases}
    named = {scorer_parts(get_scorer(name)).function for name in get_scorer_names()}
    assert {f for f in named if ".cluster." not in f.__module__} <= tested
    elsewhere = {"neg_mase", "neg_rmsse"}  # they need training rows: see forecasts/
    elsewhere.add("mean_score")  # it has no truth: see test_item_scores.py
    elsewhere.add("quantile_loss")  # it has a column for each level, and its own tests
    elsewhere.add("net_benefit")  # scikit-learn lacks it: see test_net_benefit.py
    with_kernel = {each.function for each in DECLARATIONS if each.builder}
    untested = {f.__name__ for f in with_kernel - tested} - elsewhere
    assert untested <= {"d2_log_loss_score"}
