"""Join columns into groups, holding the chance of any false merge below one level."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import betainc, betaincinv

from estimators._core.data import random_scores
from estimators._dependence import (
    ORDERS,
    Expansion,
    RankedColumns,
    Search,
    column_expansion,
    compare_all,
    dependent_sets,
    group_expansion,
    plan_search,
)

from .._structure._merge import SmoothMerger
from ._levels import expansions_by_level
from ._memory import Series, serial_pvalues
from ._table import FEWEST_ROWS, Table

# The level's shares. Each further order of interaction gets half of what the one before had.
_PAIRS, _TRIPLES, _GROUPS = 0.6, 0.15, 0.1
# Each search of sets may cost about as much as the tests of pairs do, up to half a minute.
_BUDGET_PER_PAIR, _LARGEST_BUDGET = 2e6, 4e10
_PATIENCE = 40  # a search of a few rows may rank a true set behind many that are chance
# The smooth test's t statistics stay below about the root of a third of the rows, however tight
# the link. With fewer rows than this, that is too near to what Bonferroni's bound asks for.
_FEW_ROWS = 100


@dataclass(frozen=True)
class Links:
    """The evidence of dependence among the columns, and the groups that it gives."""

    labels: np.ndarray  # (p,)
    pvalues: np.ndarray  # (p, p), each for one pair on its own
    strengths: np.ndarray  # (p, p), the smooth test's rough information
    interactions: list[np.ndarray]  # sets of columns that were linked beyond pairs
    searches: list[Search]
    parted: np.ndarray  # columns that only the order of the rows would have linked to others
    scores: np.ndarray  # (p, n) each column's first function


def link_columns(
    table: Table, level: float, rng: np.random.Generator, n_jobs: int | None, verbose: bool
) -> Links:
    """Link pairs, then larger and larger sets, then whole groups."""
    n, p = table.values.shape
    expansions = list(map(column_expansion, table.values.T, table.categorical))
    series = {j: found for j, found in enumerate(map(Series.of, expansions)) if found}
    slow = np.array(list(series), int)
    if table.groups is None:
        strengths, _, pvalues = compare_all(expansions, n_jobs)
        pvalues = _with_exact_tests(pvalues, table.values, rng)
        careless, among = _components(pvalues, _PAIRS * level), np.ix_(slow, slow)
        pvalues[among] = serial_pvalues(list(series.values()), pvalues[among], level, n_jobs)
        white = [series[j].innovations if j in series else expansions[j] for j in range(p)]
        views = [[replace(expansion, spectra=None) for expansion in white]]
    else:
        views = expansions_by_level(expansions, table.groups)
        strengths, pvalues = _test_levels(views, rng, n_jobs)
        careless = _components(pvalues, _PAIRS * level)
    labels = _components(pvalues, _PAIRS * level)

    # A search may use only the first rows, so they are shuffled.
    columns = RankedColumns.of(table.values, rng).serial(slow).reordered(rng.permutation(n))
    if table.groups is not None:  # A product's intraclass correlation is below each factor's.
        effects = [table.groups.design_effect(each.functions).max() for each in expansions]
        columns = replace(columns, memory=np.maximum(columns.memory, effects))
    searches, interactions = plan_searches(n, p), list[np.ndarray]()
    for search in searches:
        if len(set(labels)) == 1:
            break
        share = _TRIPLES * level / 2 ** (search.order - ORDERS[0])
        progress = f"Sets of {search.order}" if verbose else None
        interactions += dependent_sets(
            columns, labels, search, share, patience=_PATIENCE, n_jobs=n_jobs, progress=progress
        )

    for view in views:
        labels = _link_groups(view, labels, _GROUPS * level / len(views), n_jobs)
    parted = slow[((careless[slow, None] == careless) & (labels[slow, None] != labels)).any(axis=1)]
    scores = np.array([expansion.functions[0] for expansion in expansions])
    return Links(labels, pvalues, strengths, interactions, searches, parted, scores)


def weakest_correlation(n_rows: int, n_columns: int, level: float) -> float:
    """The correlation that a pair must show in order to be linked."""
    pair_level = _PAIRS * level / max(n_columns * (n_columns - 1), 1)
    return float(np.sqrt(1 - betaincinv(max(n_rows - 2, 1) / 2, 1 / 2, pair_level)))


def _test_levels(
    views: list[list[Expansion]], rng: np.random.Generator, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return each pair's strength over all the units, and its p-value at either level."""
    strengths, pvalues = [], []
    for view in views:
        firsts, found = np.array([e.functions[0] for e in view], float), compare_all(view, n_jobs)
        strengths.append(found.strengths)
        pvalues.append(_with_exact_tests(found.pvalues, firsts.T, rng))
    n_units = [len(view[0].functions.T) for view in views]
    return np.average(strengths, axis=0, weights=n_units), len(views) * np.min(pvalues, axis=0)


def _with_exact_tests(
    pvalues: np.ndarray, values: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Give pairs that share few rows a test of monotone dependence too, at half of the level.

    Normal draws that are handed out by rank are a normal sample, so Student's law is exact.
    """
    present = 1.0 * ~np.isnan(values)
    n_shared = present.T @ present
    few = (n_shared >= FEWEST_ROWS) & (n_shared < _FEW_ROWS) & ~np.eye(len(pvalues), dtype=bool)
    if not few.any():
        return pvalues
    scores = np.zeros(values.shape)
    for column, score, known in zip(values.T, scores.T, present.T > 0, strict=True):
        score[known] = random_scores(column[known, None], rng)[:, 0]
    sums, counts = scores.T @ present, np.maximum(n_shared, 1)
    squares = (scores**2).T @ present - sums**2 / counts
    squared = (scores.T @ scores - sums * sums.T / counts)[few] ** 2 / (squares * squares.T)[few]
    exact = betainc((n_shared[few] - 2) / 2, 1 / 2, np.maximum(1 - squared, 0))
    pvalues = pvalues.copy()
    pvalues[few] = 2 * np.minimum(pvalues[few], exact)
    return pvalues


def plan_searches(n_rows: int, n_columns: int) -> list[Search]:
    """For each order, the most thorough search that a table of this shape can afford."""
    budget = min(_BUDGET_PER_PAIR * n_columns**2, _LARGEST_BUDGET)
    return [search for order in ORDERS if (search := plan_search(order, n_rows, n_columns, budget))]


def _link_groups(
    expansions: list[Expansion], labels: np.ndarray, level: float, n_jobs: int | None
) -> np.ndarray:
    """Catch a dependence that is spread too widely over a group for any one column to show it."""
    labels = np.unique(labels, return_inverse=True)[1]
    n_groups = int(labels.max()) + 1
    if n_groups in (1, len(labels)):
        return labels

    def expand(groups: list[int]) -> Expansion:
        return group_expansion([expansions[j] for j in np.flatnonzero(np.isin(labels, groups))])

    merger = SmoothMerger(n_groups, expand, n_jobs)
    # Every pair is tested at first, and the merges together add fewer tests than that.
    while merger.merge(merger.pvalues <= level / (n_groups * (n_groups - 1))):
        pass
    joined = labels.copy()
    for label, groups in enumerate(merger.groups):
        joined[np.isin(labels, groups)] = label
    return joined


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
