"""Sparse nonlinear regression: a linear fit, and the products and bumps that clearly help it.

It finds the few columns that matter among many, and is quick on long samples. But what it misses is
shared by two variables' residuals and raises false alarms, so tests regress by kernel ridge.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations_with_replacement

import numpy as np

from ..._core.data import grid_scores
from ..._core.whitening import standardise, whiten

Rows = np.ndarray | slice
Term = Callable[[Rows], np.ndarray]  # evaluated on demand, as only a few are needed at every row

MOST_INPUTS = 40  # the terms grow as the square of this
_MOST_TERMS = 80
_WIDTHS = (1, 1 / 2, 1 / 4, 1 / 8)
_FEW_COLUMNS = 5  # with more, there are too many places to put the finest and the round bumps
_ROUND_BUMPS = 100


class Regression:
    """Explains columns by `inputs`. Terms are chosen on `rows`, and then fitted on all rows."""

    def __init__(self, inputs: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> None:
        plain = standardise(inputs)[0].clip(-1e3, 1e3)
        self._rows, self._white = rows, whiten(plain)
        self._linear = np.c_[np.ones(len(inputs)), self._white]
        self._basis = np.linalg.qr(self._linear[rows])[0].T
        self._terms = list(_terms(plain, grid_scores(inputs, rng), rows))
        self._values = self._nonlinear_values(self._terms)

    def residual(self, target: np.ndarray) -> np.ndarray:
        """Return the error of the prediction for each row from all the other rows."""
        terms, values = self._terms, self._values
        if self._white.shape[1] > 1:
            index = self._white @ _ridge_direction(self._white[self._rows], target[self._rows])
            ridge = list(_bumps(index, _WIDTHS[:2]))
            terms, values = terms + ridge, np.vstack([values, self._nonlinear_values(ridge)])
        fitted = target[self._rows]
        chosen = _select(values, fitted - self._basis @ fitted @ self._basis, len(self._basis))
        design = np.column_stack([self._linear, *(terms[j](slice(None)) for j in chosen)])
        basis = np.linalg.qr(design)[0]
        leverage = np.einsum("ni,ni->n", basis, basis)
        return (target - basis @ (target @ basis)) / np.maximum(1 - leverage, 1e-3)

    def _nonlinear_values(self, terms: list[Term]) -> np.ndarray:
        """Scale each term to unit length, and remove its linear part."""
        values = np.array([term(self._rows) for term in terms])
        values /= np.sqrt(np.einsum("pn,pn->p", values, values) + 1e-300)[:, None]
        values -= values @ self._basis.T @ self._basis
        return values


def _select(values: np.ndarray, left: np.ndarray, n_fitted: int) -> list[int]:
    """Add the term that explains most of `left`, until the best of so many could be chance."""
    pulls, room = values @ left, np.einsum("pn,pn->p", values, values)
    basis = np.empty((min(_MOST_TERMS, len(left) // 10), len(left)))
    threshold = (2 * math.log(len(values)) + 4) / max(len(left) - n_fitted, 1)
    chosen: list[int] = []
    for step in range(len(basis)):
        gains = np.where(room > 1e-9, pulls**2 / np.maximum(room, 1e-9), 0)
        if gains.max() <= threshold * (left @ left) + 1e-20:
            break
        chosen.append(int(gains.argmax()))
        new = values[chosen[-1]] - basis[:step] @ values[chosen[-1]] @ basis[:step]
        basis[step] = new = new / np.linalg.norm(new)
        overlaps, amount = values @ new, new @ left
        left, pulls, room = left - amount * new, pulls - amount * overlaps, room - overlaps**2
    return chosen


def _ridge_direction(white: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Fit target = g(white @ direction) by Gauss-Newton steps from the linear fit."""
    direction, centres = (target - target.mean()) @ white, np.linspace(-3, 3, 11)[:, None]
    for _ in range(6):
        direction /= np.linalg.norm(direction) or 1
        offsets = (white @ direction - centres) / 0.6
        bumps = np.exp(-np.minimum(offsets**2, 100) / 2)
        weights = _ridge_fit(bumps, target)
        slope = weights @ (bumps * offsets) / -0.6
        direction += _ridge_fit(np.vstack([bumps, slope * white.T]), target)[len(bumps) :]
    return direction / (np.linalg.norm(direction) or 1)


def _ridge_fit(features: np.ndarray, target: np.ndarray) -> np.ndarray:
    return np.linalg.solve(features @ features.T + 0.1 * np.eye(len(features)), features @ target)


def _terms(plain: np.ndarray, scores: np.ndarray, rows: np.ndarray) -> Iterator[Term]:
    dim = plain.shape[1]
    few = dim <= _FEW_COLUMNS
    cubes = combinations_with_replacement(range(dim), 3) if few else ([j] * 3 for j in range(dim))
    for factors in (*combinations_with_replacement(range(dim), 2), *cubes):
        yield partial(_product, [plain[:, j] for j in factors])
    for column in scores.T:
        yield column.__getitem__
        yield from _bumps(column, _WIDTHS if few else _WIDTHS[:-1])
    if few and dim > 1:
        white = whiten(plain)
        for i, centre in enumerate(white[rows[: 2 * _ROUND_BUMPS]]):
            yield partial(_bump, list(white.T), centre, _WIDTHS[i % 2])


def _bumps(column: np.ndarray, widths: Sequence[float]) -> Iterator[Term]:
    for width in widths:
        for centre in np.arange(-3, 3.01, width):
            yield partial(_bump, [column], [centre], width)


def _product(columns: list[np.ndarray], rows: Rows) -> np.ndarray:
    return np.prod([column[rows] for column in columns], axis=0)


def _bump(
    columns: list[np.ndarray], centre: Sequence[float], width: float, rows: Rows
) -> np.ndarray:
    squared = sum((column[rows] - c) ** 2 for column, c in zip(columns, centre, strict=True))
    return np.exp(np.maximum(squared / (-2 * width**2), -50))
