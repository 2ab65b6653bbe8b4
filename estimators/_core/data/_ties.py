"""Find the ties in discrete and rounded data, and spread them over their cells."""

import numpy as np

_MOST_LEVELS = 20  # more than any rating scale has
_ATOM_SHARE = 0.04  # of the rows: less than the commonest of those levels must hold
_CHANCE_TIES = 3  # rounding makes this many equal values even in a small continuous sample
_OFF_GRID = 0.02  # of a step: what printing a grid's values to a few digits can cause


def has_ties(column: np.ndarray) -> bool:
    ordered = np.sort(column)
    return bool((ordered[1:] == ordered[:-1]).any())


def is_discrete(column: np.ndarray) -> bool:
    """Whether the column has only a few values, which repeat."""
    return len(np.unique(column)) <= min(_MOST_LEVELS, len(column) / 2)


def has_atoms(column: np.ndarray) -> bool:
    """Whether some value is common: as in discrete data, but also among zeros or at a ceiling."""
    ordered, lag = np.sort(column), max(_CHANCE_TIES, int(len(column) * _ATOM_SHARE))
    return bool((ordered[lag:] == ordered[:-lag]).any())


def cells(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give equal rows one label, and return each row's label and the number of rows with it."""
    labels = np.zeros(len(values), dtype=np.int64)
    for column in values.T:
        levels, codes = np.unique(column, return_inverse=True)
        labels = np.unique(labels * len(levels) + codes, return_inverse=True)[1]
    return labels, np.bincount(labels)[labels]


def resolution(column: np.ndarray) -> float:
    """Return the step of the grid on which the values lie: 0 if there is none, 1 for a constant."""
    gaps = np.diff(np.unique(column))
    # Rounding in floating point can leave two versions of one grid point.
    gaps = gaps[gaps > 8 * np.spacing(np.abs(column).max())]
    if not len(gaps):
        return 1.0
    steps = gaps / gaps.min()
    if np.abs(steps - np.rint(steps)).max() > _OFF_GRID:
        return 0.0
    return float(gaps.sum() / np.rint(steps).sum())


def dither(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Spread each tied column that lies on a grid evenly over its cells, to give it a density."""
    steps = np.array([resolution(c) if has_ties(c) else 0.0 for c in values.T])
    if not steps.any():
        return values
    return values + steps * rng.uniform(-0.5, 0.5, values.shape)


def check_apart(lengths: np.ndarray, k: int) -> None:
    if not lengths.all():
        raise ValueError(
            f"Ties put a row at distance zero from its neighbours (k={k}), so the data have no "
            "density there. Keep the estimator's prepare=True for values that lie on a grid, pass "
            "repeats='drop' for copied rows, or leave out the tied value."
        )
