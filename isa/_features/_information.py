"""Estimate the information between columns, quickly enough for thousands of pairs with gaps."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from estimators._core.data import midrank_scores, midranks, prepare
from estimators._core.formulas import gaussian_information_bias
from estimators._core.tasks import run_tasks
from estimators._dependence import FEWEST_GROUPS, independent_rows
from estimators._kernels.counts import kraskov_counts

from ._table import FEWEST_ROWS, Table

Pair = tuple[Any, Any]  # two lists of columns

_ENOUGH_COMPLETE_ROWS = 100  # they give an estimate to about 0.05 nats
_NEIGHBOURS = 10  # twice the usual number: in ranking many pairs, noise matters more than bias
NOISE = 1.5  # two standard errors of a neighbour estimate, times the root of the rows
_MOST_ROWS = 5000  # they give a strength to about 0.01 nats
_MOST_SAMPLES = 4  # of grouped rows: each costs a pass over all the pairs
_KEPT_ROWS = 2000  # for the balance of groups, which they give to about 0.05 nats
_MOST_FOR_NEIGHBOURS = 8  # columns: in more, the Gaussian copula's estimate is the greater anyway


def correlation_information(scores: np.ndarray) -> np.ndarray:
    """The information that the columns' correlations imply for a Gaussian copula, less its bias."""
    present = (scores != 0).astype(float)
    n_shared, squares = np.maximum(present @ present.T, 2), scores**2 @ present.T
    squared = (scores.astype(float) @ scores.T) ** 2 / np.maximum(squares * squares.T, 1e-12)
    information = -np.log1p(-np.minimum(squared, 1 - 1 / n_shared)) / 2 - 1 / (2 * n_shared)
    dependence = np.where(n_shared < FEWEST_ROWS, 0, information)
    np.fill_diagonal(dependence, 0)
    return (dependence + dependence.T) / 2


def independent_samples(table: Table, rng: np.random.Generator) -> list[np.ndarray]:
    """Draw the rows for neighbour estimates: one sample or, from groups, a few thinner ones."""
    draws = [np.arange(len(table.values))]
    if table.groups is not None:
        few = len(table.groups) < FEWEST_GROUPS
        draws = independent_rows(np.nan_to_num(table.values), table.groups, rng, few=few) or draws
    return [table.values[rng.permutation(rows)[:_MOST_ROWS]] for rows in draws[:_MOST_SAMPLES]]


def measure_pairs(
    samples: list[np.ndarray],
    pairs: Sequence[Pair],
    progress: str,
    *,
    rng: np.random.Generator,
    n_jobs: int | None,
    verbose: bool,
) -> np.ndarray:
    """Return the information between the two sides of each pair, in nats."""
    seeds = rng.integers(2**32, size=len(pairs))
    tasks = (
        (values[:, [*a, *b]], len(a), seed)
        for (a, b), seed in zip(pairs, seeds, strict=True)
        for values in samples
    )
    bar, total = progress if verbose and pairs else None, len(pairs) * len(samples)
    found = run_tasks(_information, tasks, n_jobs=n_jobs, progress=bar, total=total)
    return np.fromiter(found, float).reshape(-1, len(samples)).mean(axis=1)


def sample_of_ranks(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Keep what `balance` needs of a table, which is neither all of its rows nor its values."""
    sample = values[rng.permutation(len(values))[:_KEPT_ROWS]]
    for column in sample.T:
        column[~np.isnan(column)] = midranks(column[~np.isnan(column)])
    return sample.astype(np.float32)


def balance(values: np.ndarray) -> tuple[float, str]:
    """Return the columns' O-information, and what it says of them."""
    if (p := values.shape[1]) < 3:
        return np.nan, ""
    values = _complete(values.astype(float), np.random.default_rng(0))
    if p <= _MOST_FOR_NEIGHBOURS:
        # A sum over the columns, of what those before and those after say twice about each.
        sides = [
            (np.r_[j, :j], np.r_[j, j + 1 : p], np.r_[j, :j, j + 1 : p]) for j in range(1, p - 1)
        ]
        terms = [[_information((values[:, side], 1, 0)) for side in three] for three in sides]
        value = float(np.sum(np.dot(terms, [1, 1, -1])))
    else:
        scores = np.array([midrank_scores(column) for column in values.T])
        # The ridge keeps copies finite, at the most that so many rows can show.
        matrix = (scores @ scores.T + np.eye(p)) / (len(values) + 1)
        diagonals = matrix.diagonal() / np.linalg.inv(matrix).diagonal()
        value = float(np.log(diagonals).sum() / 2 - np.linalg.slogdet(matrix)[1])
    if abs(value) < NOISE * np.sqrt(3 * (p - 2) / len(values)):
        return value, "balanced"
    return value, "redundant" if value > 0 else "synergistic"


def _complete(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Keep the complete rows or, if they are too few, fill each gap from its own column."""
    gaps = np.isnan(values)
    complete = ~gaps.any(axis=1)
    if complete.sum() >= min(_ENOUGH_COMPLETE_ROWS, max(FEWEST_ROWS, len(values) / 2)):
        return values[complete]
    values = values.copy()
    for column, missing in zip(values.T, gaps.T, strict=True):
        column[missing] = rng.choice(column[~missing], missing.sum()) if not missing.all() else 0
    return values


def _information(task: tuple[np.ndarray, int, int]) -> float:
    """The information between the columns before `split` and the rest.

    Kraskov's estimate falls short in many dimensions, and the Gaussian copula's on curved
    dependence, so take the greater.
    """
    values, split, seed = task
    rng = np.random.default_rng(seed)
    values = _complete(values, rng)
    (x, y), no_condition = prepare(np.hsplit(values, [split]), values[:, :0], rng)
    if not (x.size and y.size):
        return 0.0
    counts = kraskov_counts([x, y], no_condition, min(_NEIGHBOURS, len(x) // 4), 0, n_jobs=1)
    return max(float(counts.pointwise.mean()), _gaussian_information(x, y))


def _gaussian_information(x: np.ndarray, y: np.ndarray) -> float:
    """For whitened blocks, less its exact bias under independence."""
    n, d_x, d_y = len(x), x.shape[1], y.shape[1]
    if d_x + d_y >= n / 2:
        return -np.inf
    squared = np.minimum(np.linalg.svd(x.T @ y / n, compute_uv=False) ** 2, 1 - 1 / n)
    return float(-np.log1p(-squared).sum() / 2) - gaussian_information_bias(n, [d_x, d_y])
