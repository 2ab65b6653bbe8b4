"""How strongly components are linked: across lags, in loudness, or at one instant."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.fft import rfft
from scipy.ndimage import uniform_filter1d
from scipy.special import ndtri
from scipy.stats import rankdata

from estimators._core.threads import share_items
from estimators._core.whitening import unit_variance
from estimators._dependence import critical_score, normal_score

from .._data._batches import Batch
from .._data._rows import SAMPLE_ROWS, stratified
from .._time._innovations import innovations
from .._time._predictor import first_predictor
from .._time._spectra import short_time_spectra
from ._smooth import compare_groups, expand

_TREND_BINS = 2  # the lowest frequencies of a Hann frame, where independent drifts look coherent
_ENVELOPE_ROWS = 32  # to each value of a loudness: its log then has a standard error of 1/4
_SILENCE = 1e-3  # of the mean power
_SMOOTHING = 9  # frequencies, over which a loudness's periodogram is averaged


@dataclass(frozen=True, eq=False)
class Components:
    """Separated components at their present rows, and each one's innovations."""

    values: np.ndarray
    residuals: np.ndarray  # of the autoregressions, with their changes of loudness
    innovations: np.ndarray
    temporal: bool

    @classmethod
    def of(cls, y: Batch) -> Self:
        if y.timing is None:
            return cls(y.rows, y.rows, y.rows, temporal=False)
        columns = [y.columns([i]) for i in range(y.rows.shape[1])]
        found = share_items(lambda c: innovations(first_predictor(c), c), columns, len(y.rows))
        residuals = np.column_stack([each.values[:, 0] * each.scale for each in found])
        return cls(y.present, residuals, np.hstack([each.values for each in found]), temporal=True)

    def take(self, rows: np.ndarray) -> Self:
        if not self.temporal:
            return self.of(Batch(self.values[rows]))
        return type(self)(
            self.values[rows], self.residuals[rows], self.innovations[rows], self.temporal
        )

    def sample(self, n: int = SAMPLE_ROWS) -> Self:
        if len(self.values) <= n:
            return self
        return self.take(stratified(len(self.values), n))


class Links(NamedTuple):
    """Squared correlations and their significance, each of shape (3, n_components, n_components).

    The three kinds are `LAGGED`, `LOUDNESS` and `INSTANT`.
    """

    shares: np.ndarray
    scores: np.ndarray  # in standard errors

    @property
    def significant(self) -> np.ndarray:
        return self.scores > critical_score(self.scores.shape[1], odds=100)

    def similarity(self, counted: np.ndarray | None = None) -> np.ndarray:
        """Combine the significant shares, or those `counted`, into one from 0 to 1."""
        shares = self.shares * (self.significant if counted is None else counted)
        return 1 - np.prod(1 - shares, axis=0)


LAGGED, LOUDNESS, INSTANT = range(3)


def measure_links(components: Components, n_rows: int = SAMPLE_ROWS) -> Links:
    """Test every pair. The instantaneous test, which is the costly one, takes `n_rows` rows."""
    d = components.values.shape[1]
    tables = np.zeros((3, 2, d, d))
    y = components.sample(n_rows).innovations
    strengths, scores, _ = compare_groups(expand(y, [[i] for i in range(d)], linear=False))
    tables[INSTANT] = -np.expm1(-2 * strengths), scores
    if components.temporal:
        tables[LAGGED] = _coherence(components.values)
        tables[LOUDNESS] = _shared_loudness(components.residuals)
    tables *= 1 - np.eye(d)
    return Links(tables[:, 0].clip(0, 1 - 1e-6), tables[:, 1])


def shared_size(y: np.ndarray, blocks: Sequence[Sequence[int]]) -> np.ndarray:
    """Correlate each two blocks' distances from the centre, in standard errors.

    A shared scale is the commonest weak link, and this one test sees it with far fewer rows than
    the smooth test does. Normal scores see it in the bulk, and exponential ones in the tails.
    """
    grades = (rankdata([np.sum(y[:, b] ** 2, axis=1) for b in blocks], axis=1).T - 0.5) / len(y)
    scores = map(unit_variance, (ndtri(grades), np.log1p(-grades)))
    found = np.maximum(*(abs(each.T @ each) for each in scores)) / np.sqrt(len(y))
    return found * (1 - np.eye(len(blocks)))


def _coherence(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of each column's variance that a filter of the other predicts: the lesser of two.

    That is Welch's coherence, averaged with the column's own spectrum as the weight.
    """
    spectra = short_time_spectra(y)[:, _TREND_BINS:]
    # Loud frames are turned down, so that a few events cannot decide.
    power = np.mean(abs(spectra) ** 2, axis=1, keepdims=True) + 1e-20
    spectra = (spectra / np.sqrt(power + power.mean(axis=0))).transpose(1, 0, 2)
    powers = abs(spectra) ** 2
    totals = powers.sum(axis=1, dtype=float) + 1e-20
    weights, sums = totals / totals.sum(axis=0), np.zeros((4, *[y.shape[1]] * 2))
    for frames, power, total, weight in zip(
        spectra, powers, totals, weights[:, :, None], strict=True
    ):
        products = np.outer(total, total)
        seen, chance = abs(frames.conj().T @ frames) ** 2 / products, power.T @ power / products
        excess = (seen - chance) / np.maximum(1 - chance, 1e-6)
        sums += weight * np.array([excess, seen, chance, weight * chance**2])
    shares, seen, typical, squares = sums
    # By chance a coherence is exponential, and is shared with the neighbouring frequencies.
    freedom = (typical + 1e-20) ** 2 / (squares + 1e-40)
    scores = normal_score(freedom * seen / (typical + 1e-20), freedom)
    return np.minimum(shares, shares.T), np.minimum(scores, scores.T)


def _shared_loudness(residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Correlate the log powers, with Bartlett's allowance for their slowness."""
    n_frames, d = len(residuals) // _ENVELOPE_ROWS, residuals.shape[1]
    if n_frames < _SMOOTHING:
        return np.zeros((d, d)), np.zeros((d, d))
    frames = residuals[: n_frames * _ENVELOPE_ROWS].reshape(n_frames, _ENVELOPE_ROWS, d)
    envelopes = unit_variance(np.log(np.mean(frames**2, axis=1) + _SILENCE))
    correlations = np.maximum(envelopes.T @ envelopes / n_frames, 0)
    spectra = uniform_filter1d(abs(rfft(envelopes, axis=0)) ** 2, _SMOOTHING, axis=0) + 1e-20
    spectra /= spectra.sum(axis=0)
    fisher = np.arctanh(correlations.clip(max=0.99))
    return correlations**2, fisher / np.sqrt(spectra.T @ spectra / 2)
