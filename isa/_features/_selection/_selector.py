"""The scikit-learn estimator that selects a table's columns for a target."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from estimators import EstimationWarning
from estimators._core.checks import check_count, check_share
from estimators._core.data import Groups, Repeats, Variable, read, warn_if_reordered
from estimators._core.seeds import Seed, private_rng
from estimators._core.warnings import warn
from estimators._dependence import column_expansion, compare

from ..._core._frames import take_columns
from .._display import ShownAsTable
from .._table import FEWEST_ROWS, Table, checked, read_table
from ._search import Stepwise
from ._target import target_model
from ._terms import Candidates


class FeatureSelector(SelectorMixin, ShownAsTable):
    """Select a small set of columns that holds a table's information about a target.

    Each step adds the column with the most conditional information given those before it, or the
    set of up to five that matter only together. The search stops when a test of conditional
    independence finds nothing more, and drops any column that later ones have made redundant.
    Rows may have memory, as in a time series or a sorted table.

    Parameters
    ----------
    n_features : int or "auto"
        How many columns to select. "auto" takes as many as the tests support, which may be none.
    level : float
        About the chance of selecting any column that adds nothing to the rest.
    repeats : {"warn", "drop", "keep"}
        What to do with repeated rows, as in `estimators.mutual_information`.
    verbose : bool
        Count the steps on stderr.
    random_state : int, Generator or None
        The seed that breaks ties and places the regressions' kernels.

    Attributes
    ----------
    selected_ : list
        The names of the selected columns, or their positions, in the order of their selection.
    support_ : ndarray of bool, shape (n_features_in_,)
        The same, as a mask.
    information_ : ndarray of shape (n_selected,)
        The information about the target in the first one, two, ... of `selected_`, in nats. Its
        differences are conditional informations. Each is a cross-validated lower bound.
    pvalues_ : ndarray of shape (n_selected,)
        For each of them given all the others, adjusted for the number of candidates.
    interactions_ : list of lists
        The sets of columns that were selected for what they say together.
    redundant_ : dict
        Each column that bears on the target but was not selected, with the selected column on
        which it depends most.
    notes_ : dict
        What was done with each column that is not plain, complete numbers, and why.
    n_samples_ : int
        The number of rows that were used. Those with a gap in the target are not.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> a, b, c, d, e = np.random.default_rng(0).normal(size=(5, 500))
    >>> table = np.c_[a, b, c, a + d / 2, e]
    >>> selector = FeatureSelector().fit(table, 2 * a + np.sign(b * c))
    >>> selector.selected_, selector.interactions_, selector.redundant_
    ([0, 1, 2], [[1, 2]], {3: 0})
    """

    def __init__(
        self,
        n_features: int | Literal["auto"] = "auto",
        *,
        level: float = 0.05,
        repeats: Repeats = "warn",
        verbose: bool = False,
        random_state: Seed = 0,
    ) -> None:
        self.n_features = n_features
        self.level = level
        self.repeats = repeats
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Select columns of `X` for `y`. Both may hold numbers, categories, text and gaps.

        `groups` labels each row's subject, session or site. A column is then selected for what it
        says between the groups or within them, and `information_` is that for unseen groups.
        """
        check_share("level", self.level)
        n_features = None if self.n_features == "auto" else self.n_features
        if n_features is not None:
            check_count("n_features", n_features, 1)
        X = checked(self, X, reset=True)
        target = _read_target(y, len(X))
        warn_if_reordered({"X": X, "y": y, "groups": groups})
        rng = private_rng(self.random_state)
        table = read_table(read(X, "X"), self.repeats, rng, groups, target.values[:, 0])
        if (n_features or 0) > len(table.columns):
            raise ValueError(
                f"n_features={n_features} is more than the {len(table.columns)} usable columns of "
                f"the {len(table.names)} feature(s). Lower n_features."
            )

        shuffle = rng.permutation(len(table.rows))
        candidates = Candidates(table.values, table.categorical, shuffle, rng)
        model = target_model(target, table.rows[shuffle])
        shuffled = None if table.groups is None else Groups(table.groups.codes[shuffle], shuffle)
        search = Stepwise(candidates, model, shuffled, self.level, self.verbose)
        search.run(n_features)
        self._describe(search, table)
        if not self.selected_:
            warn(
                f"No column says anything significant about the target in {self.n_samples_} rows, "
                "so none is selected. Bring more rows, or pass n_features to get the likeliest.",
                EstimationWarning,
            )
        return self

    def transform(self, X: Any) -> Any:
        """Return the selected columns unchanged, in the table's order."""
        check_is_fitted(self)
        return take_columns(self, checked(self, X, reset=False), np.flatnonzero(self.support_))

    def to_frame(self) -> pd.DataFrame:
        """Describe each selected column in a row, in the order of selection.

        Returns
        -------
        DataFrame
            With its `gain`, the `information` so far, its `pvalue`, the columns that it
            `acts_with`, and those that it `stands_in_for`.
        """
        check_is_fitted(self)

        def partners(column: Any) -> str:
            names = [j for group in self.interactions_ if column in group for j in group]
            return ", ".join(str(j) for j in dict.fromkeys(names) if j != column)

        def copies(column: Any) -> str:
            return ", ".join(str(j) for j, chosen in self.redundant_.items() if chosen == column)

        fields = {
            "gain": np.diff(self.information_, prepend=0),
            "information": self.information_,
            "pvalue": self.pvalues_,
            "acts_with": list(map(partners, self.selected_)),
            "stands_in_for": list(map(copies, self.selected_)),
        }
        return pd.DataFrame(fields, pd.Index(self.selected_, name="column", tupleize_cols=False))

    def _describe(self, search: Stepwise, table: Table) -> None:
        names, selected = table.columns, search.selected
        self.selected_ = [names[j] for j in selected]
        self.support_ = np.zeros(len(table.names), bool)
        self.support_[np.flatnonzero(table.used)[selected]] = True
        bounds = [search.information(selected[: step + 1]) for step in range(len(selected))]
        # A lower bound for some columns holds for more of them.
        self.information_ = np.maximum.accumulate([0.0, *bounds])[1:]
        self.pvalues_ = np.minimum([search.pvalues[j] for j in selected], 1)
        self.interactions_ = [[names[j] for j in term.columns] for term in search.sets]
        self.notes_, self.n_samples_ = table.notes, len(table.rows)

        expand = [*zip(table.values.T, table.categorical, strict=True)]
        chosen = [column_expansion(*expand[j]) for j in selected]
        self.redundant_ = {
            names[j]: self.selected_[
                compare(column_expansion(*expand[j]), chosen).strengths.argmax()
            ]
            for j in np.flatnonzero(search.marginal.pvalues <= self.level)
            if selected and j not in selected
        }

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        return tags


def _read_target(y: Any, n_rows: int) -> Variable:
    if y is None:
        raise ValueError("FeatureSelector requires y to be passed, but the target y is None.")
    target = read(y, "y")
    if target.values.shape != (n_rows, 1):
        raise ValueError(
            f"y must be one column with the {n_rows} rows of X, got shape {target.values.shape}."
        )
    if (n_known := np.isfinite(target.values).sum()) < FEWEST_ROWS:
        raise ValueError(f"y must have at least {FEWEST_ROWS} values, got {n_known} beside gaps.")
    return target
