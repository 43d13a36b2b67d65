"""Explaining a model against a background, on the scale of the background's outputs."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from .._attribution._explainer import Explainer
from .._attribution._features import group_columns
from .._attribution._handover import as_explanation, as_reasons
from .._attribution._records import BackgroundRows, OutputReader
from .._attribution._tables import by_name, column_labels, conform, has_columns
from .._utils._calls import call
from .._utils._extras import import_extra
from .._utils._inputs import is_integer
from .._utils._layers import layers
from .._utils._tables import is_pandas
from .._utils._warn import brief
from ._method import check_count
from ._scales import Scale, linear_part, possible_scales, predicts_classes, read_scores

_KEPT_EXPLAINERS = 4


class Subject:
    """A model that is explained against a `Background`, with the work done so far."""

    def __init__(self, model: Any, scale: Scale, background: Any) -> None:
        self.model, self.scale = model, scale
        self.rows, self.f0 = background.rows, np.atleast_1d(background.f0)
        self.output_names = (
            background.output_names if background.outputs.ndim > 1 else ()
        )
        self.vectoriser, self.scored, rows = None, model, self.rows
        self.columns = column_labels(rows)
        if not has_columns(rows):
            self.vectoriser, self.scored = _split_off_vectoriser(model, scale)
            rows = call(self.vectoriser, "transform", rows)
            self.columns = tuple(map(str, self.vectoriser.get_feature_names_out()))
        self.baseline = BackgroundRows(
            rows,
            background.weights,
            background.outputs.reshape(len(background), -1),
            background.output_sample.std(axis=0),
            background.diagnostics.seed,
        )
        self.explainers: dict[Any, Explainer] = {}

    def serves(self, model: Any, scale: Scale | None) -> bool:
        """Return whether the work holds for `model`, on `scale` if one is given."""
        if model is not self.model or scale not in (None, self.scale):
            return False
        # Only a model that its caller holds can have been fitted again.
        if scale and not any(isinstance(m, FrozenEstimator) for m in layers(model)):
            return True
        return not any(explainer.is_stale() for explainer in self.explainers.values())

    def explain(self, X: Any, features: Any, *options: Any) -> Any:
        """Return a `shap.Explanation` for `X`."""
        import_extra("shap", extra="shap", needed_by="explain")
        _check_options(*options)
        _, table, explainer = self._prepare(X, features)
        found = explainer.attribute(table, *options)
        return as_explanation(
            found,
            explainer.base,
            table,
            explainer.features,
            _index(X),
            self.output_names,
        )

    def reasons(
        self, X: Any, features: Any, top: int, output: Any, *options: Any
    ) -> Any:
        """Return a frame of the `top` reasons for each row of `X`."""
        import_extra("pandas", extra="pandas", needed_by="reasons")
        _check_options(*options)
        check_count("top", top)
        rows, table, explainer = self._prepare(X, features)
        outputs, sign = self._choose_outputs(output, rows)
        found = explainer.attribute(table, *options, jackknife=True)
        outputs = np.broadcast_to(outputs, len(found.scores))
        frame = as_reasons(
            found, self.f0, table, explainer.features, _index(X), outputs, top
        )
        frame["contribution"] *= sign
        return frame

    def _prepare(self, X: Any, groups: Any) -> tuple[Any, Any, Explainer]:
        """Return `X` as the model takes it and as a table, and their explainer."""
        rows = conform(X, self.rows)
        table = rows if self.vectoriser is None else self.vectoriser.transform(rows)
        width = np.shape(self.baseline.rows)[1]
        columns = self.columns or column_labels(X) or [f"x{j}" for j in range(width)]
        features = group_columns(columns, groups)
        if (explainer := self.explainers.get(features)) is None:
            scoring = _scoring(self.scale)
            explainer = Explainer(self.scored, scoring, self.baseline, features)
            recent = list(self.explainers.items())[1 - _KEPT_EXPLAINERS :]
            self.explainers = dict([*recent, (features, explainer)])
        return rows, table, explainer

    def _choose_outputs(self, output: Any, X: Any) -> tuple[Any, int]:
        """Return the output to explain for each row, and -1 if it is to be negated."""
        by_class = predicts_classes(self.model) and not callable(self.scale.name)
        names = np.asarray(self.model.classes_).tolist() if by_class else []
        if output is None:
            if len(self.f0) == 1:
                return 0, 1
            if not by_class:
                raise ValueError(
                    "The model has several outputs and predicts no class, so say which "
                    f"to give reasons for: output is one of {brief(self.output_names)}."
                )
            predicted = np.ravel(call(self.model, "predict", X)).tolist()
            return [names.index(label) for label in predicted], 1
        names = names or list(self.output_names)
        matches = [
            j for j, n in enumerate(names) if n == output or str(n) == str(output)
        ]
        if not matches and is_integer(output) and not by_class:
            matches = [int(output)] * (0 <= output < len(self.f0))
        if not matches:
            raise ValueError(
                f"Unknown output={brief(output)}. Use "
                + (f"one of {brief(names)}." if names else "None: there is only one.")
            )
        if by_class and len(self.f0) == 1:  # the one score is the second class's
            return 0, 1 if matches[0] else -1
        return matches[0], 1


def _scoring(scale: Scale) -> OutputReader:
    link = None if callable(scale.name) else partial(linear_part, scale)
    return OutputReader(partial(_read_columns, scale), link, scale.source == "booster")


def _read_columns(scale: Scale, model: Any, X: Any) -> np.ndarray:
    scores = read_scores(model, X, scale)
    return scores.reshape(len(scores), -1).astype(float, copy=False)


def _index(X: Any) -> Any:
    return X.index if is_pandas(X) else None


def _check_options(n_permutations: Any, n_jobs: Any, verbose: Any) -> None:
    check_count("n_permutations", n_permutations, most=10**6)
    if n_jobs is not None and not (is_integer(n_jobs) and 0 < abs(n_jobs) <= 10**4):
        raise ValueError(
            f"n_jobs must be a number of processes, -1 or None, got {brief(n_jobs)}."
        )


def _split_off_vectoriser(model: Any, scale: Scale) -> tuple[Any, Any]:
    """Return the first step of a pipeline over texts, and the model that follows it."""
    pipeline = next((m for m in layers(model) if isinstance(m, Pipeline)), None)
    if (
        pipeline is None
        or callable(scale.name)
        or len(pipeline) < 2
        or not hasattr(pipeline[0], "get_feature_names_out")
    ):
        raise ValueError(
            "explain needs rows with columns, or else a built-in scale and a Pipeline "
            "that starts with a vectoriser that names its columns. Vectorise the rows "
            "first, and wrap only the model that follows."
        )
    return pipeline[0], pipeline[1:]


def reproduces(background: Any, scores: np.ndarray) -> bool:
    """Return whether `scores` are the background's outputs, but for rounding."""
    outputs = background.outputs.reshape(len(background), -1)
    scores = scores.reshape(len(scores), -1)
    rounding = 1e-5 * background.output_sample.std(axis=0) + 2e-6 * np.abs(outputs)
    return scores.shape == outputs.shape and bool(
        (np.abs(scores - outputs) <= rounding).all()
    )


def _in_order(names: tuple[str, ...], function: Any, X: Any) -> Any:
    """Return ``function(X)``, with any named columns in the order of `names`."""
    outputs = function(X)
    labels = column_labels(outputs)
    return by_name(outputs, names) if set(labels) == set(names) else outputs


def matching_scale(model: Any, background: Any) -> Scale:
    """Return the way to read `model` that gives the background's stored outputs."""
    if hasattr(model, "predict"):
        scales = possible_scales(model, background.rows)
    elif callable(model):
        scales = iter([Scale(partial(_in_order, background.output_names), "callable")])
    else:
        raise TypeError(
            "model must be a fitted estimator, a booster or a function of X, got "
            f"{type(model).__name__}."
        )
    for scale in scales:
        if reproduces(background, read_scores(model, background.rows, scale)):
            return scale
    raise ValueError(
        f"{type(model).__name__} does not give the outputs that this background was "
        "chosen for, on any scale that it has. Pass the same fitted model, or a "
        "function of X that returns those outputs, or build the background again."
    )
