"""The scikit-learn estimator that groups a table's columns."""

import warnings
from copy import copy
from dataclasses import replace
from itertools import count
from typing import Any, Literal, Self, get_args

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from estimators import AutocorrelationWarning, EstimationWarning
from estimators._core.checks import check_count, check_share
from estimators._core.data import Repeats, read
from estimators._core.seeds import Seed, private_rng
from estimators._core.warnings import warn

from .._core._frames import take_columns
from ._links import link_columns, weakest_correlation
from ._merges import rank_merges
from ._scores import Scorer
from ._table import checked, read_table

Cut = int | Literal["auto"] | None
Summary = Literal["representative", "score"]

_LARGE_CORRELATION = 0.5  # by Cohen's convention


class FeatureGrouper(TransformerMixin, BaseEstimator):
    """Partition a table's columns into independent groups or into clusters, and summarise each.

    Columns are joined only on significant evidence: from pairs, from sets of up to six whose
    dependence no pair shows (parities, products, sums modulo 1), or from whole groups. In real
    tables everything depends a little on everything, so the merges are also ranked, and
    `n_groups` cuts that hierarchy. Rows must be independent of each other.

    Parameters
    ----------
    n_groups : int or "auto", optional
        By default there are as many independent groups as the evidence leaves, and each constant
        column is one of them. "auto" cuts those groups into clusters that each measure one thing,
        and a number cuts the hierarchy there. Both leave out constant columns.
    summary : {"representative", "score"}
        What `transform` gives for a group: its representative column, unchanged, or the first
        principal component of its columns' normal scores and categories, with unit variance.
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
    representatives_ : list
        For each group, the column that says most about the others, weighted by its completeness.
    stability_ : ndarray of shape (n_groups,)
        Each cluster's mean Jaccard overlap with its best match in bootstrap resamples. Below
        0.75 its membership is doubtful. It is NaN unless the cut is "auto" or splits a group.
    notes_ : dict
        What was done with each column that is not plain, complete numbers, and why.
    columns_ : list
        The columns that were not left out, in the order that the next three attributes use.
    dependence_ : ndarray of shape (n_columns, n_columns)
        The information between every two columns, in nats, with a zero diagonal.
    hierarchy_ : Hierarchy
        All the merges, with the information between the two sides of each, in nats. Those
        inside the independent groups come first, starting with columns that depend alike.
    linkage_ : ndarray of shape (n_columns - 1, 4)
        The hierarchy as SciPy's linkage matrix.
    n_independent_groups_ : int
        The number of groups that the evidence leaves, whatever `n_groups` is.
    max_order_, max_parity_order_ : int
        The size of the largest sets that a table this wide allows to be searched for any of
        those interactions, and for parities of signs alone.
    n_samples_ : int
        The number of rows that were used.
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
        n_groups: Cut = None,
        *,
        summary: Summary = "representative",
        level: float = 0.01,
        repeats: Repeats = "warn",
        verbose: bool = False,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_groups = n_groups
        self.summary = summary
        self.level = level
        self.repeats = repeats
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Group the columns of `X`, an array or data frame that may have text and gaps."""
        check_share("level", self.level)
        _check_n_groups(self.n_groups)
        if self.summary not in get_args(Summary):
            raise ValueError(
                f"summary={self.summary!r} is unknown. Choose from {get_args(Summary)}."
            )
        variable = read(checked(self, X, reset=True), "X")
        rng = private_rng(self.random_state)
        table = read_table(variable, self.repeats, self.n_groups is None, rng)
        self.columns_, self.notes_, self._used = table.columns, table.notes, table.used
        self.n_samples_ = len(table.rows)
        self._check_enough_columns(len(self.columns_))

        links = link_columns(table, self.level, rng, self.n_jobs, self.verbose)
        self.n_independent_groups_ = len(set(links.labels))
        if len(links.autocorrelated):
            _warn_of_memory([self.columns_[j] for j in links.autocorrelated])
        if self.n_independent_groups_ > 1:
            _warn_if_few_rows(*table.values.shape, level=self.level)
        self.dependence_, hierarchy, self._clusters = rank_merges(
            table.values, links, rng, self.n_jobs, self.verbose
        )
        self.hierarchy_ = replace(hierarchy, names=self.columns_)
        self.linkage_ = hierarchy.linkage()
        self.max_order_ = max((s.order for s in links.searches if s.n_bits > 1), default=2)
        self.max_parity_order_ = max((s.order for s in links.searches), default=2)
        self._completeness = np.mean(~np.isnan(table.values), axis=0)
        self._varying = np.nanmin(table.values, axis=0) < np.nanmax(table.values, axis=0)
        self._scorer = Scorer(variable, table)
        return self._apply_cut()

    def cut(self, n_groups: Cut) -> Self:
        """Return a grouper with another `n_groups`, without fitting again."""
        check_is_fitted(self)
        _check_n_groups(n_groups)
        other = copy(self).set_params(n_groups=n_groups)
        other._check_enough_columns(int(self._varying.sum()))
        return other._apply_cut()

    def transform(self, X: Any) -> Any:
        """Return one column for each group, in the order of `groups_`. See `summary`."""
        check_is_fitted(self)
        X = checked(self, X, reset=False)
        if self.summary == "score":
            return self._scorer.scores(X, self.labels_[self._used], self._representatives)
        return take_columns(self, X, np.flatnonzero(self._used)[self._representatives])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name each group's column after its representative: ``age``, or ``age_score``."""
        check_is_fitted(self)
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        names = names[self._used][self._representatives]
        return names + "_score" if self.summary == "score" else names

    def _apply_cut(self) -> Self:
        labels = self._labels_of_cut()
        stability = np.full(labels.max() + 1, np.nan)
        if self.n_groups == "auto" or len(stability) > self.n_independent_groups_:
            stability = self._clusters.stability(labels, automatic=self.n_groups == "auto")
        # A constant must not use up one of a given number of groups.
        counted = self._varying | (self.n_groups in (None, "auto"))
        kept = np.unique(labels[counted])
        labels, self.stability_ = np.where(counted, kept.searchsorted(labels), -1), stability[kept]
        members = [np.flatnonzero(labels == group) for group in range(len(kept))]
        self.labels_ = np.full(len(self._used), -1)
        self.labels_[self._used] = labels
        self.groups_ = [[self.columns_[j] for j in group] for group in members]
        explained = np.sum(self._clusters.similarity**2 * (labels[:, None] == labels), axis=1)
        merit = explained * self._completeness
        self._representatives = np.array([group[merit[group].argmax()] for group in members])
        self.representatives_ = [self.columns_[j] for j in self._representatives]
        return self

    def _labels_of_cut(self) -> np.ndarray:
        if self.n_groups == "auto":
            return self._clusters.labels
        if self.n_groups is None:
            return self.hierarchy_.cut(self.n_independent_groups_)
        cuts = map(self.hierarchy_.cut, count(self.n_groups))
        return next(cut for cut in cuts if len(set(cut[self._varying])) == self.n_groups)

    def _check_enough_columns(self, n_usable: int) -> None:
        if self.n_groups != "auto" and (self.n_groups or 0) > n_usable:
            raise ValueError(
                f"n_groups={self.n_groups} is more than the {n_usable} usable columns "
                f"of the {len(self._used)} feature(s). Lower n_groups."
            )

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


def _check_n_groups(n_groups: Cut) -> None:
    if isinstance(n_groups, str):
        if n_groups != "auto":
            raise ValueError(f"n_groups={n_groups!r} is unknown. Pass a number, 'auto' or None.")
    elif n_groups is not None:
        check_count("n_groups", n_groups, 1)


def _warn_if_few_rows(n_rows: int, n_columns: int, *, level: float) -> None:
    if (weakest := weakest_correlation(n_rows, n_columns, level)) > _LARGE_CORRELATION:
        warn(
            f"{n_rows} rows are few for {n_columns} columns: only correlations above about "
            f"{weakest:.2f} can be told from chance, so columns in different groups may still "
            "depend on each other. Bring more rows, or fewer columns.",
            EstimationWarning,
        )
