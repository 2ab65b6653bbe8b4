"""The one regression on a condition, which divergences, information and tests share.

Kernel ridge is quick, and enough for a few columns or a simple effect. Where it is not, a network
reduces the condition to one held-out prediction, and the target is regressed on that as well.
"""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple, Protocol, Self

import numpy as np

from .._core.data import cells, indicators, is_discrete, may_be_codes, midrank_scores
from .._core.regression import Fit, Ridge, Solution, candidate_models
from .._core.whitening import standardise, unit_variance
from ._folds import Folds
from ._inputs import encode, network_forms, own_shape
from ._network import network_predictions

Learn = bool | Literal["auto"]
Columns = tuple[int, ...]

FEWEST_ROWS = 60  # for a network: with fewer, a fold is too small to stop the training by
FEW_COLUMNS = 3  # which a kernel, or a neighbourhood, covers densely
NARROW_CONDITION = 8  # columns, in which a kernel sees at least a part of any smooth effect
MOST_INPUTS = 40  # columns; a kernel regression's cost grows as their square
CLEAR_EFFECT = 15  # twice a log likelihood ratio, which chance gives once in 10000 samples
# Categories lie this far apart, so that no neighbourhood of standardised data spans two.
CATEGORY_GAP = 100.0
_CLIP = 60  # robust standard deviations: beyond all but gross errors
_BACKFITS = 3  # each divides the error by the size of the classes
_SMALL_CLASS = 10  # rows
_MOST_LEVELS = 200  # of a column, that get a mean of their own in a linear model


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
        self._parts = [np.arange(n)]  # each is fitted by kernels of its own
        self._built: dict[Columns, list[Model]] = {}
        self._predictions = inputs[:, :0]
        self._classes = {
            j: _Classes(*cells(column[:, None]))
            for j, column in enumerate(inputs.T)
            if may_be_codes(column) and not is_discrete(column)
        }

    def fit(self, target: np.ndarray, memory: float = 1) -> Fit:
        """Use the model that predicts best. `memory` is the number of rows that count as one."""
        return self._fit(target, memory)[0]

    def is_hard(self, target: np.ndarray, memory: float = 1) -> bool:
        """Whether a kernel may miss much of the effect on `target`, so that a network is due.

        That is so for any effect of many columns, a curved one of several, and an interaction.
        """
        n, d = self.scores.shape
        if n < FEWEST_ROWS or not 1 < d <= NARROW_CONDITION:
            return n >= FEWEST_ROWS and d > 1
        columns = tuple(range(d))
        if self._classes:
            _, target, columns = self._fit(target, memory)
        if len(columns) < 2:
            return False
        kernels = self._kernels(columns)
        simple = kernels[::2]  # the additive ones
        if np.sum(~self.discrete[list(columns)]) > FEW_COLUMNS:
            # Straight lines in the numbers, beside a mean for each level of the discrete columns.
            few = [self.scores[:, j] for j in columns if self.discrete[j]]
            levels = np.hstack([self.scores[:, :0], *(indicators(c, _MOST_LEVELS) for c in few)])
            simple = [Ridge(z, levels.__getitem__) for z in self._forms[..., columns]]
        errors = [_best(models, target, memory).error for models in (simple, kernels)]
        return bool(n / memory * np.log(errors[0] / errors[1]) > CLEAR_EFFECT)

    def with_network(self, targets: np.ndarray) -> Self:
        """Return the regression that also knows a network's predictions, if those are better."""
        goals, folds = own_shape(targets), self._folds
        forms = network_forms(self._inputs, targets, folds)
        tries = np.array([network_predictions(u, goals, folds, self._rng) for _, u, _ in forms])
        best = np.mean((tries - goals) ** 2, axis=1).argmin(axis=0)
        informed = copy.copy(self)
        informed._predictions = unit_variance(tries[best, :, np.arange(len(best))].T)
        kernels = self._kernels(tuple(range(self.scores.shape[1])))
        errors = (
            [_best(m, t, 1).error for m in (informed._learned(t), kernels)] for t in targets.T
        )
        return informed if any(learned < smooth for learned, smooth in errors) else self

    def halved(self, targets: np.ndarray) -> Self:
        """Return the regression whose kernels and networks predict each row from half as many."""
        half = copy.copy(self)
        half._parts, half._built = np.array_split(self._order, 2), {}
        half._folds, half._predictions = self._folds.halved(), self._predictions[:, :0]
        return half.with_network(targets) if self._predictions.size else half

    def without_small_classes(self) -> Self:
        """For the sizes of residuals, which a small class's own mean has made alike."""
        pooled = copy.copy(self)
        pooled._classes = {
            j: own for j, own in self._classes.items() if np.median(own.sizes) >= _SMALL_CLASS
        }
        return pooled

    def _fit(self, target: np.ndarray, memory: float) -> tuple[Fit, np.ndarray, Columns]:
        """Also return the target and the columns that are left once classes have had their means.

        Codes of many classes have no order that a kernel could follow. Where they matter, their
        means are fitted beside a model of the other columns.
        """
        columns, found = tuple(range(self.scores.shape[1])), list[_Classes]()
        best = self._smooth(target, memory, columns), target, columns
        while candidates := [j for j in columns if j in self._classes]:
            noise = best[0].residuals
            left = {j: _backfit(noise, [self._classes[j]], memory)[0].error for j in candidates}
            if left[j := min(left, key=left.__getitem__)] >= np.mean(noise**2):
                break
            columns, found = tuple(c for c in columns if c != j), [*found, self._classes[j]]
            smooth = partial(self._smooth, memory=memory, columns=columns)
            fit, rest = _backfit(target, found, memory, smooth)
            if fit.error >= best[0].error:
                break
            best = fit, rest, columns
        return best

    def _smooth(self, target: np.ndarray, memory: float, columns: Columns) -> Fit:
        models = [*self._kernels(columns), *self._learned(target)]
        return _best(models, target, memory).evaluate() if models else mean_fit(target)

    def _learned(self, target: np.ndarray) -> Sequence[Model]:
        """The regression on the network's prediction that is most like `target`, if any."""
        if not self._predictions.size:
            return []
        closest = self._predictions[:, [np.abs(target @ self._predictions).argmax()]]
        return candidate_models(closest, np.zeros(1, bool), self._order)

    def _kernels(self, columns: Columns) -> list[Model]:
        if columns and columns not in self._built:
            models = [self._kernel_models(rows, list(columns)) for rows in self._parts]
            self._built[columns] = [_InParts(self._parts, models)] if models[1:] else models[0]
        return self._built.get(columns, [])

    def _kernel_models(self, rows: np.ndarray, columns: list[int]) -> list[Model]:
        forms, discrete = self._forms[:, rows][..., columns], self.discrete[columns]
        if len(columns) > MOST_INPUTS:
            linear = unit_variance(forms[1]), encode(self._inputs[rows][:, columns])
            return [Ridge(z[:, :0], z.__getitem__) for z in linear]
        centres = self._rng.permutation(len(rows))
        return [model for z in forms for model in candidate_models(z, discrete, centres)]


class _Classes(NamedTuple):
    """Each row's class in a column of codes, and the size of that class."""

    codes: np.ndarray
    sizes: np.ndarray


def _backfit(
    target: np.ndarray,
    factors: Sequence[_Classes],
    memory: float,
    smooth: Callable[[np.ndarray], Fit] | None = None,
) -> tuple[Fit, np.ndarray]:
    """Fit the classes' means and `smooth` in turn. Also return the target less those means."""
    n, effects, inner = len(target), np.zeros((len(factors), len(target))), mean_fit(target)
    for _ in range(_BACKFITS if smooth else 1):
        for effect, (codes, sizes) in zip(effects, factors, strict=True):
            left = target - inner.trend - effects.sum(axis=0) + effect
            effect[:] = np.bincount(codes, left)[codes] / sizes * (sizes > 1)
        inner = (smooth or mean_fit)(rest := target - effects.sum(axis=0))
    # Scaled so, what is left has the variance of the noise, however small the classes.
    spare = np.prod([np.maximum(sizes - 1, 1) / sizes for _, sizes in factors], axis=0)
    noise, count = (rest - inner.trend) / np.sqrt(spare), n * (1 - spare.mean())
    # The classes must explain more than three standard deviations of Fisher's ratio.
    error = (np.mean(noise**2) + 1e-20) * (1 + 3 * np.sqrt(2 * memory * count / n / (n - count)))
    return Fit(target, error, inner.freedom + count, noise, target - noise), rest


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
