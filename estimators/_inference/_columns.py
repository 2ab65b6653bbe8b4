"""Two standard forms of a column, both indifferent to its units, and what counts as discrete."""

import numpy as np
from scipy.special import ndtri

from .._core.data import Variable, standardise

_MOST_DISCRETE_LEVELS = 20
# Categories lie this far apart, so that no neighbourhood of unit-scale data spans two.
CATEGORY_GAP = 100.0


def unit(values: np.ndarray) -> np.ndarray:
    """Centre the columns and give them unit variance, unless they are constant."""
    centred = values - values.mean(axis=0)
    return centred / np.maximum(centred.std(axis=0), 1e-12)


def scores(column: np.ndarray) -> np.ndarray:
    """The normal quantiles of the mid-ranks, so that ties stay tied."""
    _, level, counts = np.unique(column, return_inverse=True, return_counts=True)
    return unit(ndtri((counts.cumsum() - counts / 2) / len(column))[level])


def clipped(column: np.ndarray) -> np.ndarray:
    """The column's own shape, which keeps additive relations additive, less its wild values."""
    return unit(standardise(column[:, None])[0][:, 0].clip(-60, 60))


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
