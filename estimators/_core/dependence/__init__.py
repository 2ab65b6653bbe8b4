"""One smooth test of dependence, and one search over sets of columns."""

from ._sets import hidden_sets
from ._smooth import compare, compare_all, critical_score, profile, rescaled

__all__ = ["compare", "compare_all", "critical_score", "hidden_sets", "profile", "rescaled"]
