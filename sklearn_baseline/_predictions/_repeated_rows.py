"""Noticing that stored folds hold each row several times, though no `row_ids` say so.

Repeated cross-validation predicts each row once in each repeat. Taken for separate
rows, R repeats narrow an interval by up to √R, and so decide ties. Nothing but ids can
prove that two entries are one row, so each sign here is a coincidence that separate
rows would hardly show. Arrays are (entries,) unless another shape is given.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse
from scipy.special import chdtr, gammaln, pdtr
from scipy.stats import rankdata

from .._metrics._classes import distinct
from .._metrics._responses import Predictor
from .._metrics._target import Target
from .._results._note import Note
from .._utils._columns import distinct_values
from .._utils._tables import is_pandas
from .._utils._types import UserData

# A coincidence is a sign if separate rows would show it less often than this.
_MOST_CHANCE = 1e-3
# For class counts that recur from fold to fold, this is enough: scikit-learn's own
# stratified folds never do that, and others must first have counts that allow it.
_MOST_CHANCE_OF_RECURRING_COUNTS = 0.02
# A column identifies rows if it has this many more values than there are classes. With
# fewer, they may be the levels of an experiment, which are replicated equally.
_FEWEST_IDENTIFYING_VALUES = 30
# Unless at least this share of the entries are copies, they do little harm.
_LEAST_SHARE_OF_COPIES = 0.1
# Targets that agree are no sign if they are sorted, or cycle within this many rows, as
# matched cases and controls do. They must break every such pattern in so many places.
_LONGEST_CYCLE = 20
_FEWEST_BREAKS = 8
# Copies avoid each other's folds if they share one less than this times as often as
# other rows do. Stratifying on a value alone lowers the rate too, but by less.
_MOST_RATE_OF_SHARING = 0.25
# Folds count as unstratified if their class counts have this share of the variance of
# random folds.
_LEAST_RANDOM_VARIANCE = 0.4
# The scores of a class are compared by this many cosines of their ranks. Finer detail
# differs too much between the fits. It takes so many rows of the class in each repeat,
# and no score that holds more than this share of them.
_N_COSINES = 4
_FEWEST_CLASS_ROWS = 10
_MOST_TIED_SHARE = 0.25


def repeated_row_notes(
    target: Target,
    folds: np.ndarray,
    predictors: Sequence[Predictor],
    given: Iterable[UserData],
) -> list[Note]:
    """Return a note if the entries seem to hold each row several times.

    `predictors` are one model and any rivals, and `given` are the user's own inputs.
    """
    sign = _find_sign(target, folds, predictors, given)
    if sign is None:
        return []
    text = (
        f"These predictions seem to hold each row several times: {sign}. If they come "
        "from repeated or shuffled splits, the intervals are too narrow: pass each "
        "prediction's row as row_ids=. If all rows differ, pass "
        f"row_ids=range({len(folds)})."
    )
    return [Note(text, "repeated_rows")]


def _find_sign(
    target: Target,
    folds: np.ndarray,
    predictors: Sequence[Predictor],
    given: Iterable[UserData],
) -> str | None:
    """Return the first sign of repeated rows, in words, or None."""
    truth_values = _as_one_column(target.y)
    if not _has_many_copies(truth_values):
        return None
    truth = np.unique(truth_values, return_inverse=True)[1]

    if any(_index_repeats_rows(index, truth, folds) for index in _indices(given)):
        return "equal index labels have equal targets"
    if _is_copied_in_order(truth):
        return "the same targets come again in the same order"

    # A rival that was not refitted gives each copy of a row the same score.
    scores = [_finest_response(predictor) for predictor in predictors]
    columns = [*scores] if target.weights is None else [*scores, target.weights]
    n_classes = truth.max() + 1
    if not target.classes and _values_mark_copies(truth, 0, folds):
        return "the same targets come again"
    for column in columns:
        if _has_many_copies(column):
            pairs = _joint_codes(truth, column)
            if _values_mark_copies(pairs, n_classes, folds):
                return "the same targets come again with the same scores or weights"

    if _splits_form_repeats(truth, _splits_in_order(folds), scores[0]):
        return "successive sets of folds are more alike than separate rows would be"
    return None


def _as_one_column(values: np.ndarray) -> np.ndarray:
    """Return one number for each row of a table, which only equal rows share."""
    table = values.reshape(len(values), -1)
    if table.shape[1] == 1:
        return table[:, 0]
    # No sum of whole multiples of sin(1), sin(2), ... is zero.
    return (table * np.sin(np.arange(1, table.shape[1] + 1))).sum(axis=1)


def _has_many_copies(values: np.ndarray) -> bool:
    return len(distinct(values)) <= (1 - _LEAST_SHARE_OF_COPIES) * len(values)


def _finest_response(predictor: Predictor) -> np.ndarray:
    """Return a predictor's last column of scores, or else of predictions."""
    by_method = predictor.responses[0].by_method
    methods = ("decision_function", "predict_proba", "predict")
    method = next(method for method in methods if method in by_method)
    response = np.asarray(by_method[method])
    return response.reshape(len(response), -1)[:, -1]


def _joint_codes(truth: np.ndarray, column: np.ndarray) -> np.ndarray:
    """Number the distinct pairs of a target and a value, in sorted order."""
    values, codes = np.unique(column, return_inverse=True)
    return np.unique(truth * len(values) + codes, return_inverse=True)[1]


# Signs in the index, and in the order of the targets


def _indices(given: Iterable[UserData]) -> list[UserData]:
    """Return the different indices of the pandas inputs that repeat some label."""
    indices: list[UserData] = []
    for data in given:
        if not is_pandas(data) or data.index.is_unique:
            continue
        if not any(data.index.equals(index) for index in indices):
            indices.append(data.index)
    return indices


def _index_repeats_rows(index: UserData, truth: np.ndarray, folds: np.ndarray) -> bool:
    """Return whether many entries share an index label, and then always a target."""
    labels = distinct_values(index).codes
    if labels.min() < 0 or not _has_many_copies(labels):
        return False
    truth_of_label = np.empty(labels.max() + 1, dtype=truth.dtype)
    truth_of_label[labels] = truth
    if (truth_of_label[labels] != truth).any():
        return False

    # An index that starts again in each fold holds mere positions. Where the folds are
    # stratified and sorted by class, those agree on the target too.
    by_fold = np.argsort(folds, kind="stable")
    starts = np.searchsorted(folds[by_fold], folds[by_fold])
    if np.array_equal(labels[by_fold], np.arange(len(folds)) - starts):
        return False
    # Agreement shows nothing if the labels are the classes, or nearly all of one class.
    rows_per_class = np.bincount(truth_of_label[np.bincount(labels) > 1])
    n_outside_largest = rows_per_class.sum() - rows_per_class.max()
    has_label_per_class = len(truth_of_label) == truth.max() + 1
    return bool(n_outside_largest >= _FEWEST_BREAKS and not has_label_per_class)


def _is_copied_in_order(truth: np.ndarray) -> bool:
    """Return whether the targets copy an irregular series, whole or row by row."""
    changes = np.flatnonzero(np.diff(truth)) + 1
    run_length = np.gcd.reduce(np.append(changes, len(truth)))
    series = truth[::run_length]
    for n_copies in reversed(_divisors(np.gcd.reduce(np.bincount(series)))):
        copies = series.reshape(n_copies, -1)
        if (copies == copies[0]).all():
            series = copies[0]
            break
    return len(series) < len(truth) and _is_irregular(series)


def _divisors(number: int) -> list[int]:
    """Return the divisors of a number from 2 up, the number itself included."""
    candidates = np.arange(2, number + 1)
    return candidates[number % candidates == 0].tolist()


def _is_irregular(truth: np.ndarray) -> bool:
    """Return whether the targets are far from sorted, and from any short cycle."""
    n_changes_if_sorted = truth.max()
    if np.count_nonzero(np.diff(truth)) < n_changes_if_sorted + _FEWEST_BREAKS:
        return False
    cycles = range(2, min(_LONGEST_CYCLE, len(truth) // 2) + 1)
    return all(
        np.count_nonzero(truth[cycle:] != truth[:-cycle]) >= _FEWEST_BREAKS
        for cycle in cycles
    )


# Signs in values that nearly identify a row


def _values_mark_copies(codes: np.ndarray, n_classes: int, folds: np.ndarray) -> bool:
    """Return whether many values all occur a multiple of R times, or avoid one fold.

    `codes` number the values in sorted order. `n_classes` of them would be distinct
    through their class alone.
    """
    counts = np.bincount(codes)
    if len(counts) < n_classes + _FEWEST_IDENTIFYING_VALUES:
        return False
    return np.gcd.reduce(counts) > 1 or _equal_values_avoid_folds(codes, folds)


def _equal_values_avoid_folds(codes: np.ndarray, folds: np.ndarray) -> bool:
    """Return whether equal values are too seldom in one fold to be separate rows.

    A split tests a row at most once, while separate rows that tie share a fold about
    as often as those with neighbouring values do. With that rate, the number of tied
    pairs within folds is about Poisson, and its lower tail is the chance.
    """
    table = sparse.csr_array((np.ones(len(codes)), (codes, folds)))  # (values, folds)
    counts = np.bincount(codes).astype(float)
    neighbours_in_one_fold = table[1:].multiply(table[:-1]).sum()
    rate = neighbours_in_one_fold / (counts[1:] @ counts[:-1])

    expected = rate * (counts @ (counts - 1)) / 2
    observed = table.data @ (table.data - 1) / 2
    is_rare = observed < _MOST_RATE_OF_SHARING * expected
    return bool(is_rare and pdtr(observed, expected) < _MOST_CHANCE)


# Signs in the folds' classes and scores


def _splits_in_order(folds: np.ndarray) -> np.ndarray:
    """Number the splits as they come, if they come one by one; else keep the folds.

    The same folds may come round again, in which case each round is of new splits.
    """
    starts_run = np.diff(folds, prepend=-1) != 0
    fold_of_run = folds[starts_run]
    n_folds = folds.max() + 1
    if len(fold_of_run) % n_folds:
        return folds
    rounds = fold_of_run.reshape(-1, n_folds)
    # Rows that are dealt to the folds in turn make runs too, of one row.
    if (rounds != rounds[0]).any() or starts_run[:-1][starts_run[1:]].any():
        return folds
    return starts_run.cumsum() - 1


def _splits_form_repeats(
    truth: np.ndarray, splits: np.ndarray, scores: np.ndarray
) -> bool:
    """Return whether successive sets of splits are too alike to hold separate rows."""
    n_splits = splits.max() + 1
    n_classes = truth.max() + 1
    common_divisor = np.gcd.reduce(np.append(np.bincount(truth), n_splits))
    # Each repeat has at least two folds.
    candidates = [number for number in _divisors(common_divisor) if number < n_splits]
    if not candidates:
        return False

    class_counts = np.bincount(
        splits * n_classes + truth, minlength=n_splits * n_classes
    )
    # A pattern in the targets would even the classes out by itself.
    counts_are_evidence = _is_irregular(truth)
    for n_repeats in candidates:
        by_repeat = class_counts.reshape(n_repeats, -1, n_classes)
        totals = by_repeat.sum(axis=1)
        if (totals != totals[0]).any():
            continue
        chance = _chance_of_like_scores(truth, splits, scores, n_repeats)
        if counts_are_evidence:
            if _chance_of_recurring(by_repeat) < _MOST_CHANCE_OF_RECURRING_COUNTS:
                return True
            chance *= _chance_of_equal_totals(by_repeat)
        if chance < _MOST_CHANCE:
            return True
    return False


def _log_arrangements(counts: np.ndarray) -> float:
    """Return the log of the multinomial coefficient, sum(counts)! / prod(counts!)."""
    return float(gammaln(counts.sum() + 1) - gammaln(counts + 1).sum())


def _chance_of_recurring(class_counts: np.ndarray) -> float:
    """Return the chance that folds in random order give each repeat the same counts.

    `class_counts` is (repeats, folds, classes). A stratified splitter gives the rows
    left over to the same folds in each repeat. The chance is the number of orders of
    one repeat's folds over that of all folds, or 1 if the repeats differ.
    """
    if (class_counts != class_counts[0]).any():
        return 1.0
    _, n_alike = np.unique(class_counts[0], axis=0, return_counts=True)
    n_alike_in_all = len(class_counts) * n_alike
    return np.exp(_log_arrangements(n_alike) - _log_arrangements(n_alike_in_all))


def _chance_of_equal_totals(class_counts: np.ndarray) -> float:
    """Return the chance that random folds give each repeat the same class totals.

    `class_counts` is (repeats, folds, classes). The chance is multivariate
    hypergeometric. It is 1 for folds that seem stratified, by Pearson's statistic.
    """
    n_repeats, n_folds, n_classes = class_counts.shape
    totals = class_counts[0].sum(axis=0)
    expected = class_counts.sum(axis=2, keepdims=True) * totals / totals.sum()
    pearson = ((class_counts - expected) ** 2 / expected).sum()
    degrees = n_repeats * (n_folds - 1) * (n_classes - 1)
    if pearson < _LEAST_RANDOM_VARIANCE * degrees:
        return 1.0
    log_ways = n_repeats * _log_arrangements(totals)
    return np.exp(log_ways - _log_arrangements(n_repeats * totals))


def _chance_of_like_scores(
    truth: np.ndarray, splits: np.ndarray, scores: np.ndarray, n_repeats: int
) -> float:
    """Return the chance that separate rows give the repeats such similar scores.

    Refitted models give a row nearly the same score, so true repeats differ less than
    samples do. Within each class, the scores become uncorrelated terms of variance 1.
    For separate rows, the terms' sum of squares between the R repeats is chi-squared,
    with R - 1 degrees of freedom for each, and its lower tail is the chance.
    """
    n_splits = splits.max() + 1
    statistic = 0.0
    degrees = 0
    class_sizes = np.bincount(truth)
    for code in np.flatnonzero(class_sizes >= _FEWEST_CLASS_ROWS * n_repeats):
        in_class = truth == code
        split_of_entry = splits[in_class]
        repeat_of_entry = split_of_entry // (n_splits // n_repeats)
        n_within = len(np.unique(split_of_entry)) - n_repeats
        for term in _rank_terms(scores[in_class]):
            between = _sum_of_squares(term, repeat_of_entry)
            within = _sum_of_squares(term, split_of_entry) - between
            if n_within > 0 and within > 0:
                # Folds that were balanced on a feature vary less than samples do.
                statistic += between / min(1.0, within / n_within)
                degrees += n_repeats - 1
    return float(chdtr(degrees, statistic)) if degrees else 1.0


def _rank_terms(scores: np.ndarray) -> list[np.ndarray]:
    """Return cosines of the ranks, made orthonormal; none if the scores tie much."""
    _, n_tied = np.unique(scores, return_counts=True)
    if n_tied.max() > _MOST_TIED_SHARE * len(scores) or len(n_tied) <= _N_COSINES:
        return []
    shares = (rankdata(scores) - 0.5) / len(scores)
    cosines = np.cos(np.pi * np.outer(shares, np.arange(_N_COSINES + 1)))
    orthonormal, _ = np.linalg.qr(cosines)
    return list(np.sqrt(len(scores)) * orthonormal.T[1:])  # the first is a constant


def _sum_of_squares(term: np.ndarray, part_of_entry: np.ndarray) -> float:
    """Return the sum of squares between the parts, of a term whose mean is zero."""
    sizes = np.bincount(part_of_entry)
    sums = np.bincount(part_of_entry, term)
    return float((sums[sizes > 0] ** 2 / sizes[sizes > 0]).sum())
