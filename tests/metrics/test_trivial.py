"""Each metric's trivial baseline is the strongest; guesses score their expectation."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_baseline._metrics._responses import Guess, repeat, with_certainty
from sklearn_baseline._metrics._trivial import dummy_responses

VALUES = ("regression", "multi-output")


def baseline_score(case, target):
    dummy = case.definition(target).trivial(target).dummy
    response = dummy_responses(dummy, target)[case.parts.methods[-1]]
    return case.parts.sign * case.kernel_scores(target, response)[0]


def constants(case, target, rng):
    """Yield one row of every constant response, or of many where they are infinite."""
    if case.kind in VALUES:
        yield from np.quantile(target.y, np.linspace(0, 1, 61), axis=0)
        yield from rng.uniform(1, 3, (20, target.y.shape[1]))
    elif case.parts.methods == ("predict",):
        multilabel = case.kind == "multilabel"
        yield from product([0, 1], repeat=3) if multilabel else range(target.n_classes)
    elif case.kind == "multilabel":
        yield from rng.random((40, 3))
        yield np.ones(3)
    else:
        yield from rng.dirichlet(1 + 30 * target.frequencies, 40)
        yield from np.eye(target.n_classes)


@pytest.mark.parametrize("weighted", [False, True])
def test_no_constant_beats_the_baseline(case, weighted):
    rng = np.random.default_rng(int(weighted))
    target, _ = case.data(rng, 61, weighted=weighted)
    best = baseline_score(case, target)
    scores = [
        case.parts.sign * case.kernel_scores(target, repeat(np.array(row), 61))[0]
        for row in constants(case, target, rng)
    ]
    assert np.nanmax(scores) <= best + 1e-9


def no_signal(case, target, rng):
    """Return random responses from a random distribution, whatever the row."""
    n, sharpness = len(target), rng.uniform(0, 4)
    shares = target.frequencies**sharpness * rng.lognormal(
        0, 0.2, len(target.frequencies)
    )
    if case.kind == "multilabel":
        chances = np.minimum(shares * rng.uniform(0.5, 3), 1)
        labels = (rng.random((n, 3)) < chances).astype(np.intp)
        proba = target.frequencies * rng.uniform(0.99, 1, (n, 3))
    else:
        labels = rng.choice(target.n_classes, n, p=shares / shares.sum())
        proba = rng.dirichlet(1 + 1e4 * target.frequencies, n)
    return labels if case.parts.methods == ("predict",) else proba


def test_no_signal_does_not_beat_the_baseline(case):
    rng = np.random.default_rng(2)
    target, _ = case.data(rng, 3000)
    best = baseline_score(case, target)
    leads = [
        case.parts.sign * case.kernel_scores(target, no_signal(case, target, rng))[0]
        - best
        for _ in range(30)
    ]
    # Luck alone reaches 0.05 in single runs, but cannot lift their upper third.
    assert np.nanquantile(leads, 2 / 3) < 0.012 + 0.1 * ("likelihood" in case.name)


test_no_signal_does_not_beat_the_baseline.cases = lambda case: case.kind not in VALUES


def test_a_guess_scores_its_mean_over_draws(case):
    rng = np.random.default_rng(3)
    target, _ = case.data(rng, 400, weighted=True)
    chances = tuple(rng.dirichlet(np.full(len(c), 8.0)) for c in target.classes)
    guess, method = Guess(chances), case.parts.methods[-1]
    scores = [
        case.kernel_scores(
            target, with_certainty(guess.draw(400, rng), target)[method]
        )[0]
        for _ in range(40)
    ]
    error = 4 * np.std(scores) / np.sqrt(16)  # some expectations are means of draws too
    assert_allclose(
        case.kernel_scores(target, guess), np.mean(scores), atol=error + 1e-12
    )


test_a_guess_scores_its_mean_over_draws.cases = lambda case: (
    case.kind not in VALUES and "average_precision" not in case.name
)


@pytest.mark.parametrize("hedges", [True, False])
def test_average_precision_of_a_random_order(case, hedges):
    rng = np.random.default_rng(4)
    target, response = case.data(rng, 25)
    chances = tuple(rng.dirichlet(np.full(len(c), 1.0)) for c in target.classes)
    if hedges:
        chances = tuple(np.full(len(c), 1 / len(c)) for c in chances)
    guess = Guess(chances, hedges)
    scores = [
        case.kernel_scores(target, guess.by_column + 1e-9 * rng.random(response.shape))[
            0
        ]
        for _ in range(300)
    ]
    error = 4 * np.std(scores) / np.sqrt(len(scores))
    assert_allclose(case.kernel_scores(target, guess), np.mean(scores), atol=error)


test_average_precision_of_a_random_order.cases = lambda case: (
    "average_precision" in case.name
)
