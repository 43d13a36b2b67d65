"""Fixed draws of a random guess, for a scorer that can only score actual predictions.

The mean of their scores stands for the guess's expected score.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from .. import _streams
from ._responses import (
    Guess,
    Responses,
    StoredResponses,
    with_certainty,
    with_decisions,
)
from ._target import Target, stack_outputs

# A guess is drawn twice at each of these shifts. In this order, the first two and the
# first four are evenly spaced too, as a resample uses only the first one or two.
_SHIFTS = np.array([0, 4, 2, 6, 1, 5, 3, 7]) / 8
# Noise that is too small for any loss to notice puts tied rows in a random order. It is
# this share of the target's range, plus this share of the constant that it must move.
_NOISE_PER_RANGE = 1e-6
_NOISE_PER_VALUE = 1e-9


def draws_of(responses: StoredResponses, target: Target) -> Iterator[StoredResponses]:
    """Yield `responses` itself or, if it guesses at random, 16 draws of it.

    All the draws come from one set of uniform numbers, shifted by even steps around the
    unit interval (Cranley and Patterson, 1976). Each is followed by its mirror image.
    So the luck of each row cancels far sooner than over independent draws.
    """
    guess = next(iter(responses.by_method.values()))
    if not isinstance(guess, Guess):
        yield responses
        return

    output_ends = np.cumsum([len(chances) for chances in guess.chances])
    unshifted = _streams.guess_levels().random((len(target), output_ends[-1]))
    for shift in _SHIFTS:
        shifted = (unshifted + shift) % 1
        for uniform in (shifted, 1 - shifted):
            if target.classes:
                by_output = np.split(uniform, output_ends[:-1], axis=1)
                drawn = _draw_classes(guess, by_output, target)
            else:
                drawn = _draw_values(guess, uniform, target)
            yield StoredResponses(drawn, responses.model)


def _draw_values(guess: Guess, uniform: np.ndarray, target: Target) -> Responses:
    """Return a regression's constant, ordered by (rows, outputs) uniform numbers."""
    constant = guess.chances[0]
    target_range = np.ptp(target.y, axis=0)
    spread = _NOISE_PER_RANGE * target_range + _NOISE_PER_VALUE * np.abs(constant)
    return {"predict": constant + spread * (uniform - 0.5)}


def _draw_classes(
    guess: Guess, uniform_by_output: Sequence[np.ndarray], target: Target
) -> Responses:
    """Return guessed classes, from each output's (rows, classes) uniform numbers."""
    codes = []
    for chances, uniform in zip(guess.chances, uniform_by_output, strict=True):
        # The first column picks the class, by the inverse of the distribution function.
        boundaries = np.cumsum(chances)[:-1]
        codes.append(np.searchsorted(boundaries, uniform[:, 0], side="right"))
    responses = with_certainty(stack_outputs(codes), target)
    if not guess.hedges:
        return responses

    proba_by_output = []
    for chances, uniform in zip(guess.chances, uniform_by_output, strict=True):
        noisy = chances * (1 + _NOISE_PER_VALUE * uniform)
        proba_by_output.append(noisy / noisy.sum(axis=1, keepdims=True))
    return with_decisions(responses, np.hstack(proba_by_output), target)
