"""How far each subspace moves when it is fitted again on half of the rows."""

from typing import TYPE_CHECKING

import numpy as np

from .._data._whiten import inverse_root
from .._mixing._layout import Layout

if TYPE_CHECKING:
    from .._model import ISA

N_STRETCHES = 16
_LONGEST_STRETCH = 4096


def stretches(X: np.ndarray) -> np.ndarray:
    """Take equal runs of rows from all over `X`. Resampling whole runs respects order in time."""
    spacing = len(X) // N_STRETCHES
    starts = spacing * np.arange(N_STRETCHES)
    return X[(starts[:, None] + np.arange(min(spacing, _LONGEST_STRETCH))).ravel()]


def agreement(sources: np.ndarray, task: tuple["ISA", np.random.Generator]) -> np.ndarray:
    """Fit a blank model to half of the stretches of `sources`, whose blocks it should find again.

    Returns each block's least canonical correlation with the best match of the same size.
    """
    blank, rng = task
    runs = np.split(sources, N_STRETCHES)
    half = np.vstack([runs[i] for i in np.sort(rng.permutation(N_STRETCHES)[::2])])
    blank.set_params(random_state=rng)._fit(half)
    covariance = np.atleast_2d(np.cov(sources.T))
    old, new = (
        [inverse_root(p @ covariance @ p.T) @ p for p in Layout(m, blank.subspace_dims_).parts]
        for m in (np.eye(len(covariance)), blank.components_)
    )
    return np.array(
        [
            max(np.linalg.norm(a @ covariance @ b.T, -2) for b in new if len(b) == len(a))
            for a in old
        ]
    )
