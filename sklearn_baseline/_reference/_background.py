"""From outputs and a reference prediction to a neutral background."""

from typing import Any

import numpy as np

from .._attribution._tables import column_labels, rows_of
from .._results._note import Note
from .._utils._inputs import as_seed, as_weights, check_length
from .._utils._tables import index_notes
from .._utils._warn import brief, warn
from ..exceptions import NeutralityWarning
from ._geometry import NEUTRAL, check_reachable, squared_norms, whiten
from ._method import Method
from ._population import Population, find_population
from ._result import Background, BackgroundDiagnostics
from ._scales import as_outputs
from ._weighted import FEW_ROWS, effective_size

_PLOTTED_ROWS = 2000


def background(
    outputs: Any,
    f0: Any,
    X: Any,
    *,
    weighting: str = "equal",
    size: int | None = None,
    sample_weight: Any = None,
    subgroup: Any = None,
    kernel: str = "gaussian",
    bandwidth: float | None = None,
    random_state: Any = 0,
) -> Background:
    """Choose rows of `X` whose outputs lie near `f0` and average to it.

    An attribution method explains ``f(x)`` minus the mean output over its background,
    so against these rows it explains ``f(x) - f0``. This function needs only the
    outputs; :class:`ReferenceBackground` also finds them, and `f0`, from an estimator.
    It cannot check their scale, but notes what look like labels or uncentred logits.

    Parameters
    ----------
    outputs : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The model's output for each row, such as predictions or centred logits.
    f0 : float or array-like of shape (n_outputs,)
        The reference prediction, on the scale of `outputs`. A pandas Series is read
        by label if `outputs` is a frame.
    X : array, frame, sparse matrix or list of length n_samples
        The rows. They are only selected from, so they may hold anything.
    weighting : {"equal", "kernel", "calibrated"}, default="equal"
        ``"equal"`` picks a subset, which any explainer accepts. ``"kernel"`` weights
        rows by their distance from `f0`, and is not neutral in general.
        ``"calibrated"`` tilts those weights until their mean output is exactly `f0`.
    size : int, default=None
        For equal weights, the number of rows: by default 100, or fewer if the data
        is small. For calibrated weights, an optional cap on the number of rows.
    sample_weight : array-like of shape (n_samples,), default=None
        How much of the population each row stands for. It multiplies kernel weights;
        with equal weights it sets a row's chance of being eligible.
    subgroup : array-like of bool of shape (n_samples,), default=None
        Use only these rows. The result is recorded as a contextual question.
    kernel : {"gaussian", "epanechnikov", "uniform"}, default="gaussian"
        How weight falls with distance. The Gaussian ends at three bandwidths.
        Equal weights use no kernel.
    bandwidth : float, default=None
        The kernel's width, in standard deviations of the outputs. By default it
        shrinks as the rows grow. It is widened if `f0` cannot be reached within it.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the choice among tied rows.

    Returns
    -------
    Background
        The rows, their weights and the diagnostics.

    Raises
    ------
    InfeasibleReferenceError
        If no weighting of the rows has `f0` as its mean output.

    Warns
    -----
    NeutralityWarning
        If equal weights miss `f0` by more than 0.01 standard deviations, kernel
        weights by more than 0.1, or weight collapses onto a few rows.

    References
    ----------
    .. [1] L. Hentschel, `cbaseline <https://pypi.org/project/cbaseline/>`_: neutral
       backgrounds and the three weightings.
    .. [2] J. Hainmueller, "Entropy balancing for causal effects", Political Analysis
       20(1), 2012: the calibrated weights.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn_baseline import background
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = Ridge().fit(X, y)
    >>> neutral = background(model.predict(X), 140, X)
    >>> print(f"{model.predict(neutral.rows).mean():.3f}")
    140.000
    """
    method = Method(weighting, size, kernel, bandwidth, as_seed(random_state))
    given, labels = outputs, column_labels(outputs)
    outputs = as_outputs("outputs", outputs)
    check_length("X", X, len(outputs), "outputs")
    weights = as_weights(sample_weight, len(outputs))
    population = find_population(len(outputs), weights, subgroup)
    notes = pairing_notes(
        outputs=given, X=X, sample_weight=sample_weight, subgroup=subgroup
    )
    columns = range(outputs.shape[1]) if outputs.ndim == 2 else ()
    outputs, point = population.select(outputs), as_point(f0, outputs.shape[1:], labels)
    return build_background(
        outputs,
        point,
        X,
        population,
        method,
        output_names=labels or tuple(f"output {j}" for j in columns) or ("output",),
        scale="output",
        rule="the chosen value",
        notes=notes + _doubts_about_scale(outputs),
    )


def pairing_notes(**inputs: Any) -> tuple[Note, ...]:
    """Warn if pandas inputs have the same labels in other orders, and return a note."""
    notes = index_notes(inputs)
    for note in notes:
        warn(str(note))
    return tuple(notes)


def _doubts_about_scale(outputs: np.ndarray) -> tuple[Note, ...]:
    """Return a note if the outputs (n,) or (n, K) look like the wrong kind of score."""
    some = outputs[:: len(outputs) // _PLOTTED_ROWS + 1].astype(float)
    count = len(np.unique(some))
    if (some == some.round()).all() and 1 < count <= min(len(some) / 2, 20):
        text = (
            f"The outputs take only {count} whole values, as class labels do. If they "
            "are labels, pass scores instead, such as logits or probabilities."
        )
        return (Note(text, "hard_labels"),)
    if some.ndim == 1 or some.shape[1] == 1 or np.abs(some).max() > 700:
        return ()
    are_logs = np.allclose(np.exp(some).sum(axis=1), 1, atol=1e-4)
    are_signed = ((some.min(axis=0) < 0) & (some.max(axis=0) > 0)).any()
    uncentred = np.ptp(some.mean(axis=1)) > 1e-4 * np.abs(some).max()
    if uncentred and (are_logs or (are_signed and some.shape[1] > 2)):
        text = (
            "The outputs may be logits that do not sum to zero. If so, subtract each "
            "row's mean from it, and likewise for f0: a shift that all classes share "
            "changes no probability, but would be explained as if it did."
        )
        return (Note(text, "uncentred_logits"),)
    return ()


def as_point(
    f0: Any, shape: tuple[int, ...], labels: tuple[str, ...]
) -> float | np.ndarray:
    """Return `f0` as one finite number for each output, in the order of any labels."""
    point = np.asarray(f0)
    if point.dtype.kind not in "iuf" or not np.isfinite(point).all():
        raise ValueError(
            f"f0 must be a finite number, or one for each output, got {brief(f0)}. "
            "Rules such as 'mean_score' and Probability need ReferenceBackground."
        )
    n_outputs = shape[0] if shape else 1
    if point.ndim == 0 and point == 0:
        point = np.zeros(n_outputs)
    if point.size != n_outputs or point.ndim > 1:
        raise ValueError(
            f"f0 has shape {point.shape}, but the number of outputs is {n_outputs}. "
            "Give one value for each output."
        )
    if len(labels) > 1 and hasattr(f0, "items"):
        given = [str(label) for label, _ in f0.items()]
        if sorted(given) != sorted(labels):
            raise ValueError(
                f"f0 has the labels {brief(given)}, but the outputs are "
                f"{brief(list(labels))}. Use the same labels, or pass an array in the "
                "order of the outputs."
            )
        if given != list(labels):
            point = point[[given.index(label) for label in labels]]
    return point.astype(float).reshape(shape) if shape else float(point.item())


def build_background(
    outputs: np.ndarray,
    f0: float | np.ndarray,
    X: Any,
    population: Population,
    method: Method,
    *,
    output_names: tuple[str, ...],
    scale: str,
    rule: str,
    meaning: str = "",
    notes: tuple[Note, ...] = (),
    if_unreachable: str = "Choose a reachable f0 (the mean output always is)",
) -> Background:
    """Return the background for `f0`, given the outputs of the population's rows.

    `meaning` is `f0` in the user's terms, if those differ from the scale's.
    """
    method.check_size(len(outputs))
    eps = np.finfo(np.float32 if outputs.dtype == np.float32 else float).eps
    outputs = outputs.astype(float, copy=False)
    columns, target = outputs.reshape(len(outputs), -1), np.atleast_1d(f0)
    space = whiten(columns, target, population.weights, float(eps))
    check_reachable(space, columns, target, if_unreachable)

    selection, problems = method.select(space.points, population.weights)
    for problem in problems:
        warn(problem, NeutralityWarning)
    order = np.argsort(selection.rows)
    rows, weights = selection.rows[order], selection.weights[order]
    squared = squared_norms(space.points[rows])
    # Each output's own miss also covers the directions that whitening dropped.
    misses = np.abs(weights @ (columns[rows] - target)) * space.per_spread
    residual = float(max(np.linalg.norm(weights @ space.points[rows]), misses.max()))
    indices, effective = population.positions(rows), effective_size(weights)
    if round(effective, 6) < FEW_ROWS and not problems:
        text = "With so few rows, explanations will reflect their quirks."
        notes += (Note(text, "few_background_rows"),)
    value = _rounded(target, space.per_spread)
    if meaning:
        value = f"{meaning} ({value} on this scale)"
    return Background(
        rows=rows_of(X, indices),
        weights=weights,
        indices=indices,
        outputs=outputs[rows],
        f0=f0,
        output_names=output_names,
        output_sample=outputs[population.sample(_PLOTTED_ROWS, method.seed)],
        diagnostics=BackgroundDiagnostics(
            question=f"Why this {scale} rather than {value}, {rule}, among "
            f"{population.description}?",
            contextual=population.contextual,
            weighting=method.weighting,
            neutral=residual <= NEUTRAL,
            residual=residual,
            rms_distance=float(np.sqrt(weights @ squared)),
            max_distance=float(np.sqrt(squared.max())),
            n_rows=len(rows),
            n_reference_rows=len(outputs),
            effective_size=effective,
            max_weight=float(weights.max()),
            n_dimensions=space.points.shape[1],
            kernel=None if method.weighting == "equal" else method.kernel,
            bandwidth=selection.bandwidth,
            widening=selection.widening,
            seed=method.seed,
            notes=(*problems, *selection.notes, *notes),
        ),
    )


def _rounded(f0: np.ndarray, per_spread: np.ndarray) -> str:
    # Enough digits for the whole part, and for a hundredth of a standard deviation.
    sizes = np.abs(f0) * np.maximum(100 * per_spread, np.abs(f0) < 1e9)
    digits = np.ceil(np.log10(sizes + 1)).clip(4, 15).astype(int)
    values = [f"{value:.{n}g}" for value, n in zip(f0, digits, strict=True)]
    if len(values) > 5:
        values[3:] = [f"and {len(values) - 3} more"]
    return values[0] if len(values) == 1 else f"[{', '.join(values)}]"
