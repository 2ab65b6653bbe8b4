"""The densities from which twins are drawn: Student-t copulas and Gaussian mixtures."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtrit

from ..._core.formulas import average
from ..._core.mixture import fit_mixtures, supported_sizes
from ..._core.whitening import inverse_root

_DEGREES = (40, 20, 12, 8, 5, 3.5, 2.5, 1.8, 1.3, 1, 0.7)
_RIDGE = 1e-12  # keeps a shape of unit scale positive definite
_EVIDENCE = 6  # the gain in log likelihood that tails need; chance gives it once in 2000 samples


@dataclass(frozen=True)
class Model:
    """A mixture of Student-t densities, which are Gaussian at infinite degrees of freedom."""

    weights: np.ndarray  # (n_components,)
    centres: np.ndarray  # (n_components, dim)
    shapes: np.ndarray  # (n_components, dim, dim)
    dof: float = math.inf

    @property
    def n_components(self) -> int:
        return len(self.weights)

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        points = rng.standard_normal((n, self.centres.shape[1]))
        if self.dof < math.inf:
            points /= np.sqrt(rng.chisquare(self.dof, (n, 1)) / self.dof)
        parts = np.split(points, np.rint(n * self.weights.cumsum()[:-1]).astype(int))
        factors = np.linalg.cholesky(self.shapes)
        return np.vstack(
            [c + p @ f.T for c, p, f in zip(self.centres, parts, factors, strict=True)]
        )

    def log_density(self, points: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
        """Return the log density at each point, in the margin of `columns` if they are given."""
        model = self
        if columns is not None:
            shapes = self.shapes[:, columns[:, None], columns]
            model = Model(self.weights, self.centres[:, columns], shapes, self.dof)
            points = points[:, columns]
        return average(model.log_terms(points).T, 1) + math.log(self.n_components)

    def log_terms(self, points: np.ndarray) -> np.ndarray:
        """Return each component's weighted log density, as (n_components, n_points)."""
        dim, dof = points.shape[1], self.dof
        scale = np.log(self.weights) - np.linalg.slogdet(self.shapes)[1] / 2
        if dof == math.inf:
            return (scale - dim / 2 * math.log(2 * math.pi))[:, None] - self.distances(points) / 2
        scale += math.lgamma((dof + dim) / 2) - math.lgamma(dof / 2)
        scale -= dim / 2 * math.log(dof * math.pi)
        return scale[:, None] - (dof + dim) / 2 * np.log1p(self.distances(points) / dof)

    def distances(self, points: np.ndarray) -> np.ndarray:
        """Return the squared Mahalanobis distances from each component's centre."""
        inverses = np.linalg.inv(np.linalg.cholesky(self.shapes))
        parts = (w @ (points - c).T for w, c in zip(inverses, self.centres, strict=True))
        return np.array([np.einsum("in,in->n", part, part) for part in parts])


def fit_student(scores: np.ndarray) -> Model | None:
    """Fit a t copula to normal scores, unless the Gaussian copula does about as well.

    The model describes ``student_scores(scores, model.dof)``.
    """
    best, best_fit = None, _fit_copula(scores, math.inf)[1] + _EVIDENCE
    last_fit = -math.inf
    for dof in _DEGREES:
        model, fit = _fit_copula(student_scores(scores, dof), dof)
        if fit < last_fit:
            break
        last_fit = fit
        if fit > best_fit:
            best, best_fit = model, fit
    return best


def student_scores(scores: np.ndarray, dof: float) -> np.ndarray:
    """Map normal quantiles to those of a Student-t, through a table because that is slow."""
    knots = np.linspace(0, 6, 121)
    table = np.arcsinh(-stdtrit(dof, ndtr(-knots)))
    return np.sign(scores) * np.sinh(np.interp(np.abs(scores), knots, table))


def _fit_copula(points: np.ndarray, dof: float) -> tuple[Model, float]:
    dim = points.shape[1]
    weights = 1 / np.mean(1 + points**2 / dof, axis=1)
    for _ in range(1 if dof == math.inf else 6):
        shape = (points.T * weights) @ points / weights.sum()
        model = Model(np.ones(1), np.zeros((1, dim)), shape[None] + _RIDGE * np.eye(dim), dof)
        weights = 1 / (1 + model.distances(points)[0] / dof)
    margin = Model(np.ones(1), np.zeros((1, 1)), np.ones((1, 1, 1)), dof)
    return model, model.log_density(points).sum() - margin.log_terms(points.reshape(-1, 1)).sum()


def fit_mixture(points: np.ndarray) -> Model:
    """Fit Gaussian mixtures to the whitened points, and choose one by BIC."""
    n, dim = points.shape
    centre, covariance = points.mean(axis=0), np.cov(points.T, bias=True)
    if not supported_sizes(n, dim):
        return Model(np.ones(1), centre[None], covariance[None])
    whitening = inverse_root(covariance)
    mixtures = fit_mixtures((points - centre) @ whitening)
    chosen = max(mixtures, key=lambda m: m.likelihood - m.sums.size * math.log(n) / 2)
    sizes, means, shapes = chosen.moments()
    sizes, means, shapes = (field[sizes > dim + 1] for field in (sizes, means, shapes))
    # One row's worth of the pooled shape keeps a small component from collapsing.
    pooled = np.average(shapes, axis=0, weights=sizes) + _RIDGE * np.eye(dim)
    shapes += (pooled - shapes) / (sizes + 1)[:, None, None]
    root = np.linalg.inv(whitening)
    return Model(sizes / sizes.sum(), centre + means @ root, root @ shapes @ root)
