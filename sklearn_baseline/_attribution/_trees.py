"""Exact Shapley values of a sum of trees, leaf by leaf.

The idea is that of WOODELF (Nadel and Wettenstein, AAAI 2026). The path to a leaf tests
k distinct features, and a row's *pattern* is the set of those whose tests it fails.
Take a row with pattern R and a background row with pattern B, of sizes r and b. If the
two overlap, no mixture of the rows reaches the leaf. Otherwise each feature in B gains
``q / b`` of the leaf's value and each one in R loses ``q / r``, where
``q = 1 / comb(r + b, b)``. So the background enters only through a weighted histogram
of its patterns, and explaining a row is a look-up in a table for each leaf.

All the encoded columns that come from one feature share its bit, which makes the values
exact for the user's own columns. Patterns are packed into *words* of eight bits.
"""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import comb

from ._features import rank_distinct
from ._readers import Forest

# The first three keep temporary arrays near the size of a processor's cache.
_LEAVES_PER_GROVE = 2048
_SHARES_PER_BLOCK = 384
_ROWS_PER_PASS = 1024
_PAIRS_PER_PASS = 2**18
_LARGEST_TABLE = 2**10  # patterns times parts
_KEPT_BYTES = 2**28


class _Block(NamedTuple):
    """Leaves whose patterns have room for the same number of features, k."""

    k: int
    tests: np.ndarray  # (n_leaves, n_words, n_tests): rows of the grove's failures
    bits: np.ndarray  # the same shape: each test's bit in its word, or 0 as padding
    values: np.ndarray  # (n_leaves, n_outputs)
    targets: np.ndarray  # the pairs of a feature and an output that they add to
    spread: Any  # (n_targets, k * n_leaves): from shares of leaves to those pairs

    def patterns(self, failures: np.ndarray) -> np.ndarray:
        """Return each row's pattern, of shape (n_leaves, n_words, n_rows)."""
        failed = failures.take(self.tests, axis=0)
        failed *= self.bits[..., None]
        return np.bitwise_or.reduce(failed, axis=2)


class _Grove(NamedTuple):
    """Some of the leaves, and the splits above them."""

    splits: np.ndarray
    blocks: list[_Block]


class _Histogram(NamedTuple):
    """The background's distinct patterns at each leaf of a block."""

    patterns: np.ndarray  # (n_leaves, n_words, n_distinct)
    weights: np.ndarray  # (n_leaves, n_distinct, n_parts), zero as padding

    @property
    def nbytes(self) -> int:
        return self.patterns.nbytes + self.weights.nbytes


class TreeRoute:
    """The values of a forest, against background rows in the model's own encoding.

    `origins` of shape (n_encoded,) gives the feature that each column comes from, and
    `link` of shape (n_raw, n_outputs) maps the forest's outputs to those explained.
    """

    name = "tree"

    def __init__(
        self,
        forest: Forest,
        link: np.ndarray,
        origins: np.ndarray,
        n_features: int,
        background: Any,
    ) -> None:
        used = link.any(axis=1)
        self.forest = forest = forest._replace(value=forest.value[:, used])
        self.link, self.n_features = link[used], n_features
        self.columns, self.position = np.unique(forest.column, return_inverse=True)
        self.groves = list(_groves(forest, origins))
        self.background = self.read(background)
        self.kept: dict[tuple[bytes, int], list[Any]] = {}
        self.room = _KEPT_BYTES
        self.magnitude = np.abs(forest.value).max()
        self.precision = forest.precision * np.sqrt(forest.n_trees)

    def read(self, encoded: Any) -> np.ndarray:
        """Return the cells that the trees test, of shape (n_tested, n_rows)."""
        return np.array(self.forest.cells(encoded, self.columns).T, float, order="C")

    def outputs(self, cells: np.ndarray) -> np.ndarray:
        """Return the outputs up to a constant, of shape (n_rows, n_outputs)."""
        total = np.zeros((cells.shape[1], len(self.link)))
        for grove in self.groves:
            failures = self._failures(grove, cells)
            for block in grove.blocks:
                total += ~block.patterns(failures).any(axis=1).T @ block.values
        return total @ self.link

    def values(self, cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return values of shape (n_rows, n_features, n_outputs, n_parts).

        `weights` of shape (n_background, n_parts) weighs the rows once for each part.
        """
        n_rows, n_parts = cells.shape[1], weights.shape[1]
        values = np.zeros((self.n_features * len(self.link), n_rows, n_parts))
        key = weights.tobytes()
        for number, grove in enumerate(self.groves):
            summaries = self.kept.get((key, number))
            if summaries is None:
                summaries = self._summarise(grove, weights)
                if (size := sum(part.nbytes for part in summaries)) <= self.room:
                    self.kept[key, number], self.room = summaries, self.room - size
            for start in range(0, n_rows, _ROWS_PER_PASS):
                rows = slice(start, start + _ROWS_PER_PASS)
                failures = self._failures(grove, cells[:, rows])
                for block, summary in zip(grove.blocks, summaries, strict=True):
                    shares = _shares(block.k, block.patterns(failures), summary)
                    added = block.spread @ shares.reshape(block.spread.shape[1], -1)
                    values[block.targets, rows] += added.reshape(
                        len(added), -1, n_parts
                    )
        values = self.link.T @ values.reshape(self.n_features, len(self.link), -1)
        return values.reshape(self.n_features, -1, n_rows, n_parts).transpose(
            2, 0, 1, 3
        )

    def _failures(self, grove: _Grove, cells: np.ndarray) -> np.ndarray:
        """Return who fails to go left at each split, then right: (2 * n_splits, n)."""
        forest, splits = self.forest, grove.splits
        position = self.position[splits]
        failures = np.empty((2, len(splits), cells.shape[1]), dtype=bool)
        step = max(2**16 // cells.shape[1], 1)
        for start in range(0, len(splits), step):
            some = slice(start, start + step)
            failures[1, some] = forest.goes_left(splits[some], cells[position[some]])
        np.logical_not(failures[1], out=failures[0])
        return failures.reshape(-1, cells.shape[1]).view(np.uint8)

    def _summarise(self, grove: _Grove, weights: np.ndarray) -> list[Any]:
        """Return what each block needs of the background: a table, or a histogram."""
        failures = self._failures(grove, self.background)
        return [
            _summary(block.k, block.patterns(failures), weights)
            for block in grove.blocks
        ]


def _groves(forest: Forest, origins: np.ndarray) -> Iterator[_Grove]:
    """Yield the leaves that matter, with their paths, a few thousand at a time."""
    parent = np.full(len(forest.left), -1)
    inner = np.flatnonzero(forest.left >= 0)
    parent[forest.left[inner]] = parent[forest.right[inner]] = inner
    matter = np.flatnonzero(
        (forest.left < 0) & (parent >= 0) & forest.value.any(axis=1)
    )
    for start in range(0, len(matter), _LEAVES_PER_GROVE):
        leaves = matter[start : start + _LEAVES_PER_GROVE]
        climb = [leaves]
        while (above := np.where(climb[-1] < 0, -1, parent[climb[-1]])).max() >= 0:
            climb.append(above)
        nodes = np.column_stack(climb)
        # A short path repeats its first test, which changes no pattern.
        below = np.where(nodes[:, 1:] < 0, nodes[:, :1], nodes[:, :-1])
        path = parent[below]
        splits, tests = np.unique(path, return_inverse=True)
        tests = tests.reshape(path.shape) + len(splits) * (forest.right[path] == below)
        slots, features = rank_distinct(origins[forest.column[path]])
        is_test, lengths = nodes[:, 1:] >= 0, slots.max(axis=1) + 1
        blocks = []
        for members in _alike(lengths):
            k = int(lengths[members].max())
            packed = _pack(tests[members], slots[members], is_test[members])
            values = forest.value[leaves[members]]
            spread = _spread(features[members, :k], values)
            blocks.append(_Block(k, *packed, values, *spread))
        yield _Grove(splits, blocks)


def _alike(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Yield groups of leaves whose paths test equally many features, or many."""
    order = np.argsort(lengths, kind="stable")
    edges = np.flatnonzero(np.diff(np.minimum(lengths[order], 9), prepend=0, append=0))
    for start, stop in pairwise(edges):
        size = max(_SHARES_PER_BLOCK // lengths[order[(start + stop) // 2]], 1)
        yield from np.array_split(order[start:stop], -((start - stop) // size))


def _pack(
    tests: np.ndarray, slots: np.ndarray, is_test: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the tests and their bits, from (n_leaves, depth) to one row per word."""
    n_words = slots.max() // 8 + 1
    in_word = (slots[:, None] // 8 == np.arange(n_words)[:, None]) & is_test[:, None]
    order = np.argsort(~in_word, axis=2, kind="stable")[..., : in_word.sum(2).max()]
    leaf = np.arange(len(tests))[:, None, None]
    bits = np.take_along_axis(in_word, order, axis=2) << slots[leaf, order] % 8
    return tests[leaf, order], bits.astype(np.uint8)


def _spread(features: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, Any]:
    """Return the sparse map from shares (k, n_leaves) to features and outputs."""
    (n_leaves, k), (leaf, output) = features.shape, np.nonzero(values)
    pairs = features.T[:, leaf] * values.shape[1] + output
    targets, rows = np.unique(pairs.ravel(), return_inverse=True)
    starts = np.append(0, np.tile(np.bincount(leaf), k).cumsum())
    entries = (np.tile(values[leaf, output], k), rows, starts)
    return targets, sparse.csc_array(entries, shape=(len(targets), k * n_leaves))


def _summary(k: int, patterns: np.ndarray, weights: np.ndarray) -> Any:
    """Return the shares of every pattern if those are few, or else a histogram.

    The table of shares has shape (k, n_leaves * 2**k, n_parts).
    """
    n_leaves, n_parts = len(patterns), weights.shape[1]
    if 2**k * n_parts > _LARGEST_TABLE or k > 8:
        distinct, codes = _distinct(patterns)
        return _Histogram(distinct, _tally(codes, distinct.shape[2], weights))
    counts = _tally(patterns[:, 0], 2**k, weights).transpose(0, 2, 1)
    table = counts.reshape(-1, 2**k) @ _shares_of_all_pairs(k)
    table = table.reshape(k, n_leaves, n_parts, 2**k).transpose(0, 1, 3, 2)
    return table.reshape(k, -1, n_parts)


def _shares(k: int, patterns: np.ndarray, summary: Any) -> np.ndarray:
    """Return each feature's share of each leaf: (k, n_leaves, n_rows, n_parts)."""
    if isinstance(summary, _Histogram):
        distinct, codes = _distinct(patterns)
        summary = _shares_against(k, distinct, summary)
    else:
        codes = patterns[:, 0]
    starts = np.arange(0, summary.shape[1], summary.shape[1] // len(codes))
    return summary.take(codes + starts[:, None], axis=1, mode="clip")


def _tally(codes: np.ndarray, n_codes: int, weights: np.ndarray) -> np.ndarray:
    """Return the weight of each code (n_leaves, n_rows): (n_leaves, n_codes, parts)."""
    size = len(codes) * n_codes
    cells = (codes + np.arange(0, size, n_codes)[:, None]).ravel()
    sums = [np.bincount(cells, np.tile(part, len(codes)), size) for part in weights.T]
    return np.stack(sums, axis=1).reshape(len(codes), n_codes, -1)


def _distinct(patterns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each leaf's distinct patterns, padded, and which one each row has."""
    n_leaves, n_words, n_rows = patterns.shape
    if n_rows == 1:
        return patterns, np.zeros((n_leaves, 1), dtype=int)
    words = np.ascontiguousarray(patterns.transpose(1, 0, 2))
    order = np.lexsort(words) + n_rows * np.arange(n_leaves)[:, None]
    words = words.reshape(n_words, -1).take(order, axis=1)
    is_new = np.ones((n_leaves, n_rows), dtype=bool)
    is_new[:, 1:] = (words[..., 1:] != words[..., :-1]).any(axis=0)
    ranks = is_new.cumsum(axis=1) - 1
    codes = np.empty(ranks.size, dtype=int)
    codes[order] = ranks
    leaf, first = np.nonzero(is_new)
    distinct = np.zeros((n_leaves, n_words, ranks[:, -1].max() + 1), dtype=np.uint8)
    distinct[leaf, :, ranks[leaf, first]] = words[:, leaf, first].T
    return distinct, codes.reshape(ranks.shape)


def _unpack(patterns: np.ndarray, k: int) -> np.ndarray:
    """Return patterns (..., n_words, n) as zeros and ones of shape (..., k, n)."""
    bits = patterns[..., None, :] >> np.arange(8, dtype=np.uint8)[:, None] & 1
    return bits.reshape(*patterns.shape[:-2], -1, patterns.shape[-1])[..., :k, :]


@lru_cache(maxsize=64)
def _chances(k: int) -> np.ndarray:
    """Return q[r, b], the chance that b given features all precede r others."""
    r, b = np.ogrid[: k + 1, : k + 1]
    return 1 / comb(r + b, b)


@cache
def _shares_of_all_pairs(k: int) -> np.ndarray:
    """Return each feature's share for every two patterns: (k, background's, row's)."""
    bits = _unpack(np.arange(2**k, dtype=np.uint8)[None], k).astype(int)
    sizes = bits.sum(axis=0)
    q = _chances(k)[sizes, sizes[:, None]] * (bits.T @ bits == 0)
    split = bits / sizes.clip(min=1)
    return q * (split[:, :, None] - split[:, None, :])


def _shares_against(k: int, patterns: np.ndarray, background: _Histogram) -> np.ndarray:
    """Return the shares of these patterns: (k, n_leaves * n_patterns, n_parts)."""
    n_leaves, n_distinct, n_parts = background.weights.shape
    shares = np.empty((k, n_leaves, patterns.shape[2], n_parts))
    step = max(_PAIRS_PER_PASS // (n_distinct * max(patterns.shape[2], k)), 1)
    for start in range(0, n_leaves, step):
        some = slice(start, start + step)
        ours, theirs = _unpack(patterns[some], k), _unpack(background.patterns[some], k)
        r, b = ours.sum(axis=1, dtype=int), theirs.sum(axis=1, dtype=int)
        ours, theirs = ours.astype(np.float32), theirs.astype(np.float32)
        q = _chances(k)[:, b][r, np.arange(len(r))[:, None]]
        q *= ours.transpose(0, 2, 1) @ theirs == 0
        weights = background.weights[some]
        split = (weights / b.clip(min=1)[..., None])[:, :, None]
        gained = theirs.transpose(0, 2, 1)[..., None] * split
        gains = (q @ gained.reshape(*b.shape, -1)).reshape(*r.shape, k, n_parts)
        losses = q @ weights / r.clip(min=1)[..., None]
        shares[:, some] = gains.transpose(2, 0, 1, 3)
        shares[:, some] -= ours.transpose(1, 0, 2)[..., None] * losses
    return shares.reshape(k, -1, n_parts)
