"""Default folds stratify, and a splitter's positions are read as it means them."""

import numpy as np
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    BaseCrossValidator,
    GridSearchCV,
    PredefinedSplit,
    StratifiedGroupKFold,
    TimeSeriesSplit,
    check_cv,
)
from sklearn.utils.fixes import parse_version

from sklearn_baseline import BaselineComparator, compare_search

QUICK = {"n_resamples": 100, "random_state": 0}
N = 120
rng = np.random.default_rng(0)
X = rng.normal(size=(N, 2))
y = X[:, 0] + rng.normal(size=N)
GROUPS = np.arange(N) // 3
# Five of the forty groups hold the rare class.
RARE = (GROUPS % 8 == 0).astype(int)
PERIODS = {"several rows": rng.permutation(N) // 4, "one row": rng.permutation(N)}


def rows_tested(model, target, cv, random_state=0, **metadata):
    comparator = BaselineComparator(
        model,
        cv=cv,
        store_predictions=True,
        fold_factor=1,
        n_resamples=100,
        random_state=random_state,
    )
    stored = comparator.fit(X, target, **metadata).cv_predictions_
    return [
        set(stored["row"][stored["split"] == s]) for s in np.unique(stored["split"])
    ]


@pytest.mark.parametrize("seed", range(3))
def test_default_folds_of_groups_are_stratified(seed):
    folds = rows_tested(LogisticRegression(), RARE, 5, seed, groups=GROUPS)
    assert [RARE[list(rows)].sum() for rows in folds] == [3] * 5
    assert folds != rows_tested(LogisticRegression(), RARE, 5, 9, groups=GROUPS)

    if parse_version(sklearn.__version__) >= parse_version("1.8"):
        splitter = StratifiedGroupKFold(shuffle=True, random_state=seed)
        assert folds == [set(test) for _, test in splitter.split(X, RARE, GROUPS)]


class Fixed:
    def __init__(self, splits):
        self.splits = splits

    def split(self, X, y=None, groups=None):
        yield from self.splits


class ChecksLength(Fixed):
    def split(self, X, y=None, groups=None):
        assert len(X) == N
        yield from self.splits


class Masks(Fixed):
    def split(self, X, y=None, groups=None):
        for split in self.splits:
            yield [np.isin(np.arange(N), side) for side in split]


class FixedTests(Fixed, BaseCrossValidator):
    split = BaseCrossValidator.split

    def _iter_test_indices(self, X, y, groups):
        return (test for _, test in self.splits)

    def get_n_splits(self, X=None, y=None, groups=None):
        return len(self.splits)


def forward_rows(periods):
    """Return splits of the rows that run forward in time."""
    in_time = np.argsort(periods, kind="stable")
    return [(in_time[:start], in_time[start : start + 40]) for start in (40, 80)]


@pytest.mark.filterwarnings("ignore:The rows are in time order")
@pytest.mark.parametrize("periods", PERIODS.values(), ids=PERIODS)
@pytest.mark.parametrize("wrap", [check_cv, Fixed, ChecksLength, Masks, FixedTests])
def test_fixed_splits_are_positions_of_rows(wrap, periods):
    splits = forward_rows(periods)
    folds = rows_tested(Ridge(), y, wrap(splits), periods=periods)
    assert folds == [set(test) for _, test in splits]


@pytest.mark.parametrize("periods", PERIODS.values(), ids=PERIODS)
def test_a_search_keeps_its_listed_splits(periods):
    splits = forward_rows(periods)
    scoring = "neg_mean_absolute_error"
    search = GridSearchCV(Ridge(), {"alpha": [1]}, scoring=scoring, cv=splits).fit(X, y)
    ranking = compare_search(search, X, y, periods=periods, **QUICK)
    assert ranking[ranking.best].model.estimate == pytest.approx(search.best_score_)


class WalksForward:
    """Its first splits are the same however many rows it is shown."""

    def __init__(self, as_masks):
        self.as_masks = as_masks

    def split(self, X, y=None, groups=None):
        positions = np.arange(len(X))
        for start in range(10, len(X), 10):
            masks = positions < start, positions // 10 == start // 10
            yield masks if self.as_masks else [positions[mask] for mask in masks]


@pytest.mark.filterwarnings("error:.*positions")
@pytest.mark.parametrize("periods", PERIODS.values(), ids=PERIODS)
@pytest.mark.parametrize("as_masks", [False, True])
def test_a_splitter_that_reads_its_rows_splits_periods(as_masks, periods):
    folds = rows_tested(Ridge(), y, WalksForward(as_masks), periods=periods)
    decades = range(1, periods.max() // 10 + 1)
    assert folds == [set(np.flatnonzero(periods // 10 == d)) for d in decades]


def test_fixed_positions_that_could_be_periods_are_reported():
    periods = PERIODS["several rows"]
    splits = list(TimeSeriesSplit(2).split(np.arange(30)))
    with pytest.warns(UserWarning, match="among the sorted periods"):
        folds = rows_tested(Ridge(), y, Fixed(splits), periods=periods)
    assert folds == rows_tested(Ridge(), y, TimeSeriesSplit(2), periods=periods)


def test_positions_beyond_the_periods_are_reported():
    class Overshoots:
        def split(self, X, y=None, groups=None):
            yield np.arange(len(X) - 9), np.arange(len(X) - 9, len(X) + 1)

    with pytest.warns(UserWarning, match="other positions too"):
        rows_tested(Ridge(), y, Overshoots(), periods=PERIODS["several rows"])


@pytest.mark.parametrize("periods", PERIODS.values(), ids=PERIODS)
def test_a_share_holds_out_the_last_periods(periods):
    is_late = periods >= 0.8 * (periods.max() + 1)
    expected = [set(np.flatnonzero(is_late))]
    assert rows_tested(Ridge(), y, 0.2, periods=periods) == expected
    by_row = PredefinedSplit(np.where(is_late, 0, -1))
    assert rows_tested(Ridge(), y, by_row, periods=periods) == expected
