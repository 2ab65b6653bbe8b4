"""The pictures that both reports share: pairwise dependence, and the merges."""

from typing import TYPE_CHECKING

import numpy as np

from .. import plot
from ._page import Page, new_axes

if TYPE_CHECKING:
    from .._features import FeatureGrouper
    from .._models._isa._model import ISA


def add_structure(page: Page, model: "ISA | FeatureGrouper", variables: str) -> None:
    """Draw how the `variables`, components or columns, depend on one another."""
    n = model.hierarchy_.n_leaves
    if n < 2:
        return
    side = float(np.clip(0.22 * n + 2.5, 4, 12))
    caption = (
        f"Darker pairs of {variables} depend more on each other. In a clean result, all that is "
        "dark lies inside the outlines."
    )
    page.add_figure("Dependence", caption, plot.dependence(model, ax=new_axes(side, side)))
    caption = (
        f"The {variables} join from left to right. Coloured merges were kept and grey ones were "
        "not. A strength near 0 means that the two sides are nearly independent."
    )
    ax = new_axes(9, 0.6 + 0.26 * min(n, 70))
    page.add_figure("Merges", caption, plot.dendrogram(model, ax=ax))
