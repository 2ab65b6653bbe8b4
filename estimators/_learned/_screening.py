"""Keep the columns that show some dependence singly, judged by each fold's training rows.

A few telling columns among hundreds are lost on a network unless the rows are many. This is the
sure independence screening of Fan and Lv (2008), with smooth functions in place of the columns.
"""

import numpy as np
from scipy.special import chdtri

from .._core.data import midranks
from ._folds import Folds

_WAVES = 3  # cosines of a column's ranks: they see a slope, a bend or a scale, and a wiggle
_LEVEL = 0.5  # the number of columns that chance lets through
_MOST_KEPT = 24
_FEWEST_COLUMNS = 6  # a network sorts fewer by itself
_SCREENED_ROWS = 4000
_CHUNK = 500  # columns compared at once


def screen(x: np.ndarray, y: np.ndarray, folds: Folds) -> tuple[np.ndarray, np.ndarray] | None:
    """Return both variables as (n_folds, n_rows, n_kept), or None if that would change little."""
    if max(x.shape[1], y.shape[1]) < _FEWEST_COLUMNS:
        return None
    waves = _waves(x), _waves(y)
    by_fold = [
        _strongest_links(*(w[:, rows] for w in waves))
        for rows in folds.training[:, :_SCREENED_ROWS]
    ]
    critical = chdtri(_WAVES * _n_varying(*waves), _LEVEL / (x.shape[1] * y.shape[1]))
    kept = []
    for values, links in zip((x, y), zip(*by_fold, strict=True), strict=True):
        count = min(int(np.median(np.sum(np.array(links) > critical, axis=1))), _MOST_KEPT)
        count = count if values.shape[1] >= _FEWEST_COLUMNS else values.shape[1]
        kept.append(np.array([values[:, np.argsort(-own)[:count]] for own in links]))
    u, v = kept
    if not (u.size and v.size) or (2 * u.shape[2] > x.shape[1] and 2 * v.shape[2] > y.shape[1]):
        return None
    return u, v


def _waves(values: np.ndarray) -> np.ndarray:
    """Return (n_columns, n_rows, _WAVES) white functions, with zeros where there are too few."""
    ranks = np.array([midranks(column) for column in values.T], np.float32)
    waves = np.cos(np.pi * ranks[..., None] * np.arange(1, _WAVES + 1, dtype=np.float32))
    waves -= waves.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(waves.mT @ waves / len(values))
    return waves @ (axes / np.sqrt(np.where(variances > 1e-4, variances, np.inf))[:, None])


def _n_varying(x: np.ndarray, y: np.ndarray) -> int:
    """Count the functions of the coarser variable's columns: an indicator has only one."""
    return min(int(waves.any(axis=1).sum(axis=1).max()) for waves in (x, y))


def _strongest_links(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's largest chi-squared statistic with a column of the other variable."""
    statistics = np.vstack(
        [
            np.sum(np.tensordot(part, y, (1, 1)) ** 2, axis=(1, 3)) / x.shape[1]
            for part in np.array_split(x, -(-len(x) // _CHUNK))
        ]
    )
    return statistics.max(axis=1), statistics.max(axis=0)
