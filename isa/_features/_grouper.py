"""The scikit-learn estimator that groups a table's columns."""

from copy import copy
from dataclasses import replace
from typing import Any, Literal, Self, get_args

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from estimators import EstimationWarning
from estimators._core.checks import check_count, check_share
from estimators._core.data import Repeats, read
from estimators._core.seeds import Seed, private_rng
from estimators._core.warnings import warn

from .._core._frames import take_columns
from ._display import ShownAsTable
from ._information import balance, independent_samples, sample_of_ranks
from ._links import link_columns, weakest_correlation
from ._merges import rank_merges
from ._scores import Scorer
from ._table import CONSTANT, checked, read_table

Cut = int | Literal["auto"] | None
Summary = Literal["representative", "score"]

_LARGE_CORRELATION = 0.5  # by Cohen's convention
_PARTED = "its rows have memory, which explains its likeness to columns of other groups"


class FeatureGrouper(TransformerMixin, ShownAsTable):
    """Partition a table's columns into independent groups or into clusters, and summarise each.

    Columns are joined only on significant evidence: from pairs, from sets of up to six whose
    dependence no pair shows (parities, products, sums modulo 1), or from whole groups. In real
    tables everything depends a little on everything, so the merges are also ranked, and
    `n_groups` cuts that hierarchy. Rows may have memory, as in a time series or a sorted table.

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
        The columns that vary and were not left out, in the order of the next three attributes.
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

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Group the columns of `X`, an array or data frame that may have text and gaps.

        `groups` labels each row's subject, session or site. Columns are then joined for a link
        between those subjects or within them, and resamples draw whole subjects.
        """
        check_share("level", self.level)
        _check_n_groups(self.n_groups)
        if self.summary not in get_args(Summary):
            raise ValueError(
                f"summary={self.summary!r} is unknown. Choose from {get_args(Summary)}."
            )
        variable = read(checked(self, X, reset=True), "X")
        rng = private_rng(self.random_state)
        table = read_table(variable, self.repeats, rng, groups)
        self.columns_, self.notes_, self.n_samples_ = table.columns, table.notes, len(table.rows)
        self._names, self._used = table.names, np.flatnonzero(table.used)
        self._constants = np.flatnonzero([table.notes.get(n) == CONSTANT for n in table.names])
        self._check_enough_columns()

        links = link_columns(table, self.level, rng, self.n_jobs, self.verbose)
        self._n_linked = len(set(links.labels))
        self.n_independent_groups_ = self._n_linked + len(self._constants)
        for name in (self.columns_[j] for j in links.parted):
            self.notes_[name] = "; ".join(filter(None, [self.notes_.get(name), _PARTED]))
        if self._n_linked > 1:
            _warn_if_few_rows(*table.values.shape, level=self.level)
        samples = independent_samples(table, rng)
        self.dependence_, hierarchy, self._clusters = rank_merges(
            samples, links, table.groups, rng, self.n_jobs, self.verbose
        )
        self.hierarchy_ = replace(hierarchy, names=self.columns_)
        self.linkage_ = hierarchy.linkage()
        self.max_order_ = max((s.order for s in links.searches if s.n_bits > 1), default=2)
        self.max_parity_order_ = max((s.order for s in links.searches), default=2)
        self._completeness = np.mean(~np.isnan(table.values), axis=0)
        self._sample = sample_of_ranks(table.values if table.groups is None else samples[0], rng)
        self._scorer = Scorer(variable, table)
        return self._apply_cut()

    def cut(self, n_groups: Cut) -> Self:
        """Return a grouper with another `n_groups`, without fitting again."""
        check_is_fitted(self)
        _check_n_groups(n_groups)
        other = copy(self).set_params(n_groups=n_groups)
        other._check_enough_columns()
        return other._apply_cut()

    def transform(self, X: Any) -> Any:
        """Return one column for each group, in the order of `groups_`. See `summary`."""
        check_is_fitted(self)
        X = checked(self, X, reset=False)
        if self.summary == "score":
            return self._scorer.scores(X, self.labels_, self._representatives)
        return take_columns(self, X, self._representatives)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name each group's column after its representative: ``age``, or ``age_score``."""
        check_is_fitted(self)
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        names = names[self._representatives]
        return names + "_score" if self.summary == "score" else names

    def to_frame(self) -> pd.DataFrame:
        """Describe each group in a row, and estimate whether its columns overlap or cooperate.

        Returns
        -------
        DataFrame
            With `size`, `representative`, `stability`, `o_information`, `kind` and `columns`. The
            O-information is a quick form of `estimators.o_information`, in nats, and NaN for fewer
            than three columns. The kind is "redundant" if it is above 0 by more than its noise,
            "synergistic" if below, and else "balanced".
        """
        check_is_fitted(self)
        labels, n_groups = self.labels_[self._used], len(self.groups_)
        values, kinds = zip(
            *(balance(self._sample[:, labels == g]) for g in range(n_groups)), strict=True
        )
        fields = {
            "size": list(map(len, self.groups_)),
            "representative": self.representatives_,
            "stability": self.stability_,
            "o_information": values,
            "kind": kinds,
            "columns": [", ".join(map(str, group)) for group in self.groups_],
        }
        return pd.DataFrame(fields).rename_axis("group")

    def _apply_cut(self) -> Self:
        if self.n_groups == "auto":
            labels = self._clusters.labels
        else:
            labels = self.hierarchy_.cut(self.n_groups or self._n_linked)
        stability = np.full(labels.max() + 1, np.nan)
        if self.n_groups == "auto" or len(stability) > self._n_linked:
            stability = self._clusters.stability(labels, automatic=self.n_groups == "auto")
        explained = np.sum(self._clusters.similarity**2 * (labels[:, None] == labels), axis=1)
        merit = np.zeros(len(self._names))
        merit[self._used] = explained * self._completeness

        groups = [(self._used[labels == g], rating) for g, rating in enumerate(stability)]
        if self.n_groups is None:
            groups += [(np.array([j]), np.nan) for j in self._constants]
        members, ratings = zip(*sorted(groups, key=lambda group: group[0][0]), strict=True)
        self.labels_, self.stability_ = np.full(len(self._names), -1), np.array(ratings)
        for number, group in enumerate(members):
            self.labels_[group] = number
        self.groups_ = [[self._names[j] for j in group] for group in members]
        self._representatives = np.array([group[merit[group].argmax()] for group in members])
        self.representatives_ = [self._names[j] for j in self._representatives]
        return self

    def _check_enough_columns(self) -> None:
        if self.n_groups != "auto" and (self.n_groups or 0) > len(self._used):
            raise ValueError(
                f"n_groups={self.n_groups} is more than the {len(self._used)} usable columns "
                f"of the {len(self._names)} feature(s). Lower n_groups."
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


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
