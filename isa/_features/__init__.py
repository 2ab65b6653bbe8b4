"""A table's columns: group them by their links, or select some of them for a target."""

from ._grouper import FeatureGrouper
from ._selection import FeatureSelector

__all__ = ["FeatureGrouper", "FeatureSelector"]
