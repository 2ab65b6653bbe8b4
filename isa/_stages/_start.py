"""Find components that each lie in one subspace: by spectrum, by ICA, and by pursuit."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from estimators._core.blas import mapped_rows
from estimators._core.whitening import inverse_root

from .._data._batches import Batch
from .._data._rows import SAMPLE_ROWS, at_most, sample_rows, stratified
from .._ica._fastica import fixed_point
from .._ica._pursuit import departure, linked_sets, noise_level, pursue
from .._ica._second_order import diagonalise
from .._ica._sweep import sweep
from .._structure._gaussian import gaussian_groups
from .._time._innovations import residuals
from .._time._predictor import autoregression, lagged_windows
from .._time._spectra import distant_rows, same_spectrum

# From the given axes by Jacobi sweeps alone; by FastICA first; or by pursuit alone.
Way = Literal["sweep", "ica", "pursuit"]
_CHEAP_VALUES = 2**23


class Start(NamedTuple):
    matrix: np.ndarray
    links: list[np.ndarray]  # sets of components that a pursuit showed to belong together


def rows_to_start(dim: int) -> int:
    """From a random start, FastICA sees a source above the noise only with about dim ** 2 rows.

    A source that is nearly Gaussian needs many times that, which it gets while memory is cheap.
    """
    return max(sample_rows(dim), 2 * dim**2, min(32 * dim**2, _CHEAP_VALUES // dim))


def start(z: Batch, way: Way, rng: np.random.Generator) -> Start:
    """Find components of the white rows `z`. Those with a past are first sorted by spectrum."""
    if z.timing is None:
        rotation = np.linalg.qr(rng.standard_normal((z.rows.shape[1],) * 2))[0]
        return _rotate(z.rows, way, rotation, rng)
    matrix, links = diagonalise(z.present), []
    n_sets, labels = connected_components(same_spectrum(z.present @ matrix.T)[:-1, :-1])
    for members in (np.flatnonzero(labels == label) for label in range(n_sets)):
        if len(members) > 1:
            found = _rotate_alike(z.mapped(matrix[members]), way, rng)
            matrix[members] = found.matrix @ matrix[members]
            links += [members[linked] for linked in found.links]
    return Start(matrix / np.linalg.norm(matrix, axis=1, keepdims=True), links)


def _rotate_alike(y: Batch, way: Way, rng: np.random.Generator) -> Start:
    """Separate columns with one spectrum: by their residuals, or else by the rows as they are."""
    tried = []
    for rows in (_shared_residuals(y), distant_rows(y.present)):
        whitening = inverse_root(rows.T @ rows / len(rows))
        found = _rotate(rows @ whitening, way, np.eye(len(whitening)), rng)
        matrix = found.matrix @ whitening
        n_unclear = np.sum(~_is_clear(rows @ matrix.T))
        tried.append((n_unclear, Start(matrix, found.links)))
        if n_unclear <= 1:
            break
    return min(tried, key=lambda each: each[0])[1]


def _rotate(z: np.ndarray, way: Way, first: np.ndarray, rng: np.random.Generator) -> Start:
    """Turn white, independent rows. FastICA sets out from the rotation `first`."""
    rotation, n_clear = fixed_point(z, first) if way == "ica" else np.eye(z.shape[1]), 0
    sample, z = at_most(z, sample_rows(z.shape[1])), at_most(z, SAMPLE_ROWS)
    if way == "sweep":
        return Start(sweep(z), [])
    if way == "ica":
        rotation = sweep(z @ rotation.T) @ rotation
        clear = _is_clear(mapped_rows(sample, rotation))
        rotation, n_clear = rotation[np.argsort(~clear, kind="stable")], int(clear.sum())
    turn, peaks = pursue(z @ rotation.T, n_clear, rng)
    return Start(turn @ rotation, linked_sets(z @ (turn @ rotation).T, peaks))


def _is_clear(y: np.ndarray) -> np.ndarray:
    """Which columns are surely not Gaussian."""
    clear = ~gaussian_groups(y, [[i] for i in range(y.shape[1])], margin=2)
    clear[~clear] = [departure(y[:, i]) > noise_level(*y.shape) for i in np.flatnonzero(~clear)]
    return clear


def _shared_residuals(y: Batch) -> np.ndarray:
    """Whiten all the columns in time with one filter, which leaves their mixing as it is."""
    windows = lagged_windows(y, stratified(len(y.present), SAMPLE_ROWS))
    filters = autoregression(np.vstack(np.split(windows, y.rows.shape[1], axis=2)))
    shocks = residuals(filters * np.eye(y.rows.shape[1]), y)
    shocks = at_most(shocks, rows_to_start(shocks.shape[1]))
    return shocks - shocks.mean(axis=0)
