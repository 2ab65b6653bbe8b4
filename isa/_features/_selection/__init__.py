"""Select columns for a target: terms, a test of them given others, and a search."""

from ._selector import FeatureSelector

__all__ = ["FeatureSelector"]
