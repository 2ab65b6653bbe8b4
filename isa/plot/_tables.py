"""Pictures of what a model makes of a table's columns."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from ._style import MAX_LABELS, axes_or_new, label_ticks

if TYPE_CHECKING:
    from .._features import FeatureSelector


def selection(selector: "FeatureSelector", *, ax: Axes | None = None) -> Axes:
    """Draw the information about the target as the selected columns are added, one to a row.

    The dark part of a bar is what its column adds to those above it.
    """
    totals = selector.information_
    before, rows = np.r_[0, totals][:-1], np.arange(len(totals))
    ax = axes_or_new(ax, 7, 1 + 0.3 * min(len(rows), MAX_LABELS))
    ax.barh(rows, before, color="C0", alpha=0.2)
    ax.barh(rows, totals - before, left=before, color="C0")
    label_ticks(ax.yaxis, selector.selected_)
    ax.set(xlabel="information about the target (nats)", ylim=(max(len(rows), 1) - 0.4, -0.6))
    ax.spines[["top", "right"]].set_visible(False)
    return ax
