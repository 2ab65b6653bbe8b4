"""The scikit-learn estimator that groups a table's columns."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import validate_data

from estimators import AutocorrelationWarning
from estimators._core.checks import check_count, check_share
from estimators._core.data import Repeats, as_numpy_or_pandas
from estimators._core.seeds import Seed, private_rng

from ._links import link_columns
from ._merges import rank_merges
from ._table import FEWEST_ROWS, read_table


class FeatureGrouper(BaseEstimator):
    """Partition a table's columns into mutually independent groups, without mixing them.

    Columns are joined only on significant evidence: from pairs, from sets of up to six whose
    dependence no pair shows (parities, products, sums modulo 1), or from whole groups. In real
    tables everything depends a little on everything, so the merges are also ranked, and
    `n_groups` cuts that hierarchy. Rows must be independent of each other.

    Parameters
    ----------
    n_groups : int, optional
        The number of groups. By default it is as many as the evidence leaves, and each
        constant column is one of them; given a number, constant columns are left out.
    level : float
        A bound on the chance of any false merge, over all the comparisons that are made.
    repeats : {"warn", "drop", "keep"}
        What to do with repeated rows, as in `estimators.mutual_information`.
    verbose : bool
        Show progress bars on stderr.
    random_state : int, Generator or None
        The seed that breaks ties.
    n_jobs : int, optional
        How many comparisons run at once, through joblib. It never changes the result.

    Attributes
    ----------
    labels_ : ndarray of int, shape (n_features_in_,)
        Each column's group, numbered by first column; -1 if the column was left out.
    groups_ : list of lists
        The names of each group's columns, or their positions if they have no names.
    notes_ : dict
        What was done with each column that is not plain, complete numbers, and why.
    columns_ : list
        The columns that were not left out, in the order that the next two attributes use.
    dependence_ : ndarray of shape (n_columns, n_columns)
        The information between every two columns, in nats, with a zero diagonal.
    hierarchy_ : Hierarchy
        All the merges, with the information between the two sides of each, in nats. Those
        inside the independent groups come first, starting with columns that depend alike.
    n_independent_groups_ : int
        The number of groups that the evidence leaves, whatever `n_groups` is.
    max_order_, max_parity_order_ : int
        The size of the largest sets that a table this wide allows to be searched for any of
        those interactions, and for parities of signs alone.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> a, b, c, d = np.random.default_rng(0).normal(size=(4, 500))
    >>> table = np.c_[a, b, np.abs(c) * np.sign(a * b), d, np.cos(3 * d)]
    >>> FeatureGrouper().fit(table).groups_
    [[0, 1, 2], [3, 4]]
    """

    def __init__(
        self,
        n_groups: int | None = None,
        *,
        level: float = 0.01,
        repeats: Repeats = "warn",
        verbose: bool = False,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_groups = n_groups
        self.level = level
        self.repeats = repeats
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: None = None) -> Self:
        """Group the columns of `X`, an array or data frame that may have text and gaps."""
        check_share("level", self.level)
        if self.n_groups is not None:
            check_count("n_groups", self.n_groups, 1)
        X = as_numpy_or_pandas(X)
        if not hasattr(X, "columns"):
            check_array(X, dtype=None, ensure_all_finite=False)
        validate_data(self, X, skip_check_array=True)
        if (n := len(X)) < FEWEST_ROWS:
            raise ValueError(f"Grouping needs at least {FEWEST_ROWS} rows, got n_samples={n}.")
        rng = private_rng(self.random_state)
        table = read_table(X, self.repeats, self.n_groups is None, rng)
        self.columns_ = [name for name, used in zip(table.names, table.used, strict=True) if used]
        if (self.n_groups or 0) > len(self.columns_):
            raise ValueError(
                f"n_groups={self.n_groups} is more than the {len(self.columns_)} usable columns "
                f"of n_features={len(table.names)}. Lower n_groups."
            )

        links = link_columns(table, self.level, rng, self.n_jobs, self.verbose)
        if len(links.autocorrelated):
            _warn_of_memory([self.columns_[j] for j in links.autocorrelated])
        self.dependence_, self.hierarchy_ = rank_merges(
            table.values, links, rng, self.n_jobs, self.verbose
        )
        self.n_independent_groups_ = len(set(links.labels))
        labels = self.hierarchy_.cut(self.n_groups or self.n_independent_groups_)
        self.labels_ = np.full(len(table.names), -1)
        self.labels_[table.used] = labels
        self.groups_ = [
            [self.columns_[j] for j in np.flatnonzero(labels == group)]
            for group in range(labels.max() + 1)
        ]
        self.notes_ = table.notes
        self.max_order_ = max((s.order for s in links.searches if s.n_bits > 1), default=2)
        self.max_parity_order_ = max((s.order for s in links.searches), default=2)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _warn_of_memory(columns: list[Any]) -> None:
    names = ", ".join(map(repr, columns[:3])) + " and others" * (len(columns) > 3)
    warnings.warn(
        f"Neighbouring rows resemble each other in {names}. That is harmless if the table is "
        "merely sorted. In a time series it could be all that joins these columns: keep only "
        "rows that are far enough apart.",
        AutocorrelationWarning,
        stacklevel=3,
    )
