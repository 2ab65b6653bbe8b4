"""The report on a table's groups of columns."""

from typing import TYPE_CHECKING

import numpy as np

from ._page import Page, Section
from ._structure import add_structure

if TYPE_CHECKING:
    from .._features import FeatureGrouper

_STABLE = 0.75  # Hennig's bound on the mean Jaccard index


def clusters_of(grouper: "FeatureGrouper") -> "FeatureGrouper | None":
    """The cut into clusters, if no number was asked for and it splits an independent group."""
    if grouper.n_groups not in (None, "auto"):
        return None
    clusters = grouper.cut("auto")
    return clusters if len(clusters.groups_) > _n_independent(grouper) else None


def groups_page(name: str, grouper: "FeatureGrouper") -> Page:
    """Describe what a fitted grouper found, starting with the clusters if there are any."""
    clusters = clusters_of(grouper)
    groups = grouper.cut(None) if clusters else grouper
    verdict = _about_clusters(clusters) if clusters else _about_groups(groups)
    page = Page(f"Groups of columns in {name}", verdict)
    caption = (
        f"From {grouper.n_samples_:,} rows. The representative is the column that says most about "
        "the others. Three or more columns are redundant if they say the same things, and "
        "synergistic if they say more together, by the sign of their O-information."
    )
    if not np.isnan((clusters or groups).stability_).all():
        caption += (
            " Stability is the mean overlap with the best match in resamples of the rows: below "
            f"{_STABLE}, the membership is doubtful."
        )
    if clusters:
        page.sections.append(Section("Clusters", caption, _rows("Cluster", clusters)))
    else:
        page.sections.append(Section("Groups", caption, _rows("Group", groups)))
    add_structure(page, clusters or groups, "columns")
    if clusters and len(groups.groups_) > 1:
        caption = "No dependence was found between these. Each cluster lies inside one of them."
        page.sections.append(Section("Independent groups", caption, _rows("Group", groups)))
    return page


def _n_independent(grouper: "FeatureGrouper") -> int:
    """Count the independent groups as a cut does, without the constants."""
    varying = set(grouper.columns_)
    return sum(group[0] in varying for group in grouper.cut(None).groups_)


def _rows(label: str, grouper: "FeatureGrouper") -> list[dict[str, object]]:
    rows, table = [], grouper.to_frame()
    for number, group in table.to_dict("index").items():
        row: dict[str, object] = {label: number, "Size": group["size"]}
        if not np.isnan(group["stability"]):
            row["Stability"] = f"{group['stability']:.2f}"
        if any(table["kind"]):
            row["Kind"] = group["kind"] and f"{group['kind']} ({group['o_information']:+.2f} nats)"
        rows.append(row | {"Representative": group["representative"], "Columns": group["columns"]})
    return rows


def _about_clusters(clusters: "FeatureGrouper") -> str:
    n_groups, doubtful = _n_independent(clusters), np.flatnonzero(clusters.stability_ < _STABLE)
    text = f"The {len(clusters.columns_)} columns form {len(clusters.groups_)} clusters. "
    if n_groups == 1:
        text += "They still depend somewhat on one another, so they are one independent group."
    else:
        text += f"Some still depend on one another, which leaves {n_groups} independent groups."
    if len(doubtful):
        numbers = ", ".join(map(str, doubtful))
        text += f" Resamples often change cluster{'s' * (len(doubtful) > 1)} {numbers}."
    return text


def _about_groups(grouper: "FeatureGrouper") -> str:
    n_groups, n_columns = len(grouper.groups_), sum(map(len, grouper.groups_))
    if grouper.n_groups is not None and n_groups > _n_independent(grouper):
        return (
            f"The {n_columns} columns were cut into {n_groups} groups, which are not independent."
        )
    if n_groups == n_columns:
        return f"No dependence was found among the {n_columns} columns."
    if n_groups == 1:
        return f"All {n_columns} columns form one group."
    return f"The {n_columns} columns form {n_groups} groups, with no dependence found between them."
