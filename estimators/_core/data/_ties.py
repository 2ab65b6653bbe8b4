"""Find the ties in discrete and rounded data, and spread them over their cells."""

import numpy as np

_MOST_LEVELS = 20  # more than any rating scale has
_ATOM_SHARE = 0.04  # of the rows: less than the commonest of those levels must hold
_CHANCE_TIES = 3  # rounding makes this many equal values even in a small continuous sample
_ROWS_A_LABEL = 5
_TRUSTED_DIGITS = 0.6  # of a float's: sums and differences of far larger values spoil the rest
_CLEAR_STEP = 1e3  # times the largest such error: the gaps in continuous data have no such break
_EXACT_TIES = 0.2  # of the near ones: rounding errors take few values, unlike a tight cluster
# Successive gaps in continuous data differ by under 10% once in twenty.
_EVEN, _EVEN_SHARE, _FEWEST_GAPS = 0.1, 0.3, 6
_OFF_GRID = 0.02  # of a step: what printing a grid's values to a few digits can cause


def has_ties(column: np.ndarray) -> bool:
    ordered = np.sort(column)
    return bool((ordered[1:] == ordered[:-1]).any())


def is_discrete(column: np.ndarray) -> bool:
    """Whether the column has only a few values, which repeat."""
    return len(np.unique(column)) <= min(_MOST_LEVELS, len(column) / 2)


def is_label(column: np.ndarray) -> bool:
    """Whether the column could hold codes of categories: a few values, or common whole numbers."""
    return is_discrete(column) or (
        not (column % 1).any() and _ROWS_A_LABEL * len(np.unique(column)) <= len(column)
    )


def may_be_codes(column: np.ndarray) -> bool:
    """Whether the column is a label, or may number categories of only a few rows each."""
    counts_from_zero = not (column % 1).any() and column.min() >= 0 and column.max() < len(column)
    return is_label(column) or (counts_from_zero and 3 * len(np.unique(column)) <= 2 * len(column))


def has_atoms(column: np.ndarray) -> bool:
    """Whether some value is common: as in discrete data, but also among zeros or at a ceiling."""
    ordered, lag = np.sort(column), max(_CHANCE_TIES, int(len(column) * _ATOM_SHARE))
    return bool((ordered[lag:] == ordered[:-lag]).any())


def merge_near_ties(column: np.ndarray) -> np.ndarray:
    """Make values equal that differ only by rounding error, as 0.3 - 0.2 and 0.2 - 0.1 do.

    That is where ties are common, and the other gaps fall into two kinds with nothing between.
    """
    ordered = np.sort(column[np.isfinite(column)])
    gaps = np.diff(ordered)
    if gaps.all():
        return column
    typical = np.abs(ordered[[len(ordered) // 10, -1 - len(ordered) // 10]]).max()
    slight = gaps <= typical * np.finfo(column.dtype).eps ** _TRUSTED_DIGITS
    error = gaps[slight].max(initial=0)
    if not 0 < error < 1 or slight.all():  # Whole numbers are exact, however long they are.
        return column
    if gaps[~slight].min() < _CLEAR_STEP * error or np.mean(gaps[slight] == 0) < _EXACT_TIES:
        return column
    levels = ordered[np.r_[True, ~slight]]
    merged = levels[np.searchsorted(levels, column, side="right") - 1]
    return np.where(np.isfinite(column), merged, column)


def rounding_step(column: np.ndarray) -> float:
    """Return the gap between the common values if they are evenly spaced, and else 0.

    Unlike `resolution`, it overlooks stray values, such as means of rounded ones.
    """
    levels, counts = np.unique(column, return_counts=True)
    gaps = np.diff(levels[counts >= np.quantile(counts.repeat(counts), 0.25)])
    if len(gaps) < _FEWEST_GAPS or np.mean(np.abs(np.diff(np.log(gaps))) < _EVEN) < _EVEN_SHARE:
        return 0.0
    return float(np.median(gaps))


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
    steps = np.array([resolution(c) or rounding_step(c) if has_ties(c) else 0.0 for c in values.T])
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
