"""The options that every comparison takes, checked before any work is done.

To add one, give `Options` a field and a check. `read_options` then picks it up from
every entry point that has an argument of that name.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

import numpy as np

from ._inputs import as_seed, check_option, is_integer, is_interval
from ._types import Label
from ._warn import brief

INTERVALS = ("auto", "percentile", "basic", "bca")
RESAMPLINGS = ("auto", "rows", "stratified", "groups", "blocks", "buckets")
RULES = ("paired", "overlap")

# These limits lie far beyond any sensible value. They turn a slip into a clear error,
# where it would otherwise exhaust the machine or overflow.
MAX_RESAMPLES = 1_000_000
_MAX_CONFIDENCE_LEVEL = 1 - 1e-9
_MAX_FOLD_FACTOR = 100
_MAX_JOBS = 10_000
_BLOCK_SIZE_LIMIT = 2**62
_MARGIN_LIMIT = 10**300


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to resample and how to judge; see `BaselineComparator` for each option."""

    resampling: str
    block_size: int | None
    n_resamples: int
    confidence_level: float
    method: str
    rule: str
    margin: float | Mapping[str, float]
    n_jobs: int | None
    verbose: int
    seed: int  # from `random_state`
    fold_factor: float | str = "auto"
    reseed: bool = False
    pos_label: Label = None

    def __post_init__(self) -> None:
        check_option("resampling", self.resampling, RESAMPLINGS)
        check_option("method", self.method, INTERVALS)
        check_option("rule", self.rule, RULES)
        _check_n_resamples(self.n_resamples)
        _check_confidence_level(self.confidence_level)
        _check_block_size(self.block_size, self.resampling)
        _check_margin(self.margin)
        _check_fold_factor(self.fold_factor)
        _check_reseed(self.reseed)
        _check_n_jobs(self.n_jobs)
        _check_verbose(self.verbose)

    @property
    def wants_blocks(self) -> bool:
        """Whether the options ask for blocks, and so say that the rows are in time."""
        return self.resampling == "blocks" or self.block_size is not None

    def margin_of(self, metric: str) -> float:
        """Return one metric's margin, which is zero if a dict of them omits it."""
        if isinstance(self.margin, Mapping):
            return float(self.margin.get(metric, 0.0))
        return float(self.margin)

    def check_margins(self, metrics: Sequence[str]) -> None:
        """Refuse a margin for a metric that is not among the scored `metrics`."""
        if not isinstance(self.margin, Mapping):
            return
        for name in self.margin:
            if name not in metrics:
                raise ValueError(
                    f"margin names {brief(name)}, which is not scored. Use one of "
                    f"{metrics}."
                )

    def announce(self, step: str) -> None:
        """If verbose, print the step whose progress joblib is about to report."""
        if self.verbose:
            print(f"[sklearn_baseline] {step}", flush=True)


def read_options(arguments: Mapping[str, Any]) -> Options:
    """Pick the options out of an entry point's `arguments` by name, and check them."""
    seed = as_seed(arguments["random_state"])
    names = [field.name for field in fields(Options)]
    given = {name: arguments[name] for name in names if name in arguments}
    # The labels that `pandas.cut` makes are read as text, so this one must be too.
    if is_interval(given.get("pos_label")):
        given["pos_label"] = str(given["pos_label"])
    return Options(**given, seed=seed)


def _check_n_resamples(n_resamples: int) -> None:
    if is_integer(n_resamples) and 2 <= n_resamples <= MAX_RESAMPLES:
        return
    raise ValueError(
        f"n_resamples={brief(n_resamples)} is not a whole number from 2 to the limit "
        f"of {MAX_RESAMPLES:,}. A few thousand are enough for a 95% interval."
    )


def _check_confidence_level(level: float) -> None:
    if _is_number(level) and 0 < level <= _MAX_CONFIDENCE_LEVEL:
        return
    raise ValueError(
        f"confidence_level={brief(level)} is not between 0 and 1. For 95%, pass 0.95."
    )


def _check_block_size(block_size: int | None, resampling: str) -> None:
    if block_size is None:
        return
    if not (is_integer(block_size) and 0 < block_size < _BLOCK_SIZE_LIMIT):
        raise ValueError(
            f"block_size={brief(block_size)} must be None or a positive integer."
        )
    if resampling not in ("auto", "blocks"):
        raise ValueError(
            f"block_size has no meaning with resampling={brief(resampling)}. "
            "Use resampling='blocks', or leave block_size out."
        )


def _check_margin(margin: float | Mapping[str, float]) -> None:
    values = margin.values() if isinstance(margin, Mapping) else [margin]
    for value in values:
        # A Python integer can be finite, and yet too large for a float.
        if _is_number(value) and 0 <= value < np.inf and int(value) < _MARGIN_LIMIT:
            continue
        if _is_number(value) and value > 0:
            raise ValueError(
                f"margin={brief(margin)} is too large. Pass the smallest difference "
                "that matters, in the metric's units."
            )
        raise ValueError(
            f"margin={brief(margin)} must be zero or more, in the metric's units, or a "
            "dict of such numbers by metric. To accept a small loss, pass it as a "
            "positive margin, and read non_inferior or call require('non_inferior')."
        )


def _check_fold_factor(factor: float | str) -> None:
    if isinstance(factor, str):
        is_valid = factor == "auto"
    elif isinstance(factor, bool):  # True would count as 1, and so switch it off
        is_valid = False
    else:
        is_valid = _is_number(factor) and 1 <= factor <= _MAX_FOLD_FACTOR
    if not is_valid:
        raise ValueError(
            f"fold_factor={brief(factor)} must be 'auto' or a number from 1 to "
            f"{_MAX_FOLD_FACTOR}. 2 ** 0.5 suits even the least stable model."
        )


def _check_reseed(reseed: bool) -> None:
    if not isinstance(reseed, bool | np.bool_):
        raise ValueError(
            f"reseed={brief(reseed)} must be True or False. The new seeds are drawn "
            "from random_state."
        )


def _check_n_jobs(n_jobs: int | None) -> None:
    if n_jobs is None:
        return
    if not (is_integer(n_jobs) and 0 < abs(n_jobs) <= _MAX_JOBS):
        raise ValueError(
            f"n_jobs={brief(n_jobs)} must be None, a number of workers, or -1 for all "
            "cores."
        )


def _check_verbose(verbose: int) -> None:
    if verbose is not None and not _is_number(verbose):  # a bool will do
        raise ValueError(f"verbose={brief(verbose)} must be 0, or 1 to report.")


def _is_number(value: object) -> bool:
    """Return whether `value` is a real number, of Python's types or of NumPy's."""
    return isinstance(value, Real)
