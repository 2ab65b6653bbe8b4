"""Fit a block's past: an autoregression for its spectrum, and a local scale for its loudness."""

import numpy as np

from estimators import GMM
from estimators._core.gaussian import gaussian_entropy
from estimators._core.whitening import inverse_root

from .._data._batches import Batch
from .._data._rows import SAMPLE_ROWS, stratified
from ._innovations import Predictor, innovations, residuals
from ._spectra import SPECTRAL_FLOOR, distant_rows

_DEGREES = 5  # of the Student-t law under which the scale is fitted, so that spikes do not set it
_SCALE_STEPS = 12
_QUIETEST = 1e-4  # the least local variance, 40 dB down: below that lie dither and digital silence
_FAINT = 0.02  # nats of negentropy, which separate only with many thousands of rows
LEAST_GAIN = 10  # in log-likelihood, which chance hardly ever gives a few parameters


def choose_predictor(block: Batch, spectrum_shared: bool = False) -> Predictor | None:
    """Fit a predictor, unless the block's rows have less entropy as they are.

    A filter adds rows together, which can blur a sharp density by more than it explains. And what
    it explains is no help against another block with the same spectrum: then only shape counts.
    """
    if block.timing is None or (predictor := first_predictor(block)) is None:
        return None
    y, log_volume, scale = innovations(predictor, block)
    chosen, highest = stratified(len(y), SAMPLE_ROWS), gaussian_entropy(y.shape[1])
    if spectrum_shared and _negentropy((y * scale[:, None])[chosen]) < _FAINT:
        distant = distant_rows(block.present)
        if _negentropy(distant) > _FAINT + LEAST_GAIN / len(distant):
            return None
    bar = _entropy(block.present[chosen]) - log_volume - LEAST_GAIN / len(chosen)
    return predictor if highest < bar or _entropy(y[chosen]) < bar else None


def _entropy(points: np.ndarray) -> float:
    return GMM().score(GMM().init(points), points)


def _negentropy(points: np.ndarray) -> float:
    log_volume = np.linalg.slogdet(np.atleast_2d(np.cov(points.T, bias=True)))[1] / 2
    return gaussian_entropy(points.shape[1]) + log_volume - _entropy(points)


def first_predictor(block: Batch) -> Predictor | None:
    """Fit a predictor from nothing, if the block's past says anything about it."""
    predictor = fit_predictor(block, None)
    if predictor.weights[:-1].any():
        return fit_predictor(block, predictor)
    return predictor if len(predictor.filters) > 1 else None


def fit_predictor(block: Batch, previous: Predictor | None) -> Predictor:
    """Fit the filters, weighting down the rows that `previous` finds loud, and then the scale."""
    assert block.timing is not None
    n = len(block.timing.present)
    chosen = stratified(n, SAMPLE_ROWS)
    scale = np.broadcast_to(innovations(previous, block).scale, n)[chosen, None]
    filters = autoregression(lagged_windows(block, chosen) / scale[:, None])
    errors = residuals(filters, block)
    standard = errors[chosen] / scale
    whitening = inverse_root(standard.T @ standard)
    power = np.mean((errors @ whitening) ** 2, axis=1)
    filters, power = filters @ whitening / np.sqrt(power.mean()), power / power.mean()
    nearby = block.timing.windows.means(power, chosen)
    start = previous.weights if previous else np.ones(len(nearby))
    return Predictor.of(filters, _scale_weights(power[chosen], nearby, errors.shape[1], start))


def lagged_windows(block: Batch, chosen: np.ndarray) -> np.ndarray:
    """Return the `chosen` present rows, each with its past: shape (n, n_lags + 1, d)."""
    assert block.timing is not None
    rows = block.timing.present[chosen, None] - np.arange(block.timing.n_lags + 1)
    return block.rows.take(rows, axis=0)


def autoregression(windows: np.ndarray) -> np.ndarray:
    """Return the filters that leave the residual of the present in `lagged_windows`.

    The order minimises the Bayesian information criterion.
    """
    n, width, d = windows.shape
    stacked = windows.reshape(n, -1)
    # With the present last, Cholesky's factor regresses it on each longer past in turn.
    gram = np.roll(stacked.T @ stacked / n, -d, axis=(0, 1))
    factor = np.linalg.cholesky(
        gram + SPECTRAL_FLOOR * np.mean(gram.diagonal()) * np.eye(len(gram))
    )
    unexplained = [factor[-d:, order * d :] for order in range(width)]
    criteria = [
        n * np.linalg.slogdet(rest @ rest.T)[1] + order * d**2 * np.log(n)
        for order, rest in enumerate(unexplained)
    ]
    used = int(np.argmin(criteria)) * d
    weights = np.linalg.solve(factor[:used, :used].T, factor[-d:, :used].T)
    return np.vstack([np.eye(d), -weights]).reshape(-1, d, d)


def _scale_weights(power: np.ndarray, nearby: np.ndarray, d: int, start: np.ndarray) -> np.ndarray:
    """Weight the `nearby` powers to predict each row's, by multiplicative updates from `start`."""

    def maximise(weights: np.ndarray, nearby: np.ndarray) -> tuple[float, np.ndarray]:
        for _ in range(_SCALE_STEPS):
            precision = 1 / (weights @ nearby)
            ratios = d * power * precision
            surplus = (_DEGREES + d) / d * ratios / (_DEGREES + ratios)
            weights = weights * (nearby @ (surplus * precision)) / (nearby @ precision + 1e-12)
            weights[-1] = max(weights[-1], _QUIETEST * weights.sum())
        tails = (_DEGREES + d) * np.log1p(ratios / _DEGREES)
        return np.sum(d * np.log(precision) - tails) / 2, weights

    varying, weights = maximise(start + _QUIETEST, nearby)
    if varying < maximise(np.ones(1), nearby[-1:])[0] + LEAST_GAIN:
        return np.eye(len(nearby))[-1]
    return weights * np.mean(power / (weights @ nearby))
