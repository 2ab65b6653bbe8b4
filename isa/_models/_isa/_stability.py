"""How far each subspace moves when it is fitted again on half of the rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from joblib import parallel_config

from ._fit import separate

N_STRETCHES = 16
_LONGEST_STRETCH = 4096


def stretches(runs: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Take equal stretches from all over the runs. Resampling those respects order in time."""
    spacing = max(sum(map(len, runs)) // N_STRETCHES, 1)
    return [
        run[start : start + min(spacing, _LONGEST_STRETCH)]
        for run in runs
        for start in range(0, max(len(run) - spacing, 0) + 1, spacing)
    ]


def agreement(
    params: dict[str, Any],
    sources: list[np.ndarray],
    patterns: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Refit on half of the stretches of white `sources`, whose blocks should be found again.

    Returns the correlation between what each block adds to the channels, through `patterns`, and
    what the closest block of the same size in the refit does.
    """
    half = [sources[i] for i in np.sort(rng.permutation(len(sources))[::2])]
    with parallel_config(n_jobs=1):
        found = separate(half, params | {"random_state": rng})
    blocks, dims = found.demixing.blocks, found.demixing.dims
    covariance = np.atleast_2d(np.cov(np.vstack([s[~np.isnan(s[:, 0])] for s in sources]).T))
    root = np.linalg.cholesky(covariance)

    def at_channels(matrix: np.ndarray) -> np.ndarray:
        mixing = patterns @ np.linalg.inv(matrix)
        maps = np.array([(mixing[:, b] @ matrix[b, :] @ root).ravel() for b in blocks])
        return maps / np.linalg.norm(maps, axis=1, keepdims=True)

    old = at_channels(np.eye(len(root)))
    new = at_channels(found.demixing.matrix @ found.prepared.white.matrix)
    return np.max(old @ new.T * np.equal.outer(dims, dims), axis=1)
