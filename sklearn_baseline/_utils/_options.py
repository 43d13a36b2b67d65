"""The options that every comparison takes, checked before any work is done."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._utils._inputs import check_option, is_integer, is_interval
from ._inputs import as_seed
from ._types import Label
from ._warn import brief

INTERVALS = ("auto", "percentile", "basic", "bca")
RESAMPLINGS = ("auto", "rows", "stratified", "groups", "blocks", "buckets")
MAX_RESAMPLES = 1_000_000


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
    seed: int
    fold_factor: float | str = "auto"
    pos_label: Label = None

    def __post_init__(self) -> None:
        check_option("resampling", self.resampling, RESAMPLINGS)
        check_option("method", self.method, INTERVALS)
        check_option("rule", self.rule, ("paired", "overlap"))
        n, size = self.n_resamples, self.block_size
        level: Any = self.confidence_level
        if not is_integer(n) or not 2 <= n <= MAX_RESAMPLES:
            raise ValueError(
                f"n_resamples={brief(n)} is not a whole number from 2 to the limit of "
                f"{MAX_RESAMPLES:,}. A few thousand are enough for a 95% interval."
            )
        if not isinstance(level, Real) or level <= 0 or not level <= 1 - 1e-9:
            raise ValueError(
                f"confidence_level={brief(level)} is not between 0 and 1. For 95%, "
                "pass 0.95."
            )
        if size is not None and (not is_integer(size) or not 0 < size < 2**62):
            raise ValueError(
                f"block_size={brief(size)} must be None or a positive integer."
            )
        if size is not None and self.resampling not in ("auto", "blocks"):
            raise ValueError(
                f"block_size has no meaning with resampling={brief(self.resampling)}. "
                "Use resampling='blocks', or leave block_size out."
            )
        margins = (
            self.margin.values() if isinstance(self.margin, Mapping) else [self.margin]
        )
        if not all(
            isinstance(m, Real) and 0 <= m < np.inf and int(m) < 10**300
            for m in margins
        ):
            raise ValueError(
                f"margin={brief(self.margin)} must be zero or more, in the metric's "
                "units, or a dict of such numbers by metric. To accept a small loss, "
                "pass it as a positive margin, and read non_inferior or call "
                "require('non_inferior')."
            )
        factor = self.fold_factor
        if not (
            factor == "auto"
            if isinstance(factor, str)
            else isinstance(factor, Real) and 1 <= factor <= 100 and factor is not True
        ):
            raise ValueError(
                f"fold_factor={brief(factor)} must be 'auto' or a number from 1 to "
                "100. 2 ** 0.5 suits even the least stable model."
            )
        if self.n_jobs is not None and (
            not is_integer(self.n_jobs) or not 0 < abs(self.n_jobs) <= 10_000
        ):
            raise ValueError(
                f"n_jobs={brief(self.n_jobs)} must be None, a number of workers, or "
                "-1 for all cores."
            )
        if not isinstance(self.verbose, Integral):
            raise ValueError(
                f"verbose={brief(self.verbose)} must be 0, or 1 to report."
            )

    @property
    def wants_blocks(self) -> bool:
        """Whether the options say that the rows are in time order."""
        return self.resampling == "blocks" or self.block_size is not None

    def margin_of(self, metric: str) -> float:
        """Return one metric's margin."""
        if isinstance(self.margin, Mapping):
            return float(self.margin.get(metric, 0.0))
        return float(self.margin)

    def check_margins(self, metrics: Sequence[str]) -> None:
        """Refuse a margin for a metric that is not scored."""
        for name in self.margin if isinstance(self.margin, Mapping) else ():
            if name not in metrics:
                raise ValueError(
                    f"margin names {brief(name)}, which is not scored. Use one of "
                    f"{metrics}."
                )

    def announce(self, step: str) -> None:
        """Name the step whose progress joblib is about to report."""
        if self.verbose:
            print(f"[sklearn_baseline] {step}", flush=True)


def read_options(arguments: Mapping[str, Any]) -> Options:
    """Return the options among the arguments of an entry point."""
    names = [field.name for field in fields(Options) if field.name in arguments]
    seed = as_seed(arguments["random_state"])
    given = {name: arguments[name] for name in names}
    if is_interval(given.get("pos_label")):  # as the labels of `pandas.cut` are read
        given["pos_label"] = str(given["pos_label"])
    return Options(**given, seed=seed)
