"""Separation problems with a known answer, and the standard recipe to compare with."""

import warnings
from functools import cache
from itertools import combinations, product

import numpy as np
from scipy import stats
from scipy.spatial import KDTree
from sklearn.decomposition import FastICA

from isa import datasets
from isa.metrics import amari_index


def spheres(rng):
    directions = stats.uniform_direction(3).rvs((3, 3000), random_state=rng)
    radii = [law(size=(3000, 1)) for law in (rng.uniform, rng.exponential, rng.lognormal)]
    return datasets.mix(directions * radii, rng)


def clusters(rng):
    centres = [rng.normal(size=(dim + 3, dim)) for dim in (3, 2, 2, 1)]
    return datasets.mix([rng.normal(rng.choice(c, 2000), 0.25) for c in centres], rng)


def students(rng):
    return datasets.mix(stats.multivariate_t(np.zeros(2), df=5).rvs((3, 5000), rng), rng)


def copulas(rng):
    """Three normal coordinates, the last the sum modulo 1 of the others' ranks."""
    ranks = rng.random((3, 3000, 2))
    return datasets.mix(stats.norm.ppf(np.dstack([ranks, ranks.sum(axis=2) % 1])), rng)


def easy_and_hidden(rng):
    spirals = np.split(datasets.pinwheels((3, 5), 3000, rng).sources, 2, axis=1)
    easy = datasets.letters("G", 3000, rng).sources, rng.laplace(size=3000)
    return datasets.mix([*spirals, *easy, rng.normal(size=(3000, 2))], rng)


ORDINARY = {
    "3 letters": lambda rng: datasets.letters("ABC", 2000, rng),
    "10 letters": lambda rng: datasets.letters("ABCDEFGHJK", 3000, rng),
    "4 wireframes in 3-D": lambda rng: datasets.wireframes((3,) * 4, 3000, random_state=rng),
    "3 spherical laws in 3-D": spheres,
    "clusters, sizes 3, 2, 2, 1": clusters,
    "3 Student-t pairs": students,
    "2 modular sums in 4-D": lambda rng: datasets.modular_sums((4, 4), 3000, rng),
}
HIDDEN = {
    "3 pinwheels": lambda rng: datasets.pinwheels((3, 4, 3), 3000, rng),
    "3 normal copulas in 3-D": copulas,
    "5 modular sums in 4-D": lambda rng: datasets.modular_sums((4,) * 5, 1500, rng),
    "pinwheels, a letter, a scalar, noise": easy_and_hidden,
}


def error(matrix, data, dims=None):
    return amari_index(matrix @ data.mixing, dims or data.subspace_dims, data.subspace_dims)


def fastica(X):
    with warnings.catch_warnings(action="ignore"):
        return FastICA(random_state=0, max_iter=1000).fit(X).components_


def picard(X):
    import picard

    whitener, unmixer, _ = picard.picard(X.T, ortho=False, extended=True, random_state=0)
    return unmixer @ whitener


def standard_recipe(data, ica=fastica):
    """ICA, then exchanges of components between groups while the summed kNN entropy falls."""
    matrix = ica(data.X)
    y = data.X[:: -(-len(data.X) // 5000)] @ matrix.T
    labels = np.repeat(range(len(data.subspace_dims)), data.subspace_dims)

    @cache
    def entropy(columns):
        distances = KDTree(y[:, columns]).query(y[:, columns], [2, 3, 4])[0]
        return len(columns) * np.log(distances + 1e-12).mean()

    def cost(labels):
        return sum(entropy(tuple(np.flatnonzero(labels == label))) for label in set(labels))

    def exchanged(pair):
        changed = labels.copy()
        changed[list(pair)] = labels[list(pair[::-1])]
        return changed

    before = np.inf
    while max(data.subspace_dims) > 1 and cost(labels) < before - 1e-9:
        before = cost(labels)
        for groups in combinations(set(labels), 2):
            pairs = product(*(np.flatnonzero(labels == label) for label in groups))
            labels = min([labels, *map(exchanged, pairs)], key=cost)
    return matrix[np.argsort(labels, kind="stable")]
