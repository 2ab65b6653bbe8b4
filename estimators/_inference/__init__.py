"""Whether a dependence or a difference is real, and how precise an estimate is."""

from ._by_column import ColumnComparison, compare_columns
from ._by_pair import PairComparison, pairwise_test
from ._independence import independence_test
from ._interval import Interval, confidence_interval
from ._permutation import PermutationResult
from ._surrogates import AutocorrelationWarning
from ._two_sample import two_sample_test

__all__ = [
    "AutocorrelationWarning",
    "ColumnComparison",
    "Interval",
    "PairComparison",
    "PermutationResult",
    "compare_columns",
    "confidence_interval",
    "independence_test",
    "pairwise_test",
    "two_sample_test",
]
