"""Subtract from a column what other columns predict of it.

If those others belong to the same variable or to the condition, no information changes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._core.data import dither, has_atoms, independent_columns, random_scores
from ..._core.entropies import spacing_entropy
from ..._core.whitening import residualise, standardise
from ._counts import Problem
from ._regression import MOST_INPUTS, Regression

ROUNDING = 1e-10  # a standardised residual this small is nothing
_LEAST_GAIN = 0.02  # nats; a smaller gain may be noise
_LEAST_BEND = 0.1  # nats
_WIDEST_BEND = 6  # columns


@dataclass(frozen=True)
class Explained:
    """Columns, each after some monotone map, and their residuals."""

    target: np.ndarray
    residual: np.ndarray

    @staticmethod
    def join(parts: Sequence["Explained"]) -> "Explained":
        return Explained(
            np.hstack([p.target for p in parts]), np.hstack([p.residual for p in parts])
        )

    @cached_property
    def gain(self) -> float:
        """A quick estimate of H(target) - H(residual)."""
        return _rough_entropy(self.target) - _rough_entropy(self.residual)


def explain(columns: np.ndarray, inputs: np.ndarray, problem: Problem) -> list[Explained]:
    """Regress each column as it is, or as normal scores if that clearly gains more."""
    rng = problem.run.rng
    regression = Regression(inputs, problem.fitting_rows(), rng)
    fits = []
    for views in zip(
        standardise(dither(columns, rng))[0].T, random_scores(columns, rng).T, strict=True
    ):
        plain, scored = (Explained(v[:, None], regression.residual(v)[:, None]) for v in views)
        fits.append(scored if scored.gain > plain.gain + _LEAST_GAIN else plain)
    return fits


def remove_condition(problem: Problem) -> Problem:
    """Replace each continuous column that the condition helps to predict by its residual."""
    points = np.hstack(problem.blocks)
    smooth = [j for j, column in enumerate(points.T) if not has_atoms(column)]
    if not (smooth and 0 < problem.given.shape[1] <= MOST_INPUTS):
        return problem
    for j, fit in zip(smooth, explain(points[:, smooth], problem.given, problem), strict=True):
        if fit.gain > _LEAST_GAIN:
            points[:, [j]] = fit.residual if fit.residual.std() > ROUNDING else 0
    blocks = [independent_columns(points[:, columns]) for columns in problem.columns[:-1]]
    return replace(problem, blocks=blocks)


def straighten(block: np.ndarray, problem: Problem) -> np.ndarray:
    """Replace each column that curves with the others by its residual. Return `block` if none."""
    if not 1 < block.shape[1] <= _WIDEST_BEND or any(map(has_atoms, block.T)):
        return block
    straight, bent = standardise(block)[0], False
    for j, column in enumerate(straight.T):
        others = np.delete(straight, j, axis=1)
        curved = Regression(others, problem.fitting_rows(), problem.run.rng).residual(column)
        flat = residualise(column[:, None], others)
        if Explained(flat, curved[:, None]).gain > _LEAST_BEND:
            column[:], bent = curved, True
    return straight if bent else block


def _rough_entropy(points: np.ndarray) -> float:
    """Add up the entropies of the decorrelated columns, from spacings of their sorted values."""
    triangle = np.linalg.qr(points.clip(-10, 10)).R
    scales = np.where(triangle.diagonal() == 0, 1, triangle.diagonal())
    shear = np.triu(triangle / scales[:, None], 1) + np.eye(len(triangle))
    lag = math.isqrt(len(points)) // 4 + 1  # short, to follow a residual's sharp edges
    return spacing_entropy(points @ np.linalg.inv(shear), lag)
