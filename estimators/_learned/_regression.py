"""The one regression on a condition, which divergences, information and tests share.

Kernel ridge is quick, and enough for a few columns or a simple effect. Where it is not, a network
reduces the condition to one held-out prediction, and the target is regressed on that as well.
"""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Literal, Protocol, Self

import numpy as np

from .._core.data import cells, is_discrete, may_be_codes, midrank_scores
from .._core.regression import Fit, Ridge, Solution, candidate_models
from .._core.whitening import standardise, unit_variance
from ._folds import Folds
from ._inputs import encode, network_forms, own_shape
from ._network import network_predictions

Learn = bool | Literal["auto"]

FEWEST_ROWS = 60  # for a network: with fewer, a fold is too small to stop the training by
FEW_COLUMNS = 3  # which a kernel, or a neighbourhood, covers densely
NARROW_CONDITION = 8  # columns, in which a kernel sees at least a part of any smooth effect
MOST_INPUTS = 40  # columns; a kernel regression's cost grows as their square
CLEAR_EFFECT = 15  # twice a log likelihood ratio, which chance gives once in 10000 samples
# Categories lie this far apart, so that no neighbourhood of standardised data spans two.
CATEGORY_GAP = 100.0
_CLIP = 60  # robust standard deviations: beyond all but gross errors


class Model(Protocol):
    def solve(self, target: np.ndarray, memory: float) -> Solution: ...


class Regression:
    """Models of `inputs`, as normal scores and in their own shape, that any target can share.

    Rows with one code in `groups` are held out together from the networks.
    """

    def __init__(
        self,
        inputs: np.ndarray,
        rng: np.random.Generator,
        categorical: np.ndarray | None = None,
        groups: np.ndarray | None = None,
    ) -> None:
        n, d = inputs.shape
        categorical = np.zeros(d, bool) if categorical is None else categorical
        self.discrete = categorical | np.array([is_discrete(c) for c in inputs.T], bool)
        self._forms = np.tile(CATEGORY_GAP * inputs, (2, 1, 1))
        for j in np.flatnonzero(~categorical):
            self._forms[..., j] = midrank_scores(inputs[:, j]), clipped(inputs[:, j])
        self.scores = self._forms[0]
        self._inputs, self._rng, self._folds = inputs, rng, Folds.of(n, rng, groups)
        self._order = np.concatenate(self._folds.held_out)
        self._kernels = self._kernel_models(np.arange(n)) if d else []
        codes = [cells(c[:, None]) for c in inputs.T if may_be_codes(c) and not is_discrete(c)]
        self._classes = [_WithinClasses(*classes, self._kernels) for classes in codes]
        self._predictions = inputs[:, :0]

    def fit(self, target: np.ndarray, memory: float = 1) -> Fit:
        """Use the model that predicts best. `memory` is the number of rows that count as one."""
        models = [*self._kernels, *self._classes]
        if self._predictions.size:
            closest = self._predictions[:, [np.abs(target @ self._predictions).argmax()]]
            models += candidate_models(closest, np.zeros(1, bool), self._order)
        return _best(models, target, memory).evaluate() if models else mean_fit(target)

    def is_hard(self, target: np.ndarray, memory: float = 1) -> bool:
        """Whether a kernel may miss much of the effect on `target`, so that a network is due.

        That is so for any effect of many columns, a curved one of several, and an interaction.
        """
        n, d = self.scores.shape
        if n < FEWEST_ROWS or not 1 < d <= NARROW_CONDITION:
            return n >= FEWEST_ROWS and d > 1
        if np.sum(~self.discrete) > FEW_COLUMNS:
            simple = [Ridge(z, lambda rows: self.scores[rows, :0]) for z in self._forms]
        else:
            simple = self._kernels[::2]  # the additive ones
        errors = [_best(models, target, memory).error for models in (simple, self._kernels)]
        return bool(n / memory * np.log(errors[0] / errors[1]) > CLEAR_EFFECT)

    def with_network(self, targets: np.ndarray) -> Self:
        """Return the regression that also knows a network's predictions of the `targets`."""
        goals, folds = own_shape(targets), self._folds
        forms = network_forms(self._inputs, targets, folds)
        tries = np.array([network_predictions(u, goals, folds, self._rng) for _, u, _ in forms])
        best = np.mean((tries - goals) ** 2, axis=1).argmin(axis=0)
        informed = copy.copy(self)
        informed._predictions = unit_variance(tries[best, :, np.arange(len(best))].T)
        return informed

    def halved(self) -> Self:
        """Return the regression whose kernels and networks predict each row from half as many."""
        half, parts = copy.copy(self), np.array_split(self._order, 2)
        half._kernels = [_InParts(parts, [self._kernel_models(rows) for rows in parts])]
        half._folds = self._folds.halved()
        return half

    def _kernel_models(self, rows: np.ndarray) -> list[Model]:
        forms = self._forms[:, rows]
        if forms.shape[2] > MOST_INPUTS:
            linear = unit_variance(forms[1]), encode(self._inputs[rows])
            return [Ridge(z[:, :0], z.__getitem__) for z in linear]
        centres = self._rng.permutation(len(rows))
        return [model for z in forms for model in candidate_models(z, self.discrete, centres)]


class _WithinClasses:
    """Remove the mean of each of many classes, whose codes have no order, and model the rest."""

    def __init__(self, codes: np.ndarray, sizes: np.ndarray, models: Sequence[Model]) -> None:
        self._codes, self._sizes, self._models = codes, sizes, models

    def solve(self, target: np.ndarray, memory: float) -> Solution:
        n, n_classes, sizes = len(target), self._codes.max() + 1, self._sizes
        means = np.bincount(self._codes, target)[self._codes] / sizes
        # Scaled so, what is left has the variance of the noise, however small the class.
        contrasts = (target - means) * np.sqrt(sizes / np.maximum(sizes - 1, 1))
        rest = np.where(sizes > 1, contrasts, target - target.mean())
        inner = _best(self._models, rest, memory)
        # The classes must explain more than three standard deviations of Fisher's ratio.
        error = inner.error * (1 + 3 * np.sqrt(2 * memory * n_classes / n / (n - n_classes)))

        def evaluate() -> Fit:
            fit = inner.evaluate()
            trend = target - rest + fit.trend
            return Fit(target, error, fit.freedom + n_classes, fit.residuals, trend)

        return Solution(error, evaluate)


class _InParts:
    """Fit each part of the rows by its own models."""

    def __init__(self, parts: Sequence[np.ndarray], models: Sequence[Sequence[Model]]) -> None:
        self._parts, self._models = parts, models

    def solve(self, target: np.ndarray, memory: float) -> Solution:
        pieces = (target[rows] for rows in self._parts)
        solutions = list(map(partial(_best, memory=memory), self._models, pieces))
        error, back = np.mean([s.error for s in solutions]), np.concatenate(self._parts).argsort()

        def evaluate() -> Fit:
            *_, freedom, residuals, trend = zip(*(s.evaluate() for s in solutions), strict=True)
            return Fit(
                target, error, max(freedom), *(np.hstack(v)[back] for v in (residuals, trend))
            )

        return Solution(error, evaluate)


def _best(models: Sequence[Model], target: np.ndarray, memory: float) -> Solution:
    return min((model.solve(target, memory) for model in models), key=lambda found: found.error)


def mean_fit(target: np.ndarray) -> Fit:
    """The regression on nothing."""
    mean = np.full(len(target), target.mean())
    return Fit(target, target.var(), 1, target - mean, mean)


def evidence(fit: Fit) -> float:
    """Twice the cross-validated log likelihood ratio of a fit against the mean."""
    return len(fit.target) * np.log(max(fit.target.var(), fit.error) / fit.error)


def clipped(column: np.ndarray) -> np.ndarray:
    """The column's own shape, which keeps additive relations additive, less its outliers."""
    return unit_variance(standardise(column[:, None])[0][:, 0].clip(-_CLIP, _CLIP))
