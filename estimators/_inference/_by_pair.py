"""Find the pairs of columns that depend on each other, allowing for the number of pairs."""

from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from .._core.corrections import Correction, adjust, check_correction, enough_permutations
from .._core.data import read, warn_if_reordered
from .._core.seeds import Seed
from .._functions._columns import estimate_each
from ._independence import independence_test


@dataclass(frozen=True)
class PairComparison:
    """The outcome of `pairwise_test`, with one entry for each pair of columns.

    Attributes
    ----------
    pairs : tuple of pairs
        The labels of a data frame, or else positions.
    information : ndarray
    pvalue, adjusted_pvalue : ndarray
        The pair's own p-value, and the one corrected for the number of pairs.
    level : float
    """

    pairs: tuple[tuple[Any, Any], ...]
    information: np.ndarray
    pvalue: np.ndarray
    adjusted_pvalue: np.ndarray
    level: float

    @property
    def dependent(self) -> list[tuple[Any, Any]]:
        """The pairs whose adjusted p-value is at most the level."""
        return [self.pairs[j] for j in np.flatnonzero(self.adjusted_pvalue <= self.level)]

    def to_frame(self) -> Any:
        """Return a pandas data frame with one row for each pair, the most information first."""
        import pandas as pd

        fields = {key: getattr(self, key) for key in ("information", "pvalue", "adjusted_pvalue")}
        fields["dependent"] = self.adjusted_pvalue <= self.level
        frame = pd.DataFrame(fields, index=pd.MultiIndex.from_tuples(self.pairs))
        return frame.sort_values("information", ascending=False, kind="stable")

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(max_rows=60, float_format="{:.3g}".format, border=0)


def pairwise_test(
    table: Any,
    *,
    level: float = 0.05,
    correction: Correction = "holm",
    n_permutations: int | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    **options: Any,
) -> PairComparison:
    """Give `pairwise_information` with p-values that are corrected for the number of pairs.

    Parameters
    ----------
    table : array, list or data frame of shape (n, d)
    level, correction, n_permutations
        As in `compare_columns`.
    random_state, n_jobs, **options
        As in `independence_test`. With ``missing="drop"``, rows are dropped pair by pair.

    Examples
    --------
    >>> a, b, c = np.random.default_rng(0).normal(size=(3, 300))
    >>> pairwise_test(np.c_[a, b, a**2 + c]).dependent
    [(0, 2)]
    """
    check_correction(correction)
    warn_if_reordered({"table": table, "given": options.get("given")}, options.get("data"))
    variable = read(table, "table", options.get("data"))
    if not (pairs := list(combinations(variable.split(), 2))):
        raise ValueError("table has only one column, so it has no pair to test.")
    count = enough_permutations(n_permutations, len(pairs), "pairs", level)
    options = {"stop_above": level, "n_permutations": count} | options
    tests = estimate_each(partial(independence_test, **options), pairs, random_state, n_jobs)
    values, pvalues = np.array([(test.statistic, test.pvalue) for test in tests]).T
    names = tuple(combinations(variable.columns, 2))
    return PairComparison(names, values, pvalues, adjust(pvalues, correction), level)
