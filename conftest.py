"""Give what a test leaves unseeded a repeatable seed, so that every run is the same.

Each module, fixture and test draws from a stream of its own, whatever ran before it.
Two unseeded calls still differ, as they do for users. `pytest --seed 1` tries other
streams. Worker processes that a test starts are not seeded.
"""

from zlib import crc32

import numpy as np
import pytest

unpatched_default_rng = np.random.default_rng


class RepeatableRandomness:
    """Seeds NumPy's global state, and every generator that is made with no seed."""

    def __init__(self, seed):
        self.seed = seed
        self.restart("session")

    def restart(self, name):
        """Begin the stream of the module, fixture or test with this name."""
        entropy = [self.seed, crc32(name.encode())]
        self.sequence = np.random.SeedSequence(entropy)
        np.random.seed(entropy)  # noqa: NPY002

    def default_rng(self, seed=None):
        if seed is None:
            (seed,) = self.sequence.spawn(1)
        return unpatched_default_rng(seed)

    def pytest_collectstart(self, collector):
        self.restart(collector.nodeid)

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef):
        self.restart(fixturedef.argname)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item):
        self.restart(item.nodeid)


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, default=0, help="seed of unseeded calls")


def pytest_configure(config):
    randomness = RepeatableRandomness(config.getoption("seed"))
    config.pluginmanager.register(randomness)
    patch = pytest.MonkeyPatch()
    patch.setattr(np.random, "default_rng", randomness.default_rng)
    config.add_cleanup(patch.undo)
