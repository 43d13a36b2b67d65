"""The estimator that finds a model's scale, its reference and a neutral background."""

from functools import partial
from typing import Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._attribution._handover import as_masker
from .._attribution._tables import column_labels, select_columns
from .._utils._calls import fit_clone
from .._utils._inputs import (
    as_array,
    as_seed,
    as_weights,
    check_length,
    count_rows,
    is_interval,
    to_numpy,
)
from .._utils._layers import comes_from, innermost
from .._utils._routing import check_taken, fit_params
from .._utils._types import Estimator, Label, Seed, UserData
from .._utils._warn import warn
from .._utils._wrapper import Wrapper
from ._background import build_background, warn_of_index_order
from ._explain import ExplainedModel, reproduces_outputs
from ._f0 import F0Resolver, check_f0
from ._fixed import fixed_feature_notes
from ._options import BackgroundOptions, check_positive_or_none
from ._outputs import Scale, read_outputs, scoring_model
from ._population import find_population
from ._question import output_labels, question_of_model, scale_noun
from ._scales import check_scale, find_scale
from ._types import (
    F0Option,
    FeaturesOption,
    PandasFrame,
    ScaleOption,
    ShapExplanation,
    ShapMasker,
)
from ._uncalibrated import check_is_monotone, find_link


class ReferenceBackground(Wrapper):
    """Explain a model's predictions against a reference prediction `f0`.

    An attribution method explains ``f(x)`` minus the mean output over its background.
    This estimator fits the model, finds the scale of its scores, and chooses observed
    rows whose scores lie near `f0` and average to it. It predicts as the model does.

    Parameters
    ----------
    estimator : estimator
        The model, which is cloned and fitted. Wrap a fitted one in
        :class:`~sklearn.frozen.FrozenEstimator` to use it as it is.
    f0 : str, Probability, Dummy estimator, float or array-like
        The reference prediction, which is the question being asked:

        - ``"mean_score"``: the mean of :meth:`model_output` over the reference rows.
        - ``"mean_outcome"``: the mean of y, or the class frequencies, on the scale.
        - ``"mean_probability"``: the mean predicted probabilities, on the scale.
        - ``"threshold"``: the score at a binary model's own decision threshold.
        - a :class:`Probability`: those probabilities, on the scale.
        - a Dummy estimator: its constant answer, such as the median, on the scale. A
          clone is fitted to the reference rows.
        - a number or an array: that value, which is already on the scale. A pandas
          Series is read by label: the classes, the columns of y, or those of the frame
          that a callable `scale` returns.
    scale : str or callable, default="auto"
        What is explained: ``"response"`` or ``"log"`` for a regressor; ``"logit"``,
        ``"probability"`` or ``"margin"`` for a classifier; or the result of a function
        ``scale(estimator, X)``. ``"auto"`` is the response of a regressor. For a
        classifier it is the logit, verified against ``predict_proba``; the probability
        where logits are infinite, as for forests; or else the margin.
        ``"uncalibrated"`` explains the one model inside a
        :class:`~sklearn.calibration.CalibratedClassifierCV`, on its logit, margin or
        probability. Probabilities in `f0` are then calibrated ones, mapped back.
    weighting : {"equal", "kernel", "calibrated"}, default="equal"
        ``"equal"`` picks a subset, which any explainer accepts. ``"kernel"`` weights
        rows by their distance from `f0`, and is not neutral in general.
        ``"calibrated"`` tilts those weights until their mean output is exactly `f0`.
    size : int, default=None
        For equal weights, the number of rows: by default 100, or fewer if the data
        is small. For calibrated weights, a cap on the number of rows, which for the
        whole population is 2,000 by default.
    kernel : {"gaussian", "epanechnikov", "uniform"}, default="gaussian"
        How weight falls with distance. Equal weights use no kernel.
    bandwidth : float, default=None
        The kernel's width, in standard deviations of the outputs. By default it
        shrinks as the rows grow. It is widened if `f0` cannot be reached within it.
        With calibrated weights, ``float("inf")`` takes the whole population in place
        of the cases near `f0`: every row, tilted just enough to average `f0`, and then
        thinned to `size`.
    smoothing : float, default=None
        The number of rows added to each class when `f0` is estimated as class
        probabilities, so that a class that never occurs has a finite logit.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the choice among tied rows, and any sampling in :meth:`explain`.

    Attributes
    ----------
    estimator_ : estimator
        The fitted model.
    scale_ : str or callable
        The scale, with ``"auto"`` resolved. For ``"uncalibrated"``, the background's
        question names the inner model's scale.
    f0_ : float or ndarray of shape (n_outputs,)
        The reference prediction, on that scale.
    background_ : Background
        The rows, their weights and the diagnostics.
    classes_ : ndarray of shape (n_classes,)
        The labels, if the model is a classifier.
    n_features_in_ : int
        The number of columns seen in :meth:`fit`, if `X` has columns.
    feature_names_in_ : ndarray of shape (`n_features_in_`,)
        Their names, if they are all strings.

    See Also
    --------
    background : The same backgrounds from stored outputs, without an estimator.

    References
    ----------
    .. [1] L. Hentschel, `cbaseline <https://pypi.org/project/cbaseline/>`_: explaining
       against observed rows that are neutral for a chosen prediction.
    .. [2] L. Merrick and A. Taly, "The explanation game: explaining machine learning
       models using Shapley values", CD-MAKE, 2020: the background as the question.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.dummy import DummyRegressor
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn_baseline import ReferenceBackground
    >>> X, y = load_diabetes(return_X_y=True)
    >>> median = DummyRegressor(strategy="median")
    >>> reference = ReferenceBackground(Ridge(), f0=median).fit(X, y)
    >>> reference.f0_
    140.5
    >>> print(f"{reference.model_output(reference.background_.rows).mean():.3f}")
    140.500
    """

    def __init__(
        self,
        estimator: Estimator,
        *,
        f0: F0Option,
        scale: ScaleOption = "auto",
        weighting: str = "equal",
        size: int | None = None,
        kernel: str = "gaussian",
        bandwidth: float | None = None,
        smoothing: float | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.estimator = estimator
        self.f0 = f0
        self.scale = scale
        self.weighting = weighting
        self.size = size
        self.kernel = kernel
        self.bandwidth = bandwidth
        self.smoothing = smoothing
        self.random_state = random_state

    def fit(
        self,
        X: UserData,
        y: UserData | None = None,
        sample_weight: UserData | None = None,
        subgroup: UserData | None = None,
        **params: UserData,
    ) -> Self:
        """Fit the model, then find `f0_` and a background among the rows of `X`.

        Parameters
        ----------
        X : array, frame, sparse matrix or list of length n_samples
            The rows, in any form that the model takes.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The target. A frozen model needs it only if `f0` is computed from it.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights for the model's fit, for `f0_` and for the background.
        subgroup : array-like of bool of shape (n_samples,), default=None
            Take both `f0_` and the background from these rows only, which asks a
            contextual question. The model is still fitted on all rows.
        **params : dict
            Further metadata, such as ``groups``, for the model's ``fit``.

        Returns
        -------
        self : ReferenceBackground
            The fitted estimator.

        Raises
        ------
        InfeasibleReferenceError
            If no weighting of the rows has `f0` as its mean output.
        """
        # Whatever can be refused without the model is refused before it is fitted.
        seed = as_seed(self.random_state)
        options = BackgroundOptions(
            self.weighting, self.size, self.kernel, self.bandwidth, seed
        )
        check_positive_or_none("smoothing", self.smoothing)
        check_scale(self.scale, self.estimator)
        check_f0(self.f0, self.estimator, self.scale, has_y=y is not None)

        n_rows = count_rows(X)
        y_array = None
        if y is not None:
            y_array = as_array("y", y)
            check_length("y", y_array, n_rows)
        weights = as_weights(sample_weight, n_rows)
        population = find_population(n_rows, weights, subgroup)
        options.check_size(population.n_rows)
        metadata = {"sample_weight": weights, **params}
        check_taken([self.estimator], metadata)
        order_notes = warn_of_index_order(
            X=X, y=y, sample_weight=sample_weight, subgroup=subgroup, **params
        )

        # Fit the model, and read its outputs.
        if y is not None and _holds_intervals(y):
            y = y_array  # scikit-learn takes the labels of pandas.cut only as strings
        model = fit_clone(self.estimator, X, y, fit_params(self.estimator, metadata))
        scale, scale_notes = find_scale(model, X, self.scale)
        outputs = read_outputs(model, X, scale)
        labels = output_labels(model, scale, outputs, X, y)
        population_outputs = population.select(outputs)
        link = None
        if scale.uncalibrated:
            link = find_link(model, X, outputs, population_outputs, scale)
            scale_notes += check_is_monotone(link)

        # Put f0 on the scale of those outputs, and choose rows that average to it.
        resolver = F0Resolver(
            model, scale, X, y_array, outputs, population, self.smoothing, link
        )
        f0, rule, f0_notes = resolver.resolve(self.f0, labels)
        if labels:
            output_names = labels
        else:
            output_names = tuple(str(column) for column in range(outputs.shape[1]))
        background = build_background(
            population_outputs,
            f0,
            X,
            population,
            options,
            output_names=output_names,
            question=question_of_model(
                model, scale, population_outputs, f0, rule, link
            ),
            notes=order_notes + scale_notes + f0_notes,
        )
        predict = partial(read_outputs, model, scale=scale)
        background = background._with_notes(
            fixed_feature_notes(predict, X, outputs, population, background)
        )

        # Nothing is stored before this, so an interrupted fit changes nothing.
        validate_data(self, X, skip_check_array=True)
        self.estimator_ = model
        self.background_ = background
        self.scale_ = "uncalibrated" if scale.uncalibrated else scale.name
        self.f0_ = f0
        # A plain dict keeps private classes out of pickles.
        self._recipe = scale._asdict()
        return self

    def _fitted_scale(self) -> Scale:
        """Return `scale_` with the recipe that reads the model's outputs on it."""
        return Scale(**self._recipe)

    def model_output(self, X: UserData) -> np.ndarray:
        """Return the scores that are explained, on `scale_`.

        Parameters
        ----------
        X : array, frame, sparse matrix or list of length n_samples
            The rows.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            For two classes, the score of ``classes_[1]``. For more, one column for each
            of ``classes_``; logits are centred, so that each row sums to zero.
        """
        model = self._fitted_model()
        scale = self._fitted_scale()
        # scikit-learn checks the order of columns, but LightGBM or a function may not.
        scorer = innermost(scoring_model(model, scale))
        if callable(scale.name) or comes_from("lightgbm", scorer):
            fitted_columns = column_labels(self.background_.rows)
            if sorted(column_labels(X)) == sorted(fitted_columns):
                X = select_columns(X, fitted_columns)
        return read_outputs(model, X, scale).astype(float)

    def transform(self, X: UserData) -> np.ndarray:
        """Return ``model_output(X) - f0_``, the differences that are explained.

        Parameters
        ----------
        X : array, frame, sparse matrix or list of length n_samples
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_outputs)
            One column for each output.
        """
        differences = self.model_output(X) - self.f0_
        return differences.reshape(len(differences), -1)

    def explain(
        self,
        X: UserData,
        *,
        features: FeaturesOption = None,
        n_permutations: int = 500,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> ShapExplanation:
        """Attribute each row's departure from the background to the columns of `X`.

        The values are interventional Shapley values. They are exact and quick for
        linear and tree models, also behind encoders, imputers and scalers, and for
        weighted sums of those, such as votes and stacks. For other models they are
        exact up to ten features, and beyond that are sampled. Needs the extra ``shap``.

        Parameters
        ----------
        X : array, frame, sparse matrix or list of length n_samples, or dict
            The rows to explain; a dict is one row. Texts are explained by the columns
            of the vectoriser that starts the pipeline.
        features : dict, default=None
            Columns to explain as one feature, by name or position, such as
            ``{"colour": ["colour_red", "colour_blue"]}``. The others stand alone.
        n_permutations : int, default=500
            The number of orders of the features, where values are sampled. Four times
            as many halve the error.
        n_jobs : int, default=None
            The number of processes for enumeration and sampling. It changes no value.
        verbose : int, default=0
            Above zero, those two routes print their progress.

        Returns
        -------
        shap.Explanation
            Values of shape (n_samples, n_features), with a last axis for the outputs
            if there are several. The base value is the background's mean output, which
            is `f0_` up to the reported residual. Values plus base equal
            :meth:`model_output`.

            ``route`` is ``"linear"``, ``"tree"``, ``"sum"``, ``"enumeration"`` or
            ``"sampling"``. For the last two, ``route_reason`` says what prevented a
            quicker one.
            ``error_std`` is the standard error from sampling, and zero on the other
            routes. ``instance_names`` is a pandas frame's index. If some
            columns are not numbers, ``data`` holds their codes and ``display_data``
            their values.

        References
        ----------
        .. [1] S. Lundberg and S.-I. Lee, "A unified approach to interpreting model
           predictions", NeurIPS, 2017.
        .. [2] A. Nadel and R. Wettenstein, "From decision trees to Boolean logic: a
           fast and unified SHAP algorithm", AAAI, 2026: the tree route.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.ensemble import GradientBoostingRegressor
        >>> from sklearn_baseline import ReferenceBackground
        >>> X, y = load_diabetes(return_X_y=True)
        >>> model = GradientBoostingRegressor(n_estimators=10)
        >>> reference = ReferenceBackground(model, f0="mean_outcome").fit(X, y)
        >>> explanation = reference.explain(X[:3], features={"serum": range(4, 10)})
        >>> explanation.route, explanation.feature_names
        ('tree', ['x0', 'x1', 'x2', 'x3', 'serum'])
        """
        return self._explained_model().explain(
            X, features, n_permutations=n_permutations, n_jobs=n_jobs, verbose=verbose
        )

    def reasons(
        self,
        X: UserData,
        *,
        top: int = 4,
        output: Label | None = None,
        features: FeaturesOption = None,
        n_permutations: int = 500,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> PandasFrame:
        """Return the features that push each row furthest to its own side of `f0_`.

        The contributions are the values of :meth:`explain`. Needs pandas, not shap.

        Parameters
        ----------
        X : array, frame, sparse matrix or list of length n_samples, or dict
            The rows to explain; a dict is one row. Texts are explained by the columns
            of the vectoriser that starts the pipeline.
        top : int, default=4
            The number of features for each row. If fewer push towards the row's side,
            the last have the other sign.
        output : label, default=None
            The class or output whose score is explained. By default, the only score,
            or else that of each row's predicted class.
        features : dict, default=None
            Columns to explain as one feature, by name or position, such as
            ``{"colour": ["colour_red", "colour_blue"]}``. The others stand alone.
        n_permutations : int, default=500
            The number of orders of the features, where values are sampled. Four times
            as many halve the error.
        n_jobs : int, default=None
            The number of processes for enumeration and sampling. It changes no value.
        verbose : int, default=0
            Above zero, those two routes print their progress.

        Returns
        -------
        pandas.DataFrame
            The columns are ``row`` (the index label, or else the position), ``rank``
            (from 1), ``feature``, ``value``, ``contribution`` and ``standard_error``.
            The error covers the choice of the background's rows and any sampling, but
            not the fit of the model. It is NaN for a background of one row. Its
            ``attrs`` hold ``route`` and ``route_reason``, as in :meth:`explain`.

        Warns
        -----
        UserWarning
            With each ``feature_fixed`` note of the background: a feature matters to
            the model, but the background varies less in it, and so understates it.

        References
        ----------
        .. [1] P. Kott, "The delete-a-group jackknife", Journal of Official Statistics
           17(4), 2001.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> from sklearn_baseline import ReferenceBackground
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
        >>> reference = ReferenceBackground(Ridge(), f0="mean_outcome").fit(X, y)
        >>> reference.reasons(X.head(1), top=2)["feature"].tolist()
        ['bmi', 's3']
        """
        frame = self._explained_model().reasons(
            X,
            features,
            top=top,
            output=output,
            n_permutations=n_permutations,
            n_jobs=n_jobs,
            verbose=verbose,
        )
        for note in self.background_.diagnostics.notes:
            if note.code == "feature_fixed":
                warn(str(note))
        return frame

    def _explained_model(self) -> ExplainedModel:
        """Return the model, prepared for explaining. The background keeps the work."""
        model = self._fitted_model()
        return self.background_._explained_model(model, self._fitted_scale())

    def masker(self) -> ShapMasker:
        """Return a SHAP masker that keeps every row of the background.

        Given bare rows, SHAP's explainers keep only 100, which moves the base value.
        Maskers take neither weights nor strings: for those, use :meth:`explain`.
        A model that needs its pandas dtypes, such as integer categories, gets them.

        Returns
        -------
        shap.maskers.Independent
            A masker for SHAP's own explainers.
        """
        check_is_fitted(self)
        background = self.background_

        def gives_same_outputs(rows: UserData) -> bool:
            try:
                outputs = self.model_output(rows)
            except Exception:  # each library has its own error for a type of column
                return False
            return reproduces_outputs(background._for_attribution(), outputs)

        return as_masker(background.rows, background.weights, gives_same_outputs)

    def get_feature_names_out(
        self, input_features: UserData | None = None
    ) -> np.ndarray:
        """Return the names of the columns of :meth:`transform`.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Only checked against the names seen in :meth:`fit`.

        Returns
        -------
        ndarray of str of shape (n_outputs,)
            Names such as ``"prediction_minus_f0"`` or ``"logit_setosa_minus_f0"``.
        """
        check_is_fitted(self)
        if hasattr(self, "n_features_in_"):
            # Called only for its check of `input_features`.
            OneToOneFeatureMixin.get_feature_names_out(self, input_features)

        noun = scale_noun(self._fitted_scale()).replace(" ", "_")
        output_names = self.background_.output_names
        if len(output_names) == 1:
            names = [f"{noun}_minus_f0"]
        else:
            names = [f"{noun}_{name}_minus_f0" for name in output_names]
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if tags.classifier_tags is not None:
            # Several labels for each row share no one scale.
            tags.classifier_tags.multi_label = False
            tags.target_tags.multi_output = False
        return tags


def _holds_intervals(y: UserData) -> bool:
    """Return whether the labels in `y` are the intervals that `pandas.cut` makes."""
    labels = to_numpy(y)
    return labels.size > 0 and is_interval(labels.flat[0])
