"""`BaselineComparator`: a model that reports whether it beats its baselines."""

from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.validation import check_is_fitted, validate_data

from .._baselines._lagged import LaggedTarget
from .._baselines._option import describe, read_baselines
from .._metrics._lookup import check_requested, named_scorers, score_request
from .._metrics._own_score import require_fixed_score, tunes_own_score
from .._predictions._data import are_classifiers
from .._predictions._design import Dependence
from .._predictions._fitting import check_methods
from .._predictions._held_out import Training, fit_baselines, predict_held_out, refit
from .._predictions._out_of_fold import cv_predictions_table, predict_out_of_fold
from .._predictions._predictions import Predictions
from .._predictions._recalibrated import check_recalibration
from .._predictions._task import Task, task_of_estimators
from .._results._comparison import Comparison
from .._utils._calls import call
from .._utils._inputs import as_array, check_option
from .._utils._layers import estimator_type
from .._utils._options import Options, read_options
from .._utils._routing import add_fits
from .._utils._state import Migrations, State
from .._utils._types import (
    BaselinesOption,
    CvOption,
    Estimator,
    Label,
    Metadata,
    Scorer,
    ScoringOption,
    Seed,
    UserData,
)
from .._utils._wrapper import Wrapper
from ._stages import compare, warn_of


def _from_first_release(state: State) -> State:
    """Give a comparator of 0.1.0 what it did not yet keep of its training rows."""
    if "_training" not in state:
        return state
    training = state["_training"] | {"history": None, "outputs": []}
    return state | {"_training": training}


def _row_metadata(
    sample_weight: UserData,
    groups: UserData,
    periods: UserData,
    segments: UserData,
    slices: UserData,
    params: Metadata,
) -> Metadata:
    """Return all that comes with the rows, by name."""
    return {
        "sample_weight": sample_weight,
        "groups": groups,
        **params,
        "periods": periods,
        "segments": segments,
        "slices": slices,
    }


def _depends_on_features_alone(baseline: Estimator) -> bool:
    """Return whether a baseline gives the same prediction whenever X is the same."""
    if isinstance(baseline, DummyClassifier):
        return baseline.strategy not in ("stratified", "uniform")
    return not isinstance(baseline, LaggedTarget)


class BaselineComparator(Wrapper):
    """Tell whether a model beats the best answers that ignore the features.

    :meth:`fit` scores the model and any rivals out of fold, resamples those predictions
    to get intervals and a verdict, then refits on all rows. The fitted comparator
    predicts exactly as the model does. With shuffled folds, the trivial baselines are
    fitted on all of `y`, which can only flatter them.

    Wrap the whole Pipeline where you can. As a step it cannot see upstream, so any
    earlier step that learnt from `y` has already seen every fold.

    Parameters
    ----------
    estimator : estimator
        A classifier or regressor, Pipeline or search. A
        :class:`~sklearn.frozen.FrozenEstimator` is not cross-validated: the rows given
        to :meth:`fit` are its held-out set.
    baselines : str, estimator, list or dict, default="auto"
        ``"auto"`` is the strongest trivial answer for each metric and the standard
        Dummy, plus the last training value for ordered rows. ``"linear"``, ``"tree"``
        and ``"best_column"`` are simple models of the raw table `X`, and ``"simple"``
        is all three. ``"recalibrated"`` is the model's own probabilities, recalibrated
        on other scored rows. Otherwise a name such as ``"median"``, any estimator or a
        :class:`LaggedTarget`; or a list of these, such as ``["auto", "simple"]``; or a
        dict of them by name. The model must beat every one.
    scoring : str, callable, list, tuple, set or dict, default=None
        As in :func:`~sklearn.model_selection.cross_validate`. None is the estimator's
        own score.
    pos_label : label, default=None
        The positive class, for each metric that takes one and names none, such as
        ``"f1"``. None leaves the metrics as they are. The model never sees it.
    cv : int, float, splitter, iterable of splits or "skip", default=5
        An integer gives shuffled folds: stratified for classes, grouped with `groups`,
        and forward in time for ordered rows. A float holds out that share of the rows,
        once. ``"skip"`` only fits: use it before :meth:`compare`, and inside a search.
    resampling : {"auto", "rows", "stratified", "groups", "blocks", "buckets"}, \
default="auto"
        What a resample draws. ``"auto"`` takes groups if there are any, blocks for
        ordered rows, buckets above 10,000 rows, and otherwise rows. Groups that are
        series over time get blocks.
    block_size : int, default=None
        The rows or periods in a block. Giving it declares the rows ordered. By default
        their intervals follow the measured memory of the differences instead.
    n_resamples : int, default=2000
        The number of resamples, at most 1,000,000.
    confidence_level : float, default=0.95
        The two-sided level of every interval.
    method : {"auto", "percentile", "basic", "bca"}, default="auto"
        ``"auto"`` is calibrated for small counts, skew and overlapping folds. The
        others are the textbook intervals, which are too narrow in those cases.
    rule : {"paired", "overlap"}, default="paired"
        Judge by the interval of the difference, or require the two scores' own
        intervals to be disjoint, which finds fewer real wins.
    margin : float or dict, default=0.0
        The smallest difference that matters, in the metric's units; or one for each
        metric, by name.
    fold_factor : "auto" or float, default="auto"
        How much out-of-fold intervals widen because folds share training rows.
        ``"auto"`` measures it, from 1 for a stable model to 1.41, by fitting on each
        third of the rows; forward splits need none. A number skips those fits, and
        the ones that try other seeds.
    reseed : bool, default=False
        Whether each fit on a fold gets its own seeds, drawn from `random_state`, for
        every seed parameter at any depth. With several splits and the default `method`,
        a difference from a rival is then about the two recipes, whatever their seeds.
        False keeps your seeds, so that scores equal those of ``cross_val_score``, and a
        note says if they may have decided. Frozen models and the final refit always
        keep theirs.
    output : {"passthrough", "predictions"}, default="passthrough"
        What :meth:`transform` returns: `X` as it is, or a column of predictions for the
        model and for each baseline that is neither random nor lagged.
    refit : bool, default=True
        Whether to fit the model and the baselines on all rows after comparing them.
    store_predictions : bool, default=False
        Whether to keep the model's out-of-fold predictions, as ``cv_predictions_``.
    n_jobs : int, default=None
        The joblib workers for folds and resamples. It never changes the result.
    verbose : int, default=0
        Whether to report the progress of folds and resamples.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the resamples and the folds, unless the splitter has a seed of its own. It
        seeds the estimators only with `reseed`.

    Attributes
    ----------
    comparison_ : Comparison
        The result. Not set with ``cv="skip"``.
    cv_predictions_ : dict of str to ndarray
        An entry for each scored row of each split: its position ``"row"``, ``"split"``,
        ``"y_true"``, and ``"y_pred"`` or ``"y_score"`` if the metrics read them. Scores
        have a column for each class, or for two classes are those of `pos_label`, by
        default the greater. The entries follow the splits, not the order of `X`. Set
        only with ``store_predictions=True``, and not with ``cv="skip"``.
    estimator_ : estimator
        The model, fitted on all rows. Not set with ``refit=False``.
    baselines_ : dict of str to estimator
        The baselines, fitted on all rows. Not set with ``refit=False``.
    classes_ : ndarray of shape (n_classes,)
        The class labels, for a classifier.
    n_features_in_ : int
        The number of features seen by :meth:`fit`, if `X` has columns.
    feature_names_in_ : ndarray of shape (`n_features_in_`,)
        Their names, if they are all strings.

    See Also
    --------
    compare_predictions : The same verdict from stored predictions.
    compare_models : Several models at once, corrected for the choice among them.

    References
    ----------
    .. [1] T. Hesterberg, "What teachers should know about the bootstrap", The American
       Statistician 69, 2015.
    .. [2] S. Bates, T. Hastie and R. Tibshirani, "Cross-validation: what does it
       estimate and how well does it do it?", arXiv:2104.00673.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn_baseline import BaselineComparator
    >>> X, y = load_diabetes(return_X_y=True)
    >>> comparator = BaselineComparator(
    ...     LinearRegression(), scoring="neg_mean_absolute_error", random_state=0
    ... ).fit(X, y)
    >>> comparator.comparison_.verdict, comparator.comparison_.baseline_name
    ('better', 'median = 140.5')
    """

    comparison_: Comparison
    baselines_: dict[str, Estimator]
    _training: Training

    __metadata_request__fit: ClassVar = dict.fromkeys(
        ["sample_weight", "groups", "periods", "segments", "slices"], True
    )
    _migrations: ClassVar[Migrations] = {1: _from_first_release}

    def __init__(
        self,
        estimator: Estimator,
        *,
        baselines: BaselinesOption = "auto",
        scoring: ScoringOption = None,
        pos_label: Label = None,
        cv: CvOption = 5,
        resampling: str = "auto",
        block_size: int | None = None,
        n_resamples: int = 2000,
        confidence_level: float = 0.95,
        method: str = "auto",
        rule: str = "paired",
        margin: float | dict[str, float] = 0.0,
        fold_factor: float | str = "auto",
        reseed: bool = False,
        output: str = "passthrough",
        refit: bool = True,
        store_predictions: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.baselines = baselines
        self.scoring = scoring
        self.pos_label = pos_label
        self.cv = cv
        self.resampling = resampling
        self.block_size = block_size
        self.n_resamples = n_resamples
        self.confidence_level = confidence_level
        self.method = method
        self.rule = rule
        self.margin = margin
        self.fold_factor = fold_factor
        self.reseed = reseed
        self.output = output
        self.refit = refit
        self.store_predictions = store_predictions
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(
        self,
        X: UserData,
        y: UserData,
        sample_weight: UserData = None,
        groups: UserData = None,
        *,
        periods: UserData = None,
        segments: UserData = None,
        slices: UserData = None,
        **params: object,
    ) -> Self:
        """Compare the model with its baselines out of fold, then fit on all rows.

        Parameters
        ----------
        X : array-like, frame, sparse matrix or list of n_samples rows
            Whatever the estimator takes.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights for fitting and for scoring. A weight is a row's importance, not a
            count of identical rows.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group stay together, in the folds and in the resamples.
        periods : array-like of shape (n_samples,), default=None
            Each row's time: numbers, dates or pandas periods, in any order. Splits,
            blocks and lags then count periods. With `groups`, those are the series of
            a panel. The comparator keeps the training targets, for its baselines.
        segments : column or table of n_samples rows, default=None
            Each value of each column gets its own verdict, in ``comparison_.segments``.
        slices : column or table of n_samples rows, default=None
            The columns to search for rules on which the model loses to a baseline, such
            as `X` itself. Half of the rows find the rules, and the other half test
            them. Those confirmed are ``comparison_.worse_slices``.
        **params : dict
            Passed on to the model and to each rival whose ``fit`` takes them, as are
            `periods`, `segments` and `slices` if it names them. With metadata routing
            they go to whatever requests them, scorers too.

        Returns
        -------
        self : BaselineComparator
            The fitted comparator.
        """
        check_option("output", self.output, ("passthrough", "predictions"))
        if not self.refit and (self._skips_folds() or self.output == "predictions"):
            raise ValueError(
                "cv='skip' and output='predictions' need a fitted model. Use "
                "refit=True."
            )
        are_classifiers(
            [self.estimator]
        )  # refuses anything but a classifier or regressor
        metadata = _row_metadata(
            sample_weight, groups, periods, segments, slices, params
        )

        # The fitted attributes are gathered apart, and set all at once and last, so
        # that an error or an interrupt changes nothing.
        seen_features = BaseEstimator()
        validate_data(seen_features, X, skip_check_array=True)
        fitted = vars(seen_features) | self._fit(X, y, metadata)
        unfitted = {
            name: value
            for name, value in vars(self).items()
            if not name.endswith("_") and name != "_training"
        }
        self.__dict__ = unfitted | fitted
        return self

    def _skips_folds(self) -> bool:
        return isinstance(self.cv, str) and self.cv == "skip"

    def _fit(self, X: UserData, y: UserData, metadata: Metadata) -> State:
        """Return the fitted attributes, by name."""
        name = describe(self.estimator)
        options = read_options(vars(self))
        fitted: State = {}

        task = self._task(X, y, metadata, options, scored_as=self.estimator)
        check_methods(task.metrics, self.estimator, name)
        check_recalibration(task, n_models=1)
        if not self.refit:
            require_fixed_score(name, self.estimator, self.scoring)
        elif tunes_own_score(self.estimator, self.scoring):
            # A search that varies the model's own score knows it only once fitted.
            fitted["estimator_"] = refit(self.estimator, task)
            task = self._task(X, y, metadata, options, scored_as=fitted["estimator_"])

        if self._skips_folds():
            warn_of(task.data.notes)
            is_ordered = task.declares_order
        else:
            predictions, _ = predict_out_of_fold(task, {name: self.estimator}, self.cv)
            fitted["comparison_"] = compare(predictions, options)
            is_ordered = predictions.design.dependence is Dependence.ORDERED
            if self.store_predictions:
                fitted["cv_predictions_"] = cv_predictions_table(
                    predictions, options.pos_label
                )

        if self.refit:
            if "estimator_" not in fitted:
                fitted["estimator_"] = refit(self.estimator, task)
            baselines, training = fit_baselines(task, ordered=is_ordered)
            fitted["baselines_"] = baselines
            fitted["_training"] = training
        return fitted

    def _task(
        self,
        X: UserData,
        y: UserData,
        metadata: Metadata,
        options: Options,
        scored_as: Estimator,
    ) -> Task:
        """Check the rows and the options. `scored_as` gives the default metric."""
        return task_of_estimators(
            [self.estimator],
            X,
            y,
            metadata,
            scorers=named_scorers(self.scoring, scored_as),
            baselines=self.baselines,
            options=options,
            has_slices=True,
        )

    def compare(
        self,
        X: UserData,
        y: UserData,
        sample_weight: UserData = None,
        groups: UserData = None,
        *,
        periods: UserData = None,
        segments: UserData = None,
        slices: UserData = None,
        **params: object,
    ) -> Comparison:
        """Compare the fitted model with its fitted baselines on held-out rows.

        Parameters
        ----------
        X : array-like, frame, sparse matrix or list of n_samples rows
            Rows that the model was not trained on.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights for scoring.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group are resampled together.
        periods, segments, slices
            As in :meth:`fit`. The periods must follow the training ones.
        **params : dict
            Values that the scorers request through metadata routing.

        Returns
        -------
        Comparison
            The result. ``comparison_`` is left as it was.
        """
        options = read_options(vars(self))
        scorers = named_scorers(self.scoring, self._fitted_model())
        check_requested(scorers, params)
        metadata = _row_metadata(
            sample_weight, groups, periods, segments, slices, params
        )
        predictions = self._held_out(X, y, metadata, scorers, options)
        return compare(predictions, options)

    def _held_out(
        self,
        X: UserData,
        y: UserData,
        metadata: Metadata,
        scorers: dict[str, Scorer],
        options: Options,
        *,
        metrics_are_new: bool = False,
    ) -> Predictions:
        """Predict held-out rows, for metrics that `fit` saw unless they are new."""
        return predict_held_out(
            self._fitted_model(),
            self.baselines_,
            self._training,
            X,
            y,
            metadata,
            scorers=scorers,
            options=options,
            metrics_are_new=metrics_are_new,
        )

    def _fitted_model(self) -> Estimator:
        if not self.refit and "estimator_" not in vars(self):
            raise NotFittedError(
                "With refit=False, no model is fitted on all rows. Use refit=True."
            )
        return super()._fitted_model()

    def _predictors(self) -> dict[str, Estimator]:
        """Return the model and the baselines whose predictions depend on X alone."""
        predictors = {"model": self._fitted_model()}
        for name, baseline in self.baselines_.items():
            if _depends_on_features_alone(baseline):
                column = "baseline model" if name == "model" else name
                predictors[column] = baseline
        return predictors

    def transform(self, X: UserData) -> UserData:
        """Return `X` as it is, or the predictions of the model and the baselines.

        Parameters
        ----------
        X : array-like, frame, sparse matrix or list of n_samples rows
            Whatever the estimator takes.

        Returns
        -------
        X_out : object
            `X` itself, or with ``output="predictions"`` an array of shape (n_samples,
            n_columns). On the training rows those predictions are not out of fold.
        """
        check_is_fitted(self)
        if self.output == "passthrough":
            if hasattr(X, "shape"):
                validate_data(self, X, skip_check_array=True, reset=False)
            return X
        columns = [
            as_array(name, call(predictor, "predict", X))
            for name, predictor in self._predictors().items()
        ]
        return np.column_stack(columns)

    def get_feature_names_out(self, input_features: UserData = None) -> np.ndarray:
        """Return the names of the columns of :meth:`transform`.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the columns of `X`.

        Returns
        -------
        ndarray of str
            The input names, or "model" and the names of the baselines.
        """
        check_is_fitted(self)
        if hasattr(self, "n_features_in_"):
            # This also checks `input_features` against the columns that `fit` saw.
            names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        else:  # texts have no columns to check
            names = ["x0"] if input_features is None else input_features
        if self.output == "passthrough":
            return np.asarray(names, dtype=object)

        n_outputs = self._training["n_outputs"]
        if n_outputs == 1:
            return np.array(list(self._predictors()), dtype=object)
        names = []
        for predictor in self._predictors():
            names += [f"{predictor} [{output}]" for output in range(n_outputs)]
        return np.array(names, dtype=object)

    def get_metadata_routing(self) -> MetadataRouter:
        """Return the routes that metadata takes to the model, rivals and scorers."""
        classify = estimator_type(self.estimator) == "classifier"
        rivals = read_baselines(self.baselines, classify=classify).models
        router = add_fits(super().get_metadata_routing(), list(rivals.values()))
        return router.add(
            scorers=score_request(self.scoring),
            method_mapping=MethodMapping().add(caller="fit", callee="score"),
        )

    def __sklearn_is_fitted__(self) -> bool:
        return "comparison_" in vars(self) or "estimator_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        if self.output == "passthrough":
            tags.no_validation = True  # `transform` hands on whatever it is given
        else:
            tags.transformer_tags.preserves_dtype = []
        return tags
