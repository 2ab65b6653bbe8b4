"""Entropies in the form that an optimiser needs: explicit state, and a smooth value."""

from ._blend import Blend
from ._check import check_contrast
from ._likelihood import GMM
from ._neighbours import NeighbourObjective
from ._protocol import Objective
from ._ranks import RankObjective

__all__ = [
    "GMM",
    "Blend",
    "NeighbourObjective",
    "Objective",
    "RankObjective",
    "check_contrast",
]
