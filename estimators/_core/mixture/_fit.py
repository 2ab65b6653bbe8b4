"""Pooled neighbourhoods: a Gaussian mixture for one block, with as many parts as the rows support.

Neighbour distances measure a density afresh at every row, which is mostly noise where it is smooth.
A part of a mixture pools the rows of one neighbourhood, whose size and shape follow the data.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..entropies import RESOLUTION, neighbour_entropy
from ..formulas import Array
from ._em import iterate, maximise

MAX_COMPONENTS = 48
N_CELLS = 1024
_SIZES = (2, 3, 4, 6, 9, 14, 21, 32, MAX_COMPONENTS)
_MOST_ROWS = 8192
_UNRESOLVED = 0.1  # nats


@dataclass(frozen=True, eq=False)
class GaussianMixture:
    """A fitted mixture, held as each part's sums of the `monomials`."""

    dim: int
    sums: np.ndarray
    likelihood: float

    @property
    def evidence(self) -> float:
        """The log-likelihood to expect on new rows, by Akaike's criterion."""
        return self.likelihood - self.sums.size

    @property
    def entropy(self) -> float:
        """The cross-entropy to expect on new rows."""
        return -self.evidence / self.sums[:, 0].sum()

    @property
    def negentropy(self) -> float:
        """How far that is below the entropy of a standard normal law."""
        return self.dim / 2 * (1 + np.log(2 * np.pi)) - self.entropy

    def terms(self) -> np.ndarray:
        """Coefficients of the `monomials` in each part's log density, and in one for outliers."""
        n = self.sums[:, 0].sum()
        wide = _sums(np.array([0.1]), np.zeros((1, self.dim)), 25 * np.eye(self.dim)[None])
        terms = np.vstack([maximise(self.sums, self.dim), maximise(n * wide, self.dim)])
        terms[-1, 0] += np.log(0.1 / n)
        return terms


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
    steps, gain = (150, max(0.02, 1e-5 * len(points))) if dim == 1 else (30, 0.5)
    sizes = [size for size in _SIZES if 2 * size * len(rows) <= len(points)]

    def fit(sums: np.ndarray) -> GaussianMixture:
        likelihood, sums = iterate(rows, counts, sums, dim, steps, gain)
        return GaussianMixture(dim, sums, likelihood)

    def climb(rungs: list[GaussianMixture], patience: int) -> list[GaussianMixture]:
        for size in sizes:
            if size > len(rungs[-1].sums) and best(rungs) in rungs[-patience:]:
                kinds = [(0.7, 0.2), (-0.7, 0.2), (0.1, 0.6)][: 3 if size <= 3 else 1]
                rungs.append(best([fit(_split(rungs[-1], size, *kind)) for kind in kinds]))
        return rungs

    if start:
        return climb([fit(rung.sums) for rung in start], 1)
    rungs = climb([fit((rows @ counts)[None])], 3 if dim == 1 else 2)
    # Splitting stalls on detail that no coarse mixture hints at, such as a spiral or a grid.
    if dim > 1 and sizes and best(rungs).entropy > neighbour_entropy(points, 3) + _UNRESOLVED:
        rungs += climb([fit(_cells(points, rows, sizes[-2:][0]))], 1)
    return rungs


def subsample(points: np.ndarray) -> np.ndarray:
    """Keep as many rows as a mixture of vectors is fitted to."""
    return points[:: -(-len(points) // _MOST_ROWS)]


def best(mixtures: list[GaussianMixture]) -> GaussianMixture:
    """The mixture that should predict new rows best."""
    return max(mixtures, key=lambda mixture: mixture.evidence)


def tabulate(rungs: list[GaussianMixture]) -> np.ndarray:
    """Average scalar mixtures by their evidence into minus a log density at each cell's centre."""
    evidence = np.array([rung.evidence for rung in rungs])
    weights = np.exp((evidence - evidence.max()) / 2)
    table = np.zeros(N_CELLS)
    for rung, weight in zip(rungs, weights / weights.sum(), strict=True):
        if weight > 1e-3:
            logs = rung.terms() @ _centres()
            top = logs.max(axis=0)
            table -= weight * (top + np.log(np.exp(logs - top).sum(axis=0)))
    return table


@cache
def _centres() -> np.ndarray:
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
    """Split the largest parts along their longest axes, into halves of unequal spread."""
    d, (i, j) = mixture.dim, np.tril_indices(mixture.dim)
    weights = mixture.sums[:, 0] + 1e-9
    moments = mixture.sums / weights[:, None]
    means = moments[:, 1 : d + 1]
    spreads = np.empty((len(weights), d, d))
    spreads[:, i, j] = spreads[:, j, i] = moments[:, d + 1 :] - means[:, i] * means[:, j]
    # White rows have no longest axis. A slight stretch chooses one, or rounding errors would.
    lean = np.sqrt(np.arange(1, d + 1) / d**2)
    stretch = np.eye(d) + 1e-5 * np.outer(lean, lean)
    variances, axes = np.linalg.eigh(stretch @ spreads @ stretch)
    longest = axes[:, :, -1] * np.where(axes[:, :, -1] @ lean < 0, -1, 1)[:, None]
    lengths = np.sqrt(np.maximum(variances[:, -1], 0))
    chosen, kept = np.split(np.argsort(-weights * lengths), [size - len(weights)])
    shifts = apart * lengths[chosen, None] * longest[chosen]
    rest = spreads[chosen] - shifts[:, :, None] * shifts[:, None]
    halves = [
        _sums(weights[chosen] / 2, means[chosen] + side * shifts, rest * (1 + side * unequal))
        for side in (1, -1)
    ]
    return np.vstack([mixture.sums[kept], *halves])


def _sums(weights: np.ndarray, means: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    i, j = np.tril_indices(means.shape[1])
    second = spreads[:, i, j] + means[:, i] * means[:, j]
    return weights[:, None] * np.column_stack([np.ones(len(weights)), means, second])
