"""Neyman's smooth test of the dependence between variables.

Each variable is expanded in orthonormal functions, smooth ones first. Under independence the
products of one's functions with the other's have mean zero, and their squared t statistics add up
to a chi-square variable. The series is cut at several points, since a few terms see a weak, smooth
dependence best, and many terms an intricate one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple, Self

import numpy as np
from scipy.special import chdtrc

from .._core.tasks import run_tasks
from ._serial import power_spectra

_TILE = 32  # variables to one matrix product: enough to run at full speed, in a few megabytes
_TINY = 1e-20  # keeps a function that is zero everywhere from dividing by zero


class Truncation(NamedTuple):
    """One of the chi-square sums that a test tries."""

    as_first: int  # how many functions the variable brings if it is the first of the pair
    as_second: int
    share: float  # of the level


@dataclass(frozen=True, eq=False)
class Expansion:
    """One variable's uncorrelated functions. It is compared only with others of its kind."""

    functions: np.ndarray  # (n_functions, n), smoothest first, and zero in the gaps
    truncations: Sequence[Truncation]
    spectra: np.ndarray | None = None  # the functions' power spectra, if rows may be autocorrelated
    design_effect: float = 1.0  # how many rows count as one: in a pair, the lesser

    @cached_property
    def squares(self) -> np.ndarray:
        return self.functions**2

    @cached_property
    def present(self) -> np.ndarray:
        """Shape (1, n): 0 in the gaps, and 1 elsewhere."""
        return self.functions.any(axis=0, keepdims=True).astype(np.float32)

    @cached_property
    def variances(self) -> np.ndarray:
        """Shape (n_functions, 1): 1, unless a function was too faint to be scaled up."""
        return self.squares.sum(axis=1, keepdims=True) / max(self.present.sum(), 1)

    def serial(self) -> Self:
        """Make tests allow for autocorrelation."""
        return replace(self, spectra=power_spectra(self.functions))


class Evidence(NamedTuple):
    """The outcome of the test for each of several pairs."""

    strengths: np.ndarray  # log(1 + chi-square divergence) / 2: a Gaussian pair's information
    scores: np.ndarray  # the largest normal score of any truncation
    pvalues: np.ndarray  # by Bonferroni's rule over the truncations, so they may exceed 1


def compare(one: Expansion, others: Sequence[Expansion]) -> Evidence:
    """Test one variable against each of the others."""
    if not others:
        return Evidence(*np.zeros((3, 0)))
    return Evidence(*_test(([one], others))[:, 0])


def compare_all(expansions: Sequence[Expansion], n_jobs: int | None = 1) -> Evidence:
    """Test every pair. The matrices are symmetric, with no evidence on the diagonal."""
    p = len(expansions)
    # Each part is sliced once, so that `_test` can tell when both of its sides are the same.
    parts = {start: expansions[start : start + _TILE] for start in range(0, p, _TILE)}
    pairs = list(combinations_with_replacement(parts, 2))
    tasks = ((parts[a], parts[b]) for a, b in pairs)
    tiles = map(_test, tasks) if n_jobs == 1 else run_tasks(_test, tasks, n_jobs=n_jobs)
    tables = np.zeros((3, p, p))
    for (a, b), tile in zip(pairs, tiles, strict=True):
        tables[:, a : a + _TILE, b : b + _TILE] = tile
    strengths, scores, pvalues = np.triu(tables, 1) + np.triu(tables, 1).mT
    return Evidence(strengths, scores, pvalues + np.eye(p))


def critical_score(n_groups: int, odds: float = 500) -> float:
    """Return a score that, at these odds or better, no pair of independent groups reaches."""
    return float(np.sqrt(2 * np.log(max(n_groups, 2) ** 2 * odds)))


def _test(sides: tuple[Sequence[Expansion], Sequence[Expansion]]) -> np.ndarray:
    """Return the fields of `Evidence` for each variable of one side with each of the other."""
    a, b = map(_Positions.of, sides)

    def inner_products(field: str) -> np.ndarray:
        first, second = ([getattr(expansion, field) for expansion in side] for side in sides)
        if len(first) == 1:  # Stacking the other side would cost more than multiplying does.
            return np.hstack([first[0] @ rows.T for rows in second])
        stacked = np.vstack(first)  # NumPy halves the work of a product with its own transpose.
        return stacked @ (stacked if sides[0] is sides[1] else np.vstack(second)).T

    squared_sums, n_shared = inner_products("functions") ** 2, inner_products("present").clip(1)
    expected = n_shared[np.ix_(a.owners, b.owners)] * inner_products("variances")
    # The observed variance allows for rare values that coincide, the expected for their absence.
    variances = np.maximum(inner_products("squares"), expected)
    ours, theirs = (np.array([each.design_effect for each in side], np.float32) for side in sides)
    variances *= np.minimum.outer(ours[a.owners], theirs[b.owners])
    if (spectra := sides[0][0].spectra) is not None:
        # Bartlett's formula: functions that vary slowly in time agree more often by chance.
        variances *= np.maximum(inner_products("spectra") / spectra.shape[1], 1)

    def sums(table: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Sum each pair's block of `table`, over the rows and columns that a truncation takes."""
        by_owner = (rows[..., None, :] & (a.owners == a.owners[a.starts, None])).astype(table.dtype)
        return np.add.reduceat(by_owner @ table * columns[..., None, :], b.starts, axis=-1)

    excess = sums(squared_sums - variances, *(np.ones(len(side.owners), bool) for side in (a, b)))
    # The floor bounds how far below zero the noise of many functions can push a strength.
    strengths = np.log1p(np.maximum(excess / n_shared**2, -1 / 2)) / 2
    squared_t = squared_sums / (variances + _TINY)
    chi_squares = sums(squared_t, a.taken(a.as_first), b.taken(b.as_second)).astype(float)
    freedom = a.as_first[:, :, None] * b.as_second[:, None]
    scores = normal_score(chi_squares, freedom).max(axis=0)
    pvalues = np.min(chdtrc(freedom, chi_squares) / a.shares[:, :, None], axis=0)
    return np.array([strengths, scores, pvalues])


class _Positions(NamedTuple):
    """Where the functions of several expansions lie, once they are stacked."""

    starts: np.ndarray  # (n_expansions,)
    owners: np.ndarray  # (n_functions,)
    as_first: np.ndarray  # (n_truncations, n_expansions)
    as_second: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, expansions: Sequence[Expansion]) -> Self:
        sizes = np.array([len(expansion.functions) for expansion in expansions])
        owners = np.repeat(np.arange(len(sizes)), sizes)
        truncations = np.array([expansion.truncations for expansion in expansions]).T
        as_first, as_second = np.minimum(truncations[:2].astype(int), sizes)
        return cls(sizes.cumsum() - sizes, owners, as_first, as_second, truncations[2])

    def taken(self, counts: np.ndarray) -> np.ndarray:
        """Mark the first `counts` functions of each expansion: (n_truncations, n_functions)."""
        return np.arange(len(self.owners)) < (self.starts + counts)[:, self.owners]


def normal_score(chi_square: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Wilson and Hilferty's approximation, which stays finite where a p-value would underflow."""
    variance = 2 / (9 * freedom)
    return (np.cbrt(chi_square / freedom) - 1 + variance) / np.sqrt(variance)
