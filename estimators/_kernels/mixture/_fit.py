"""Fit Gaussian mixtures of increasing order by EM, splitting components to start each one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..._core.formulas import Array
from ..compile import kernel
from ..entropies import RESOLUTION, least_gap, neighbour_entropy
from ._em import iterate, maximise, tiled
from ._scales import scale_mixture

MAX_COMPONENTS = 48
N_CELLS = 1024  # of the histogram to which a scalar's mixture is fitted
_SIZES = (2, 3, 4, 6, 9, 14, 21, 32, MAX_COMPONENTS)  # each is about half as large again
EM_STEPS = 30  # at each order of a mixture of vectors
_MOST_ROWS = 8192
_ROWS_PER_PARAMETER = 2
# A tenth of a row's weight, five times as wide as the data, keeps an outlier's density finite.
_OUTLIER_WEIGHT, _OUTLIER_VARIANCE = 0.1, 25
# Ways to split a component: (the halves' shift in standard deviations, their change of variance).
# The first two find skew or two modes, and the last heavy tails. Large mixtures try only the first.
_SPLITS = ((0.7, 0.2), (-0.7, 0.2), (0.1, 0.6))
_LARGEST_TRYING_ALL = 3
_WORTH_A_SHAPE = 1.1  # times a spherical mixture's negentropy; less does not repay a larger fit
_SPARSE = 0.02  # nats of negentropy, which chance does not give a Gaussian block
_lower_triangle = cache(np.tril_indices)


@dataclass(frozen=True, eq=False)
class GaussianMixture:
    """A fitted mixture, held as each component's sums of the `monomials`."""

    dim: int
    sums: np.ndarray
    likelihood: float
    spherical: bool = False  # whether each component has only a weight and one variance

    @property
    def evidence(self) -> float:
        """The log-likelihood to expect on new rows, by Akaike's criterion."""
        # A spherical mixture still rests on one mean and covariance, which made the rows white.
        n_components, n_monomials = self.sums.shape
        n_parameters = n_monomials + 2 * (n_components - 1) if self.spherical else self.sums.size
        return self.likelihood - n_parameters

    @property
    def entropy(self) -> float:
        """The cross-entropy to expect on new rows."""
        return -self.evidence / self.sums[:, 0].sum()

    @property
    def negentropy(self) -> float:
        """How far that is below the entropy of a standard normal law."""
        return self.dim / 2 * (1 + np.log(2 * np.pi)) - self.entropy

    def moments(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each component's number of rows, mean and covariance."""
        d, (i, j) = self.dim, _lower_triangle(self.dim)
        weights = self.sums[:, 0] + 1e-9
        moments = self.sums / weights[:, None]
        means = moments[:, 1 : d + 1]
        covariances = np.empty((len(weights), d, d))
        covariances[:, i, j] = covariances[:, j, i] = (
            moments[:, d + 1 :] - means[:, i] * means[:, j]
        )
        return weights, means, covariances

    def terms(self) -> np.ndarray:
        """Coefficients of the `monomials` in the log density of each component, and of outliers."""
        terms = np.vstack([maximise(self.sums, self.dim), outlier_terms(self.dim)])
        terms[-1, 0] -= np.log(self.sums[:, 0].sum())
        return terms


@cache
def outlier_terms(dim: int) -> np.ndarray:
    """The `terms` of the wide component that takes outliers, with its weight counted in rows."""
    i, j = _lower_triangle(dim)
    constant = np.log(_OUTLIER_WEIGHT) - dim / 2 * np.log(2 * np.pi * _OUTLIER_VARIANCE)
    return np.r_[constant, np.zeros(dim), (i == j) / (-2 * _OUTLIER_VARIANCE)][None]


def monomials(points: Array) -> Array:
    """Return 1, each coordinate and each product of two, as rows: shape (n_monomials, n)."""
    xp = points.__array_namespace__()
    columns = list(points.T)
    products = [a * b for i, a in enumerate(columns) for b in columns[: i + 1]]
    return xp.stack([xp.ones_like(columns[0]), *columns, *products])


def position(values: Array) -> Array:
    """Map the line onto 0 to `N_CELLS`, most finely where standardised values are common."""
    return N_CELLS / 2 * (1 + values / (1 + abs(values)))


def fit_mixtures(
    points: np.ndarray, start: Sequence[GaussianMixture] = ()
) -> list[GaussianMixture]:
    """Fit ever larger mixtures to standardised rows, from `start`, until they stop gaining."""
    dim = points.shape[1]
    points = points if dim == 1 else subsample(points)
    rows, counts = _summarise(points)
    # A scalar's steps cost only a pass over the histogram, so it can afford to converge fully.
    steps, gain = (150, max(0.02, 1e-5 * len(points))) if dim == 1 else (EM_STEPS, 0.5)
    sizes, tiles = supported_sizes(len(points), dim), (tiled(rows), tiled(counts[None]))

    def fit(sums: np.ndarray) -> GaussianMixture:
        likelihood, sums = iterate(*tiles, sums, dim, steps, gain)
        return GaussianMixture(dim, sums, likelihood)

    def grow(mixtures: list[GaussianMixture], patience: int, most: int = MAX_COMPONENTS) -> None:
        for size in sizes:
            if len(mixtures[-1].sums) < size <= most and best(mixtures) in mixtures[-patience:]:
                splits = _SPLITS if size <= _LARGEST_TRYING_ALL else _SPLITS[:1]
                mixtures.append(best([fit(_split(mixtures[-1], size, *split)) for split in splits]))

    mixtures = [fit(mixture.sums) for mixture in start] or [fit((rows @ counts)[None])]
    if dim == 1:
        grow(mixtures, 1 if start else 3)
        return mixtures
    if not start:
        grow(mixtures, 1, most=2)
    # Sparse features that share a scale need many components, but few parameters.
    spherical = _spherical(points)
    if not start and spherical.evidence > best(mixtures).evidence:
        mixtures = [fit(spherical.sums)]
    if spherical.negentropy > max(best(mixtures).negentropy / _WORTH_A_SHAPE, _SPARSE):
        return [spherical]
    grow(mixtures, 1 if start else 2)
    if start or not sizes:
        return mixtures
    # Splitting stalls on detail that no coarse mixture hints at, such as a spiral or a grid.
    if best(mixtures).entropy > neighbour_entropy(points, 3) + least_gap(dim):
        fine = [fit(_cells(points, rows, sizes[-2:][0]))]
        grow(fine, 1)
        mixtures += fine
    return mixtures


def _spherical(points: np.ndarray) -> GaussianMixture:
    """Fit a scale mixture of concentric, round Gaussians, from a histogram of the radii alone."""
    dim, squared = points.shape[1], np.einsum("ij,ij->i", points, points)
    likelihood, weights, variances = scale_mixture(squared, dim)
    covariances = variances[:, None, None] * np.eye(dim)
    sums = _sums(weights, np.zeros((len(weights), dim)), covariances)
    return GaussianMixture(dim, sums, likelihood, spherical=True)


def supported_sizes(n: int, dim: int) -> list[int]:
    """The numbers of components, above one, that are tried for n rows."""
    n_parameters = (dim + 1) * (dim + 2) // 2
    return [size for size in _SIZES if _ROWS_PER_PARAMETER * size * n_parameters <= n]


def subsample(points: np.ndarray) -> np.ndarray:
    """Keep as many rows as a mixture of vectors is fitted to."""
    return points[:: -(-len(points) // _MOST_ROWS)]


def best(mixtures: list[GaussianMixture]) -> GaussianMixture:
    """The mixture that should predict new rows best."""
    return max(mixtures, key=lambda mixture: mixture.evidence)


def tabulate(mixtures: list[GaussianMixture]) -> np.ndarray:
    """Average scalar mixtures by their evidence into minus a log density at each cell's centre."""
    evidence = np.array([mixture.evidence for mixture in mixtures])
    weights = np.exp((evidence - evidence.max()) / 2)
    table = np.zeros(N_CELLS)
    for mixture, weight in zip(mixtures, weights / weights.sum(), strict=True):
        if weight > 1e-3:
            logs = mixture.terms() @ cell_centres()
            top = logs.max(axis=0)
            table -= weight * (top + np.log(np.exp(logs - top).sum(axis=0)))
    return table


@cache
def cell_centres() -> np.ndarray:
    """The `monomials` at the centre of each of a scalar's cells."""
    squashed = (2 * np.arange(N_CELLS) + 1) / N_CELLS - 1
    return monomials((squashed / (1 - abs(squashed)))[:, None])


def _summarise(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return monomials and their counts: of each occupied cell for a scalar, else of some rows."""
    if points.shape[1] > 1:
        rows = monomials(points)
        return rows, np.ones(rows.shape[1])
    cells = position(points[:, 0]).astype(int)
    totals = np.array([np.bincount(cells, row) for row in monomials(points)])
    totals = totals[:, totals[0] > 0]
    return np.ascontiguousarray(totals / totals[0]), totals[0].copy()


def _cells(points: np.ndarray, rows: np.ndarray, size: int) -> np.ndarray:
    """Start from the cells of `size` centres, drawn far apart as in k-means++."""
    rng = np.random.default_rng(0)
    closest, labels = np.full(len(points), 1e3), np.zeros(len(points), int)
    for label in range(size):
        squared = np.sum((points - rng.choice(points, p=closest / closest.sum())) ** 2, axis=1)
        labels[squared < closest] = label
        closest = np.minimum(closest, squared + RESOLUTION)
    return np.column_stack([np.bincount(labels, row, size) for row in rows])


def _split(mixture: GaussianMixture, size: int, apart: float, unequal: float) -> np.ndarray:
    """Split the largest components along their longest axes, into halves of unequal variance."""
    if (d := mixture.dim) == 1:
        return _split_scalars(mixture.sums, size, apart, unequal)
    weights, means, covariances = mixture.moments()
    # White rows have no longest axis. A slight stretch chooses one, or rounding errors would.
    lean = np.sqrt(np.arange(1, d + 1) / d**2)
    stretch = np.eye(d) + 1e-5 * np.outer(lean, lean)
    variances, axes = np.linalg.eigh(stretch @ covariances @ stretch)
    longest = axes[:, :, -1] * np.where(axes[:, :, -1] @ lean < 0, -1, 1)[:, None]
    lengths = np.sqrt(np.maximum(variances[:, -1], 0))
    chosen, kept = np.split(np.argsort(-weights * lengths), [size - len(weights)])
    shifts = apart * lengths[chosen, None] * longest[chosen]
    rest = covariances[chosen] - shifts[:, :, None] * shifts[:, None]
    halves = [
        _sums(weights[chosen] / 2, means[chosen] + side * shifts, rest * (1 + side * unequal))
        for side in (1, -1)
    ]
    return np.vstack([mixture.sums[kept], *halves])


@kernel
def _split_scalars(sums: np.ndarray, size: int, apart: float, unequal: float) -> np.ndarray:
    """The same, compiled: a scalar's EM is so quick that NumPy's overheads would outweigh it."""
    m, split = len(sums), np.empty((size, 3))
    sizes = np.empty(m)  # each component's weight times its standard deviation
    for c in range(m):
        sizes[c] = np.sqrt(max(sums[c, 0] * sums[c, 2] - sums[c, 1] ** 2, 0.0))
        for j in range(3):
            split[c, j] = sums[c, j]
    for new in range(m, size):
        c = int(np.argmax(sizes))
        weight = sums[c, 0] + 1e-9
        mean, deviation, sizes[c] = sums[c, 1] / weight, sizes[c] / weight, -1.0
        for row, side in ((c, 1), (new, -1)):
            centre = mean + side * apart * deviation
            variance = deviation**2 * (1 - apart**2) * (1 + side * unequal)
            split[row, 0], split[row, 1] = weight / 2, weight / 2 * centre
            split[row, 2] = weight / 2 * (variance + centre**2)
    return split


def _sums(weights: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    i, j = _lower_triangle(means.shape[1])
    second = covariances[:, i, j] + means[:, i] * means[:, j]
    return weights[:, None] * np.column_stack([np.ones(len(weights)), means, second])
