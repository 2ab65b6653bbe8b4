"""Measure the dependence between columns in nats, and order their merges by it."""

from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import digamma

from estimators._data import prepare
from estimators._formulas import shared_radius
from estimators._inference._tasks import run_tasks
from estimators._neighbours import count_within, nearest

from .._hierarchy import Hierarchy
from ._linkage import order_merges
from ._links import Links
from ._table import FEWEST_ROWS

Pair = tuple[list[Any], list[Any]]  # two sets of columns

_MOST_ROWS = 5000
_ENOUGH_COMPLETE_ROWS = 100
_NEIGHBOURS = 10
_SUSPECT = 0.01  # the p-value above which a neighbour estimate would add only noise
_NOISE = 1.5  # two standard errors of a neighbour estimate, times the root of the rows
_MOST_TASKS = 64


def rank_merges(
    values: np.ndarray, links: Links, rng: np.random.Generator, n_jobs: int | None, verbose: bool
) -> tuple[np.ndarray, Hierarchy]:
    """Return the information between every two columns, and the hierarchy."""
    values, p = values[rng.permutation(len(values))[:_MOST_ROWS]], values.shape[1]

    def measure(pairs: list[Pair], progress: str) -> np.ndarray:
        n_tasks = min(_MOST_TASKS, len(pairs))
        shares = np.array_split(np.arange(len(pairs)), n_tasks) if pairs else []
        tasks = [
            ([pairs[i] for i in rows], seed)
            for rows, seed in zip(shares, rng.spawn(n_tasks), strict=True)
        ]
        results = run_tasks(
            partial(_measure_all, values),
            tasks,
            n_jobs=n_jobs,
            progress=progress if verbose else None,
        )
        return np.array([value for result in results for value in result])

    dependence = _correlation_information(links.scores)
    first, second = np.nonzero(np.triu(links.pvalues < _SUSPECT))
    counted = measure([([a], [b]) for a, b in zip(first, second, strict=True)], "Pairs")
    # The correlation's figure is far less noisy, so it stands unless neighbours contradict it.
    differs = np.abs(counted - dependence[first, second]) > _NOISE / np.sqrt(len(values))
    first, second = first[differs], second[differs]
    dependence[first, second] = dependence[second, first] = counted[differs]

    affinity = dependence.copy()
    hidden = measure([(list(s[:-1]), [s[-1]]) for s in links.interactions], "Interactions")
    for columns, strength in zip(links.interactions, hidden, strict=True):
        for a, b in combinations(columns, 2):
            affinity[a, b] = affinity[b, a] = affinity[a, b] + strength / (len(columns) - 1)
    merges = order_merges(affinity, links.labels)
    members = Hierarchy(merges, np.zeros(p - 1)).members()
    return dependence, Hierarchy(
        merges, measure([(members[a], members[b]) for a, b in merges], "Merges")
    )


def _correlation_information(scores: np.ndarray) -> np.ndarray:
    """The information that the columns' correlations imply for a Gaussian copula, less its bias."""
    present = (scores != 0).astype(float)
    n_shared, squares = np.maximum(present @ present.T, 2), scores**2 @ present.T
    squared = (scores.astype(float) @ scores.T) ** 2 / np.maximum(squares * squares.T, 1e-12)
    information = -np.log1p(-np.minimum(squared, 1 - 1 / n_shared)) / 2 - 1 / (2 * n_shared)
    dependence = np.where(n_shared < FEWEST_ROWS, 0, information)
    np.fill_diagonal(dependence, 0)
    return (dependence + dependence.T) / 2


def _measure_all(values: np.ndarray, task: tuple[list[Pair], np.random.Generator]) -> list[float]:
    pairs, rng = task
    return [_information(_complete(values[:, a + b], rng), len(a), rng) for a, b in pairs]


def _complete(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Keep the complete rows or, if they are too few, fill each gap from its own column."""
    gaps = np.isnan(values)
    complete = ~gaps.any(axis=1)
    if complete.sum() >= min(_ENOUGH_COMPLETE_ROWS, max(FEWEST_ROWS, len(values) / 2)):
        return values[complete]
    for column, missing in zip(values.T, gaps.T, strict=True):
        column[missing] = rng.choice(column[~missing], missing.sum()) if not missing.all() else 0
    return values


def _information(values: np.ndarray, split: int, rng: np.random.Generator) -> float:
    """The information between the columns before `split` and the rest.

    Kraskov's estimate falls short in many dimensions, and the Gaussian copula's on curved
    dependence, so take the greater.
    """
    (x, y), _ = prepare(np.hsplit(values, [split]), values[:, :0], rng)
    if not (x.size and y.size):
        return 0.0
    k = min(_NEIGHBOURS, len(x) // 4)
    radii = nearest(np.hstack([x, y]), k, norm="max", n_jobs=1)[0][:, -1]
    margins = [count_within(block, radii, n_jobs=1) for block in (x, y)]
    return max(float(shared_radius(k, margins, len(x), 0).mean()), _gaussian_information(x, y))


def _gaussian_information(x: np.ndarray, y: np.ndarray) -> float:
    """For whitened blocks, less its exact bias under independence."""
    n, d_x, d_y = len(x), x.shape[1], y.shape[1]
    if d_x + d_y >= n / 2:
        return -np.inf
    squared = np.minimum(np.linalg.svd(x.T @ y / n, compute_uv=False) ** 2, 1 - 1 / n)
    freedom = n - np.arange(1, d_y + 1)
    bias = np.sum(digamma(freedom / 2) - digamma((freedom - d_x) / 2))
    return float(-np.log1p(-squared).sum() - bias) / 2
