"""Order the merges of columns, given the information between them and their groups."""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from .._structure._hierarchy import Hierarchy


def order_merges(information: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return SciPy-style merges that complete every group of `labels` before joining two.

    Inside the groups, Ward's method joins columns that depend on the same columns. Comparing
    whole profiles averages out the noise of single pairs, and keeps two strong clusters apart
    while weaker columns find theirs. Whole groups then join by their mean dependence.
    """
    p = len(labels)
    if p == 1:
        return np.zeros((0, 2), int)
    correlations = np.sqrt(-np.expm1(-2 * np.maximum(information, 0)))  # Linfoot's scale
    profiles = correlations + np.eye(p)
    profiles /= np.linalg.norm(profiles, axis=1, keepdims=True)
    membership = 1.0 * (labels[:, None] == np.unique(labels))
    n_groups = membership.shape[1]
    # One more coordinate sets the groups farther apart than any merge inside one can cost.
    merges = linkage(np.column_stack([profiles, 4 * p * labels]), "ward")[:, :2].astype(int)
    if n_groups == 1:
        return merges

    first_free = 2 * p - n_groups
    members = Hierarchy(merges, np.zeros(p - 1)).members()[:first_free]
    roots = {labels[columns[0]]: node for node, columns in enumerate(members)}
    nodes = np.array([*(roots[label] for label in np.unique(labels)), *range(first_free, 2 * p)])
    weights = membership / membership.sum(axis=0)
    distances = squareform(1 - weights.T @ correlations @ weights, checks=False)
    merges[p - n_groups :] = nodes[linkage(distances, "average")[:, :2].astype(int)]
    return merges
