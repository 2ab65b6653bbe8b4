"""One smooth test of dependence, and one search over sets of columns."""

from ._expansions import column_expansion, group_expansion, profile, rescaled
from ._parities import Search, bits_of, plan_search, strongest_parities
from ._serial import autocorrelations, has_memory, power_spectra, shared_memory
from ._sets import ORDERS, RankedColumns, dependent_sets, hidden_sets
from ._smooth import (
    Evidence,
    Expansion,
    Truncation,
    compare,
    compare_all,
    critical_score,
    normal_score,
)

__all__ = [
    "ORDERS",
    "Evidence",
    "Expansion",
    "RankedColumns",
    "Search",
    "Truncation",
    "autocorrelations",
    "bits_of",
    "column_expansion",
    "compare",
    "compare_all",
    "critical_score",
    "dependent_sets",
    "group_expansion",
    "has_memory",
    "hidden_sets",
    "normal_score",
    "plan_search",
    "power_spectra",
    "profile",
    "rescaled",
    "shared_memory",
    "strongest_parities",
]
