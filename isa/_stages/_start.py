"""Find components that each lie in one subspace: by spectrum, by ICA, and by pursuit."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from estimators._core.blas import mapped_rows
from estimators._core.whitening import inverse_root

from .._data._batches import Batch, Batches
from .._data._rows import SAMPLE_ROWS, at_most, most_rows, sample_rows, stratified
from .._ica._fastica import fixed_point
from .._ica._pursuit import departure, linked_sets, noise_level, pursue
from .._ica._second_order import diagonalise
from .._ica._sweep import sweep
from .._structure._gaussian import gaussian_groups, telling_sample
from .._time._innovations import residuals
from .._time._predictor import autoregression, lagged_windows
from .._time._spectra import distant_rows, same_spectrum

# From the given axes by Jacobi sweeps alone; by FastICA first; or by pursuit alone.
Way = Literal["sweep", "ica", "pursuit"]


class Start(NamedTuple):
    matrix: np.ndarray
    links: list[np.ndarray]  # sets of components that a pursuit showed to belong together


def rows_to_start(dim: int) -> int:
    """From a random start, FastICA sees a source above the noise only with about dim ** 2 rows."""
    return max(sample_rows(dim), 2 * dim**2)


def first_start(batches: Batches, rng: np.random.Generator) -> Start:
    """Start on a sample. Nearly Gaussian sources need many more rows, so FastICA may go on."""
    z = batches.sample(rows_to_start(batches.rows.dim))
    if z.timing is not None:
        return start(z, "ica", rng)
    rotation = fixed_point(z.rows, _random_rotation(batches.rows.dim, rng))
    if (larger := telling_sample(batches, z, rotation)) is not z:
        rotation = fixed_point(larger.rows, rotation)
    return _refine(larger.rows, rotation, rng)


def start(z: Batch, way: Way, rng: np.random.Generator) -> Start:
    """Find components of the white rows `z`. Those with a past are first sorted by spectrum."""
    if z.timing is None:
        return _rotate(z.rows, way, _random_rotation(z.rows.shape[1], rng), rng)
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
    if way == "ica":
        return _refine(z, fixed_point(z, first), rng)
    z = at_most(z, SAMPLE_ROWS)
    return Start(sweep(z), []) if way == "sweep" else _pursue(z, np.eye(len(first)), 0, rng)


def _refine(z: np.ndarray, rotation: np.ndarray, rng: np.random.Generator) -> Start:
    """Sweep FastICA's components, and search the span of those that still look Gaussian."""
    sample = at_most(z, SAMPLE_ROWS)
    rotation = sweep(sample @ rotation.T) @ rotation
    clear = _is_clear(mapped_rows(at_most(z, most_rows(len(rotation))), rotation))
    return _pursue(sample, rotation[np.argsort(~clear, kind="stable")], int(clear.sum()), rng)


def _pursue(z: np.ndarray, rotation: np.ndarray, n_clear: int, rng: np.random.Generator) -> Start:
    turn, peaks = pursue(z @ rotation.T, n_clear, rng)
    return Start(turn @ rotation, linked_sets(z @ (turn @ rotation).T, peaks))


def _random_rotation(dim: int, rng: np.random.Generator) -> np.ndarray:
    return np.linalg.qr(rng.standard_normal((dim, dim)))[0]


def _is_clear(y: np.ndarray) -> np.ndarray:
    """Which columns are surely not Gaussian."""
    clear = ~gaussian_groups(y, [[i] for i in range(y.shape[1])], margin=2)
    y = at_most(y, sample_rows(y.shape[1]))
    clear[~clear] = [departure(y[:, i]) > noise_level(*y.shape) for i in np.flatnonzero(~clear)]
    return clear


def _shared_residuals(y: Batch) -> np.ndarray:
    """Whiten all the columns in time with one filter, which leaves their mixing as it is."""
    windows = lagged_windows(y, stratified(len(y.present), SAMPLE_ROWS))
    filters = autoregression(np.vstack(np.split(windows, y.rows.shape[1], axis=2)))
    shocks = residuals(filters * np.eye(y.rows.shape[1]), y)
    shocks = at_most(shocks, rows_to_start(shocks.shape[1]))
    return shocks - shocks.mean(axis=0)
