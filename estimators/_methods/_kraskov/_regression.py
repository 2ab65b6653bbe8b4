"""Subtract from a column what other columns predict of it.

If those others are the condition, no conditional information changes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._core.data import (
    cells,
    dither,
    has_atoms,
    independent_columns,
    is_discrete,
    is_label,
    random_scores,
)
from ..._core.whitening import compress_outliers, residualise, standardise
from ..._kernels.entropies import spacing_entropy
from ..._learned import FEWEST_ROWS, predict
from ..._learned._regression import Regression
from .._choice import Learn
from ._counts import Problem

MOST_INPUTS = 40  # columns; a kernel regression's cost grows as their square
NARROW_CONDITION = 8  # columns, in which a kernel sees at least a part of any smooth effect
ROUNDING = 1e-10  # a standardised residual this small is nothing
_LEAST_GAIN = 0.02  # nats; a smaller gain may be noise
_CLEAR_SCALE = 0.1  # nats of a length's entropy; counts allow for a milder effect by themselves
_FEW_INPUTS = 3  # columns that a kernel covers densely, with no need to reduce them
ROWS_A_FIT = 10_000  # longer samples are regressed in parts, to bound the memory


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


def explain(columns: np.ndarray, inputs: np.ndarray, rng: np.random.Generator) -> list[Explained]:
    """Regress each column as it is, or as normal scores if that clearly gains more.

    Each row's residual is from a fit to the other rows.
    """
    targets = np.hstack([standardise(dither(columns, rng))[0], random_scores(columns, rng)])
    residuals = _residuals(targets, inputs, rng)
    fits = [Explained(targets[:, [j]], residuals[:, [j]]) for j in range(targets.shape[1])]
    return list(map(_better, fits[: columns.shape[1]], fits[columns.shape[1] :]))


def _residuals(targets: np.ndarray, inputs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Many whole numbers may be codes, in no order. So also try their classes' means first."""
    residuals = np.empty_like(targets)
    labels = inputs[:, [is_label(column) and not is_discrete(column) for column in inputs.T]]
    forms = [targets, *(targets - _class_means(targets, label) for label in labels.T)]
    for rows in np.array_split(rng.permutation(len(targets)), -(-len(targets) // ROWS_A_FIT)):
        regression = Regression(inputs[rows], np.zeros(inputs.shape[1], bool), rng)
        for j in range(targets.shape[1]):
            rivals = (form[rows, j] - regression.fit(form[rows, j]).trend for form in forms)
            residuals[rows, j] = min(rivals, key=np.var)
    return residuals


def _class_means(targets: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Average the other rows with each row's label."""
    codes, sizes = cells(label[:, None])
    sums = np.column_stack([np.bincount(codes, target)[codes] for target in targets.T])
    return (sums - targets) / np.maximum(sizes - 1, 1)[:, None]


def remove_condition(problem: Problem, *, learn: Learn) -> Problem:
    """Replace each continuous column that the condition helps to predict by its residual.

    Where a kernel may miss part of that, a network first maps the condition to one prediction.
    """
    points, given, rng = np.hstack(problem.blocks), problem.given, problem.run.rng
    smooth = [j for j, column in enumerate(points.T) if not has_atoms(column)]
    if not (smooth and given.shape[1]):
        return problem
    columns = points[:, smooth]
    if given.shape[1] <= MOST_INPUTS:
        fits = explain(columns, given, rng)
    else:
        fits = [Explained(column, column) for column in np.hsplit(columns, len(smooth))]
    if learn and len(problem) >= FEWEST_ROWS and (learn is True or _kernel_may_miss(fits, given)):
        for j, prediction in enumerate(predict(given, columns, rng).T):
            fits[j] = _better(fits[j], *explain(columns[:, [j]], prediction[:, None], rng))
    for j, fit in zip(smooth, fits, strict=True):
        if fit.gain > _LEAST_GAIN:
            points[:, [j]] = fit.residual if fit.residual.std() > ROUNDING else 0
    for columns in problem.columns[:-1]:
        if len(chosen := np.intersect1d(columns, smooth)) > 1:
            points[:, chosen] /= _shared_scale(points[:, chosen], given, rng)
    blocks = [independent_columns(points[:, columns]) for columns in problem.columns[:-1]]
    return replace(problem, blocks=blocks)


def _shared_scale(columns: np.ndarray, given: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Predict a vector's length. Counts in many columns would take its changes for dependence."""
    lengths = np.linalg.norm(standardise(columns)[0], axis=1, keepdims=True)
    if given.shape[1] > MOST_INPUTS or not lengths.all():
        return np.ones_like(lengths)
    fit = Explained(np.log(lengths), _residuals(np.log(lengths), given, rng))
    return np.exp(fit.target - fit.residual) if fit.gain > _CLEAR_SCALE else np.ones_like(lengths)


def _kernel_may_miss(fits: Sequence[Explained], given: np.ndarray) -> bool:
    """A missed effect passes for information only if it is curved and two columns share it."""
    if not _FEW_INPUTS < given.shape[1] <= NARROW_CONDITION:
        return given.shape[1] > NARROW_CONDITION
    linear = [Explained(f.target, residualise(f.target, compress_outliers(given))) for f in fits]
    return sum(_better(flat, fit) is fit for flat, fit in zip(linear, fits, strict=True)) > 1


def _better(simpler: Explained, other: Explained) -> Explained:
    return other if other.gain > simpler.gain + _LEAST_GAIN else simpler


def _rough_entropy(points: np.ndarray) -> float:
    """Add up the entropies of the decorrelated columns, from spacings of their sorted values."""
    triangle = np.linalg.qr(points.clip(-10, 10)).R
    scales = np.where(triangle.diagonal() == 0, 1, triangle.diagonal())
    shear = np.triu(triangle / scales[:, None], 1) + np.eye(len(triangle))
    lag = math.isqrt(len(points)) // 4 + 1  # short, to follow a residual's sharp edges
    return spacing_entropy(points @ np.linalg.inv(shear), lag)
