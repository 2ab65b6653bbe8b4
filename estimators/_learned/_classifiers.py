"""Models of the log density ratio of two samples, each scored at rows that it has not seen."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import expit

from .._core.data import cells, has_ties, midranks, standard_form
from .._core.run import Run
from .._kernels.neighbours import nearest
from ._folds import Folds
from ._inputs import Components, encode, network_forms
from ._mixture import Gaussians, fit_mixture
from ._network import network_log_odds
from ._regression import FEW_COLUMNS, FEWEST_ROWS, NARROW_CONDITION

Classifier = Callable[[Folds], np.ndarray]  # gives the log ratio at each row

N_LINEAR = 2  # the first classifiers
WITH_CONDITION = " with the condition"
_MOST_VOTES = 2_000_000  # of all the rows together, which bounds the cost of a long sample


@dataclass(frozen=True)
class Pooled:
    """The rows of two samples, p and q."""

    in_p: np.ndarray
    values: np.ndarray
    residuals: np.ndarray  # the values, less the condition's effect
    given: np.ndarray
    prior: np.ndarray  # the log odds that a row is of p, from its condition and the samples' sizes

    @cached_property
    def share(self) -> np.ndarray:
        """The prior as a probability, which is never certain."""
        return expit(self.prior).clip(1e-9, 1 - 1e-9)

    @property
    def smaller(self) -> int:
        """The size of the smaller sample."""
        return int(min(self.in_p.sum(), np.sum(~self.in_p)))


def classifiers(rows: Pooled, k: int, run: Run) -> Iterator[tuple[str, Classifier]]:
    """Name each quick model that suits the data."""
    features = Components(encode(rows.residuals)).whitened()
    ones = np.ones((len(features), 1))
    design = np.c_[ones, Components(encode(rows.given)).whitened()] if rows.given.size else ones
    yield "shifted Gaussians", partial(_gaussians, features, ones, rows.in_p, True)
    yield "Gaussians", partial(_gaussians, features, design, rows.in_p, False)
    if 0 < rows.given.shape[1] <= NARROW_CONDITION and rows.smaller >= FEWEST_ROWS:
        curves = np.hstack([design, *map(_cosines, rows.given.T)])
        yield "curved Gaussians", partial(_gaussians, features, curves, rows.in_p, False)
    e, z = (standard_form(v, run.rng) for v in (rows.residuals, rows.given))
    if rows.smaller >= FEWEST_ROWS and any(
        len(fit_mixture(e[own]).sizes) > 1 for own in (rows.in_p, ~rows.in_p)
    ):
        yield "mixtures", partial(_mixtures, e, rows.in_p)
    whole = np.hstack([rows.values, rows.given])
    if all(map(has_ties, whole.T)) and np.median((counted := cells(whole))[1]) > 1:
        yield "cells", partial(_cells, counted[0], rows)
    spaces = {"": e} | ({WITH_CONDITION: np.hstack([e, z])} if z.size else {})
    many = min(int(len(e) ** 0.5), _MOST_VOTES // len(e))
    for name, points in spaces.items():
        for count in sorted({2 * k, max(2 * k, many)}) if points.shape[1] <= FEW_COLUMNS else ():
            yield f"{count} neighbours{name}", partial(_neighbours, points, count, rows, run.n_jobs)


def networks(rows: Pooled, folds: Folds, run: Run) -> Iterator[tuple[str, Classifier]]:
    """Name a network for each form of the data. They cost seconds."""
    if rows.smaller >= FEWEST_ROWS:
        inputs = np.hstack([rows.residuals, rows.given])
        for name, seen, _ in network_forms(inputs, 1.0 * rows.in_p[:, None], folds):
            yield name, partial(network_log_odds, seen, rows.in_p, rows.prior, rng=run.rng)


def _cosines(column: np.ndarray) -> np.ndarray:
    """A smooth basis in the ranks, that grows with the rows at a series estimator's usual rate."""
    return np.cos(np.pi * midranks(column)[:, None] * np.arange(1, 1.5 * len(column) ** 0.2))


def _by_fold(
    in_p: np.ndarray,
    folds: Folds,
    score: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray],
) -> np.ndarray:
    """Call `score` on each fold's training rows of p, those of q, and its held-out rows."""
    parts = zip(folds.training, folds.held_out, strict=True)
    return folds.gather([score(t[in_p[t]], t[~in_p[t]], rows) for t, rows in parts])


def _gaussians(
    points: np.ndarray, design: np.ndarray, in_p: np.ndarray, one_shape: bool, folds: Folds
) -> np.ndarray:
    """Each sample is linear in `design`, with Gaussian noise: Fisher's discriminant if `one_shape`.

    One row's worth of a standard normal prior keeps every fit finite.
    """
    dim = points.shape[1]

    def residuals(own: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inputs, outputs = design.take(own, axis=0), points.take(own, axis=0)
        slopes = np.linalg.solve(inputs.T @ inputs + np.eye(design.shape[1]), inputs.T @ outputs)
        return outputs - inputs @ slopes, points[rows] - design[rows] @ slopes

    def score(p: np.ndarray, q: np.ndarray, rows: np.ndarray) -> np.ndarray:
        fitted, held_out = zip(residuals(p, rows), residuals(q, rows), strict=True)
        logs = []
        for noise, at in zip(
            [np.vstack(fitted)] * 2 if one_shape else fitted, held_out, strict=True
        ):
            covariance = (noise.T @ noise + np.eye(dim) / len(points) ** 0.5) / (len(noise) + 1)
            logs.append(Gaussians(np.ones(1), np.zeros((1, dim)), covariance[None]).log_density(at))
        return logs[0] - logs[1]

    return _by_fold(in_p, folds, score)


def _mixtures(points: np.ndarray, in_p: np.ndarray, folds: Folds) -> np.ndarray:
    def score(p: np.ndarray, q: np.ndarray, rows: np.ndarray) -> np.ndarray:
        of_p, of_q = (fit_mixture(points[own]).log_density(points[rows]) for own in (p, q))
        return of_p - of_q

    return _by_fold(in_p, folds, score)


def _cells(codes: np.ndarray, pooled: Pooled, folds: Folds) -> np.ndarray:
    def score(training: np.ndarray, rows: np.ndarray) -> np.ndarray:
        def total(values: np.ndarray) -> np.ndarray:
            return np.bincount(codes[training], values[training], len(codes))[codes[rows]]

        return _vote(total, total(np.ones(len(codes))), pooled, rows)

    return folds.gather(list(map(score, folds.training, folds.held_out)))


def _neighbours(
    points: np.ndarray, count: int, pooled: Pooled, n_jobs: int | None, folds: Folds
) -> np.ndarray:
    def score(training: np.ndarray, rows: np.ndarray) -> np.ndarray:
        found = nearest(
            points[training], min(count, len(training)), queries=points[rows], n_jobs=n_jobs
        )[1]
        return _vote(
            lambda values: values[training][found].sum(axis=1), found.shape[1], pooled, rows
        )

    return folds.gather(list(map(score, folds.training, folds.held_out)))


def _vote(
    total: Callable[[np.ndarray], np.ndarray],
    size: np.ndarray | int,
    pooled: Pooled,
    rows: np.ndarray,
) -> np.ndarray:
    """Compare each sample's count near the `rows` with the prior's, adding one row to both."""
    seen, expected, own = total(1.0 * pooled.in_p), total(pooled.share), pooled.share[rows]
    of_q = (size - seen + 1 - own) / (size - expected + 1 - own)
    return np.log((seen + own) / (expected + own) / of_q)
