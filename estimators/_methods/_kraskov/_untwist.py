"""Undo rotations whose angle grows with the radius, which hide dependence from neighbours.

The map ``x -> expm(phase * A) x`` keeps the length of x, and the phase depends only on that
length, so it is one-to-one and changes no information. Each variable's skew matrix A is fitted
to make the dependence as linear as it can be.
"""

from collections.abc import Sequence

import numpy as np

_WINDOWS = (0.3, 0.6, 1.2, 3.0)  # in standard deviations of the phase
_EVIDENCE = 4.2  # standard errors


def untwist(blocks: Sequence[np.ndarray], rows: np.ndarray) -> list[np.ndarray] | None:
    """Fit the rotations of whitened blocks on `rows`, or return None if nothing hints at any."""
    phases = [_phase(block) for block in blocks]
    fit = [block[rows] for block in blocks], [phase[rows] for phase in phases]
    spread = sum(phase**2 for phase in fit[1]) / len(blocks)
    windows = [np.exp(-spread / (2 * width**2)) for width in _WINDOWS]
    dim = sum(block.shape[1] for block in blocks)
    windows = [w / w.sum() for w in windows if w.sum() ** 2 > 8 * dim * np.sum(w**2)]
    if not any(_strongest_hint(*fit, window) > _EVIDENCE for window in windows):
        return None
    from scipy.optimize import minimize

    angles = np.zeros(n_angles(blocks))
    # Rows at like radii are turned alike, so a narrow window cannot lose count of the turns.
    for window in windows:
        options = {"maxiter": 30, "ftol": 1e-5}
        angles = minimize(_loss, angles, (*fit, window), "L-BFGS-B", jac=True, options=options).x
    turns = zip(blocks, phases, _generators(angles, blocks), strict=True)
    return [_Turn(*turn).turned for turn in turns]


def n_angles(blocks: Sequence[np.ndarray]) -> int:
    return sum(block.shape[1] * (block.shape[1] - 1) // 2 for block in blocks)


class _Turn:
    """Rows turned by ``expm(phase * generator)``, computed in the generator's eigenvectors."""

    def __init__(self, block: np.ndarray, phase: np.ndarray, generator: np.ndarray) -> None:
        self.phase = phase[:, None]
        self.rates, self.axes = np.linalg.eigh(-1j * generator)
        self.spin = np.exp(1j * self.phase * self.rates)
        self.start = block @ self.axes.conj()
        self.turned = ((self.start * self.spin) @ self.axes.T).real

    def pull_back(self, slope: np.ndarray) -> np.ndarray:
        """Turn a loss's slope in the turned rows into its slope in the generator's angles."""
        left, end = slope @ self.axes, self.start * self.spin
        gaps = self.rates[:, None] - self.rates
        apart = np.abs(gaps) > 1e-6
        quotient = ((left * self.spin).T @ self.start - left.T @ end) / np.where(
            apart, 1j * gaps, 1
        )
        inner = np.where(apart, quotient, (left * self.phase).T @ end)
        full = (self.axes.conj() @ inner @ self.axes.T).real
        return (full - full.T)[np.triu_indices(len(full), 1)]


def _phase(block: np.ndarray) -> np.ndarray:
    squared = np.sum(block**2, axis=1)
    low, middle, high = np.quantile(squared, [0.16, 0.5, 0.84])
    return (squared - middle) / ((high - low) / 2 or 1) * (block.shape[1] > 1)


def _generators(angles: np.ndarray, blocks: Sequence[np.ndarray]) -> list[np.ndarray]:
    generators = []
    for block in blocks:
        upper, count = np.zeros((block.shape[1],) * 2), n_angles([block])
        upper[np.triu_indices(len(upper), 1)], angles = angles[:count], angles[count:]
        generators.append(upper - upper.T)
    return generators


def _loss(
    angles: np.ndarray,
    blocks: Sequence[np.ndarray],
    phases: Sequence[np.ndarray],
    window: np.ndarray,
) -> tuple[float, np.ndarray]:
    turns = [_Turn(*turn) for turn in zip(blocks, phases, _generators(angles, blocks), strict=True)]
    value, slopes = _linear_independence([turn.turned for turn in turns], window)
    return value, np.concatenate([t.pull_back(s) for t, s in zip(turns, slopes, strict=True)])


def _linear_independence(
    blocks: Sequence[np.ndarray], window: np.ndarray
) -> tuple[float, list[np.ndarray]]:
    """Return minus the Gaussian information of the weighted rows, and its slope in each block."""

    def entropy(points: np.ndarray) -> tuple[float, np.ndarray]:
        weighted = window[:, None] * (points - window @ points)
        covariance = weighted.T @ points + 1e-9 * np.eye(points.shape[1])
        return np.linalg.slogdet(covariance)[1] / 2, weighted @ np.linalg.inv(covariance)

    value, slope = entropy(np.hstack(blocks))
    parts = np.split(slope, np.cumsum([block.shape[1] for block in blocks])[:-1], axis=1)
    values, slopes = zip(*map(entropy, blocks), strict=True)
    return value - sum(values), [part - own for part, own in zip(parts, slopes, strict=True)]


def _strongest_hint(
    blocks: Sequence[np.ndarray], phases: Sequence[np.ndarray], window: np.ndarray
) -> float:
    """Return the largest slope of the loss in any one angle, in standard errors."""
    strongest = 0.0
    slopes = _linear_independence(blocks, window)[1]
    for x, phase, slope in zip(blocks, phases, slopes, strict=True):
        pull = slope * phase[:, None]
        total, squares, cross = pull.T @ x, (pull**2).T @ x**2, (pull * x).T @ (pull * x)
        variance = np.maximum(squares + squares.T - 2 * cross, 1e-18)
        strongest = max(strongest, np.max(np.abs(total - total.T) / np.sqrt(variance)))
    return strongest
