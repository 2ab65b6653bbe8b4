"""One score for each group: the first principal component of its numbers and categories."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from estimators._core.data import Variable, decode, midranks, read

from ._table import Table

_N_KNOTS = 200  # between which normal scores are interpolated
_MOST_LEVELS = 32


@dataclass(frozen=True)
class _Numbers:
    """A map from numbers to their normal scores in the training rows, flat beyond their range."""

    knots: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, known: np.ndarray) -> "_Numbers":
        known = np.sort(known.astype(float))
        scores = ndtri(midranks(known))
        scores = (scores - scores.mean()) / (scores.std() or 1)
        # Knots lie evenly in the score, so that the tails get their share.
        rows = np.searchsorted(scores, np.linspace(scores[0], scores[-1], _N_KNOTS))
        knots, first = np.unique(known[rows], return_index=True)
        return cls(knots, scores[rows[first]])

    def __call__(self, known: np.ndarray) -> np.ndarray:
        return np.interp(known.astype(float), self.knots, self.scores)[:, None]


@dataclass(frozen=True)
class _Categories:
    """Indicators, scaled so that a category weighs as much as a number (Escofier, 1979)."""

    levels: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, known: np.ndarray) -> "_Categories":
        levels, counts = np.unique(known.astype(str), return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
        return cls(levels[commonest], counts[commonest] / len(known))

    def __call__(self, known: np.ndarray) -> np.ndarray:
        matches = known.astype(str)[:, None] == self.levels
        return (matches - self.shares) / np.sqrt(self.shares) * matches.any(axis=1, keepdims=True)


class Scorer:
    """What the training rows say about each usable column, which serves any cut of them."""

    def __init__(self, variable: Variable, table: Table) -> None:
        self._positions = np.flatnonzero(table.used).tolist()
        self._encoders = [
            (_Categories if categorical else _Numbers).of(_known(variable, j, table.rows)[1])
            for j, categorical in zip(self._positions, table.categorical, strict=True)
        ]
        features = self._encode(variable, table.rows)
        self._owners = np.repeat(range(len(features)), [part.shape[1] for part in features])
        stacked = np.hstack(features)
        self._covariance = stacked.T @ stacked / len(stacked)

    def scores(self, X: Any, labels: np.ndarray, representatives: np.ndarray) -> np.ndarray:
        """Score each group so that it rises with its representative. A gap counts as average.

        `labels` and `representatives` are for all the columns of `X`. A constant scores 0.
        """
        variable, labels = read(X, "X"), labels[self._positions]
        features = self._encode(variable, np.arange(len(variable.values)))
        scores = np.zeros((len(variable.values), len(representatives)))
        for group in np.unique(labels):
            representative = self._positions.index(representatives[group])
            inside = labels[self._owners] == group
            variances, axes = np.linalg.eigh(self._covariance[np.ix_(inside, inside)])
            weights = axes[:, -1]
            if len(weights) > 1 and not np.ptp(self._owners[inside]):
                # A lone category has no leading axis. Set its commonest level against the rest.
                weights = np.eye(len(weights))[0]
                variances[-1] = self._covariance[inside, inside][0]
            weights = weights / np.sqrt(max(variances[-1], 1e-12))
            weights *= np.copysign(1, weights[self._owners[inside] == representative][0])
            members = np.flatnonzero(labels == group)
            scores[:, group] = np.hstack([features[j] for j in members]) @ weights
        return scores

    def _encode(self, variable: Variable, rows: np.ndarray) -> list[np.ndarray]:
        features = []
        for j, encoder in zip(self._positions, self._encoders, strict=True):
            present, known = _known(variable, j, rows)
            if isinstance(encoder, _Numbers) and variable.levels[j] is not None and len(known):
                raise ValueError(
                    f"{variable.describe(j)} has text, but had numbers or dates in fit."
                )
            encoded = encoder(known)
            features.append(np.zeros((len(rows), encoded.shape[1])))
            features[-1][present] = encoded
        return features


def _known(variable: Variable, column: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mark the rows with a value, and return those values in a form that no other row affects."""
    values, levels = variable.values[rows, column], variable.levels[column]
    present = np.isfinite(values)
    if levels is not None:
        return present, levels[values[present].astype(int)]
    return present, decode(values[present], variable.originals.get(column))
