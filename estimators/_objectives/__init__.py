"""Estimators in the form that an optimiser needs: a discrete search and a smooth value."""

from ._check import check_contrast
from ._neighbour import NeighbourObjective
from ._protocol import Blocks, Contrast
from ._rank import RankObjective

__all__ = ["Blocks", "Contrast", "NeighbourObjective", "RankObjective", "check_contrast"]
