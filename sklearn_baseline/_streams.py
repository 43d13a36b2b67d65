"""Every random stream that the library draws from, by name.

Each step has a stream of its own, made from the seed and a fixed key. So the draws of
one step depend neither on the other steps nor on how the work is spread over workers.
Changing a key changes the results that users get from a seed.
"""

from enum import IntEnum

from numpy.random import Generator, default_rng

# Stage 1: predicting


class Fits(IntEnum):
    """The kinds of fit that can be given fresh seeds."""

    FOLDS = 0
    THIRDS = 1
    SEED_TRIALS = 2


def model_seeds(seed: int, fits: Fits, estimator: int, split: int) -> Generator:
    """Draws the seeds of one estimator, known by its position, on one split."""
    return default_rng([seed, 7, fits, estimator, split])


def thirds(seed: int) -> Generator:
    """Deals the rows, or their groups, into thirds."""
    return default_rng([seed, 5])


def rows_tested_in_thirds(seed: int) -> Generator:
    """Picks the rows of a large third that are predicted."""
    return default_rng([seed, 6])


def recalibration_parts(seed: int) -> Generator:
    """Deals the rows, or their groups, into the parts that are recalibrated in turn."""
    return default_rng([seed, 10])


# Stage 2: defining the score. These take no seed, so that a scorer gives the same
# value on the same rows in every comparison.


def guessed_labels() -> Generator:
    """Draws the guesses of several labels whose mean a kernel scores."""
    return default_rng(0)


def guess_levels() -> Generator:
    """Draws the uniform numbers behind the guesses that a scorer is shown."""
    # Not the seed 0 alone, from which the user's data may well have been drawn.
    return default_rng([0, 3, 1])


def probe_orders() -> Generator:
    """Reorders the rows, to learn whether a scorer depends on their order."""
    return default_rng(0)


def probe_shuffle() -> Generator:
    """Shuffles the predictions, to give such a probe a useless model."""
    return default_rng(1)


def probe_noise() -> Generator:
    """Breaks the ties between the predictions of such a probe."""
    return default_rng(2)


# Stage 3: resampling


def buckets(seed: int) -> Generator:
    """Deals many rows into buckets."""
    return default_rng([seed, 0])


def jackknife_parts(seed: int) -> Generator:
    """Deals the units into the parts that the jackknife leaves out."""
    return default_rng([seed, 1])


def resamples(seed: int, first_resample: int) -> Generator:
    """Draws the batch of resamples that starts at this position."""
    return default_rng([seed, 2, first_resample])


def scorer_resampling(seed: int) -> Generator:
    """Probes a scorer that has no kernel, and recombines the scores of its folds."""
    return default_rng([seed, 4, 1])


def other_orders(seed: int) -> Generator:
    """Reorders the sample, to learn how much the given order does for a score."""
    return default_rng([seed, 4, 2])


# Stage 4: inference


def max_t(seed: int) -> Generator:
    """Simulates the largest of several correlated test statistics."""
    return default_rng([seed, 3])


def unscored_candidates(seed: int) -> Generator:
    """Simulates the errors of candidates that have no predictions."""
    return default_rng([seed, 4])


def slice_halves(seed: int) -> Generator:
    """Deals the rows, or their groups, into the halves of a search for slices."""
    return default_rng([seed, 9, 1])


def overlap_rows() -> Generator:
    """Samples the rows on which features are seen to overlap, whatever the seed."""
    return default_rng([0, 8])


# Backgrounds and explanations. No two of these draw for the same purpose, so most
# need no key.


def background_rows(seed: int) -> Generator:
    """Searches for, or thins, the rows of a background."""
    return default_rng(seed)


def population_thinning(seed: int) -> Generator:
    """Draws the rows that a background of the whole population keeps."""
    # Simulated data often comes from the bare seed. The draw would then repeat one of
    # its columns, and keep the rows where that is smallest.
    return default_rng([seed, 11])


def population_sample(seed: int) -> Generator:
    """Samples the rows that stand for a large population."""
    return default_rng(seed)


def route_probes() -> Generator:
    """Mixes the rows on which an exact route is checked against the model."""
    return default_rng(0)


def background_parts(seed: int) -> Generator:
    """Deals a background into the parts that give an explanation its standard error."""
    return default_rng(seed)


def feature_orders(seed: int) -> Generator:
    """Draws the orders of the features for sampled Shapley values."""
    return default_rng(seed)
