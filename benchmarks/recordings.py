"""Measure `ISA` on sources with a past, beside Picard, SOBI and AMICA, in Markdown.

Usage: python benchmarks/recordings.py [eeglab_data.fdt]. The EEG needs `pip install jamica`.
"""

import sys
import time
import warnings

import numpy as np
from problems import error, picard
from scipy.signal import butter, chirp, lfilter, sosfilt, sosfiltfilt
from scipy.stats import differential_entropy
from tables import table

from isa import ISA, datasets

N = 6000
T = np.arange(N)


def bands(rng):
    """Gaussian noise in overlapping bands."""
    lows = rng.permutation(np.linspace(0.02, 0.5, 8))[:5]
    filters = [butter(2, (low, low + 0.25), "band", output="sos") for low in lows]
    return [sosfilt(sos, rng.normal(size=N)) for sos in filters]


def returns(rng):
    """GARCH(1, 1), as in daily prices."""
    values, variance = np.zeros((N, 5)), np.ones(5)
    for t in T[1:]:
        variance = 0.03 + 0.1 * values[t - 1] ** 2 + 0.87 * variance
        values[t] = rng.normal(0, np.sqrt(variance))
    return list(values.T)


def impacts(rng):
    """Rare knocks that ring, as in a worn bearing."""
    knocks = rng.normal(size=(4, N)) * np.where(rng.random((4, N)) < 0.02, 1, 0.05)
    poles = 0.93 * np.exp(1j * rng.uniform(0.3, 2.5, 4))
    return [lfilter([1], np.poly([p, p.conj()]), k) for p, k in zip(poles, knocks, strict=True)]


def sweeps(rng):
    """Tones that glide, in noise."""
    tones = [chirp(T, rng.uniform(0.01, 0.4), N, rng.uniform(0.01, 0.4)) for _ in range(4)]
    return list(rng.normal(tones, 0.5))


def switches(rng):
    """Random telegraph signals in noise, as in ion channels."""
    flips = rng.random((5, N)) < rng.uniform(0.01, 0.2, (5, 1))
    return list(rng.normal(flips.cumsum(axis=1) % 2, 0.3))


def oscillators(rng):
    """Damped rotations in a plane, driven by noise: three subspaces of two."""
    poles = 0.95 * np.exp(1j * rng.permutation(np.linspace(0.2, 2.5, 6))[:3])
    paths = [lfilter([1], [1, -p], rng.normal(size=(N, 2)) @ [1, 1j]) for p in poles]
    return [np.column_stack([path.real, path.imag]) for path in paths]


def gusts(rng):
    """Vectors whose loudness switches between two levels: sizes 3, 2 and 2."""
    loud = (rng.random((3, N, 1)) < 0.005).cumsum(axis=1) % 2
    return [rng.normal(size=(N, d)) * (1 + 2 * on) for d, on in zip((3, 2, 2), loud, strict=True)]


FAMILIES = {
    "5 overlapping bands of noise": bands,
    "5 GARCH series": returns,
    "4 ringing impacts": impacts,
    "4 gliding tones": sweeps,
    "5 telegraph signals": switches,
    "3 planar oscillators": oscillators,
    "gusts, sizes 3, 2, 2": gusts,
}


def sobi(X, n_lags=20):
    """Diagonalise the lagged covariances of the white rows together, by Jacobi rotations."""
    X = X - X.mean(axis=0)
    matrix = np.linalg.inv(np.linalg.cholesky(X.T @ X / len(X)))
    z = X @ matrix.T
    lagged = np.array([z[lag:].T @ z[:-lag] / len(z) for lag in range(1, n_lags + 1)])
    lagged = (lagged + lagged.mT) / 2
    for _ in range(20):
        for i, j in zip(*np.triu_indices(len(matrix), 1), strict=True):
            g = lagged[:, i, i] - lagged[:, j, j] + 2j * lagged[:, i, j]
            angle, turn = np.angle(np.sum(g**2)) / 4, np.eye(len(matrix))
            turn[[i, j], [i, j]] = np.cos(angle)
            turn[i, j], turn[j, i] = np.sin(angle), -np.sin(angle)
            lagged, matrix = turn @ lagged @ turn.T, turn @ matrix
    return matrix


def best_grouping(matrix, data):
    """Give a peer's components the true sizes, each in the subspace that it is most like."""
    from scipy.optimize import linear_sum_assignment

    labels = np.repeat(range(len(data.subspace_dims)), data.subspace_dims)
    power = (matrix @ data.mixing) ** 2
    shares = power @ (labels[:, None] == labels) / power.sum(axis=1, keepdims=True)
    return matrix[linear_sum_assignment(shares.T, maximize=True)[1]]


def simulated():
    def errors(draw, seed):
        rng = np.random.default_rng(seed)
        data = datasets.mix(draw(rng), rng)
        peers = [error(best_grouping(peer(data.X), data), data) for peer in (picard, sobi)]
        model = ISA().fit(data.X)
        ours = error(model.components_, data, model.subspace_dims_)
        return *peers, ours, sorted(model.subspace_dims_) == sorted(data.subspace_dims)

    def row(name, draw):
        runs = np.array([errors(draw, seed) for seed in range(5)])
        medians = (f"{value:.4f}" for value in np.median(runs[:, :3], axis=0))
        return name, *medians, f"{runs[:, 3].sum():.0f} of {len(runs)}"

    heading = ["Sources", "Picard", "SOBI", "ISA()", "Sizes found"]
    table(heading, (row(*family) for family in FAMILIES.items()))


def amica(X):
    import jamica

    whitener, unmixer, _ = jamica.amica(X.T, whiten=True, random_state=0)
    return unmixer @ whitener


def eeg(path):
    """Real signals have no known answer, so this measures the dependence that is left."""
    X = np.fromfile(path, "<f4").reshape(-1, 32).astype(float)
    X = sosfiltfilt(butter(4, 1, "high", fs=128, output="sos"), X, axis=0)

    def left(matrix):
        y, log_det = X @ matrix.T, np.linalg.slogdet(matrix)[1]
        past = np.lib.stride_tricks.sliding_window_view(y.T, 17, axis=1)
        shocks = [p[:, -1] - p[:, :-1] @ np.linalg.lstsq(p[:, :-1], p[:, -1])[0] for p in past]
        return (
            np.array([differential_entropy(v).sum() for v in (y, np.transpose(shocks))]) - log_det
        )

    tools = {
        "Picard": picard,
        "AMICA": amica,
        "ISA(1, temporal=False)": lambda X: ISA(1, temporal=False).fit(X).components_,
        "ISA(1)": lambda X: ISA(1).fit(X).components_,
    }

    def row(name, tool):
        start = time.perf_counter()
        matrix = tool(X)
        return name, time.perf_counter() - start, *(left(np.eye(32)) - left(matrix))

    heading = ["Tool", "Seconds", "Information removed, nats a row", "Information rate removed"]
    table(heading, (row(*tool) for tool in tools.items()))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    eeg(sys.argv[1]) if sys.argv[1:] else simulated()
