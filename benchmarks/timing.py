"""The processor time and the memory of a call."""

import time
import tracemalloc

from benchmarks.command import sized


def cpu_times(call, repeats):
    """Return the processor seconds of each of several calls."""
    times = []
    for _ in range(sized(repeats, tiny=1)):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return times


def cpu_seconds(call, repeats=1):
    """Return the least processor time of several calls."""
    return min(cpu_times(call, repeats))


def peak_bytes(call):
    """Return the most memory that the call holds at once, beyond its inputs."""
    tracemalloc.start()
    call()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak
