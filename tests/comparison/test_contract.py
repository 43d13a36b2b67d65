"""An option that works at one entry point works at each where it makes sense."""

from inspect import Parameter, signature

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import average_precision_score, f1_score, make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    cross_val_predict,
    cross_val_score,
    cross_validate,
)
from sklearn.pipeline import make_pipeline

from sklearn_baseline import (
    BaselineComparator,
    Ranking,
    compare_features,
    compare_models,
    compare_predictions,
    compare_scores,
    compare_search,
    make_baseline_scorer,
    rank_predictions,
    rank_scores,
)

ENTRY_POINTS = {
    "fit": [BaselineComparator, BaselineComparator.fit],
    "compare_models": [compare_models],
    "compare_search": [compare_search],
    "compare_features": [compare_features],
    "compare_predictions": [compare_predictions],
    "rank_predictions": [rank_predictions],
    "compare_scores": [compare_scores],
    "rank_scores": [rank_scores],
}
FITTING = ("fit", "compare_models", "compare_search", "compare_features")
STORED = ("compare_predictions", "rank_predictions")
OF_ITEMS = ("compare_scores", "rank_scores")
WITH_TRUTH = (*FITTING, *STORED)
WITH_BASELINES = tuple(entry for entry in ENTRY_POINTS if entry != "compare_features")
# What is compared, which each entry point takes in its own form.
SUBJECTS = {
    *("self", "estimator", "models", "search", "X", "y"),
    *("y_true", "y_pred", "y_score", "predictions", "scores"),
}
# For each option that some entry point lacks: those that have it, and why only they.
GAPS = {
    "baselines": (WITH_BASELINES, "A feature's baseline is the model without it."),
    "rule": (
        WITH_BASELINES,
        "A model and itself without a feature err alike, so their intervals overlap.",
    ),
    "scoring": (WITH_TRUTH, "Items are scored already."),
    "pos_label": (WITH_TRUTH, "Item scores have no classes."),
    "fold_factor": (WITH_TRUTH, "Item scores have no folds."),
    "params": (WITH_TRUTH, "Item scores have no estimator or scorer to take them."),
    "greater_is_better": (OF_ITEMS, "A scorer has its own sign."),
    "bounds": (OF_ITEMS, "A metric has its own limits."),
    "features": (("compare_features",), "The others take X whole."),
    "only": (("compare_features",), "The others judge all that they are given."),
    "cv": (FITTING, "Stored predictions are split already, and `folds` says how."),
    "reseed": (FITTING, "Stored predictions cannot be fitted again."),
    "folds": (STORED, "An estimator's folds come from `cv`."),
    "cutoffs": (STORED, "What an estimator knew is the training rows of its split."),
    "row_ids": (STORED, "The rows of an estimator's folds are positions in X."),
    "y_train": (STORED, "An estimator's training rows come from `cv`, or from `fit`."),
    "groups_train": (STORED, "It describes `y_train`."),
    "periods_train": (STORED, "It describes `y_train`."),
    "labels": (STORED, "An estimator names its columns itself, in `classes_`."),
    "threshold": (STORED, "For an estimator, that is FixedThresholdClassifier."),
    "slices": (
        ("fit", "compare_predictions", "compare_scores"),
        "A search follows one model's losses. Choose the model first.",
    ),
    "name": (
        ("compare_predictions", "compare_scores"),
        "Others are named by their class or their key.",
    ),
    "n_candidates": (
        ("compare_models", "rank_predictions", "rank_scores"),
        "A search knows its own number, as features do. For one model, rank it alone.",
    ),
    "top": (("compare_search",), "Only a search has scores before anything is fitted."),
    "refit": (("fit",), "Only the comparator is an estimator itself."),
    "output": (("fit",), "Only the comparator is a transformer."),
    "store_predictions": (("fit",), "Only the comparator has fitted attributes."),
}
OTHER_DEFAULTS = {
    # A search has its own, which None stands for.
    "compare_search": {"cv", "baselines"},
    # A fixed seed's luck would pass for a feature's worth.
    "compare_features": {"reseed"},
}


def options_of(entry_point):
    return {
        name: parameter
        for function in ENTRY_POINTS[entry_point]
        for name, parameter in signature(function).parameters.items()
        if name not in SUBJECTS
    }


OPTIONS = sorted({name for entry in ENTRY_POINTS for name in options_of(entry)})


@pytest.mark.parametrize("option", sorted({*OPTIONS, *GAPS}))
def test_an_option_is_everywhere_or_its_gap_has_a_reason(option):
    taking = [entry for entry in ENTRY_POINTS if option in options_of(entry)]
    expected, _ = GAPS.get(option, (ENTRY_POINTS, None))
    assert taking == list(expected)

    defaults = {
        options_of(entry)[option].default
        for entry in taking
        if option not in OTHER_DEFAULTS.get(entry, ())
    }
    assert len(defaults - {Parameter.empty}) == 1


def test_compare_takes_what_fit_takes():
    fit, compare = map(signature, (BaselineComparator.fit, BaselineComparator.compare))
    assert fit.parameters == compare.parameters


rng = np.random.default_rng(0)
X = rng.normal(size=(400, 2))
REGION = np.repeat(["north", "south"], 200)
# The first feature has no bearing on the south.
Y = 2 * X[:, 0] * (REGION == "north") + rng.normal(size=400)
LABELS = np.where(X[:, 0] + rng.normal(size=400) > 0.7, "churn", "stay")
CV = KFold(4, shuffle=True, random_state=0)
FOLDS = np.empty(400, dtype=int)
for number, (_, test_rows) in enumerate(CV.split(X)):
    FOLDS[test_rows] = number
SEEDED = {"n_resamples": 499, "random_state": 0}


def through(entry_point, model, y, **options):
    """Return the comparison of one model on the same folds, by any entry point."""
    options = SEEDED | options
    if entry_point == "fit":
        segments = options.pop("segments", None)
        slices = options.pop("slices", None)
        comparator = BaselineComparator(model, cv=CV, **options)
        return comparator.fit(X, y, segments=segments, slices=slices).comparison_
    if entry_point == "compare_models":
        return compare_models([model], X, y, cv=CV, **options).comparisons[0]
    if entry_point == "compare_search":
        search = GridSearchCV(model, {}, cv=CV).fit(X, y)
        return compare_search(search, X, y, **options).comparisons[0]
    if entry_point == "compare_features":
        return compare_features(model, X, y, cv=CV, **options)["x0"]
    predicted = cross_val_predict(model, X, y, cv=CV)
    if entry_point == "compare_predictions":
        return compare_predictions(y, predicted, folds=FOLDS, **options)
    return rank_predictions(y, {"model": predicted}, folds=FOLDS, **options)["model"]


@pytest.mark.parametrize(
    "entry_point", [entry for entry in WITH_TRUTH[1:] if entry in WITH_BASELINES]
)
def test_every_entry_point_gives_the_same_result(entry_point):
    options = {
        "scoring": "f1",
        "pos_label": "churn",
        "fold_factor": 1.1,
        "segments": REGION,
    }
    expected = through("fit", LogisticRegression(), LABELS, **options)
    comparison = through(entry_point, LogisticRegression(), LABELS, **options)
    assert comparison.results == expected.results
    assert comparison.results[0].fold_factor == 1.1
    assert list(comparison.segments) == ["north", "south"]
    for name, segment in comparison.segments.items():
        assert segment.results == expected.segments[name].results


def test_item_scores_give_the_same_result_alone_and_ranked():
    options = {"baselines": {"old": X[:, 1], "zero": 0}, "segments": REGION, **SEEDED}
    ranking = rank_scores({"new": Y}, **options)
    assert ranking["new"] == compare_scores(Y, name="new", **options)


def test_stored_predictions_give_the_same_slices():
    options = {"slices": {"region": REGION}, "fold_factor": 1.1}
    expected = through("fit", Ridge(), Y, **options)
    comparison = through("compare_predictions", Ridge(), Y, **options)
    assert comparison.worse_slices == expected.worse_slices == ("region=south",)
    south = comparison.slices["region=south"].comparison
    assert south.results == expected.slices["region=south"].comparison.results


def test_a_lone_feature_gets_the_result_of_a_rival_without_it():
    options = {"scoring": "f1", "pos_label": "churn", "segments": REGION}
    model = LogisticRegression()
    without = make_pipeline(make_column_transformer(("passthrough", [0])), model)
    rival = {"the model without x1": without}
    expected = through("fit", model, LABELS, baselines=rival, reseed=True, **options)
    features = compare_features(model, X, LABELS, only=1, cv=CV, **SEEDED, **options)
    assert features["x1"] == expected


@pytest.mark.parametrize(
    ("name", "function", "response"),
    [
        ("f1", f1_score, "predict"),
        ("average_precision", average_precision_score, "predict_proba"),
    ],
)
def test_pos_label_scores_as_scikit_learn_does(name, function, response):
    model = LogisticRegression()
    scorer = make_scorer(function, response_method=response, pos_label="churn")
    comparator = BaselineComparator(model, scoring=name, pos_label="churn", cv=CV)
    comparator.fit(X, LABELS)
    expected = cross_val_score(model, X, LABELS, cv=CV, scoring=scorer).mean()
    assert comparator.comparison_.model.estimate == pytest.approx(expected)

    later = comparator.compare(X[:200], LABELS[:200])
    expected = scorer(comparator.estimator_, X[:200], LABELS[:200])
    assert later.model.estimate == pytest.approx(expected)
    lead = make_baseline_scorer(statistic="difference")
    assert lead(comparator, X[:200], LABELS[:200]) == pytest.approx(
        later.difference.estimate
    )


def test_a_search_takes_the_pos_label_of_its_comparator():
    search = GridSearchCV(LogisticRegression(), {}, cv=CV)
    comparator = BaselineComparator(search, pos_label="churn", cv="skip").fit(X, LABELS)
    ranking = compare_search(comparator, X, LABELS, scoring="recall", **SEEDED)
    expected = through(
        "fit", LogisticRegression(), LABELS, scoring="recall", pos_label="churn"
    )
    assert ranking.comparisons[0].model == expected.model


def test_another_positive_class_is_no_disagreement_with_the_search():
    y = (LABELS == "churn").astype(int)
    search = GridSearchCV(LogisticRegression(), {}, scoring="recall", cv=CV).fit(X, y)
    assert not compare_search(search, X, y, pos_label=0, **SEEDED).notes


@pytest.mark.parametrize("entry_point", FITTING)
@pytest.mark.parametrize(
    ("model", "y", "message"),
    [(Ridge(), Y, "pos_label"), (LogisticRegression(), LABELS, "not a valid label")],
)
def test_a_pos_label_that_is_no_class_is_refused(entry_point, model, y, message):
    with pytest.raises(ValueError, match=message):
        through(entry_point, model, y, pos_label="left")


def test_a_ranking_allows_for_its_models_and_its_segments():
    models = {"ridge": Ridge(), "shrunk": Ridge(300), "flat": Ridge(3000)}
    ranking = compare_models(models, X, Y, segments=REGION, **SEEDED)
    ridge = ranking["ridge"]
    assert ridge.worse_segments == ("south",)
    assert ridge.segments["north"].verdict == "better"
    for segment in ridge.segments.values():
        assert segment.model_name == "ridge"
        assert 0.025 / 6 <= segment.results[0].tail < 0.025 / 2
        codes = [note.code for note in segment.notes]
        assert codes[-2:] == ["allows_for_choice", "allows_for_segments"]
    assert Ranking.from_json(ranking.to_json()) == ranking

    plain = compare_models(models, X, Y, **SEEDED)
    assert [each.results for each in ranking.comparisons] == [
        each.results for each in plain.comparisons
    ]


@pytest.mark.parametrize("entry_point", ["compare_models", "compare_search"])
def test_segments_among_the_params_count_too(entry_point):
    comparison = through(entry_point, Ridge(), Y, params={"segments": REGION})
    assert comparison == through(entry_point, Ridge(), Y, segments=REGION)
    assert len(comparison.segments) == 2
    with pytest.raises(ValueError, match="only as the argument segments="):
        through(entry_point, Ridge(), Y, segments=REGION, params={"segments": REGION})


def assumption(comparison):
    (note,) = [note for note in comparison.notes if note.code == "fold_factor_assumed"]
    assert comparison.results[0].fold_factor == np.sqrt(2)
    return note


@pytest.mark.filterwarnings("ignore:The rows are in time order")
def test_only_fits_on_thirds_that_were_tried_are_blamed():
    result = cross_validate(Ridge(), X, Y, return_estimator=True, return_indices=True)
    for comparison in [
        *(through(entry_point, Ridge(), Y) for entry_point in STORED),
        compare_models([result], X, Y, **SEEDED).comparisons[0],
    ]:
        assert "fitted elsewhere" in assumption(comparison)
        assert "thirds" not in assumption(comparison)
    ordered = through("fit", Ridge(), Y, resampling="blocks")
    assert "in time order" in assumption(ordered)


@pytest.mark.parametrize("model", [LogisticRegression(), RidgeClassifier()])
def test_stored_scores_are_those_of_the_positive_class(model):
    options = {"scoring": "average_precision", "pos_label": "churn"}
    comparator = BaselineComparator(model, store_predictions=True, **options)
    stored = comparator.fit(X, LABELS).cv_predictions_
    again = compare_predictions(
        stored["y_true"], y_score=stored["y_score"], folds=stored["split"], **options
    )
    assert again.model.estimate == pytest.approx(comparator.comparison_.model.estimate)


def test_a_fold_factor_needs_folds():
    with pytest.raises(ValueError, match="have no folds"):
        compare_predictions(Y, X[:, 0], fold_factor=1.2)
