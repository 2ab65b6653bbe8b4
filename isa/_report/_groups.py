"""The report on a table's groups of columns."""

from typing import TYPE_CHECKING

import numpy as np

from ._page import Page, Section
from ._structure import add_structure

if TYPE_CHECKING:
    from .._features import FeatureGrouper

Groups = list[list[str]]

ABOUT_CLUSTERS = "A finer cut gives these clusters, which still depend somewhat on one another."
_CLEAR_MODULARITY = 0.1


def groups_page(name: str, grouper: "FeatureGrouper", n_rows: int) -> Page:
    """Describe the groups that a fitted grouper found."""
    page = Page(f"Groups of columns in {name}", _verdict(grouper))
    page.sections.append(
        Section("Groups", f"From {n_rows:,} rows.", _rows("Group", grouper.groups_))
    )
    if clusters := finer_cut(grouper):
        page.sections.append(Section("Clusters", ABOUT_CLUSTERS, _rows("Cluster", clusters)))
    add_structure(page, grouper, "columns")
    return page


def finer_cut(grouper: "FeatureGrouper") -> Groups:
    """Suggest a cut of linked columns into clusters, or nothing if none stands out.

    It is the cut of the hierarchy with the highest modularity: the share of pairwise dependence
    inside clusters, less the share that the columns' totals would put there by chance.
    """
    weights = np.clip(np.nan_to_num(grouper.dependence_), 0, None)
    if grouper.n_groups or not weights.any():
        return []
    weights /= weights.sum()
    excess = weights - np.outer(weights.sum(axis=0), weights.sum(axis=0))
    tree, n = grouper.hierarchy_, len(weights)
    members = tree.members()
    gains = [2 * excess[np.ix_(members[a], members[b])].sum() for a, b in tree.merges]
    modularity = np.cumsum([np.trace(excess), *gains])[: n - len(grouper.groups_) + 1]
    if modularity.max() < modularity[-1] + _CLEAR_MODULARITY:
        return []
    labels = tree.cut(n - int(modularity.argmax()))
    return [[grouper.columns_[i] for i in np.flatnonzero(labels == j)] for j in np.unique(labels)]


def _rows(label: str, groups: Groups) -> list[dict[str, object]]:
    return [
        {label: number, "Size": len(group), "Columns": ", ".join(group)}
        for number, group in enumerate(groups)
    ]


def _verdict(grouper: "FeatureGrouper") -> str:
    n_groups, n_columns = len(grouper.groups_), len(grouper.columns_)
    if n_groups > grouper.n_independent_groups_:
        return (
            f"The {n_columns} columns were cut into {n_groups} groups, which are not independent."
        )
    if n_groups == n_columns:
        return f"No dependence was found among the {n_columns} columns."
    if n_groups == 1:
        return f"All {n_columns} columns form one group."
    return f"The {n_columns} columns form {n_groups} groups, with no dependence found between them."
