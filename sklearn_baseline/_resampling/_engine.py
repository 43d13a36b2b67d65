"""Running a statistic over many resamples, in batches of bounded memory."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from sklearn import config_context, get_config

from .. import _streams
from ._schemes import Partition

# Takes (units, resamples) counts; returns (..., resamples) scores.
Statistic = Callable[[np.ndarray], np.ndarray]
# Takes a generator and a number of resamples; returns (units, resamples) counts.
Draw = Callable[[np.random.Generator, int], np.ndarray]

# Each batch has its own random stream, so changing a size changes seeded results.
# A batch should fit in the cache, but products with very few columns are slow.
_COUNTS_PER_BATCH = 2**19
_SMALLEST_BATCH = 16
_LARGEST_BATCH = 1000
# However slow a narrow batch is, it must not fill the memory.
_MOST_COUNTS = 2**23
# A scorer without a kernel is slow, so its batches are small enough to share out.
_LARGEST_SCORER_BATCH = 20
# Several tasks for each worker even out the load, and let progress be reported.
_TASKS_PER_WORKER = 8


class Replicated(NamedTuple):
    """A statistic on (..., resamples), and without each of (..., parts)."""

    resampled: np.ndarray
    jackknifed: np.ndarray


class Batch(NamedTuple):
    """A range of resamples, or of the jackknife's parts, that is scored at once."""

    start: int
    stop: int
    is_jackknife: bool


@dataclass(frozen=True, kw_only=True)
class Engine:
    """Scores resamples in batches, with the same result however they are spread.

    Attributes
    ----------
    n_units : The units of the scheme, which set the size of a batch.
    is_vectorised : Whether the statistic is array arithmetic, unlike a user's scorer.
    wants_jackknife : Whether to score the sample without each part too.
    seed, n_jobs, verbose : The options of those names.
    """

    n_units: int
    is_vectorised: bool
    wants_jackknife: bool
    seed: int
    n_jobs: int | None = None
    verbose: int = 0

    def run(
        self, statistic: Statistic, draw: Draw, n_resamples: int, partition: Partition
    ) -> Replicated:
        """Return the statistic of `n_resamples` draws, and of the jackknife."""
        batches = self._batches(n_resamples, is_jackknife=False)
        if self.wants_jackknife:
            batches += self._batches(partition.n_parts, is_jackknife=True)

        n_jobs = self.n_jobs
        if self.is_vectorised and self.n_units * n_resamples <= _COUNTS_PER_BATCH:
            n_jobs = 1  # starting workers would take longer than the work
        n_workers = effective_n_jobs(n_jobs)
        n_tasks = 1
        if self.verbose or n_workers > 1:
            n_tasks = min(n_workers * _TASKS_PER_WORKER, len(batches))
        tasks = []
        for positions in np.array_split(np.arange(len(batches)), n_tasks):
            task_batches = [batches[position] for position in positions]
            task = delayed(_score_batches)(
                statistic, draw, partition, task_batches, self.seed, get_config()
            )
            tasks.append(task)

        # This is joblib's Parallel, as scikit-learn's would reset the process's warning
        # filters in each thread.
        parallel = Parallel(
            n_jobs,
            # NumPy releases the GIL, so kernels stay in this process. In another, BLAS
            # could have another number of threads, and round their sums differently.
            require="sharedmem" if self.is_vectorised else None,
            # Above 10 it reports every task, and knowing them all, the time to go.
            verbose=11 if self.verbose else 0,
            pre_dispatch="all",
        )
        scores = np.concatenate(parallel(tasks), axis=-1)
        return Replicated(scores[..., :n_resamples], scores[..., n_resamples:])

    def _batches(self, total: int, *, is_jackknife: bool) -> list[Batch]:
        """Cut a range into batches, whose size does not depend on the workers."""
        size = _COUNTS_PER_BATCH // self.n_units
        size = min(max(size, _SMALLEST_BATCH), _LARGEST_BATCH)
        size = max(min(size, _MOST_COUNTS // self.n_units), 1)
        if not self.is_vectorised:
            size = min(size, _LARGEST_SCORER_BATCH)
        return [
            Batch(start, min(start + size, total), is_jackknife)
            for start in range(0, total, size)
        ]


def _score_batches(
    statistic: Statistic,
    draw: Draw,
    partition: Partition,
    batches: Sequence[Batch],
    seed: int,
    sklearn_config: Mapping[str, object],
) -> np.ndarray:
    """Return the (..., resamples) scores of some batches, in one worker."""
    _keep_freed_memory()
    scores = []
    with config_context(**sklearn_config):  # each thread has settings of its own
        for batch in batches:
            if batch.is_jackknife:
                counts = partition.without(batch.start, batch.stop)
            else:
                rng = _streams.resamples(seed, batch.start)
                counts = draw(rng, batch.stop - batch.start)
            scores.append(statistic(counts))
    return np.concatenate(scores, axis=-1)


@cache
def _keep_freed_memory() -> None:
    """Have glibc reuse each batch's memory for the next, and not map fresh pages.

    It does so once it has freed a block this large, which is never touched. Blocks of
    3,000 ordered rows then take an eighth of the page faults, and a fifth less time.
    """
    np.empty(31 * 2**20, dtype=np.uint8)
