"""The corrections themselves, against closed forms and literal computations."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from sklearn_baseline._inference._family import max_t_correction
from sklearn_baseline._inference._max_t import MaxT
from sklearn_baseline._inference._ranking import UnscoredCandidates, adjusted_score


def equicorrelated(n_models, correlation):
    """Return resamples with exactly this correlation, then a constant baseline."""
    noise = np.random.default_rng(0).normal(size=(400, n_models + 1))
    basis = np.linalg.qr(noise - noise.mean(axis=0))[0].T
    scores = np.sqrt(correlation) * basis[0] + np.sqrt(1 - correlation) * basis[1:]
    return np.vstack([scores, np.zeros(400)])


def chance_of_any(tail, n_models, correlation):
    """Dunnett's integral for the largest of equally correlated normals."""

    def given(shared):
        own = (norm.isf(tail) - np.sqrt(correlation) * shared) / np.sqrt(
            1 - correlation
        )
        return norm.pdf(shared) * -np.expm1(n_models * norm.logcdf(own))

    return quad(given, -8, 8, points=[0, 2, 4])[0]


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9, 0.99])
@pytest.mark.parametrize("level", [0.2, 0.025, 0.0005])
def test_the_family_has_the_error_rate_asked_for(correlation, level):
    max_t = MaxT(equicorrelated(30, correlation), seed=0)
    tail = max_t_correction(max_t, list(range(30)), [30])(level)
    assert chance_of_any(tail, 30, correlation) == pytest.approx(level, rel=0.12)


def test_leads_over_one_of_the_models_are_correlated_through_it():
    max_t = MaxT(equicorrelated(30, 0.0), seed=0)
    (n_tests,) = max_t.n_tests(list(range(1, 30)), 0, [0.001])
    assert 0.001 * n_tests == pytest.approx(chance_of_any(0.001, 29, 0.5), rel=0.05)


def test_unscored_candidates_count_as_independent():
    correct = max_t_correction(MaxT(equicorrelated(3, 1.0), seed=0), [0, 1, 2], [3], 99)
    assert correct(0.025) == pytest.approx(0.025 / 100)


def test_a_smaller_level_never_gives_a_larger_tail():
    correct = max_t_correction(MaxT(equicorrelated(50, 0.3), 0), list(range(50)), [50])
    levels = np.geomspace(1e-7, 0.9995, 500)
    tails = correct(levels)
    assert (np.diff(tails) > 0).all()
    assert ((levels / 50.001 <= tails) & (tails <= levels)).all()


def test_the_adjusted_score_is_the_winners_on_the_rows_left_out():
    rng = np.random.default_rng(0)
    hits = rng.random((40, 200)) < 0.5
    hits = hits[np.argsort(-hits.mean(axis=1))].astype(float)
    counts = rng.multinomial(200, np.full(200, 1 / 200), 4000)
    resampled = hits @ counts.T / 200
    literal = np.mean(
        [
            hits[i, c == 0].mean()
            for i, c in zip(resampled.argmax(0), counts, strict=True)
        ]
    )
    ours = adjusted_score(hits.mean(axis=1), resampled, UnscoredCandidates(), seed=0)
    assert ours == pytest.approx(literal, abs=0.006)  # they agree to first order
    assert ours < hits[0].mean() - 0.03


@pytest.mark.parametrize("blunder", [30, 1e20])
def test_a_rival_that_blows_up_on_one_row_costs_the_winner_nothing(blunder):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2, 200)) / 4
    rows += [[0], [0.05]] - rows.mean(axis=1, keepdims=True)
    rows[1, 0] -= blunder
    resampled = rows @ rng.multinomial(200, np.full(200, 1 / 200), 500).T / 200
    adjusted = adjusted_score(
        rows.mean(axis=1), resampled, UnscoredCandidates(), seed=0
    )
    assert adjusted == pytest.approx(0, abs=0.1 * resampled[0].std())


def test_copies_count_once_beside_a_model_that_diverged():
    resampled = equicorrelated(10, 1.0)
    resampled[0] = 1e20 * equicorrelated(2, 0.0)[1]
    (n_tests,) = MaxT(resampled, seed=0).n_tests(list(range(10)), 10, [0.001])
    assert n_tests == pytest.approx(2, rel=0.05)


def test_models_that_learn_either_sign_count_twice_after_the_first():
    max_t = MaxT(equicorrelated(3, 1.0), seed=0)
    correct = max_t_correction(max_t, [0, 1, 2], [3], 9, uses_thirds=True)
    assert correct(0.025) == pytest.approx(0.025 / 19)
