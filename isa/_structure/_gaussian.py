"""Tell which blocks look Gaussian, whatever estimator drives the descent."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtr, xlogy

from estimators import KNN
from estimators._core.gaussian import gaussian_entropy
from estimators._core.whitening import unit_variance

from .._data._batches import Batch, Batches
from .._data._rows import at_most, most_rows, sample_rows
from .._ica._pursuit import departure, noise_level
from .._time._spectra import distant_rows, same_spectrum
from ._links import Components

# What a search for structure gains in log-likelihood, in each dimension of simulated Gaussian data:
# up to this much anyway, and this much more for each Gaussian dimension in which it can turn.
_CHANCE_GAIN, _GAIN_PER_DIMENSION = 6, 1.15
_N_CELLS = 32  # chance gains half as much in log-likelihood, give or take 4


def telling_sample(batches: Batches, sample: Batch, matrix: np.ndarray) -> Batch:
    """Return the `sample`, or a larger one if a component of `matrix` looks Gaussian in it."""
    many = min(batches.n_rows, most_rows(len(matrix)))
    if sample.timing is not None or len(sample.rows) >= many:
        return sample
    least = min(map(_histogram_gain, sample.mapped(matrix).rows.T))
    return sample if least > 2 * _chance_gain(len(matrix)) else batches.sample(many)


def gaussian_remainders(
    components: Components, groups: Sequence[Sequence[int]]
) -> list[np.ndarray]:
    """Return the sets of columns that nothing tells apart: Gaussian groups with one spectrum.

    A group that is alone with its spectrum is a source like any other, unless that is white.
    """
    gaussian = list(compress(groups, gaussian_groups(components.residuals, groups)))
    if components.temporal:
        gaussian = [
            group for group in gaussian if _gaussian_unfiltered(components.values[:, group])
        ]
    if not gaussian or not components.temporal:
        return [np.hstack(gaussian)] if gaussian else []
    alike = same_spectrum(components.values)
    candidates = [*gaussian, [-1]]  # and white noise
    linked = [[alike[np.ix_(a, b)].any() for a in candidates] for b in candidates]
    n_sets, labels = connected_components(np.array(linked))
    shared = [label for label in range(n_sets) if np.sum(labels == label) > 1]
    return [np.hstack(list(compress(gaussian, labels == label))) for label in shared]


def gaussian_groups(
    y: np.ndarray, groups: Sequence[Sequence[int]], margin: float = 1
) -> np.ndarray:
    """Tell which groups of columns are no more unusual than a search can make Gaussian data look.

    The Gaussian dimensions are counted downwards, from all the columns.
    """
    sizes = np.array([len(group) for group in groups])
    highest = margin * _chance_gain(y.shape[1])
    gains = np.array([_gain(y[:, group], y.shape[1], highest) for group in groups]) / sizes
    gaussian = np.ones(len(groups), bool)
    for _ in groups:
        gaussian = gains < margin * _chance_gain(sizes[gaussian].sum())
    return gaussian


def _chance_gain(n_gaussian: int) -> float:
    return _CHANCE_GAIN + _GAIN_PER_DIMENSION * n_gaussian


def _gaussian_unfiltered(y: np.ndarray) -> bool:
    """A filter can blur a shape that is plain without it."""
    return bool(gaussian_groups(distant_rows(y), [range(y.shape[1])], margin=2)[0])


def _histogram_gain(column: np.ndarray) -> float:
    """What a histogram of equally likely cells gains over a Gaussian: a quick lower bound."""
    cells = (_N_CELLS * ndtr(unit_variance(column))).astype(int).clip(max=_N_CELLS - 1)
    counts = np.bincount(cells)
    return float(xlogy(counts, counts * _N_CELLS / len(column)).sum()) - _N_CELLS


def _gain(points: np.ndarray, n_components: int, enough: float) -> float:
    """The log-likelihood gained over a Gaussian, unless that is plainly `enough` a column."""
    if np.mean(list(map(_histogram_gain, points.T))) > enough:
        return np.inf
    points = at_most(points, sample_rows(n_components))
    limit = 2 * noise_level(len(points), n_components)
    if any(departure(column) > limit for column in points.T):
        return np.inf
    covariance, blend = np.atleast_2d(np.cov(points.T, bias=True)), KNN().blended()
    highest = gaussian_entropy(points.shape[1]) + np.linalg.slogdet(covariance)[1] / 2
    return float(len(points) * (highest - blend.score(blend.init(points), points)))
