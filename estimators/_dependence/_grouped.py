"""Reduce grouped rows to independent ones: means between groups, contrasts within, or subsamples.

Functions of the rows are averaged, and never taken of the averages. So what a group gives has the
same expectation whatever its size, and a regression on such functions holds at either level.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from .._core.data import Groups, grid_scores
from .._kernels.neighbours import nearest
from ._smooth import Truncation

FEWEST_GROUPS = 20  # for one row of each to give a neighbour estimate
_FEWEST_UNITS = 5  # at a level: they have 120 orders, so that a test can reach 5%
_SUSPECTED_MEMORY = 0.1  # a lax level: needless care costs little, and missed memory much
_NEIGHBOURS = 5  # as the default estimator takes
# The excess share of a row's neighbours that may be of its own group: about a bias, in nats.
_TOLERABLE_EXCESS = 0.03
_MOST_DRAWS, _ENOUGH_ROWS = 16, 8000  # beyond which the groups' own noise is the greater part


@dataclass(frozen=True)
class Between:
    """One unit for each group: its mean, scaled by `weights` to about one variance."""

    groups: Groups
    weights: np.ndarray

    @classmethod
    def of(cls, groups: Groups, function: np.ndarray) -> "Between":
        shared = groups.correlation(function)
        weights = (shared + (1 - shared) / groups.sizes) ** -0.5
        return cls(groups, weights / np.sqrt(np.mean(weights**2)))

    def __call__(self, functions: np.ndarray) -> np.ndarray:
        means = self.groups.means(functions)
        return self.weights * (means - np.mean(means * self.weights**2, axis=1, keepdims=True))

    def expand(self, functions: np.ndarray) -> np.ndarray:
        return functions

    def variances(self, units: np.ndarray) -> np.ndarray:
        """Fit each unit's variance from its group's size."""
        basis = self.weights[:, None] ** 2 / self.groups.sizes[:, None] ** [0, 1]
        fitted = (basis @ np.linalg.lstsq(basis, units.T**2)[0]).T
        return np.maximum(fitted, 0)

    def truncations(self, cuts: Sequence[Truncation], given: bool) -> Sequence[Truncation]:
        return cuts


@dataclass(frozen=True)
class Within:
    """One unit for each contrast in a group, scaled by `weights` if the rows have memory."""

    groups: Groups
    weights: np.ndarray | None = None

    @classmethod
    def of(cls, groups: Groups, function: np.ndarray) -> "Within":
        if not has_memory_within(groups, function[None]):
            return cls(groups)
        power, octaves = (
            groups.contrasts(function[None])[0] ** 2,
            np.log2(groups.orders).astype(int),
        )
        spectrum = (np.bincount(octaves, power) / np.bincount(octaves))[octaves]
        weights = np.maximum(spectrum, np.median(spectrum)) ** -0.5
        return cls(groups, weights / weights.max())

    def __call__(self, functions: np.ndarray) -> np.ndarray:
        contrasts = self.groups.contrasts(functions)
        return contrasts if self.weights is None else self.weights * contrasts

    def at_rows(self, units: np.ndarray) -> np.ndarray:
        """Return the centred function that gives these units."""
        return self.groups.from_contrasts(units if self.weights is None else units / self.weights)

    def expand(self, functions: np.ndarray) -> np.ndarray:
        """Add the squared deviation from the group's mean, which no function of a row can give."""
        return np.insert(functions, 1, self.groups.centred(functions[0]) ** 2, axis=0)

    def variances(self, units: np.ndarray) -> np.ndarray:
        return units**2

    def truncations(self, cuts: Sequence[Truncation], given: bool) -> Sequence[Truncation]:
        """With memory, or `given` a condition, never pair two curved functions.

        Any two trends are widest at their ends, and no regression on single rows removes a
        condition's effect on a squared deviation.
        """
        if self.weights is None and not given:
            return cuts
        return [Truncation(*((1, b) if a <= b else (a, 1)), share) for a, b, share in cuts]


Level = Between | Within


def levels_of(groups: Groups, function: np.ndarray) -> list[Level]:
    """List the levels that have enough units for a test, with weights that suit `function`."""
    units = {Between: len(groups), Within: len(groups.codes) - len(groups)}
    fewest = min(_FEWEST_UNITS, max(units.values()))
    return [kind.of(groups, function) for kind in (Between, Within) if units[kind] >= fewest]


def has_memory_within(groups: Groups, functions: np.ndarray) -> bool:
    """Whether, in some function, a row may resemble the next of its group more than the others."""
    scores = list(map(groups.memory_score, functions))
    return bool(max(scores) > -ndtri(_SUSPECTED_MEMORY / len(scores)))


def independent_rows(
    points: np.ndarray, groups: Groups, rng: np.random.Generator, *, few: bool
) -> list[np.ndarray]:
    """Draw subsamples in which hardly any row has its neighbours in its own group.

    With one row of each group this is within-cluster resampling (Hoffman et al., 2001), and more
    are taken where the groups matter less. With `few` groups it is all the rows, or no subsample.
    """
    scores, n = grid_scores(points, rng), len(points)
    if few:
        return [np.arange(n)] if _excess(scores, groups.codes) <= _TOLERABLE_EXCESS else []
    most = 1
    while most < groups.sizes.max():
        draws = _draws(groups, 2 * most, rng)
        if np.mean([_excess(scores[r], groups.codes[r]) for r in draws]) > _TOLERABLE_EXCESS:
            break
        most *= 2
    return _draws(groups, most, rng)


def _draws(groups: Groups, most: int, rng: np.random.Generator) -> list[np.ndarray]:
    size = np.minimum(groups.sizes, most).sum()
    count = min(-(-min(len(groups.codes), _ENOUGH_ROWS) // size), _MOST_DRAWS)
    return [groups.draw(most, rng) for _ in range(count)]


def _excess(points: np.ndarray, codes: np.ndarray) -> float:
    """The share of neighbours that are of a row's own group, less what chance would give."""
    neighbours = nearest(points, min(_NEIGHBOURS, len(points) - 1), n_jobs=1)[1]
    chance = np.mean(np.bincount(codes)[codes] - 1) / (len(codes) - 1)
    return float(np.mean(codes[neighbours] == codes[:, None]) - chance)
