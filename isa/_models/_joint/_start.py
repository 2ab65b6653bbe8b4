"""First matrices for linked data sets: from their correlations, and from each set alone."""

import numpy as np
from scipy.linalg import qr

from estimators._core.whitening import inverse_root

from ..._data._batches import Batch
from ..._engine._mixing._joint import real_columns
from ..._ica._projection import project
from ..._ica._pursuit import departure
from ..._stages._start import start

_DEGREES_OF_FREEDOM = 4  # heavy enough to see a shared scale, and still fair to Gaussian links
_MOST_SWEEPS = 60
_SETTLED = 1e-5  # one less the cosine of each row's last turn


def canonical_axes(sets: list[np.ndarray]) -> list[np.ndarray]:
    """Order each white set's directions by their summed squared correlations with the others.

    The others include every set's conjugate, which tells non-circular sources apart.
    """
    matrices = []
    for k, z in enumerate(sets):
        others = sets[:k] + sets[k + 1 :] + [each.conj() for each in sets if np.iscomplexobj(each)]
        correlations = z.T @ np.hstack([z[:, :0], *others]).conj() / len(z)
        matrices.append(np.linalg.eigh(correlations @ correlations.conj().T)[1][:, ::-1].conj().T)
    return matrices


def independent_axes(z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Find independent components of one white set.

    A complex component is a plane, so two of the real components' patterns lie in each. The
    least Gaussian of them that are far apart stand for the planes.
    """
    columns = real_columns(z)
    whitening = inverse_root(columns.T @ columns / len(z))
    rows = start(Batch(columns @ whitening), "ica", rng).matrix @ whitening
    if np.isrealobj(z):
        return rows
    clarity = np.array([departure(column) for column in rows @ columns.T])
    patterns = np.ascontiguousarray(np.linalg.inv(rows).T).view(complex).T
    # Ranks keep the weights within a factor of 2, so that no plane is taken twice.
    weights = 1 + clarity.argsort().argsort() / len(rows)
    return np.linalg.inv(patterns[:, qr(patterns * weights, pivoting=True)[2][: z.shape[1]]])


def elliptical(sets: list[np.ndarray], matrices: list[np.ndarray]) -> list[np.ndarray]:
    """Fit sources that follow Student's t across the sets, by iterative projection.

    A row's covariance is that of its set, given the source's components in all the other sets.
    """
    matrices, n_rows, d = list(matrices), len(sets[0]), max(map(len, matrices))
    y = np.zeros((d, len(sets), n_rows), sets[0].dtype)
    for k, z in enumerate(sets):
        y[: z.shape[1], k] = matrices[k] @ z.T
    sizes, weights = y.any(axis=2).sum(axis=1, keepdims=True), np.ones((d, n_rows))
    for _ in range(_MOST_SWEEPS):
        scatter = (y * weights[:, None]) @ y.conj().mT / n_rows
        distances = np.sum(y.conj() * (np.linalg.pinv(scatter) @ y), axis=1).real
        weights = (_DEGREES_OF_FREEDOM + sizes) / (_DEGREES_OF_FREEDOM + distances)
        closest = 1.0
        for k, z in enumerate(sets):
            size, before = z.shape[1], matrices[k]
            others = np.delete(y[:size], k, axis=1)
            weighted = others * weights[:size, None]
            cross = weighted @ z.conj()
            explained = cross.conj().mT @ np.linalg.pinv(weighted @ others.conj().mT) @ cross
            own = (z.T * weights[:size, None]) @ z.conj()
            matrices[k] = project(before, (own - explained) / n_rows)
            y[:size, k] = matrices[k] @ z.T
            closest = min(closest, abs(np.vecdot(before, matrices[k])).min())
        if closest > 1 - _SETTLED:
            break
    return matrices
