"""Models that learn on some rows and are measured on the others: regressions, ratios and maps.

Rows that a model has not seen cannot flatter it, so what it finds errs low.
"""

from ._effects import ROUNDING, Explained, regress, remove_effects, summarise_condition
from ._estimates import learned_information
from ._maps import RISES_TO_COME, Bound
from ._mixture import gaussian_margins
from ._ratio import Ratio, RatioModels
from ._regression import (
    CATEGORY_GAP,
    CLEAR_EFFECT,
    FEW_COLUMNS,
    FEWEST_ROWS,
    MOST_INPUTS,
    NARROW_CONDITION,
    Learn,
    Regression,
    clipped,
    evidence,
    mean_fit,
)

__all__ = [
    "CATEGORY_GAP",
    "CLEAR_EFFECT",
    "FEWEST_ROWS",
    "FEW_COLUMNS",
    "MOST_INPUTS",
    "NARROW_CONDITION",
    "RISES_TO_COME",
    "ROUNDING",
    "Bound",
    "Explained",
    "Learn",
    "Ratio",
    "RatioModels",
    "Regression",
    "clipped",
    "evidence",
    "gaussian_margins",
    "learned_information",
    "mean_fit",
    "regress",
    "remove_effects",
    "summarise_condition",
]
