"""Find the new rows that lie where old rows do."""

import numpy as np

from .._core.data import indicators
from .._core.whitening import compress_outliers
from .._kernels.neighbours import nearest
from ._pooling import Pooled

_REMOTE = 0.99  # a row is outside if it is farther from the old rows than this share of them is
_MOST_LEVELS = 32  # of a category, that count in distances


def inside(
    columns: list[Pooled], old: np.ndarray, new: np.ndarray, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Mark which of the pooled rows `old` and `new` the other old rows cover.

    A covered row is within the old range of each column, has no unseen category, and is not
    remote. A gap counts as a typical value. Some old rows fail too, which shows how many
    would by chance.
    """
    rows = np.concatenate([old, new])
    covered, features = np.ones(len(rows), bool), []
    for column in columns:
        values, seen = column.values[rows], np.sort(column.old[~np.isnan(column.old)])
        if not len(seen):
            continue
        own = rows < column.n_old  # A row does not cover itself.
        below, through = (np.searchsorted(seen, values, side) for side in ("left", "right"))
        if column.levels is None:
            covered &= (np.minimum(through, len(seen) - below) > own) | np.isnan(values)
            features.append(compress_outliers(np.nan_to_num(values, nan=np.median(seen))[:, None]))
        else:
            covered &= (through - below > own) | np.isnan(values)
            features.append(indicators(np.nan_to_num(values, nan=-1), _MOST_LEVELS))
    if features:
        ours, theirs = np.split(np.hstack(features), [len(old)])
        lengths = [nearest(ours, 1, queries=q, n_jobs=n_jobs)[0][:, 0] for q in (None, theirs)]
        covered &= np.concatenate(lengths) <= np.quantile(lengths[0], _REMOTE)
    return covered[: len(old)], covered[len(old) :]
