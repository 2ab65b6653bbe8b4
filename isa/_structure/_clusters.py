"""Find the groups that stand out where everything depends a little on everything."""

import numpy as np
from scipy.linalg import hadamard

from estimators._core.threads import share_items

from .._data._rows import SAMPLE_ROWS
from ._hierarchy import Hierarchy
from ._links import Components, Links, measure_links
from ._merge import SimilarityMerger

_ISOLATION = 2  # a group's weakest merge, over its mean link to the closest outsider
_COHESION = 0.25  # that merge, over the group's strongest
_STRONG = 0.4  # a link that speaks for itself, where too few outsiders are left to compare with
# Six halves of eight stretches. Each stretch is in three, so a single event cannot repeat.
_SPLITS = hadamard(8)[[1, 2, 4]] > 0
_HALVES = np.vstack([_SPLITS, ~_SPLITS])
_HALF_ISOLATION, _HALF_STRENGTH = 1.5, 0.25  # lower bars, for the noise of half of the rows


def stable_clusters(
    components: Components, links: Links, labels: np.ndarray | None = None
) -> list[list[int]]:
    """Return the largest isolated, cohesive groups that stand out again in five halves of six.

    Components that have one of the `labels` are taken to belong together, and are not tested.
    """
    similarity = links.similarity()
    tree = SimilarityMerger(similarity + np.eye(len(similarity))).hierarchy()
    members, heights = tree.members(), _heights(tree, similarity)
    strongest = heights.copy()
    for node, children in enumerate(tree.merges, tree.n_leaves):
        strongest[node] = max(heights[node], *strongest[children])
    halves: list[np.ndarray] = []

    def stands_out(node: int) -> bool:
        group, height = members[node], heights[node]
        majority = len(group) > max(len(similarity) / 2, 2)
        least = max(_ISOLATION * _closest(similarity, group), _COHESION * strongest[node])
        return bool(height > max(least, _STRONG * majority))

    def repeats(node: int) -> bool:
        if not halves:
            n = len(components.values)

            def links_in(half: np.ndarray) -> np.ndarray:
                part = components.take(half[8 * np.arange(n) // n])
                return measure_links(part, SAMPLE_ROWS // 2).similarity(links.significant)

            halves.extend(share_items(links_in, list(_HALVES), cost=n))
        group, floor = members[node], _HALF_STRENGTH * heights[node]
        bars = [max(_HALF_ISOLATION * _closest(half, group), floor) for half in halves]
        return sum(_heights(tree, h)[node] <= bar for h, bar in zip(halves, bars, strict=True)) <= 1

    clusters, pending = [], [len(members) - 1]
    while pending:
        node = pending.pop()
        known = node < tree.n_leaves or (labels is not None and not np.ptp(labels[members[node]]))
        if known or (stands_out(node) and repeats(node)):
            clusters.append(sorted(members[node]))
        else:
            pending.extend(tree.merges[node - tree.n_leaves])
    return sorted(clusters)


def _heights(tree: Hierarchy, similarity: np.ndarray) -> np.ndarray:
    """The mean link between the two sides of each node, which is 0 for a leaf."""
    members = tree.members()
    merges = [similarity[np.ix_(members[a], members[b])].mean() for a, b in tree.merges]
    return np.r_[np.zeros(tree.n_leaves), merges]


def _closest(similarity: np.ndarray, group: list[int]) -> float:
    return float(np.delete(similarity[group].mean(axis=0), group).max(initial=0))
