"""Partition components into subspaces, whose sizes are either given or found."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from estimators._core.blocks import blocks_of
from estimators._dependence import hidden_sets, rescaled

from .._core._checks import is_count
from .._data._batches import Batch
from .._data._rows import WIDE
from .._structure._clusters import stable_clusters
from .._structure._gaussian import gaussian_remainders
from .._structure._links import Components, measure_links
from .._structure._merge import Agglomeration, SimilarityMerger
from .._structure._smooth import Merger

Sizes = tuple[int, ...] | int | None  # the sizes, only their number, or nothing
Groups = list[list[int]]

_BLUR = 0.25  # or, between the levels of a discrete source, the least leak would show as dependence
_N_CLIMBS = 20
_MOST_RIVALS = 3
_NEARLY = 0.9  # of the best affinity: the tests cannot choose among such partitions


def as_sizes(
    dims: Any, n_components: int, name: str, origin: str, can_find: bool = False
) -> tuple[int, ...]:
    """Read a list of sizes, or one size for all. `origin` says why there are `n_components`.

    The errors name what else a model that `can_find` sizes and reduce its columns could do.
    """
    if is_count(dims):
        if n_components % dims:
            raise ValueError(
                f"{name}={dims} does not divide the components: {origin}. "
                f"List the sizes, or keep a multiple of {dims} components."
            )
        dims = [dims] * (n_components // dims)
    listed = isinstance(dims, Sequence) or np.ndim(dims) == 1
    if not listed or not len(dims) or not all(map(is_count, dims)):
        valid = "'auto', " * can_find + "a positive integer or a sequence of them"
        raise ValueError(f"{name} must be {valid}, got {dims!r}.")
    sizes = tuple(map(int, dims))
    if sum(sizes) != n_components:
        can_reduce = can_find and sum(sizes) < n_components
        raise ValueError(
            f"{name}={sizes} sums to {sum(sizes)}, but {origin}. "
            f"Give sizes that sum to {n_components}"
            + (f", or set n_components={sum(sizes)}." if can_reduce else ".")
        )
    return sizes


def partitions(
    y: Batch,
    sizes: Sizes,
    linked: Iterable[Iterable[int]],
    rng: np.random.Generator,
    split: bool = True,
) -> list[Groups]:
    """Return the best groupings of the components `y`, of which some are known to be `linked`.

    Independent draws merge on any significant dependence. In a recording some is always left, and
    so it is in a table whose components all merge, if it is to be `split`: there, only groups that
    stand out are kept. With no sizes, what looks Gaussian and alike forms one group.
    """
    if isinstance(sizes, tuple) and (len(sizes) == 1 or max(sizes) == 1):
        return [[list(block) for block in blocks_of(sizes)]]
    components, linked = Components.of(y), list(linked)
    blurred = rng.normal(rescaled(components.sample().innovations), _BLUR)
    merger: Agglomeration
    if isinstance(sizes, tuple) and sum(sizes) > WIDE and not components.temporal:
        split = False  # The sizes say where to cut, with no search for clusters.
    if not components.temporal:
        merger = _merge_significant(components, blurred, sizes, linked)
        affinity = merger.pairwise
    if components.temporal or (split and len(merger.groups) == 1):
        merger, affinity = _merge_clusters(components, blurred, linked)
    if sizes is None:
        return [merger.groups]
    if isinstance(sizes, int):
        return [_groups(merger.hierarchy().cut(sizes))]
    # Merges see dependence that pairs do not show, so they outweigh all but the strongest pairs.
    together = np.equal.outer(merger.labels, merger.labels) * (0.01 + affinity.max() / 4)
    rivals = fit_sizes((affinity + together) * (1 - np.eye(len(affinity))), sizes, rng)
    return rivals if split else rivals[:1]


def joined(n: int, linked: Iterable[Iterable[int]]) -> Groups:
    """Group `n` components by the `linked` sets alone."""
    merger = SimilarityMerger(np.eye(n))
    merger.join(linked)
    return merger.groups


def _merge_significant(
    components: Components, y: np.ndarray, sizes: Sizes, linked: list[Iterable[int]]
) -> Merger:
    """Merge while there is evidence of dependence, from pairs of groups or from larger sets."""
    merger = Merger(y)

    def merge_dependent() -> None:
        while len(merger.groups) > (sizes if isinstance(sizes, int) else 1):
            if not merger.merge(merger.dependent()) and not merger.retest():
                break

    def complete() -> bool:
        return isinstance(sizes, tuple) and sorted(map(len, merger.groups)) == sorted(sizes)

    merger.join(linked)
    merger.retest()
    merge_dependent()
    if not complete():
        merger.join(_hidden_among_singles(y, merger.groups))
        merge_dependent()
    if not complete():
        merger.join(gaussian_remainders(components, merger.groups))
    return merger


def _merge_clusters(
    components: Components, y: np.ndarray, linked: list[Iterable[int]]
) -> tuple[Agglomeration, np.ndarray]:
    """Merge the stable clusters, and return the affinity of each two components too."""
    links = measure_links(components)
    # Where no link is significant, the scores still say which is the likeliest.
    affinity = links.similarity() + links.scores.clip(0, 10).sum(axis=0) / 1000
    merger = SimilarityMerger(affinity + np.eye(len(affinity)))
    merger.join([*linked, *stable_clusters(components, links)])
    # A larger set is evidence only among components that no pair links.
    has_link = links.similarity().any(axis=1)
    unlinked = [group for group in merger.groups if not has_link[group].any()]
    merger.join(_hidden_among_singles(y, unlinked))
    merger.join(gaussian_remainders(components, merger.groups))
    return merger, affinity


def _hidden_among_singles(y: np.ndarray, groups: Groups) -> list[np.ndarray]:
    singles = [group[0] for group in groups if len(group) == 1]
    if len(singles) < 3:
        return []
    return [np.take(singles, found) for found in hidden_sets(y[:, singles])]


def fit_sizes(affinity: np.ndarray, sizes: Sequence[int], rng: np.random.Generator) -> list[Groups]:
    """Maximise the affinity inside groups of the given sizes, by swaps from several starts."""
    n, slots = len(affinity), np.repeat(np.arange(len(sizes)), sizes)

    def climb(labels: np.ndarray) -> np.ndarray:
        while True:
            # The affinity of each column to each other's group.
            links = (affinity @ np.eye(len(sizes))[labels])[:, labels]
            gains = links - np.diag(links)[:, None] - affinity
            gains = np.where(labels[:, None] != labels, gains + gains.T, 0)
            i, j = divmod(int(np.argmax(gains)), n)
            if gains[i, j] <= 1e-12:
                return labels
            labels[[i, j]] = labels[[j, i]]

    peaks = (climb(rng.permutation(slots)) for _ in range(_N_CLIMBS))
    totals = {
        tuple(sorted(map(tuple, _groups(labels)))): affinity[labels[:, None] == labels].sum()
        for labels in peaks
    }
    best, *others = sorted(totals, key=totals.__getitem__, reverse=True)[:_MOST_RIVALS]
    rivals = [groups for groups in others if totals[groups] > _NEARLY * totals[best]]
    return [list(map(list, groups)) for groups in (best, *rivals)]


def _groups(labels: np.ndarray) -> Groups:
    return [np.flatnonzero(labels == label).tolist() for label in range(labels.max() + 1)]
