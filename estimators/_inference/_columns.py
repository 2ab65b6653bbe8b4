"""Two standard forms of a column, both indifferent to its units, and what counts as discrete."""

import numpy as np

from .._core.data import Variable
from .._core.whitening import standardise, unit_variance

_MOST_DISCRETE_LEVELS = 20
# Categories lie this far apart, so that no neighbourhood of unit_variance-scale data spans two.
CATEGORY_GAP = 100.0


def clipped(column: np.ndarray) -> np.ndarray:
    """The column's own shape, which keeps additive relations additive, less its wild values."""
    return unit_variance(standardise(column[:, None])[0][:, 0].clip(-60, 60))


def is_discrete(column: np.ndarray) -> bool:
    return len(np.unique(column)) <= min(_MOST_DISCRETE_LEVELS, len(column) / 2)


def has_atoms(column: np.ndarray) -> bool:
    """Whether some value is common: as in discrete data, but also among zeros or at a ceiling."""
    return bool(np.unique(column, return_counts=True)[1].max() > max(3, len(column) / 25))


def varying_columns(variable: Variable) -> list[tuple[np.ndarray, bool]]:
    """List the columns that are not constant, each with whether it holds unordered categories."""
    return [
        (column, levels is not None and len(levels) > 2)
        for column, levels in zip(variable.values.T, variable.levels, strict=True)
        if column.min() < column.max()
    ]
