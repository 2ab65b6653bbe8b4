"""The report on the columns that were selected for a target."""

from typing import TYPE_CHECKING

import numpy as np

from .. import plot
from ._page import Page, Section, new_axes

if TYPE_CHECKING:
    from .._features import FeatureSelector

_NEARLY_ALL = 0.9


def selection_page(name: str, selector: "FeatureSelector") -> Page:
    """Describe what a fitted selector chose, and what those columns stand in for."""
    selected, title = selector.selected_, f"Columns selected for {name}"
    if not selected:
        return Page(title, "No column says anything significant about the target.", doubtful=True)
    verdict = (
        f"Selected {len(selected)} of {selector.n_features_in_} columns, with at least "
        f"{selector.information_[-1]:.2f} nats of information about the target."
    )
    n_enough = 1 + np.argmax(selector.information_ >= _NEARLY_ALL * selector.information_[-1])
    if n_enough < len(selected) - 1:
        verdict += f" The first {n_enough} show {_NEARLY_ALL:.0%} of it."
    if n_needless := np.sum(selector.pvalues_ > selector.level):
        verdict += f" The tests do not support {n_needless} of them, given the others."
    elif selector.n_features == "auto" and len(selected) < selector.n_features_in_:
        verdict += " No other column adds significantly to them."
    page = Page(title, verdict)
    caption = (
        f"In the order of selection, from {selector.n_samples_:,} rows. A column's gain is its "
        "information given those above it. Its p-value is given all the other selected columns, "
        "and allows for the search. It stands in for columns that also bear on the target, but "
        "were not needed."
    )
    page.sections.append(Section("Selected columns", caption, _rows(selector)))
    caption = (
        "The dark part of each bar is that column's gain. Columns that matter only together show "
        "their gain with the last of them."
    )
    ax = new_axes(8, 0.6 + 0.28 * min(len(selected), 70))
    page.add_figure("Information", caption, plot.selection(selector, ax=ax))
    return page


def _rows(selector: "FeatureSelector") -> list[dict[str, object]]:
    rows = []
    for column, gain, _, pvalue, partners, copies in selector.to_frame().itertuples(name=None):
        row: dict[str, object] = {
            "Column": column,
            "Gain (nats)": f"{gain:.3f}",
            "p-value": f"{pvalue:.2g}" if pvalue >= 1e-9 else "< 1e-09",
        }
        if selector.interactions_:
            row["Acts with"] = partners
        if selector.redundant_:
            row["Stands in for"] = copies
        rows.append(row)
    return rows
