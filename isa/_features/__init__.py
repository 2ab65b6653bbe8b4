"""Partition a table's columns into independent groups: read, link, and then rank the merges."""

from ._grouper import FeatureGrouper

__all__ = ["FeatureGrouper"]
