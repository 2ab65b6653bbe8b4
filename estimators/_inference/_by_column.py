"""Find the columns in which two tables differ, allowing for the number of columns."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._core.corrections import Correction, adjust, check_correction, enough_permutations
from .._core.data import Variable, match_columns, read
from .._core.seeds import Seed
from .._functions._columns import estimate_each
from ._permutation import PermutationResult
from ._two_sample import two_sample_test

_FEWEST_VALUES = 12  # in each table, for a column's values to be compared: more than any default k


@dataclass(frozen=True)
class ColumnComparison:
    """The outcome of `compare_columns`, with one entry for each column.

    Attributes
    ----------
    columns : tuple
        The labels of a data frame, or else positions.
    statistic : ndarray
        The divergence of the column in the first table from that in the second: of its values,
        or of its gaps if they differ more clearly.
    pvalue, adjusted_pvalue : ndarray
        The column's own p-value, and the one corrected for the number of columns.
    level : float
    """

    columns: tuple[Any, ...]
    statistic: np.ndarray
    pvalue: np.ndarray
    adjusted_pvalue: np.ndarray
    level: float

    @property
    def different(self) -> list[Any]:
        """The columns whose adjusted p-value is at most the level."""
        return [self.columns[j] for j in np.flatnonzero(self.adjusted_pvalue <= self.level)]

    def to_frame(self) -> Any:
        """Return a pandas data frame with one row for each column."""
        import pandas as pd

        fields = {key: getattr(self, key) for key in ("statistic", "pvalue", "adjusted_pvalue")}
        fields["different"] = self.adjusted_pvalue <= self.level
        return pd.DataFrame(fields, index=list(self.columns))


def compare_columns(
    x: Any,
    y: Any,
    *,
    level: float = 0.05,
    correction: Correction = "holm",
    n_permutations: int | None = None,
    data: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    **options: Any,
) -> ColumnComparison:
    """Test each column for a difference in law between two tables.

    Parameters
    ----------
    x, y : array, list or data frame of shapes (n, d) and (m, d)
        The tables. Columns are matched by name if both have the same names, and else by position.
    level : float
        The level at which columns count as `different`.
    correction : {"holm", "fdr"}
        Holm's holds the chance of any false alarm to the level. "fdr" is Benjamini and Hochberg's,
        which holds the expected share of false alarms among the columns found.
    n_permutations : int, optional
        By default enough for one column among all to reach the level. Each test stops as soon as
        its p-value is sure to end above the level.
    data, random_state, n_jobs, **options
        As in `two_sample_test`. Each column uses the rows that it has, and a change in its share of
        gaps is a difference too. ``missing="raise"`` refuses gaps.

    Examples
    --------
    >>> x, y = np.random.default_rng(0).normal(size=(2, 300, 4))
    >>> compare_columns(x, y * [1, 1, 2, 1]).different
    [2]
    """
    check_correction(correction)
    first, second = read(x, "x", data), read(y, "y", data)
    pairs = match_columns(first, second)
    for ours, theirs in pairs:
        if np.isnan(ours.values).all() and np.isnan(theirs.values).all():
            raise ValueError(f"Every value in {ours.name} is missing. Leave it out.")
    n_tests = len(pairs) * (1 + any(np.isnan(table.values).any() for table in (first, second)))
    n_permutations = enough_permutations(n_permutations, n_tests, "columns", level)
    options = {"stop_above": level, "n_permutations": n_permutations, "data": data} | options
    tests = estimate_each(partial(_compare, **options), pairs, random_state, n_jobs)
    statistics, pvalues = np.array([(test.statistic, test.pvalue) for test in tests]).T
    return ColumnComparison(first.columns, statistics, pvalues, adjust(pvalues, correction), level)


def _compare(x: Variable, y: Variable, **options: Any) -> PermutationResult:
    """Test the values that are there and, if there are gaps, their share (with Bonferroni's 2)."""
    gaps = [np.isnan(column.values[:, 0]) for column in (x, y)]
    if options.setdefault("missing", "drop") != "drop" or not any(map(np.any, gaps)):
        return two_sample_test(x, y, **options)
    tests = [two_sample_test(*gaps, **options)]
    if min(np.sum(~absent) for absent in gaps) >= _FEWEST_VALUES:
        tests.append(two_sample_test(x, y, **options))
    best = min(tests, key=lambda test: (test.pvalue, -test.statistic))
    return replace(best, pvalue=min(1.0, len(tests) * best.pvalue))
