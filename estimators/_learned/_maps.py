"""Maps of two variables, and the lower bound on their information that held-out rows give."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from ._folds import Folds

# A row's partner must stand out among this many others: fewer in long samples, to bound the cost.
_FEWEST_CANDIDATES, _MOST_CANDIDATES, _MOST_PAIRS = 500, 2000, 40_000_000
_CLEAR = 2  # standard errors
RISES_TO_COME = 2  # a network's bias falls by about a third each time that the rows double
_CHUNK = 250  # rows scored at once
_NEGLIGIBLE = -60  # an exponent that single precision still holds
_LOWEST_SCORE, _BINS_A_NAT, _N_BINS = -24, 32, 1024  # They reach up to log(_MOST_CANDIDATES).


class Maps(NamedTuple):
    """Features f and g of every row, each of shape (n_components, n_rows, n_features).

    They model the density ratio of x and y, up to a factor in x, as the sum over the components
    of ``exp(f(x) @ g(y))``.
    """

    f: np.ndarray
    g: np.ndarray

    def ratios(self, rows: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """Return the ratio of each row's x with each candidate's y, up to a factor in the row."""
        terms = (self.f[:, rows] @ self.g[:, candidates].mT).astype(np.float32)
        terms -= terms.max(axis=(0, 2), keepdims=True)
        return np.exp(terms.clip(_NEGLIGIBLE, out=terms), out=terms).sum(axis=0)

    def contrast(self, rows: np.ndarray, pool: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return how far each row's own y stands out among those of the rows in `pool`.

        For rows that the maps have not seen, the mean is at most the information, whatever the
        maps are: it is the InfoNCE bound of van den Oord, Li and Vinyals (2018). The scores come as
        bins, with the histogram of all the candidates' scores, in which each row has the weight 1.
        """
        own, everyone = [], np.zeros(_N_BINS)
        for chunk in np.array_split(rows, -(-len(rows) // _CHUNK)):
            ratios = self.ratios(chunk, np.r_[chunk, pool[~np.isin(pool, chunk)]])
            scores = np.log(ratios / ratios.mean(axis=1, keepdims=True))
            bins = (_BINS_A_NAT * (scores - _LOWEST_SCORE)).clip(0, _N_BINS - 1).astype(np.intp)
            own.append(bins.diagonal())
            everyone += np.bincount(bins.ravel(), minlength=_N_BINS) / bins.shape[1]
        return np.concatenate(own), everyone


class Bound(NamedTuple):
    """The log density ratio at each row, from maps that were learned without it."""

    pointwise: np.ndarray
    shortfall: float  # roughly what more rows would add

    @classmethod
    def of(cls, pointwise: np.ndarray, n_candidates: int) -> "Bound":
        """A row that takes much of the candidates' weight could stand out among more of them."""
        return cls(pointwise, float(np.exp(pointwise).mean() / n_candidates))

    @property
    def value(self) -> float:
        return float(self.pointwise.mean())

    @property
    def is_clear(self) -> bool:
        """Whether the value is positive beyond the noise."""
        return self.value > _CLEAR * self.pointwise.std() / len(self.pointwise) ** 0.5

    def rising_from(self, half: "Bound") -> "Bound":
        """Extend the rise since half as many rows, if it is beyond the noise."""
        rise = Bound(self.pointwise - half.pointwise, 0.0)
        return Bound(self.pointwise, self.shortfall + RISES_TO_COME * rise.value * rise.is_clear)


def held_out_bound(maps: Iterable[Maps], folds: Folds) -> Bound:
    """Score each fold with its own maps."""
    order = np.concatenate(folds.held_out)
    pool = order[: np.clip(_MOST_PAIRS // len(order), _FEWEST_CANDIDATES, _MOST_CANDIDATES)]
    parts = zip(maps, folds.held_out, strict=True)
    own, everyone = zip(*(each.contrast(rows, pool) for each, rows in parts), strict=True)
    return Bound.of(_calibrated(folds.gather(list(own)), np.sum(everyone, axis=0)), len(pool))


def _calibrated(own: np.ndarray, everyone: np.ndarray) -> np.ndarray:
    """Return the log ratio of partners to all candidates, as a rising function of their score.

    A model that is too sure gives wrong labels tiny ratios, which decide every order below 1.
    Isotonic regression keeps only the model's ranking, so the result is a density ratio of that
    ranking, and bounds the information at all orders.
    """
    used = np.flatnonzero(everyone)
    ratios = np.bincount(own, minlength=_N_BINS)[used] / everyone[used]
    fit = isotonic_regression(ratios, weights=everyone[used])
    overfit = (len(fit.blocks) - 2) / (2 * len(own))  # as in Miller and Madow's correction
    return np.log(fit.x[np.searchsorted(used, own)]) - overfit
