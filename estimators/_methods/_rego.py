"""REGO and the graph entropy, which measure a sample by the length of a graph through it."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from typing import Literal, get_args

import numpy as np

from .._core.data import check_apart, dither, ranks
from .._core.formulas import average, log_ball, log_moment
from .._core.run import Run
from .._core.warnings import warn_ignored
from .._core.whitening import whiten_space
from .._kernels.graphs import GRAPHS, Graph, edges
from .._objectives import RankObjective
from ._settings import NeighbourEstimator

Calibration = Literal["edge", "null", "limit"]
_SIMULATED_ROWS = 10_000  # in all the null samples together: their mean is good to 0.01 nats


@dataclass(frozen=True)
class REGO(NeighbourEstimator, RankObjective):
    """Rank-based Euclidean graph optimisation (Póczos, Kirshner and Szepesvári, 2010).

    With L the sum of ``length ** (d * (1 - alpha))`` over the edges of a graph through n points
    in d dimensions, the entropy is ``log(L / (beta * n ** alpha)) / (1 - alpha)``. Total
    correlation is minus the entropy of the ranks, so no single row can move it far. Consistency
    is proved for d >= 3 and 1/2 < alpha < 1. `entropy` applies the graph to unranked data.

    Parameters
    ----------
    graph : {"knn", "mst", "matching", "tsp"}
        Edges to the k nearest neighbours, the minimum spanning tree, the minimal matching or the
        shortest tour. The last two come from heuristic solvers. All take 0 < alpha < 1, and
        "knn" also takes the limit alpha = 1.
    k : int
        The number of neighbours in the "knn" graph.
    alpha : float, optional
        The order to use when the call gives none, and the order of the `isa.ISA` objective.
    calibration : {"edge", "null", "limit"}
        How total correlation is scaled. "limit" uses the constant beta, as published, and is
        far too low in many dimensions. "null" compares L with that of shuffled ranks, which is
        exact for independent columns and too high otherwise. "edge" also measures each edge by
        the part of its box that lies inside the unit cube, which removes most of that excess.
    prepare : bool
        Whether `entropy` whitens first, and spreads rounded values over their cells.
    """

    graph: Graph = "knn"
    _: KW_ONLY
    k: int = 3
    alpha: float | None = None
    calibration: Calibration = "edge"
    prepare: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, valid in (("graph", GRAPHS), ("calibration", get_args(Calibration))):
            if (value := getattr(self, name)) not in valid:
                raise ValueError(f"{name}={value!r} is unknown. Choose from {', '.join(valid)}.")

    def log_density(self, x: np.ndarray, run: Run) -> float:
        self._check_settings(run.alpha)
        if self.calibration == "null":
            warn_ignored("calibration='null'", "it applies to ranks, and an entropy takes none")
        if x.shape[1] == 1 and self.graph != "knn":
            raise ValueError(f"graph={self.graph!r} needs two columns or more. Use graph='knn'.")
        shrinkage = 0.0
        if self.prepare:
            x, shrinkage = whiten_space(dither(x, run.rng))
        sizes = _edge_sizes(x, self.graph, self.k, run.alpha, clipped=False, n_jobs=run.n_jobs)
        limit = _limit(self.graph, self.k, run.alpha, x.shape[1])
        return float(average(limit - sizes - shrinkage, run.order))

    def total_correlation(self, x: np.ndarray, run: Run) -> float:
        self._check_settings(run.alpha)
        settings, clipped = (self.graph, self.k, run.alpha), self.calibration == "edge"
        cube = (ranks(x, run.rng) + 0.5) / len(x)
        sizes = _edge_sizes(cube, *settings, clipped=clipped, n_jobs=run.n_jobs)
        if self.calibration == "limit":
            return float(average(_limit(*settings, x.shape[1]) - sizes, run.order))
        return float(average(_null(*settings, x.shape, clipped) - sizes, run.order))

    def information(self, blocks: Sequence[np.ndarray], given: np.ndarray, run: Run) -> float:
        vectors = [block for block in blocks if block.shape[1] > 1]
        if given.shape[1] or (vectors and run.alpha != 1):
            raise ValueError(
                "REGO takes no condition, and takes vector variables only at alpha=1, where their "
                "information is a difference of total correlations. Use KSG or KNN."
            )
        inside = sum(self.total_correlation(block, run) for block in vectors)
        return self.total_correlation(np.hstack(blocks), run) - inside

    def _check_settings(self, alpha: float) -> None:
        if self.graph != "knn" and self.k != REGO.k:
            warn_ignored(f"k={self.k}", f"graph={self.graph!r} has no neighbours to count")
        if alpha > 1 or (alpha == 1 and self.graph != "knn"):
            raise ValueError(
                f"REGO needs 0 < alpha < 1, or alpha=1 with graph='knn', got alpha={alpha:g} and "
                f"graph={self.graph!r}. Choose such an alpha, or use KSG or KNN."
            )


def _edge_sizes(
    points: np.ndarray, graph: Graph, k: int, alpha: float, *, clipped: bool, n_jobs: int | None
) -> np.ndarray:
    """Return log(n * length ** d) for each edge."""
    n, dim = points.shape
    pairs = edges(points, graph, k=k, power=dim * (1 - alpha), n_jobs=n_jobs)
    start, end = points[pairs.T]
    lengths = np.linalg.norm(start - end, axis=1)
    check_apart(lengths, k)
    if not clipped:
        return math.log(n) + dim * np.log(lengths)
    # A box with the volume of the edge's ball, at either end unless the edge has a direction.
    half_width = lengths * math.exp(log_ball(dim) / dim) / 2
    centres = [start] if graph == "knn" else [start, end]
    return math.log(n) + np.mean([_clipped_log_volume(c, half_width) for c in centres], axis=0)


def _clipped_log_volume(centres: np.ndarray, half_widths: np.ndarray) -> np.ndarray:
    """Return the log volume of the part of each box that lies inside the unit cube."""
    reach = half_widths[:, None]
    return np.log(np.minimum(centres + reach, 1) - np.maximum(centres - reach, 0)).sum(axis=1)


@lru_cache
def _null(graph: Graph, k: int, alpha: float, shape: tuple[int, int], clipped: bool) -> float:
    """Simulate the average edge size on the ranks of independent columns."""
    rng, n = np.random.default_rng(1), shape[0]
    cubes = ((ranks(rng.random(shape), rng) + 0.5) / n for _ in range(_repetitions(n)))
    sizes = [_edge_sizes(u, graph, k, alpha, clipped=clipped, n_jobs=None) for u in cubes]
    return float(average(np.concatenate(sizes), 1 - alpha))


@lru_cache
def _limit(graph: Graph, k: int, alpha: float, dim: int, n: int = 2000) -> float:
    """Return the average edge size at unit density: log(beta / edges a point) / (1 - alpha)."""
    if graph == "knn":
        sizes = log_moment(np.arange(1, k + 1), alpha - 1)
        return float(average(sizes, 1 - alpha)) - log_ball(dim)
    # Simulated on a sphere, which has no faces to lengthen edges. Measuring the graph against the
    # neighbour graph, whose constant is known, cancels the curvature and most of the noise.
    clouds = np.random.default_rng(1).standard_normal((_repetitions(n), n, dim + 1))
    clouds /= np.linalg.norm(clouds, axis=2, keepdims=True)

    def size(kind: Graph) -> float:
        pairs = ((u, edges(u, kind, k=2, power=dim * (1 - alpha))) for u in clouds)
        lengths = [np.linalg.norm(u[ends[:, 0]] - u[ends[:, 1]], axis=1) for u, ends in pairs]
        return float(average(dim * np.log(np.concatenate(lengths)), 1 - alpha))

    return size(graph) - size("knn") + _limit("knn", 2, alpha, dim)


def _repetitions(n: int) -> int:
    return min(math.ceil(_SIMULATED_ROWS / n), 50)
