"""Reading `slices`: each column as a few bins, and the conditions that join them.

Only the features are read here, so the conditions owe nothing to the scores.
"""

import math
from collections.abc import Callable
from datetime import date, timedelta
from decimal import ROUND_CEILING, Decimal
from typing import NamedTuple

import numpy as np

from .. import _tuning
from .._utils._columns import DistinctValues
from .._utils._inputs import is_arrow_column
from .._utils._raw_table import label_text, read_values
from .._utils._rules import Condition, named_columns
from .._utils._tables import is_pandas
from .._utils._types import UserData

_SECONDS_PER_DAY = 86_400
# Where a column of many numbers is cut: the deciles, and a twentieth at each end.
_CUT_LEVELS = np.array([0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95])


class BinnedColumn(NamedTuple):
    """One column of `slices`. Each condition holds in some whole bins."""

    bin_of_row: np.ndarray  # (rows,)
    conditions: list[Condition]
    texts: list[str]  # of each condition, such as "tenure<=12"
    holds: np.ndarray  # (conditions, bins) whether a condition holds in a bin

    def rows_meeting(self, condition: int) -> np.ndarray:
        """Return the (rows,) mask of the condition at this position."""
        return self.holds[condition][self.bin_of_row]


class _BinTest(NamedTuple):
    """A condition, its text, and the bins in which it holds."""

    condition: Condition
    text: str
    bins: range


def read_slices(slices: UserData, n_rows: int) -> list[BinnedColumn] | None:
    """Return the columns that have any condition; None if there is no search."""
    if slices is None:
        return None
    columns = []
    for heading, values in named_columns("slices", slices):
        if len(values) != n_rows:
            raise ValueError(
                f"slices has length {len(values)} but the target has {n_rows} rows. "
                "Pass the columns themselves, and not their names, as in "
                "slices=X[['plan', 'tenure']]."
            )
        try:
            column = read_values(values)
        except TypeError as error:
            raise ValueError(
                f"slices[{heading!r}] must hold numbers, strings, categories, booleans "
                f"or dates ({error}). Leave that column out."
            ) from None
        if isinstance(column, np.ndarray):
            binned = _bin_numbers(heading, column, values)
        else:
            binned = _bin_labels(heading, column)
        if binned.conditions:
            columns.append(binned)
    return columns


def _bin_labels(heading: str, column: DistinctValues) -> BinnedColumn:
    """Give each common label a bin. The rare ones, as of an identifier, share one."""
    codes, labels = column
    counts = np.bincount(codes[codes >= 0], minlength=len(labels))
    common = np.flatnonzero(counts >= _tuning.SLICE_FEWEST_ROWS)
    # Ties go by the text, since each container codes the labels in its own order.
    ranked = sorted(common, key=lambda code: (-counts[code], label_text(labels[code])))

    tests: list[_BinTest] = []
    bin_of_text: dict[str, int] = {}
    n_kept = min(len(ranked), _tuning.SLICE_MOST_LABELS)
    bin_of_code = np.full(len(labels) + 1, n_kept)
    for code in ranked[:n_kept]:
        text = label_text(labels[code])
        if text not in bin_of_text:
            position = len(tests)
            bin_of_text[text] = position
            condition = Condition(heading, "=", text)
            shown = f"{heading}={labels[code]}"
            tests.append(_BinTest(condition, shown, range(position, position + 1)))
        bin_of_code[code] = bin_of_text[text]
    return _with_missing_bin(heading, bin_of_code[codes], codes < 0, n_kept + 1, tests)


def _bin_numbers(heading: str, numbers: np.ndarray, given: UserData) -> BinnedColumn:
    """Cut numbers or times at each of a few values, or else at round quantiles."""
    is_missing = np.isnan(numbers)
    present = np.sort(numbers[~is_missing])
    finite = present[np.isfinite(present)]
    if not len(finite):
        return _with_missing_bin(heading, np.zeros(len(numbers)), is_missing, 1, [])

    example = _value_at(given, int(np.argmax(np.isfinite(numbers))))
    distinct = finite[np.append(True, finite[1:] != finite[:-1])]
    has_few_values = len(distinct) <= len(_CUT_LEVELS) and len(finite) == len(present)
    if has_few_values:
        cuts = distinct
    else:
        cuts = np.unique(finite[(_CUT_LEVELS * (len(finite) - 1)).astype(int)])
        if not _is_date(example) and not _is_duration(example):
            cuts = _rounded_up(cuts)
    write = _writer(example, distinct)

    # Bin k holds the numbers above cut k - 1, up to and including cut k.
    n_bins = len(cuts) + 1
    tests = []
    for position, cut in enumerate(cuts.tolist()):
        bins_by_operator = {
            "=": range(position, position + 1),
            "<=": range(position + 1),
            ">": range(position + 1, n_bins),
        }
        if not has_few_values:
            del bins_by_operator["="]
        for operator, bins in bins_by_operator.items():
            text = f"{heading}{operator}{write(cut)}"
            tests.append(_BinTest(Condition(heading, operator, cut), text, bins))
    if has_few_values:  # of two tests that select alike, "=" is the plainer
        tests.sort(key=lambda test: test.condition.operator != "=")
    bin_of_row = np.searchsorted(cuts, numbers)
    return _with_missing_bin(heading, bin_of_row, is_missing, n_bins, tests)


def _rounded_up(cuts: np.ndarray) -> np.ndarray:
    """Round sorted cuts up, each by less than a tenth of the gap to the next."""
    if len(cuts) < 2:
        return cuts
    gaps = np.diff(cuts)
    nearest_gaps = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
    rounded = []
    for cut, gap in zip(cuts.tolist(), nearest_gaps.tolist(), strict=True):
        step = Decimal(10) ** (math.floor(math.log10(gap)) - 1)
        n_steps = (Decimal(repr(cut)) / step).to_integral_value(ROUND_CEILING)
        rounded.append(float(n_steps * step))
    return np.unique(rounded)


def _with_missing_bin(
    heading: str,
    bin_of_row: np.ndarray,
    is_missing: np.ndarray,
    n_bins: int,
    tests: list[_BinTest],
) -> BinnedColumn:
    """Add a bin for the missing values, and keep the tests that divide the rows."""
    bin_of_row = np.where(is_missing, n_bins, bin_of_row).astype(np.uint8)
    missing = Condition(heading, "missing", None)
    of_missing = _BinTest(missing, f"{heading} is missing", range(n_bins, n_bins + 1))
    bin_sizes = np.bincount(bin_of_row, minlength=n_bins + 1)

    kept: dict[bytes, _BinTest] = {}  # by the rows that they select
    holds = []
    for test in [*tests, of_missing]:
        in_bins = np.zeros(n_bins + 1, dtype=bool)
        in_bins[test.bins] = True
        in_bins &= bin_sizes > 0
        size = bin_sizes[in_bins].sum()
        divides = _tuning.SLICE_FEWEST_ROWS <= size < len(bin_of_row)
        if divides and in_bins.tobytes() not in kept:
            kept[in_bins.tobytes()] = test
            holds.append(in_bins)
    conditions = [test.condition for test in kept.values()]
    texts = [test.text for test in kept.values()]
    return BinnedColumn(bin_of_row, conditions, texts, np.array(holds))


# Writing a value as the column's own type would


def _value_at(column: UserData, row: int) -> object:
    if is_pandas(column):
        return column.iloc[row]
    if is_arrow_column(column):
        return column[row].as_py()
    return column[row]


def _is_date(value: object) -> bool:
    return isinstance(value, date | np.datetime64) or hasattr(value, "start_time")


def _is_duration(value: object) -> bool:
    return isinstance(value, timedelta | np.timedelta64)


def _writer(example: object, numbers: np.ndarray) -> Callable[[float], str]:
    """Return what writes one of a column's `numbers`, given one value as it came."""
    if _is_date(example):
        has_hours = (numbers % _SECONDS_PER_DAY).any()
        return _as_time if has_hours else _as_day
    if _is_duration(example):
        return _as_duration
    if isinstance(example, bool | np.bool_) and np.isin(numbers, [0, 1]).all():
        return _as_boolean
    return _as_number


def _as_time(seconds: float) -> str:
    if seconds.is_integer():
        return str(np.datetime64(int(seconds), "s"))
    return str(np.datetime64(round(seconds * 1e6), "us"))


def _as_day(seconds: float) -> str:
    return str(np.datetime64(int(seconds // _SECONDS_PER_DAY), "D"))


def _as_duration(seconds: float) -> str:
    return str(timedelta(seconds=seconds)).removesuffix(", 0:00:00")


def _as_boolean(number: float) -> str:
    return str(bool(number))


def _as_number(number: float) -> str:
    return repr(number).removesuffix(".0")
