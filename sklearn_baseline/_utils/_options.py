"""The options that every comparison takes, checked before any work is done."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

import numpy as np

from .._utils._inputs import check_option, is_integer
from ._inputs import as_seed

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

    def __post_init__(self) -> None:
        check_option("resampling", self.resampling, RESAMPLINGS)
        check_option("method", self.method, INTERVALS)
        check_option("rule", self.rule, ("paired", "overlap"))
        n, level, size = self.n_resamples, self.confidence_level, self.block_size
        if not is_integer(n) or not 2 <= n <= MAX_RESAMPLES:
            raise ValueError(
                f"n_resamples={n!r} is not a whole number from 2 to the limit of "
                f"{MAX_RESAMPLES:,}. A few thousand are enough for a 95% interval."
            )
        if not isinstance(level, Real) or not 0 < float(level) < 1:
            raise ValueError(
                f"confidence_level={level!r} is not between 0 and 1. For 95%, pass "
                "0.95."
            )
        if size is not None and (not is_integer(size) or size < 1):
            raise ValueError(f"block_size={size!r} must be None or a positive integer.")
        if size is not None and self.resampling not in ("auto", "blocks"):
            raise ValueError(
                f"block_size has no meaning with resampling={self.resampling!r}. Use "
                "resampling='blocks', or leave block_size out."
            )
        margins = (
            self.margin.values() if isinstance(self.margin, Mapping) else [self.margin]
        )
        if not all(isinstance(m, Real) and 0 <= float(m) < np.inf for m in margins):
            raise ValueError(
                f"margin={self.margin!r} must be zero or more, in the metric's units, "
                "or a dict of such numbers by metric."
            )
        if self.n_jobs is not None and (not is_integer(self.n_jobs) or not self.n_jobs):
            raise ValueError(
                f"n_jobs={self.n_jobs!r} must be None or a non-zero integer."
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
                    f"margin names {name!r}, which is not scored. Use one of {metrics}."
                )

    def announce(self, step: str) -> None:
        """Name the step whose progress joblib is about to report."""
        if self.verbose:
            print(f"[sklearn_baseline] {step}", flush=True)


def read_options(arguments: Mapping[str, Any]) -> Options:
    """Return the options among the arguments of an entry point."""
    names = [field.name for field in fields(Options) if field.name != "seed"]
    seed = as_seed(arguments["random_state"])
    return Options(**{name: arguments[name] for name in names}, seed=seed)
