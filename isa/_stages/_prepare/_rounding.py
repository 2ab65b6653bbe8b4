"""Measure the errors that rounding left in each column."""

import numpy as np

from estimators._core.data import resolution

_FEWEST_LEVELS = 16  # a column with fewer may be discrete by nature, and so exact
_DIGITS = range(3, 8)  # more significant digits than these are within the rank's tolerance


def rounding_noise(sample: np.ndarray) -> np.ndarray:
    """Return the standard deviation of each column's rounding errors, or 0 if it shows none."""
    return np.array([_step(column) for column in np.asarray(sample, float).T]) / np.sqrt(12)


def _step(column: np.ndarray) -> float:
    """The step of the column's grid, or the root mean square unit of its last printed digit."""
    values = np.unique(column[column != 0])
    if len(values) < _FEWEST_LEVELS:
        return 0.0
    # A grid that was then stored in single precision is still exact between its closest values.
    closest = np.cumsum(np.sort(np.diff(values))[:_FEWEST_LEVELS])
    step = max(resolution(column), resolution(closest))
    decades = 10.0 ** np.floor(np.log10(abs(values)))
    for digits in _DIGITS:
        units = decades / 10 ** (digits - 1)
        printed = np.rint(values / units)
        # Values that huddle around a round offset are all near one whole number too.
        varied = len(np.unique(printed)) >= _FEWEST_LEVELS
        if varied and np.allclose(values / units, printed, rtol=0, atol=1e-3):
            return max(step, float(np.sqrt(np.mean(units**2))))
    return step
