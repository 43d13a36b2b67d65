"""Explaining a model against a background, on the scale of the background's outputs."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from .._attribution._explainer import Explainer
from .._attribution._handover import as_explanation, as_reasons
from .._attribution._records import BackgroundRows, OutputReader
from .._attribution._tables import (
    column_labels,
    conform,
    has_columns,
    select_columns,
    unknown_categories,
)
from .._utils._calls import call
from .._utils._extras import import_extra
from .._utils._features import Features, define_features
from .._utils._inputs import is_integer
from .._utils._layers import innermost, layers
from .._utils._tables import is_pandas
from .._utils._types import Estimator, Label, UserData
from .._utils._warn import brief, warn
from . import _tuning
from ._options import check_count
from ._outputs import (
    Scale,
    changes_on_scale,
    class_labels,
    outputs_are_of_classes,
    read_outputs,
    scoring_model,
)
from ._scales import possible_scales
from ._types import FeaturesOption, PandasFrame, PandasIndex, ShapExplanation

# An explainer of trees can hold large tables, so only the latest few are kept.
_KEPT_EXPLAINERS = 4
# Larger values are surely mistakes, and would exhaust the machine.
_MOST_PERMUTATIONS = 10**6
_MOST_JOBS = 10**4


class _OutputChoice(NamedTuple):
    """The output to give reasons for: one position for all rows, or one for each row.

    `sign` is -1 if the contributions are to be negated, and otherwise 1.
    """

    positions: int | list[int]
    sign: int = 1


class ExplainedModel:
    """A model that is explained against one background, with the work done so far.

    Parameters
    ----------
    model : estimator, booster or callable
        The fitted model.
    scale : Scale
        The way to read it that gives the background's outputs.
    background : BackgroundRows
        The background's rows, weights and outputs.
    f0 : float or ndarray of shape (n_outputs,)
        The reference prediction.
    output_names : tuple of str
        A name for each output, or none if each row has a single number.
    is_whole_population : bool
        Whether the background stands for every row, and not for those near `f0`.

    Attributes
    ----------
    vectoriser : transformer or None
        Shapley values need columns. If the rows are texts or other single objects,
        this is the pipeline's first step, whose columns are explained.
    table_model, table_background
        What follows the vectoriser, and the background as it sees it. Without a
        vectoriser they are the model and the background themselves. On an uncalibrated
        scale, that is the model inside the calibration.
    explainers : dict
        An `Explainer` for each recent choice of features, the oldest first.
    """

    def __init__(
        self,
        model: Estimator,
        scale: Scale,
        background: BackgroundRows,
        f0: float | np.ndarray,
        output_names: tuple[str, ...],
        is_whole_population: bool,
    ) -> None:
        self.model = model
        self.scale = scale
        self.background_rows = background.rows
        self.f0 = np.atleast_1d(f0)
        self.output_names = output_names
        self.is_whole_population = is_whole_population
        self.explainers: dict[Features, Explainer] = {}

        scorer = scoring_model(model, scale)
        self.innermost_scorer = innermost(scorer)
        if has_columns(background.rows):
            self.vectoriser = None
            self.table_model = scorer
            self.table_background = background
            self.column_names = column_labels(background.rows)
        else:
            pipeline = _vectorising_pipeline(scorer, scale)
            vectoriser = pipeline[0]
            table = call(vectoriser, "transform", background.rows)
            self.vectoriser = vectoriser
            self.table_model = pipeline[1:]
            self.table_background = background._replace(rows=table)
            self.column_names = tuple(map(str, vectoriser.get_feature_names_out()))

    def is_valid_for(self, model: Estimator, scale: Scale | None) -> bool:
        """Return whether the work holds for `model`, on `scale` if one is given."""
        if model is not self.model:
            return False
        if scale is not None and scale != self.scale:
            return False
        # A calibration that is fitted again holds a new model.
        scorer = scoring_model(model, self.scale)
        if self.scale.uncalibrated and innermost(scorer) is not self.innermost_scorer:
            return False
        if scale is not None:
            # Only `ReferenceBackground` gives a scale. Its model is a private clone,
            # which nobody can have fitted again, unless the user froze their own.
            stack = [*layers(model), *layers(scorer)]
            if not any(isinstance(layer, FrozenEstimator) for layer in stack):
                return True
        return not any(explainer.is_stale() for explainer in self.explainers.values())

    def explain(
        self,
        X: UserData,
        features: FeaturesOption,
        *,
        n_permutations: int,
        n_jobs: int | None,
        verbose: int,
    ) -> ShapExplanation:
        """Return the Shapley values of the rows of `X`, as a `shap.Explanation`."""
        import_extra("shap", extra="shap", needed_by="explain")
        _check_sampling_options(n_permutations, n_jobs)
        table = self._as_table(self._conformed(X))
        explainer = self._explainer_for(X, features)

        attribution = explainer.attribute(table, n_permutations, n_jobs, verbose)
        return as_explanation(
            attribution,
            explainer.base_output,
            table,
            explainer.features,
            _pandas_index(X),
            self.output_names,
        )

    def reasons(
        self,
        X: UserData,
        features: FeaturesOption,
        *,
        top: int,
        output: Label | None,
        n_permutations: int,
        n_jobs: int | None,
        verbose: int,
    ) -> PandasFrame:
        """Return a frame of the `top` reasons for each row of `X`."""
        import_extra("pandas", extra="pandas", needed_by="reasons")
        _check_sampling_options(n_permutations, n_jobs)
        check_count("top", top)
        rows = self._conformed(X)
        table = self._as_table(rows)
        explainer = self._explainer_for(X, features)
        if output is None:
            choice = self._default_output(rows)
        else:
            choice = self._named_output(output)

        attribution = explainer.attribute(
            table, n_permutations, n_jobs, verbose, jackknife=True
        )
        output_of_row = np.broadcast_to(choice.positions, len(attribution.outputs))
        frame = as_reasons(
            attribution,
            self.f0,
            table,
            explainer.features,
            _pandas_index(X),
            output_of_row,
            top,
        )
        frame["contribution"] *= choice.sign
        return frame

    def _conformed(self, X: UserData) -> UserData:
        """Return `X` in the background's form, with a warning of any new category."""
        rows = conform(X, self.background_rows)
        for column, values in unknown_categories(rows, self.background_rows).items():
            warn(
                f"The column {brief(column)} has {brief(values)}, which its categories "
                "in the background lack. The model may take that for a missing value, "
                "and is explained as it does. Check the spelling."
            )
        return rows

    def _as_table(self, rows: UserData) -> UserData:
        """Return `rows` as the columns that are explained: vectorised, if need be."""
        return rows if self.vectoriser is None else self.vectoriser.transform(rows)

    def _explainer_for(self, X: UserData, features: FeaturesOption) -> Explainer:
        """Return the explainer for this choice of features, cached or new."""
        # Columns are named by the background, or else by `X`, or else by position.
        column_names = self.column_names
        if not column_names:
            column_names = column_labels(X)
        if not column_names:
            n_columns = np.shape(self.table_background.rows)[1]
            column_names = tuple(f"x{column}" for column in range(n_columns))
        grouped = define_features(column_names, features)

        explainer = self.explainers.get(grouped)
        if explainer is None:
            explainer = Explainer(
                self.table_model,
                _output_reader(self.scale._replace(uncalibrated=False)),
                self.table_background,
                grouped,
            )
            if explainer.exact is None and self.is_whole_population:
                _warn_if_slow(len(self.table_background.weights))
            # The dict is replaced, not changed, as another thread may be reading it.
            entries = [*self.explainers.items(), (grouped, explainer)]
            self.explainers = dict(entries[-_KEPT_EXPLAINERS:])
        return explainer

    def _default_output(self, rows: UserData) -> _OutputChoice:
        """Choose the only output, or else that of each row's predicted class."""
        if len(self.f0) == 1:
            return _OutputChoice(0)
        if not outputs_are_of_classes(self.model, self.scale):
            raise ValueError(
                "The model has several outputs and predicts no class, so say which "
                f"to give reasons for: output is one of {brief(self.output_names)}."
            )
        classes = class_labels(self.model)
        predicted = np.ravel(call(self.model, "predict", rows)).tolist()
        return _OutputChoice([classes.index(label) for label in predicted])

    def _named_output(self, output: Label) -> _OutputChoice:
        """Choose a class by its label, or any other output by its name or position."""
        n_outputs = len(self.f0)
        is_class = outputs_are_of_classes(self.model, self.scale)
        labels = class_labels(self.model) if is_class else list(self.output_names)

        position = _position_of_label(output, labels)
        may_be_position = is_integer(output) and not is_class
        if position is None and may_be_position and 0 <= output < n_outputs:
            position = int(output)
        if position is None:
            valid = f"one of {brief(labels)}" if labels else "None: there is only one"
            raise ValueError(f"Unknown output={brief(output)}. Use {valid}.")

        if is_class and n_outputs == 1:
            # The one output is the second class's, and the first's moves against it.
            return _OutputChoice(0, sign=-1 if position == 0 else 1)
        return _OutputChoice(position)


def _warn_if_slow(n_background: int) -> None:
    """Warn, before the wait, that a route which predicts mixtures has many rows."""
    if n_background > _tuning.SLOW_ROUTE_MOST_ROWS:
        warn(
            "The model is explained by predicting mixtures with each of the "
            f"{n_background:,} background rows, which is slow. With size=200 the "
            "background still stands for the whole population, and is much quicker."
        )


def _position_of_label(wanted: Label, labels: Sequence[Label]) -> int | None:
    """Return the position of the first label that equals `wanted` or prints like it."""
    for position, label in enumerate(labels):
        if label == wanted or str(label) == str(wanted):
            return position
    return None


def _pandas_index(X: UserData) -> PandasIndex | None:
    """Return the labels of the rows, if `X` is a pandas object."""
    return X.index if is_pandas(X) else None


def _check_sampling_options(n_permutations: int, n_jobs: int | None) -> None:
    """Refuse an impossible number of permutations or of processes."""
    check_count("n_permutations", n_permutations, most=_MOST_PERMUTATIONS)
    if n_jobs is None:
        return
    if not is_integer(n_jobs) or not 0 < abs(n_jobs) <= _MOST_JOBS:
        raise ValueError(
            f"n_jobs must be a number of processes, -1 or None, got {brief(n_jobs)}."
        )


def _vectorising_pipeline(model: Estimator, scale: Scale) -> Pipeline:
    """Return the model's pipeline, if its first step turns rows into named columns."""
    pipelines = [layer for layer in layers(model) if isinstance(layer, Pipeline)]
    # The user's function expects the whole model, so it cannot read the later steps.
    if pipelines and not callable(scale.name):
        outermost = pipelines[0]
        if len(outermost) >= 2 and hasattr(outermost[0], "get_feature_names_out"):
            return outermost
    raise ValueError(
        "explain needs rows with columns, or else a built-in scale and a Pipeline "
        "that starts with a vectoriser that names its columns. Vectorise the rows "
        "first, and wrap only the model that follows."
    )


def _output_reader(scale: Scale) -> OutputReader:
    """Tell an `Explainer` how to read outputs on this scale."""
    # Nothing is known of the user's function, which rules out the exact routes.
    link = None if callable(scale.name) else partial(changes_on_scale, scale)
    return OutputReader(
        read=partial(_read_output_matrix, scale),
        link=link,
        scale=str(scale.name),
        source=scale.source,
    )


def _read_output_matrix(scale: Scale, model: Estimator, X: UserData) -> np.ndarray:
    """Return the model's outputs as floats of shape (n_rows, n_outputs)."""
    outputs = read_outputs(model, X, scale)
    return outputs.reshape(len(outputs), -1).astype(float, copy=False)


# Matching a model to a background that was chosen from stored outputs


def matching_scale(
    model: Estimator, background: BackgroundRows, output_names: tuple[str, ...]
) -> Scale:
    """Return the way to read `model` that gives the background's stored outputs."""
    scales: Iterable[Scale]
    if hasattr(model, "predict"):
        scales = possible_scales(model, background.rows)
    elif callable(model):
        scales = [Scale(partial(_call_function, output_names), "callable")]
    else:
        raise TypeError(
            "model must be a fitted estimator, a booster or a function of X, got "
            f"{type(model).__name__}."
        )

    for scale in scales:
        if reproduces_outputs(background, read_outputs(model, background.rows, scale)):
            return scale
    raise ValueError(
        f"{type(model).__name__} does not give the outputs that this background was "
        "chosen for, on any scale that it has. Pass the same fitted model, or a "
        "function of X that returns those outputs, or build the background again."
    )


def _call_function(
    output_names: tuple[str, ...], function: Callable[[UserData], UserData], X: UserData
) -> UserData:
    """Return ``function(X)``, with any named columns in the order of `output_names`."""
    outputs = function(X)
    if set(column_labels(outputs)) == set(output_names):
        return select_columns(outputs, output_names)
    return outputs


def reproduces_outputs(background: BackgroundRows, outputs: np.ndarray) -> bool:
    """Return whether `outputs` are those the background stores, but for rounding."""
    outputs = outputs.reshape(len(outputs), -1)
    if outputs.shape != background.outputs.shape:
        return False
    tolerance = (
        _tuning.REPRODUCTION_SPREAD_TOLERANCE * background.spread
        + _tuning.REPRODUCTION_SIZE_TOLERANCE * np.abs(background.outputs)
    )
    return bool((np.abs(outputs - background.outputs) <= tolerance).all())
