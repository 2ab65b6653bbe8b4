"""Pictures of sources, and of the descent that found them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from .._core._names import component_names
from ._style import Dims, axes_or_new, block_labels, colour, label_heights, label_ticks

if TYPE_CHECKING:
    from .._models._isa._model import ISA

_MAX_POINTS = 5000
_MAX_STROKES = 1500
_PANELS_IN_ROW = 4
_LEAST_RANGE = 0.01  # nats, so that a descent with nothing left to gain looks flat


def scatter(
    sources: ArrayLike, dims: Dims, *, ax: Axes | Sequence[Axes] | np.ndarray | None = None
) -> np.ndarray:
    """Draw the distribution of each subspace in a panel of its own.

    A scalar source is a histogram. A larger one shows its first two components, shaded by the
    third if it has one. At most 5000 evenly spaced rows are drawn.

    Parameters
    ----------
    sources : array, shape (n_samples, n_components)
        Columns in block order, as ``model.transform`` returns them.
    dims : int or sequence of int
        The sizes of the subspaces, such as ``model.subspace_dims_``.
    ax : sequence of Axes, optional
        One for each subspace.

    Returns
    -------
    ndarray of Axes, shape (n_subspaces,)
    """
    values = _columns(sources)
    labels = block_labels(dims, values.shape[1])
    n_panels = labels[-1] + 1
    axes = _panels(n_panels) if ax is None else np.ravel(np.array(ax, dtype=object))
    if len(axes) != n_panels:
        raise ValueError(f"{n_panels} subspaces need {n_panels} axes, got {len(axes)}.")
    rows = values[:: -(-len(values) // _MAX_POINTS)]
    for number, panel in enumerate(axes):
        block = rows[:, labels == number]
        _draw_block(panel, block, colour(number))
        panel.set(title=f"Subspace {number} ({block.shape[1]}-D)", xticks=[], yticks=[])
        panel.set_box_aspect(1)
    return axes


def time_courses(
    sources: ArrayLike,
    dims: Dims = 1,
    *,
    rate: float | None = None,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each column against time, one below another, coloured by subspace.

    Each trace fills its own lane, whose height is given on the right. A long one is drawn as its
    range in short windows, so that no spike is lost.

    Parameters
    ----------
    sources : array, shape (n_samples, n_components)
        Sources, or any other channels.
    dims : int or sequence of int
        The sizes of the subspaces.
    rate : float, optional
        Samples a second. Without it, the axis counts samples.
    names : sequence of str, optional
        A label for each column. By default ``2.0`` is the first component of subspace 2.
    ax : Axes, optional
    """
    values = _columns(sources)
    n_samples, n_columns = values.shape
    labels = block_labels(dims, n_columns)
    ax = axes_or_new(ax, 10, 1 + 0.45 * n_columns)
    starts = np.arange(0, n_samples, -(-n_samples // _MAX_STROKES))
    low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    strokes = np.stack([low, high], axis=1).reshape(-1, n_columns).astype(float)
    span = np.ptp(strokes, axis=0)
    lanes = (strokes - strokes.min(axis=0) - span / 2) / np.where(span > 0, span, 1)
    time = np.repeat(starts, 2) / (rate or 1)
    for column, label in enumerate(labels):
        ax.plot(time, column - 0.95 * lanes[:, column], color=colour(label), linewidth=0.6)
    label_ticks(ax.yaxis, component_names(labels) if names is None else names)
    label_heights(ax, span, [""] * n_columns)
    ax.set(xlabel="time (s)" if rate else "sample", ylim=(n_columns - 0.4, -0.6), xmargin=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
    return ax


def convergence(model: "ISA", *, ax: Axes | None = None) -> Axes:
    """Draw the objective of a fitted model at each step of its descent."""
    ax = axes_or_new(ax, 6, 3)
    ax.plot(model.history_, marker=".", markersize=4)
    low, high = ax.get_ylim()
    ax.set_ylim(low, max(high, low + _LEAST_RANGE))
    ax.set(xlabel="step", ylabel="objective (nats)")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _columns(sources: ArrayLike) -> np.ndarray:
    values = np.asarray(sources)
    if values.ndim not in (1, 2) or not values.size:
        raise ValueError(f"sources must have the shape (n_samples, n_columns), got {values.shape}.")
    return values.reshape(len(values), -1)


def _panels(n_panels: int) -> np.ndarray:
    from matplotlib import pyplot

    n_rows, n_columns = -(-n_panels // _PANELS_IN_ROW), min(n_panels, _PANELS_IN_ROW)
    figure = pyplot.figure(figsize=(2.5 * n_columns, 2.7 * n_rows), layout="constrained")
    return np.array([figure.add_subplot(n_rows, n_columns, i + 1) for i in range(n_panels)])


def _draw_block(ax: Axes, block: np.ndarray, shade: str) -> None:
    if block.shape[1] == 1:
        ax.hist(block[:, 0], bins=60, color=shade, histtype="stepfilled")
        return
    if block.shape[1] > 2:
        block = block[np.argsort(block[:, 2])]
    depth: Any = np.linspace(0.15, 0.9, len(block)) if block.shape[1] > 2 else 0.6
    size = float(np.clip(4000 / len(block), 2, 16))
    x, y = block[:, :2].T
    ax.scatter(x, y, s=size, color=shade, alpha=depth, linewidths=0, rasterized=True)
    ax.set_aspect("equal", adjustable="datalim")
