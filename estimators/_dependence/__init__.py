"""One smooth test of dependence, and one search over sets of columns."""

from ._expansions import column_expansion, group_expansion, profile, rescaled
from ._given import functions_each, left_at, orthonormal, smooth_regression
from ._grouped import (
    FEWEST_GROUPS,
    Between,
    Level,
    Within,
    has_memory_within,
    independent_rows,
    levels_of,
)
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
    "FEWEST_GROUPS",
    "ORDERS",
    "Between",
    "Evidence",
    "Expansion",
    "Level",
    "RankedColumns",
    "Search",
    "Truncation",
    "Within",
    "autocorrelations",
    "bits_of",
    "column_expansion",
    "compare",
    "compare_all",
    "critical_score",
    "dependent_sets",
    "functions_each",
    "group_expansion",
    "has_memory",
    "has_memory_within",
    "hidden_sets",
    "independent_rows",
    "left_at",
    "levels_of",
    "normal_score",
    "orthonormal",
    "plan_search",
    "power_spectra",
    "profile",
    "rescaled",
    "shared_memory",
    "smooth_regression",
    "strongest_parities",
]
