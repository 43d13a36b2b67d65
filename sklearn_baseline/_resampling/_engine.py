"""Running a statistic over many resamples, in batches of bounded memory."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

from .._inference._replicates import Draws
from ._folds import Statistic
from ._schemes import Partition, Scheme

# A batch should fit in the cache, but products with very few columns are slow.
_COUNTS_PER_BATCH = 2**19
_MIN_BATCH = 16
_MAX_COUNTS = 2**23
_MAX_BATCH = 1000
_SLOW_BATCH = 20
_TASKS_PER_WORKER = 8


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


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
    """Score the sample and its resamples.

    Each batch has a random stream of its own, and the batches depend on the scheme
    alone, so the draws are the same however they are spread over workers.
    """
    size = int(np.clip(_COUNTS_PER_BATCH // scheme.n_units, _MIN_BATCH, _MAX_BATCH))
    size = max(min(size, _MAX_COUNTS // scheme.n_units), 1)
    size = size if vectorised else min(size, _SLOW_BATCH)
    partition = scheme.partition(np.random.default_rng([seed, 1]))
    batches = [
        (start, min(start + size, total), leave_out)
        for total, leave_out in [
            (n_resamples, False),
            (partition.n_parts * jackknife, True),
        ]
        for start in range(0, total, size)
    ]
    if vectorised and scheme.n_units * n_resamples <= _COUNTS_PER_BATCH:
        n_jobs = 1  # starting workers would take longer than the work
    n_workers = effective_n_jobs(n_jobs)
    n_tasks = n_workers * _TASKS_PER_WORKER if verbose or n_workers > 1 else 1
    shares = np.array_split(np.arange(len(batches)), min(n_tasks, len(batches)))
    # NumPy releases the GIL, so kernels share memory; Python scorers need processes.
    prefer = "threads" if vectorised else "processes"
    # Above 10 joblib reports every task, and knowing them all, the time that remains.
    parallel = Parallel(
        n_jobs, prefer=prefer, verbose=11 * bool(verbose), pre_dispatch="all"
    )
    with _thread_pools().limit(limits=1, user_api="blas"):
        observed = statistic(scheme.observed())[:, 0]
        results = parallel(
            delayed(_run)(
                statistic, scheme, partition, [batches[i] for i in share], seed
            )
            for share in shares
        )
    scores = np.hstack(results)
    return Draws(observed, scores[:, :n_resamples], scores[:, n_resamples:])


def _run(
    statistic: Statistic,
    scheme: Scheme,
    partition: Partition,
    batches: Sequence[tuple[int, int, bool]],
    seed: int,
) -> np.ndarray:
    scores = []
    _keep_freed_memory()
    # One BLAS thread: workers do not compete, and sums are taken in the same order.
    with _thread_pools().limit(limits=1, user_api="blas"):
        for start, stop, jackknife in batches:
            if jackknife:
                counts = partition.without(start, stop)
            else:
                counts = scheme.draw(
                    np.random.default_rng([seed, 2, start]), stop - start
                )
            scores.append(statistic(counts))
    return np.hstack(scores)
