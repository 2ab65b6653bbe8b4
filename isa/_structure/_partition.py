"""Partition components into subspaces, whose sizes are either given or found."""

from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np

from estimators._core.dependence import compare_all, critical_score, hidden_sets, profile, rescaled

from .._mixing._layout import blocks_of
from .._start._pursuit import linked_sets
from ._gaussian import gaussian_groups
from ._merge import Merger

Sizes = tuple[int, ...] | int | None  # the sizes, only their number, or nothing
Groups = list[list[int]]
_BLUR = 0.25
_COMPARABLE = 0.3


def group(
    y: np.ndarray,
    sizes: Sizes,
    rng: np.random.Generator,
    exact: bool,
    peaks: Iterable[np.ndarray] = (),
) -> Groups:
    """Group the columns of `y`, which may be `exact`ly independent and have `peaks` from a pursuit.

    With no sizes, whatever looks Gaussian forms one group.
    """
    if isinstance(sizes, tuple) and (len(sizes) == 1 or max(sizes) == 1):
        return [list(block) for block in blocks_of(sizes)]
    merger = _cluster(y, sizes, peaks, rng, exact)
    if exact and len(merger.groups) == 1:
        merger = _cluster(y, sizes, peaks, rng, exact=False)
    return _partition(merger, merger.pairwise, sizes, rng)


def group_recording(
    y: np.ndarray, steps: np.ndarray, sizes: Sizes, rng: np.random.Generator
) -> Groups:
    """Group well separated signals `y`, whose changes from the row before are `steps`.

    Changes are as independent as the signals are, but less ruled by a few slow, loud events. They
    often show a link, such as that between the channels of a stereo track, that the signals do not.
    """
    merger = _cluster(y, sizes, (), rng, exact=False)
    views = y, steps / steps.std(axis=0)
    scores = np.add(*(compare_all([profile(c[:, None], True) for c in v.T])[1] for v in views))
    # One pair must stand far above all its other links: in an EEG, everything twitches together.
    runner_up = np.sort(scores, axis=1)[:, -2:][:, 0]
    bar = 2 * np.maximum(np.maximum.outer(runner_up, runner_up), critical_score(y.shape[1]))
    merger.join(np.argwhere(np.triu(scores > bar)))
    return _partition(merger, scores, sizes, rng)


def _partition(merger: Merger, links: np.ndarray, sizes: Sizes, rng: np.random.Generator) -> Groups:
    """Bring the merged groups to the given sizes or number, by the `links` between columns."""
    if isinstance(sizes, tuple):
        labels = np.argmax(_membership(merger), axis=0)
        bonus = (labels[:, None] == labels) * (0.01 + links.max() / 4)
        return _fit_sizes((links + bonus) * (1 - np.eye(len(links))), sizes, rng)
    if sizes is not None:
        labels = merger.hierarchy().cut(sizes)
        return [np.flatnonzero(labels == label).tolist() for label in range(sizes)]
    return merger.groups


def _cluster(
    y: np.ndarray, sizes: Sizes, peaks: Iterable[np.ndarray], rng: np.random.Generator, exact: bool
) -> Merger:
    """Merge while there is evidence of dependence, from pairs, peaks and larger sets.

    Unless independence is `exact`, everything depends a little on everything. Then a merge must
    also be comparable to the dependence inside the groups that it joins.
    """
    # Between the levels of a discrete source, the slightest leak would pass for dependence.
    blurred = rng.normal(rescaled(y), _BLUR) if exact else y
    merger = Merger(blurred)

    def merge_dependent() -> None:
        while len(merger.groups) > (sizes if isinstance(sizes, int) else 1):
            if not merger.merge(merger.dependent() & (exact or _comparable(merger))):
                break

    def complete() -> bool:
        return isinstance(sizes, tuple) and sorted(map(len, merger.groups)) == sorted(sizes)

    if exact:  # Slow signals make peaks by chance.
        merger.join(linked_sets(y, peaks))
    merge_dependent()
    alone = [members[0] for members in merger.groups if len(members) == 1]
    if not complete() and len(alone) > 2:
        merger.join([np.take(alone, found) for found in hidden_sets(blurred[:, alone])])
        merge_dependent()
    if not complete():
        merger.join([[g[0] for g in compress(merger.groups, gaussian_groups(y, merger.groups))]])
    return merger


def _comparable(merger: Merger) -> np.ndarray:
    """Which two groups' columns depend on each other nearly as much as those inside either do."""
    member = _membership(merger)
    sums, sizes = member @ merger.pairwise @ member.T, member.sum(axis=1)
    inside = np.diag(sums) / np.maximum(sizes * (sizes - 1), 1)
    return sums / np.outer(sizes, sizes) > _COMPARABLE * np.maximum.outer(inside, inside)


def _membership(merger: Merger) -> np.ndarray:
    return np.array([np.isin(range(len(merger.pairwise)), group) for group in merger.groups])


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
