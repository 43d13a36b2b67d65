"""The estimator that finds a model's scale, its reference and a neutral background."""

from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._attribution._handover import as_masker
from .._attribution._tables import by_name, column_labels, rows_of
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
from .._utils._wrapper import Wrapper
from ._background import build_background, pairing_notes
from ._explain import Subject, reproduces
from ._f0 import Question, check_f0, scale_noun
from ._method import Method, check_positive
from ._population import find_population
from ._scales import Scale, check_scale, find_scale, predicts_classes, read_scores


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
    weighting : {"equal", "kernel", "calibrated"}, default="equal"
        ``"equal"`` picks a subset, which any explainer accepts. ``"kernel"`` weights
        rows by their distance from `f0`, and is not neutral in general.
        ``"calibrated"`` tilts those weights until their mean output is exactly `f0`.
    size : int, default=None
        For equal weights, the number of rows: by default 100, or fewer if the data
        is small. For calibrated weights, an optional cap on the number of rows.
    kernel : {"gaussian", "epanechnikov", "uniform"}, default="gaussian"
        How weight falls with distance. Equal weights use no kernel.
    bandwidth : float, default=None
        The kernel's width, in standard deviations of the outputs. By default it
        shrinks as the rows grow. It is widened if `f0` cannot be reached within it.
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
        The scale, with ``"auto"`` resolved.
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
        estimator: Any,
        *,
        f0: Any,
        scale: Any = "auto",
        weighting: str = "equal",
        size: int | None = None,
        kernel: str = "gaussian",
        bandwidth: float | None = None,
        smoothing: float | None = None,
        random_state: Any = 0,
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
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        subgroup: Any = None,
        **params: Any,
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
        seed = as_seed(self.random_state)
        method = Method(self.weighting, self.size, self.kernel, self.bandwidth, seed)
        check_positive("smoothing", self.smoothing)
        check_scale(self.scale, self.estimator)
        check_f0(self.f0, self.estimator, self.scale, has_y=y is not None)
        n_rows = count_rows(X)
        targets = None if y is None else as_array("y", y)
        if targets is not None:
            check_length("y", targets, n_rows)
        weights = as_weights(sample_weight, n_rows)
        population = find_population(n_rows, weights, subgroup)
        method.check_size(population.n_rows)
        metadata = {"sample_weight": weights, **params}
        check_taken([self.estimator], metadata)
        notes = pairing_notes(
            X=X, y=y, sample_weight=sample_weight, subgroup=subgroup, **params
        )

        if y is not None and any(map(is_interval, to_numpy(y).flat[:1])):
            y = targets  # scikit-learn takes the labels of pandas.cut only as strings
        model = fit_clone(self.estimator, X, y, fit_params(self.estimator, metadata))
        scale, scale_notes = find_scale(model, X, self.scale)
        scores = read_scores(model, X, scale)
        question = Question(
            model, scale, X, targets, scores, population, self.smoothing
        )
        noun, labels = _name_outputs(model, scale, scores, X, y)
        f0, rule = question.resolve(self.f0, labels)
        meaning = question.meaning(f0)
        found = build_background(
            population.select(scores),
            f0,
            X,
            population,
            method,
            output_names=labels or tuple(map(str, range(scores.shape[1]))),
            scale=noun,
            rule=rule,
            meaning=meaning,
            notes=notes + scale_notes,
            if_unreachable=question.advice(rule, meaning),
        )
        # Nothing is stored before this, so an interrupted fit changes nothing.
        validate_data(self, X, skip_check_array=True)
        self.estimator_, self.background_ = model, found
        self.scale_, self.f0_ = scale.name, f0
        # A plain dict keeps private classes out of pickles.
        self._recipe = scale._asdict()
        return self

    def model_output(self, X: Any) -> np.ndarray:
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
        model, labels = self._fitted_model(), column_labels(self.background_.rows)
        # scikit-learn checks the order of columns, but LightGBM or a function may not.
        is_unchecked = callable(self.scale_) or comes_from("lightgbm", innermost(model))
        if is_unchecked and sorted(column_labels(X)) == sorted(labels):
            X = by_name(X, labels)
        return read_scores(model, X, Scale(**self._recipe)).astype(float)

    def transform(self, X: Any) -> np.ndarray:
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
        X: Any,
        *,
        features: Any = None,
        n_permutations: int = 500,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> Any:
        """Attribute each row's departure from the background to the columns of `X`.

        The values are interventional Shapley values. They are exact and quick for
        linear and tree models, also behind encoders, imputers and scalers. For other
        models they are exact up to ten features, and beyond that are sampled. Needs
        the extra ``shap``.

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

            ``route`` is ``"linear"``, ``"tree"``, ``"enumeration"`` or ``"sampling"``.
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
        return self._subject().explain(X, features, n_permutations, n_jobs, verbose)

    def reasons(
        self,
        X: Any,
        *,
        top: int = 4,
        output: Any = None,
        features: Any = None,
        n_permutations: int = 500,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> Any:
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
            not the fit of the model. It is NaN for a background of one row.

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
        options = (n_permutations, n_jobs, verbose)
        return self._subject().reasons(X, features, top, output, *options)

    def _subject(self) -> Subject:
        model = self._fitted_model()
        return self.background_._subject(model, Scale(**self._recipe))

    def masker(self) -> Any:
        """Return a SHAP masker that keeps every row of the background.

        Given bare rows, SHAP's explainers keep only 100, which moves the base value.
        Maskers take neither weights nor strings: for those, use :meth:`explain`.

        Returns
        -------
        shap.maskers.Independent
            A masker for SHAP's own explainers.
        """
        check_is_fitted(self)
        found = self.background_
        return as_masker(
            found.rows,
            found.weights,
            lambda rows: reproduces(found, self.model_output(rows)),
        )

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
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
            OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        noun, names = scale_noun(Scale(**self._recipe)), self.background_.output_names
        noun = noun.replace(" ", "_")
        labels = [noun] if len(names) == 1 else [f"{noun}_{name}" for name in names]
        return np.array([f"{label}_minus_f0" for label in labels], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if tags.classifier_tags is not None:
            tags.classifier_tags.multi_label = False
            tags.target_tags.multi_output = False
        return tags


def _name_outputs(
    model: Any, scale: Scale, scores: np.ndarray, X: Any, y: Any
) -> tuple[str, tuple[str, ...]]:
    """Return what one row's score is called, and its columns' labels if known."""
    noun = scale_noun(scale)
    by_class = predicts_classes(model) and not callable(scale.name)
    if scores.ndim == 1:
        if by_class:
            noun += f" of class {np.asarray(model.classes_).tolist()[1]!r}"
        return noun, (noun,)
    if callable(scale.name):
        y = scale.name(model, rows_of(X, np.arange(min(len(scores), 100))))
    labels = tuple(map(str, model.classes_)) if by_class else column_labels(y)
    if len(labels) != scores.shape[1]:
        labels = ()
    centred = "centred " if scale.name == "logit" else ""
    return f"{centred}{noun} vector", labels
