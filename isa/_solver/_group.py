"""Partition components into subspaces, whose sizes are either given or found."""

from collections.abc import Sequence

import numpy as np

from estimators._objectives._mixture import best, ladder

from ._layout import blocks_of
from ._merge import Merger
from ._scan import hidden_sets

Sizes = tuple[int, ...] | int | None  # the sizes, only their number, or nothing
Groups = list[list[int]]
_BLUR = 0.25


def group(y: np.ndarray, sizes: Sizes, rng: np.random.Generator) -> Groups:
    """Group the columns of `y`. With no sizes, Gaussian columns that are left over form one group."""
    if isinstance(sizes, tuple) and (len(sizes) == 1 or max(sizes) == 1):
        return [list(block) for block in blocks_of(sizes)]
    # Between the levels of a discrete source, the slightest leak would pass for dependence.
    blurred = rng.normal(y, _BLUR)
    merger = Merger(blurred)
    fewest = sizes if isinstance(sizes, int) else 1
    floor = _background(merger)

    def merge_dependent() -> None:
        while len(merger.groups) > fewest:
            if not merger.merge(merger.dependent() & (merger.linkage() > floor)):
                break

    merge_dependent()
    if len(loners := _loners(merger)) > 2 and sorted(map(len, merger.groups)) != _sorted(sizes):
        merger.join([np.take(loners, found) for found in hidden_sets(blurred[:, loners])])
        merge_dependent()
    if not isinstance(sizes, tuple) or sorted(map(len, merger.groups)) != _sorted(sizes):
        merger.join([[i for i in _loners(merger) if looks_gaussian(y[:, [i]], y.shape[1])]])
    if isinstance(sizes, tuple):
        return _fit_sizes(_affinity(merger), sizes, rng)
    if sizes is not None:
        labels = merger.hierarchy().cut(sizes)
        return [np.flatnonzero(labels == label).tolist() for label in range(sizes)]
    return merger.groups


def looks_gaussian(points: np.ndarray, n_components: int) -> bool:
    """Whether a mixture fits no better than it would the most unusual projection of Gaussian data."""
    rungs = ladder(points)
    return best(rungs).evidence - rungs[0].evidence < (4 + n_components / 2) * points.shape[1]


def _sorted(sizes: Sizes) -> list[int] | None:
    return sorted(sizes) if isinstance(sizes, tuple) else None


def _loners(merger: Merger) -> list[int]:
    return [members[0] for members in merger.groups if len(members) == 1]


def _background(merger: Merger) -> float:
    return 0.0


def _affinity(merger: Merger) -> np.ndarray:
    """Dependence between pairs of columns, with a bonus for those that were merged."""
    affinity = merger.pairwise.copy()
    bonus = 0.01 + affinity.max() / 4
    for members in merger.groups:
        affinity[np.ix_(members, members)] += bonus
    np.fill_diagonal(affinity, 0)
    return affinity


def _fit_sizes(affinity: np.ndarray, sizes: Sequence[int], rng: np.random.Generator) -> Groups:
    """Maximise the affinity inside groups of the given sizes, by swaps from several starts."""
    n, slots = len(affinity), np.repeat(np.arange(len(sizes)), sizes)

    def climb(labels: np.ndarray) -> np.ndarray:
        while True:
            pull = affinity @ (labels[:, None] == labels)  # of each column to each other's group
            gains = pull - np.diag(pull)[:, None] - affinity
            gains = np.where(labels[:, None] != labels, gains + gains.T, 0)
            i, j = divmod(int(np.argmax(gains)), n)
            if gains[i, j] <= 1e-12:
                return labels
            labels[[i, j]] = labels[[j, i]]

    tries = [climb(rng.permutation(slots)) for _ in range(20)]
    labels = max(tries, key=lambda labels: affinity[labels[:, None] == labels].sum())
    return [np.flatnonzero(labels == label).tolist() for label in range(len(sizes))]
