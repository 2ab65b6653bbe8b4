"""Pictures of what a model makes of a table's columns."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from ._style import MAX_LABELS, axes_or_new, label_ticks

if TYPE_CHECKING:
    from .._features import FeatureSelector
    from .._models._isa._model import ISA

_MOST_NUMBERS = 400  # loadings that are printed in their cells
_NOTABLE_LOADING = 0.3  # the customary bound: about a tenth of a column's variance


def loadings(model: "ISA", *, ax: Axes | None = None) -> Axes:
    """Draw ``model.loadings_``: red if positive and blue if negative, with subspaces ruled off.

    Each column of the table lies with the subspace that explains most of it, unless there are too
    many to name, as in a spectrum.
    """
    table = model.loadings_
    if len(table) <= MAX_LABELS:
        shares = (table**2).T.groupby(model.labels_).sum().to_numpy()
        table = table.iloc[np.lexsort([-shares.max(axis=0), shares.argmax(axis=0)])]
    values = table.to_numpy()
    ax = axes_or_new(ax, *loadings_size(model))
    image = ax.imshow(values, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto", interpolation="none")
    ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0.15, 0.03, 0.7)), label="loading")
    for edge in np.flatnonzero(np.diff(model.labels_)):
        ax.axvline(edge + 0.5, color="0.2", linewidth=0.8)
    if values.size <= _MOST_NUMBERS:
        for row, column in np.argwhere(np.abs(values) >= _NOTABLE_LOADING):
            value = values[row, column]
            shade = "white" if abs(value) > 0.6 else "black"
            ax.text(column, row, f"{value:.2f}", ha="center", va="center", size=7, color=shade)
    label_ticks(ax.xaxis, model.component_names_, rotation=90 * (values.shape[1] > 20))
    label_ticks(ax.yaxis, table.index)
    ax.set_xlabel("component")
    ax.spines[:].set_color("0.85")
    return ax


def loadings_size(model: "ISA") -> tuple[float, float]:
    """A figure's width and height for the loadings, in inches."""
    n_columns, n_components = model.mixing_.shape
    return min(2.5 + 0.5 * n_components, 11), min(1.2 + 0.26 * n_columns, 12)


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
