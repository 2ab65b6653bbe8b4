"""Take the columns of a variable apart, and free them of their units."""

import numpy as np

from .._core.data import Variable
from .._core.whitening import standardise, unit_variance

_CLIP = 60  # robust standard deviations: beyond all but gross errors
# Categories lie this far apart, so that no neighbourhood of unit_variance-scale data spans two.
CATEGORY_GAP = 100.0


def clipped(column: np.ndarray) -> np.ndarray:
    """The column's own shape, which keeps additive relations additive, less its outliers."""
    return unit_variance(standardise(column[:, None])[0][:, 0].clip(-_CLIP, _CLIP))


def varying_columns(variable: Variable) -> list[tuple[np.ndarray, bool]]:
    """List the columns that are not constant, each with whether it holds unordered categories."""
    return [
        (column, levels is not None and len(levels) > 2)
        for column, levels in zip(variable.values.T, variable.levels, strict=True)
        if column.min() < column.max()
    ]
