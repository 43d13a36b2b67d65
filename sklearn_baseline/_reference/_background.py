"""From outputs and a reference prediction to a neutral background."""

import numpy as np

from .._attribution._tables import column_labels, rows_of
from .._results._note import Note
from .._utils._inputs import as_seed, as_weights, check_length
from .._utils._tables import index_notes
from .._utils._types import Seed, UserData
from .._utils._warn import warn
from ..exceptions import NeutralityWarning
from . import _tuning
from ._choice import choose_rows
from ._f0 import f0_as_numbers
from ._geometry import WhitenedOutputs, length, squared_norms, whiten
from ._hull import check_reachable
from ._options import BackgroundOptions
from ._outputs import as_outputs
from ._population import Population, find_population
from ._question import LARGEST_EXPONENT, QUESTION_OF_STORED_OUTPUTS, Question
from ._result import Background, BackgroundDiagnostics
from ._weighted import effective_size


def background(
    outputs: UserData,
    f0: float | UserData,
    X: UserData,
    *,
    weighting: str = "equal",
    size: int | None = None,
    sample_weight: UserData | None = None,
    subgroup: UserData | None = None,
    kernel: str = "gaussian",
    bandwidth: float | None = None,
    random_state: Seed = 0,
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
        is small. For calibrated weights, a cap on the number of rows, which for the
        whole population is 2,000 by default.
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
        With calibrated weights, ``float("inf")`` takes the whole population in place
        of the cases near `f0`: every row, tilted just enough to average `f0`.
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
    seed = as_seed(random_state)
    options = BackgroundOptions(weighting, size, kernel, bandwidth, seed)
    labels = column_labels(outputs)
    all_outputs = as_outputs("outputs", outputs)
    n_rows = len(all_outputs)
    check_length("X", X, n_rows, "outputs")
    population = find_population(n_rows, as_weights(sample_weight, n_rows), subgroup)
    order_notes = warn_of_index_order(
        outputs=outputs, X=X, sample_weight=sample_weight, subgroup=subgroup
    )
    f0 = f0_as_numbers(f0, all_outputs.shape[1:], labels)

    if labels:
        output_names = labels
    elif all_outputs.ndim == 1:
        output_names = ("output",)
    else:
        n_outputs = all_outputs.shape[1]
        output_names = tuple(f"output {column}" for column in range(n_outputs))

    population_outputs = population.select(all_outputs)
    return build_background(
        population_outputs,
        f0,
        X,
        population,
        options,
        output_names=output_names,
        question=QUESTION_OF_STORED_OUTPUTS,
        notes=order_notes + _doubts_about_scale(population_outputs),
    )


def warn_of_index_order(**inputs: UserData) -> tuple[Note, ...]:
    """Warn if pandas inputs have the same labels in other orders, and return a note."""
    notes = index_notes(inputs)
    for note in notes:
        warn(str(note))
    return tuple(notes)


def build_background(
    outputs: np.ndarray,
    f0: float | np.ndarray,
    X: UserData,
    population: Population,
    options: BackgroundOptions,
    *,
    output_names: tuple[str, ...],
    question: Question,
    notes: tuple[Note, ...],
) -> Background:
    """Choose the background for `f0`, measure it, and warn of any problems.

    `outputs`, of shape (n_rows,) or (n_rows, n_outputs), are those of the population's
    rows only, while `X` holds all the rows. `notes` are the caller's, to be passed on.
    """
    options.check_size(len(outputs))

    # Outputs that were computed in single precision keep its rounding when converted.
    computed_as = np.float32 if outputs.dtype == np.float32 else np.float64
    eps = float(np.finfo(computed_as).eps)
    outputs = outputs.astype(float, copy=False)
    output_matrix = outputs.reshape(len(outputs), -1)
    f0_vector = np.atleast_1d(f0)
    whitened = whiten(output_matrix, f0_vector, population.weights, eps)
    check_reachable(whitened, output_matrix, f0_vector, question.advice)

    chosen = choose_rows(whitened.points, population.weights, options)
    for problem in chosen.problems:
        warn(problem, NeutralityWarning)
    in_order = np.argsort(chosen.rows)
    rows = chosen.rows[in_order]
    weights = chosen.weights[in_order]

    # Rounded, so that exactly `FEW_ROWS` equal weights do not count as fewer.
    n_effective = effective_size(weights)
    if round(n_effective, 6) < _tuning.FEW_ROWS and not chosen.problems:
        text = "With so few rows, explanations will reflect their quirks."
        notes += (Note(text, "few_background_rows"),)

    residual = _residual(whitened, output_matrix, f0_vector, rows, weights)
    squared_distances = squared_norms(whitened.points[rows])
    has_kernel = options.weighting != "equal" and not options.takes_whole_population
    diagnostics = BackgroundDiagnostics(
        question=question.sentence(
            f0_vector,
            whitened.inverse_spread,
            population.description,
            options.takes_whole_population,
        ),
        contextual=population.is_subgroup,
        weighting=options.weighting,
        neutral=residual <= _tuning.NEUTRAL,
        residual=residual,
        rms_distance=float(np.sqrt(weights @ squared_distances)),
        max_distance=float(np.sqrt(squared_distances.max())),
        n_rows=len(rows),
        n_reference_rows=len(outputs),
        effective_size=n_effective,
        max_weight=float(weights.max()),
        n_dimensions=whitened.points.shape[1],
        kernel=options.kernel if has_kernel else None,
        bandwidth=chosen.bandwidth,
        widening=chosen.widening,
        seed=options.seed,
        notes=(*chosen.problems, *chosen.notes, *notes),
    )

    indices = population.positions_in_x(rows)
    sampled_rows = population.sample(_tuning.OUTPUT_SAMPLE_SIZE, options.seed)
    return Background(
        rows=rows_of(X, indices),
        weights=weights,
        indices=indices,
        outputs=outputs[rows],
        f0=f0,
        output_names=output_names,
        output_sample=outputs[sampled_rows],
        diagnostics=diagnostics,
    )


def _residual(
    whitened: WhitenedOutputs,
    outputs: np.ndarray,
    f0: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
) -> float:
    """Return how far the weighted mean output of `rows` is from f0.

    It is the whitened distance, or any one output's miss in its own standard deviations
    if that is larger. The latter also covers the directions that whitening dropped.
    """
    whitened_distance = length(weights @ whitened.points[rows])
    misses = np.abs(weights @ (outputs[rows] - f0)) * whitened.inverse_spread
    return float(max(whitened_distance, misses.max()))


def _doubts_about_scale(outputs: np.ndarray) -> tuple[Note, ...]:
    """Return a note if stored outputs look like class labels or uncentred logits."""
    stride = len(outputs) // _tuning.OUTPUT_SAMPLE_SIZE + 1
    sample = outputs[::stride].astype(float)

    n_values = len(np.unique(sample))
    are_whole = (sample == sample.round()).all()
    are_repeated = n_values <= len(sample) / 2
    if are_whole and are_repeated and 1 < n_values <= _tuning.MOST_LIKELY_LABELS:
        text = (
            f"The outputs take only {n_values} whole values, as class labels do. If "
            "they are labels, pass scores instead, such as logits or probabilities."
        )
        return (Note(text, "hard_labels"),)

    if _look_like_uncentred_logits(sample):
        text = (
            "The outputs may be logits that do not sum to zero. If so, subtract each "
            "row's mean from it, and likewise for f0: a shift that all classes share "
            "changes no probability, but would be explained as if it did."
        )
        return (Note(text, "uncentred_logits"),)
    return ()


def _look_like_uncentred_logits(outputs: np.ndarray) -> bool:
    """Return whether these may be several classes' logits, with a varying row mean."""
    if outputs.ndim == 1 or outputs.shape[1] == 1:
        return False
    largest = np.abs(outputs).max()
    if largest > LARGEST_EXPONENT:
        return False
    tolerance = _tuning.STORED_LOGIT_TOLERANCE
    are_centred = np.ptp(outputs.mean(axis=1)) <= tolerance * largest
    if are_centred:
        return False

    are_log_probabilities = np.allclose(np.exp(outputs).sum(axis=1), 1, atol=tolerance)
    if are_log_probabilities:
        return True
    # Otherwise it takes three or more columns, of which one has both signs.
    has_both_signs = (outputs.min(axis=0) < 0) & (outputs.max(axis=0) > 0)
    return outputs.shape[1] > 2 and bool(has_both_signs.any())
