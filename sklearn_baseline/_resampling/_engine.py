"""Running a statistic over many resamples, in batches of bounded memory."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from sklearn import config_context, get_config

from .. import _streams
from .._inference._replicates import Draws
from ._folds import Statistic
from ._schemes import Partition, Scheme
from ._sparing import Draw, FoldScorers

# A batch should fit in the cache, but products with very few columns are slow.
_COUNTS_PER_BATCH = 2**19
_MIN_BATCH = 16
_MAX_COUNTS = 2**23
_MAX_BATCH = 1000
_SLOW_BATCH = 20
_TASKS_PER_WORKER = 8


@cache
def _keep_freed_memory() -> None:
    """Have glibc reuse each batch's memory for the next, and not map fresh pages.

    It does so once it has freed a block this large, which is never touched. The page
    faults can otherwise take longer than the arithmetic.
    """
    np.empty(31 * 2**20, dtype=np.uint8)


def bootstrap(
    statistic: Statistic,
    scheme: Scheme,
    n_resamples: int,
    *,
    seed: int,
    jackknife: bool = True,
    vectorised: bool = True,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Draws:
    """Score the sample and its resamples."""
    partition = scheme.partition(_streams.jackknife_parts(seed))
    run = partial(
        _spread,
        n_units=scheme.n_units,
        seed=seed,
        jackknife=jackknife,
        vectorised=vectorised,
        n_jobs=n_jobs,
        verbose=verbose,
    )
    if isinstance(statistic, FoldScorers):
        rng = _streams.scorer_resampling(seed)
        return statistic.bootstrap(scheme, partition, n_resamples, run, rng)
    observed = statistic(scheme.observed())[:, 0]
    return Draws(observed, *run(statistic, scheme.draw, n_resamples, partition))


def _spread(
    statistic: Statistic,
    draw: Draw,
    n_resamples: int,
    partition: Partition,
    *,
    n_units: int,
    seed: int,
    jackknife: bool,
    vectorised: bool,
    n_jobs: int | None,
    verbose: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (..., resamples) scores of draws, and the (..., parts) jackknife's.

    Each batch has a random stream of its own, and the batches depend on the scheme
    alone, so the draws are the same however they are spread over workers.
    """
    size = int(np.clip(_COUNTS_PER_BATCH // n_units, _MIN_BATCH, _MAX_BATCH))
    size = max(min(size, _MAX_COUNTS // n_units), 1)
    size = size if vectorised else min(size, _SLOW_BATCH)
    batches = [
        (start, min(start + size, total), leave_out)
        for total, leave_out in [
            (n_resamples, False),
            (partition.n_parts * jackknife, True),
        ]
        for start in range(0, total, size)
    ]
    if vectorised and n_units * n_resamples <= _COUNTS_PER_BATCH:
        n_jobs = 1  # starting workers would take longer than the work
    n_workers = effective_n_jobs(n_jobs)
    n_tasks = n_workers * _TASKS_PER_WORKER if verbose or n_workers > 1 else 1
    shares = np.array_split(np.arange(len(batches)), min(n_tasks, len(batches)))
    # NumPy releases the GIL, so kernels stay in this process. In another, BLAS could
    # have another number of threads, and round their sums differently.
    require = "sharedmem" if vectorised else None
    # Above 10 joblib reports every task, and knowing them all, the time that remains.
    # scikit-learn's Parallel would reset the process's warning filters in each thread.
    parallel = Parallel(
        n_jobs, require=require, verbose=11 * bool(verbose), pre_dispatch="all"
    )
    run = partial(delayed(_run), statistic, draw, partition, seed, get_config())
    results = parallel([run([batches[i] for i in share]) for share in shares])
    scores = np.concatenate(results, axis=-1)
    return scores[..., :n_resamples], scores[..., n_resamples:]


def _run(
    statistic: Statistic,
    draw: Draw,
    partition: Partition,
    seed: int,
    config: dict[str, Any],
    batches: Sequence[tuple[int, int, bool]],
) -> np.ndarray:
    scores = []
    _keep_freed_memory()
    with config_context(**config):  # which holds for this thread alone
        for start, stop, jackknife in batches:
            if jackknife:
                counts = partition.without(start, stop)
            else:
                counts = draw(_streams.resamples(seed, start), stop - start)
            scores.append(statistic(counts))
    return np.concatenate(scores, axis=-1)
