"""Join columns into groups, holding the chance of any false merge below one level."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from estimators._inference._surrogates import autocorrelations, has_memory

from ._interactions import find_interactions, uniform_grades
from ._pairs import expand_column, expand_group, pair_pvalues
from ._parities import Search, plan_searches
from ._table import Table

# The level's shares. Each further order of interaction, and each further round of tests between
# whole groups, gets half of what the one before had.
_PAIRS, _TRIPLES, _GROUPS = 0.6, 0.15, 0.05


@dataclass(frozen=True)
class Links:
    """The evidence of dependence among the columns, and the groups that it gives."""

    labels: np.ndarray  # (p,)
    pvalues: np.ndarray  # (p, p), each for one pair on its own
    interactions: list[np.ndarray]  # sets of columns that were linked beyond pairs
    searches: list[Search]
    doubtful: np.ndarray  # columns whose links the order of the rows may explain
    scores: np.ndarray  # (p, n) each column's first function


def link_columns(
    table: Table, level: float, rng: np.random.Generator, n_jobs: int | None, verbose: bool
) -> Links:
    """Link pairs, then larger and larger sets, then whole groups."""
    n, p = table.values.shape
    functions = np.array(list(map(expand_column, table.values.T, table.categorical)))
    pvalues = pair_pvalues(functions, n_jobs)
    labels = _components(pvalues, _PAIRS * level)
    doubtful = _linked_by_memory(functions[:, 0], pvalues, labels, _PAIRS * level)

    shuffle = rng.permutation(n)  # a search may use only the first rows
    grades, scores = uniform_grades(table.values[shuffle], rng), functions[:, 0, shuffle]
    searches, interactions = plan_searches(n, p), []
    for search in searches:
        if len(set(labels)) == 1:
            break
        share = _TRIPLES * level / 2 ** (search.order - 3)
        progress = f"Sets of {search.order}" if verbose else None
        for columns in find_interactions(grades, scores, labels, search, share, n_jobs, progress):
            labels[np.isin(labels, labels[columns])] = labels[columns[0]]
            interactions.append(columns)

    labels = _link_groups(functions, labels, _GROUPS * level, n_jobs)
    return Links(labels, pvalues, interactions, searches, doubtful, functions[:, 0].copy())


def _linked_by_memory(
    scores: np.ndarray, pvalues: np.ndarray, labels: np.ndarray, level: float
) -> np.ndarray:
    """Find the columns that would part from their group if autocorrelation were allowed for.

    It multiplies the variance of a correlation, and so divides the log of its p-value, by
    Bartlett's factor: the sum over all lags of the product of the two autocorrelations.
    """
    lagged = autocorrelations(scores.T, scores.shape[1] // 4)
    lagged *= [has_memory(score[:, None]) for score in scores]
    inflation = np.maximum(1 + 2 * lagged.T @ lagged, 1)
    careful = _components(np.maximum(pvalues, 1e-300) ** (1 / inflation), level)
    parted = (labels[:, None] == labels) & (careful[:, None] != careful)
    return np.flatnonzero(parted.any(axis=1) & lagged.any(axis=0))


def _link_groups(
    functions: np.ndarray, labels: np.ndarray, level: float, n_jobs: int | None
) -> np.ndarray:
    """Catch a dependence that is spread too thinly over a group for any one column to show it."""
    labels = np.unique(labels, return_inverse=True)[1]
    n_groups = labels.max() + 1
    if n_groups in (1, len(labels)):
        return labels
    expansions = np.array([expand_group(functions[labels == group]) for group in range(n_groups)])
    joined = _components(pair_pvalues(expansions, n_jobs), level)
    if joined.max() + 1 == n_groups:
        return labels
    return _link_groups(functions, joined[labels], level / 2, n_jobs)


def _components(pvalues: np.ndarray, level: float) -> np.ndarray:
    """Connect the pairs that pass Bonferroni's bound, shared among the pairs not yet joined."""
    labels = np.arange(len(pvalues))
    while n_apart := np.sum(labels[:, None] < labels):
        links = (pvalues <= level / n_apart) | (labels[:, None] == labels)
        n_groups, joined = connected_components(links)
        if n_groups == labels.max() + 1:
            break
        labels = joined
    return labels
