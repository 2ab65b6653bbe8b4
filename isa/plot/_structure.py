"""Pictures of block structure: in a matrix, between variables, and in their merges."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.colors import PowerNorm
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

from .._core._names import component_names
from ._style import (
    MAX_LABELS,
    Dims,
    axes_or_new,
    block_labels,
    colour,
    label_ticks,
)

if TYPE_CHECKING:
    from .._features import FeatureGrouper
    from .._models._isa._model import ISA


def hinton(
    matrix: ArrayLike,
    row_dims: Dims | None = None,
    column_dims: Dims | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw a matrix as squares whose areas are its entries: blue if positive, red if negative.

    A good separation shows in ``W @ A`` as one filled block in each row and column of blocks.

    Parameters
    ----------
    matrix : array, shape (n_rows, n_columns)
    row_dims, column_dims : int or sequence of int, optional
        The sizes of the blocks, which are ruled off. `column_dims` defaults to `row_dims` if the
        matrix is square.
    ax : Axes, optional
    """
    values = np.atleast_2d(np.asarray(matrix, dtype=float))
    n_rows, n_columns = values.shape
    if column_dims is None and n_rows == n_columns:
        column_dims = row_dims
    ax = axes_or_new(ax, 4, 4)
    sides = 0.9 * np.sqrt(np.abs(values) / (np.abs(values).max() or 1))
    squares = [
        Rectangle((column - side / 2, row - side / 2), side, side)
        for (row, column), side in np.ndenumerate(sides)
    ]
    shades = np.where(values.ravel() > 0, "C0", "C3")
    ax.add_collection(PatchCollection(squares, facecolors=shades, linewidths=0))
    for rule, dims, size in ((ax.axhline, row_dims, n_rows), (ax.axvline, column_dims, n_columns)):
        for edge in np.flatnonzero(np.diff(block_labels(size if dims is None else dims, size))):
            rule(edge + 0.5, color="0.6", linewidth=0.8)
    ax.set(xlim=(-0.5, n_columns - 0.5), ylim=(n_rows - 0.5, -0.5), xticks=[], yticks=[])
    ax.set_aspect("equal")
    return ax


def dependence(model: "ISA | FeatureGrouper", *, ax: Axes | None = None) -> Axes:
    """Draw the dependence between pairs of components or columns, with each block outlined.

    The variables are ordered so that each subspace or group lies together. Dependence that needs
    three variables to show is not in this picture, so an outlined block can look empty.
    """
    names, labels = _variables(model)
    leaves = np.array(model.hierarchy_.members()[-1])
    order = leaves[np.argsort(labels[leaves], kind="stable")]
    matrix = np.maximum(model.dependence_, 0.0)[np.ix_(order, order)]
    scale = PowerNorm(0.5, vmin=0, vmax=max(np.nanmax(matrix), 0.05))
    np.fill_diagonal(matrix, np.nan)
    side = float(np.clip(0.2 * len(order) + 3, 4.5, 11))
    ax = axes_or_new(ax, side + 1, side)
    image = ax.imshow(matrix, cmap="Greys", norm=scale, interpolation="none")
    bar = ax.inset_axes((1.03, 0.15, 0.03, 0.7))
    ax.figure.colorbar(image, cax=bar, label="pairwise dependence (nats)")
    for label, start, size in zip(*np.unique(labels[order], True, return_counts=True), strict=True):
        corner = (start - 0.5, start - 0.5)
        outline = Rectangle(corner, size, size, fill=False, color=colour(label), linewidth=2)
        ax.add_patch(outline).set(clip_on=False, zorder=3)
    ordered = [names[variable] for variable in order]
    label_ticks(ax.xaxis, ordered, rotation=90)
    label_ticks(ax.yaxis, ordered)
    ax.spines[:].set_color("0.85")
    return ax


def dendrogram(model: "ISA | FeatureGrouper", *, ax: Axes | None = None) -> Axes:
    """Draw the merges of components or columns, from left to right in the order they were made.

    Each merge carries its strength in nats. Merges inside one of the model's subspaces or groups
    have its colour, and those between them are grey. A cut into ``n`` groups is a vertical line
    that crosses ``n`` branches.
    """
    names, labels = _variables(model)
    tree = model.hierarchy_
    members = tree.members()
    n = tree.n_leaves
    ax = axes_or_new(ax, 9, 1 + 0.22 * min(n, MAX_LABELS))
    places = [(0.0, float(row)) for row in np.argsort(members[-1])]
    for step, (pair, strength) in enumerate(zip(tree.merges, tree.strengths, strict=True), 1):
        (x0, y0), (x1, y1) = places[pair[0]], places[pair[1]]
        blocks = set(labels[members[n + step - 1]])
        shade = colour(blocks.pop()) if len(blocks) == 1 else "0.6"
        ax.plot([x0, step, step, x1], [y0, y0, y1, y1], color=shade, linewidth=1.3)
        places.append((step, (y0 + y1) / 2))
        if n <= 50:
            ax.annotate(f"{strength:z.2f}", places[-1], (2, 2), textcoords="offset points", size=7)
    label_ticks(ax.yaxis, [names[variable] for variable in members[-1]])
    ax.set(xlim=(0, 1.04 * n), ylim=(n - 0.5, -0.8), xticks=[])
    ax.set_xlabel("merges in the order made, with their strengths in nats")
    ax.spines[:].set_visible(False)
    return ax


def _variables(model: "ISA | FeatureGrouper") -> tuple[list[str], np.ndarray]:
    """The name and the block of each variable in the model's hierarchy."""
    if not hasattr(model, "groups_"):
        return component_names(model.labels_), model.labels_
    group = {name: number for number, names in enumerate(model.groups_) for name in names}
    return list(model.columns_), np.array([group.get(name, -1) for name in model.columns_])
