"""Cut groups of linked columns into clusters that each measure one thing, and rate their stability.

Each branch of Ward's tree is split while its table of similarities shows a second dimension, as in
variable clustering by principal components (VARCLUS).
"""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from estimators._core.data import Groups

from .._structure._hierarchy import Hierarchy

_N_RESAMPLES = 40  # they give a stability to about 0.03
_MOST_ROWS = 5000  # beyond these, a resample's noise is scaled down instead
_MARGIN = 1.25  # the largest eigenvalue of noise scatters about its limit, and noise is uneven
_CLEAR_GAP = 2  # between neighbouring eigenvalues, beyond what sampling spreads them by
_DISTINCT = 0.9  # the customary bound on the heterotrait-monotrait ratio of two scales
# A stray has under a third of the others' similarity, and shares under a tenth of its variance.
_STRAY_SHARE, _STRAY_SIMILARITY = 1 / 3, 0.3


@dataclass(frozen=True, eq=False)
class Clusters:
    """The clusters of the data, and what each bootstrap resample would have given."""

    similarity: np.ndarray  # (p, p), on the scale of correlations
    labels: np.ndarray  # (p,)
    resampled_trees: list[Hierarchy]
    resampled_labels: list[np.ndarray]

    def stability(self, labels: np.ndarray, automatic: bool) -> np.ndarray:
        """Each cluster's mean Jaccard index with its best match in a resample (Hennig, 2007).

        If the cut is `automatic`, each resample has chosen its own number of clusters.
        """
        n_clusters = labels.max() + 1
        cuts = (tree.cut(n_clusters) for tree in self.resampled_trees)
        matches = []
        for other in self.resampled_labels if automatic else cuts:
            shared = np.zeros((n_clusters, other.max() + 1))
            np.add.at(shared, (labels, other), 1)
            either = np.add.outer(shared.sum(axis=1), shared.sum(axis=0)) - shared
            matches.append(np.max(shared / either, axis=1))
        return np.mean(matches, axis=0)


def find_clusters(
    similarity: np.ndarray,
    groups: np.ndarray,
    scores: np.ndarray,
    subjects: Groups | None,
    rng: np.random.Generator,
) -> Clusters:
    """Cut each of the independent `groups`. `scores` (p, n) are the columns' normal scores.

    A resample moves each similarity by as much as it moves that pair's correlation, which spares
    it the neighbour estimates. It draws whole `subjects`, if the rows have them.
    """
    n_rows = scores.shape[1]
    if subjects is None:
        scores = scores[:, rng.permutation(n_rows)[:_MOST_ROWS]]
        subjects, shrinkage = Groups(np.arange(len(scores.T))), np.sqrt(len(scores.T) / n_rows)
    else:
        n_rows, shrinkage = int(n_rows / subjects.design_effect(scores).mean()), 1.0
    correlations = _correlations(scores)
    trees, labels = [], []
    for _ in range(_N_RESAMPLES):
        rows = subjects.rows_of(rng.integers(len(subjects), size=len(subjects)))
        change = (_correlations(scores[:, rows]) - correlations) * shrinkage * np.sign(correlations)
        moved = np.minimum(np.abs(similarity + change), 1)
        np.fill_diagonal(moved, 1)
        trees.append(_ward_tree(moved, groups))
        # A resample carries the sample's noise and its own, like a sample of half the size.
        labels.append(_split(trees[-1], moved, groups, n_rows // 2))
    found = _split(_ward_tree(similarity, groups), similarity, groups, n_rows)
    return Clusters(similarity, found, trees, labels)


def _correlations(scores: np.ndarray) -> np.ndarray:
    products = (scores @ scores.T).astype(float)
    lengths = np.sqrt(np.maximum(products.diagonal(), 1e-12))
    return products / np.outer(lengths, lengths)


def _ward_tree(similarity: np.ndarray, groups: np.ndarray) -> Hierarchy:
    """Join columns that are similar to the same columns, completing each group first."""
    if len(groups) == 1:
        return Hierarchy(np.zeros((0, 2), int), np.zeros(0))
    directions = similarity / np.linalg.norm(similarity, axis=1, keepdims=True)
    squared = np.maximum(2 - 2 * directions @ directions.T, 0)
    squared += 4 * len(groups) * (groups[:, None] != groups)  # more than any merge in a group costs
    merges = linkage(np.sqrt(squareform(squared, checks=False)), "ward")
    return Hierarchy(merges[:, :2].astype(int), merges[:, 2])


def _split(tree: Hierarchy, similarity: np.ndarray, groups: np.ndarray, n_rows: int) -> np.ndarray:
    """Descend the tree until each branch is one cluster. Number them by their first columns."""
    members, p = tree.members(), tree.n_leaves
    first, pending = np.arange(p), [len(members) - 1]
    while pending:
        if (branch := pending.pop()) < p:
            continue
        columns, sides = members[branch], tree.merges[branch - p]
        block = similarity[np.ix_(columns, columns)]
        if len(set(groups[columns])) > 1 or _is_two_things(block, len(members[sides[0]]), n_rows):
            pending += list(sides)
        else:
            first[columns] = min(columns)
    return np.unique(first, return_inverse=True)[1]


def _is_two_things(block: np.ndarray, split: int, n_rows: int) -> bool:
    """Whether a branch should part into its first `split` columns and the rest."""
    size = len(block)
    if size < 3:
        return False
    between = block[:split, split:].mean()
    sides = (block[:split, :split], block[split:, split:])
    within = [(side.sum() - len(side)) / (side.size - len(side)) for side in sides if len(side) > 1]
    if len(within) == 1 and between < min(_STRAY_SHARE * within[0], _STRAY_SIMILARITY):
        return True

    rest = np.linalg.eigvalsh(block)[-2::-1]  # all but the largest, in falling order
    edge = (1 + np.sqrt(size / n_rows)) ** 2  # Marchenko and Pastur's, for eigenvalues of noise
    # Kaiser's rule: the second component holds more than one column's worth, and more than chance.
    if rest[0] > max(1, _MARGIN * edge * np.median(rest)):
        return True
    # A strong common factor leaves less than that to its clusters, but they still open a gap.
    n_candidates = size // 2 - 1
    gap = np.any(rest[:n_candidates] > _CLEAR_GAP * edge * rest[1 : n_candidates + 1])
    return bool(gap and len(within) == 2 and between < _DISTINCT * np.sqrt(np.prod(within)))
