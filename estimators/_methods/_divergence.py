"""Correct a divergence from neighbours: by Gaussian twins of both samples, or by a classifier."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._core.data import independent_columns
from .._core.formulas import average, gaussian_divergence
from .._core.run import Run
from .._core.whitening import residualise, whiten
from .._kernels.neighbours import nearest
from .._learned import FEWEST_ROWS, Bound, learned_ratio
from ._base import Sample
from ._choice import Candidate, choose
from ._kraskov import chance, n_twins

_NULL_SPREAD = 0.6  # an estimate's standard deviation in simulations, over sqrt(1 / n + 1 / m)
_TOLERANCE = 0.1  # the share by which data may differ from their twins, beyond three such spreads
_ROWS_PER_COLUMN = 10  # with fewer, the fitted Gaussians are mostly noise
_EASY_SCALAR = 0.5  # nats; below this, neighbours on a line have no bias worth a classifier
_FEW_COLUMNS = 3  # in which neighbours would see any departure from the twins
_ALIKE = 0.9
_CHECKED_ROWS = 2000
_FULL = 0.75  # of a Gaussian sample's local dimension; a sheet in three columns has two thirds


class TwinCorrection(NamedTuple):
    shift: float = 0.0  # what to add to the pointwise values
    likeness: float = 0.0  # from 0, if the data are nothing like their twins, to 1


def learned_divergence(
    p: Sample, q: Sample, seen: np.ndarray, twin: TwinCorrection, run: Run, *, always: bool
) -> np.ndarray:
    """Return the corrected values `seen`, or a classifier's if it finds clearly more."""
    candidates = {"neighbours with Gaussian twins": Candidate(seen + twin.shift, run.order)}
    dim = p.values.shape[1] + p.given.shape[1]
    easy_scalar = dim == 1 and seen.mean() < _EASY_SCALAR
    like_twins = dim <= _FEW_COLUMNS and twin.likeness > _ALIKE
    wanted = always or not (easy_scalar or like_twins)
    if wanted and min(len(p.values), len(q.values)) >= FEWEST_ROWS:
        candidates |= _classifiers(p, q, run)
    return choose(candidates, "divergence").pointwise


def classified_divergence(p: Sample, q: Sample, run: Run) -> np.ndarray:
    """Return the values of the best classifier, or zeros if none tells the samples apart."""
    nothing = {"no classifier": Candidate(np.zeros(len(p.values)), run.order)}
    return choose(nothing | _classifiers(p, q, run), "divergence").pointwise


def fills_the_space(p: Sample, k: int, run: Run) -> bool:
    """Compare the local dimension of whitened rows with a Gaussian sample's.

    Volumes are radii to the power of the number of columns, so on a curved sheet of lower
    dimension they multiply the divergence by the ratio of the two.
    """
    points = np.hstack([p.values, p.given])[:: 1 + len(p.values) // _CHECKED_ROWS]
    if points.shape[1] == 1 or len(points) < max(FEWEST_ROWS, k + 2):
        return True

    def dimension(rows: np.ndarray) -> float:  # up to a factor (Levina and Bickel, 2004)
        distances = nearest(whiten(rows), k + 1, n_jobs=run.n_jobs)[0] + 1e-12
        return float(1 / np.log(distances[:, -1:] / distances).mean())

    gaussian = np.random.default_rng(0).standard_normal(points.shape)
    return dimension(points) > _FULL * dimension(gaussian)


def _classifiers(p: Sample, q: Sample, run: Run) -> dict[str, Candidate]:
    """Separate samples also differ in their conditions, and that ratio is divided out."""
    known = Bound(np.zeros(len(p.values)), 0.0)
    if p.given is not q.given and independent_columns(np.vstack([p.given, q.given])).size:
        known = max(learned_ratio(p.given, q.given, run.rng).values(), key=lambda b: b.value)
    joint = learned_ratio(np.hstack([p.values, p.given]), np.hstack([q.values, q.given]), run.rng)
    return {
        name: Candidate(
            bound.pointwise - known.pointwise,
            run.order,
            penalty=2 * _noise(p, q) + known.shortfall,
            shortfall=bound.shortfall - known.shortfall,
            learned=True,
        )
        for name, bound in joint.items()
        # At other orders the errors of a ratio can pass for divergence, but not at Shannon's.
        if not run.order or Bound(bound.pointwise - known.pointwise, 0.0).is_clear
    }


def twin_correction(
    p: Sample,
    q: Sample,
    seen: np.ndarray,
    estimate: Callable[[Sample, Sample], np.ndarray],
    run: Run,
) -> TwinCorrection:
    """Find what to add to `seen`, the pointwise values that `estimate` gave for p and q.

    A Gaussian's tails decide its divergence, so the correction fades out as the data's estimate
    departs from the twins'.
    """
    own, other = _LinearGaussian(p), _LinearGaussian(q)
    if not (own.usable and other.usable):
        return TwinCorrection()
    shifts = own.mean(p.given) - other.mean(p.given)
    by_row = gaussian_divergence(own.covariance, other.covariance, run.alpha, shifts)
    if np.isinf(by_row).any():
        return TwinCorrection()
    truth = float(average(by_row, run.order)) - run.alpha * (own.overfit + other.overfit)
    twins = (estimate(own.twin(run.rng), other.twin(run.rng)) for _ in range(n_twins(len(seen))))
    expected = np.mean([average(twin, run.order) for twin in twins])
    excess = float(average(seen, run.order) - expected)
    noise = _noise(p, q)
    likeness = math.exp(-((excess / (3 * noise + _TOLERANCE * abs(expected))) ** 4))
    return TwinCorrection(likeness * (truth - expected) - chance(excess, noise), likeness)


def size_bias(
    p: Sample, q: Sample, estimate: Callable[[Sample, Sample], np.ndarray], run: Run
) -> float:
    """Return what `estimate` gives when the pooled rows are dealt out again, and the truth is 0.

    The longer sample has the nearer neighbours, so the two densities are smoothed unequally. In
    many columns that passes for a divergence.
    """
    n, m = len(p.values), len(q.values)
    if n == m or p.values.shape[1] + p.given.shape[1] == 1:
        return 0.0
    values, given = np.vstack([p.values, q.values]), np.vstack([p.given, q.given])
    deals = (np.split(run.rng.permutation(n + m), [n]) for _ in range(n_twins(min(n, m))))
    nulls = (estimate(*(Sample(values[rows], given[rows]) for rows in deal)) for deal in deals)
    bias = float(np.mean([average(null, run.order) for null in nulls]))
    return bias - chance(bias, _noise(p, q))


def _noise(p: Sample, q: Sample) -> float:
    return _NULL_SPREAD * math.sqrt(1 / len(p.values) + 1 / len(q.values))


class _LinearGaussian:
    """A sample's values as a linear function of its condition, plus Gaussian noise."""

    def __init__(self, sample: Sample) -> None:
        n, dim = sample.values.shape
        design = np.c_[np.ones(n), sample.given]
        self.given, self.slopes = sample.given, np.linalg.lstsq(design, sample.values)[0]
        residual = sample.values - self.mean(sample.given)
        self.covariance = residual.T @ residual / n
        self.usable = (
            n > _ROWS_PER_COLUMN * (dim + len(design.T))
            and np.linalg.eigvalsh(self.covariance)[0] > 1e-10
        )
        self.overfit = (self.slopes.size + dim * (dim + 1) / 2) / (2 * n)

    def mean(self, given: np.ndarray) -> np.ndarray:
        return self.slopes[0] + given @ self.slopes[1:]

    def twin(self, rng: np.random.Generator) -> Sample:
        """Draw a sample with the same condition, whose fit is exactly this one."""
        draw = rng.standard_normal((len(self.given), len(self.covariance)))
        noise = whiten(residualise(draw, self.given)) @ np.linalg.cholesky(self.covariance).T
        return Sample(self.mean(self.given) + noise, self.given)
