"""The condition of a test: what it predicts, and which rows are alike enough in it to swap."""

import copy
from typing import Self

import numpy as np

from .._core.data import Variable, cells, is_discrete
from .._core.regression import Fit
from .._core.warnings import EstimationWarning, warn
from .._core.whitening import unit_variance
from .._dependence import shared_memory
from .._learned import CLEAR_EFFECT, Regression, evidence, mean_fit

# A stratum of m rows keeps 1 - 1/m of the evidence, and blurs the condition more as m grows.
_STRATUM = 14
# Strata shrink to this where rows differ in a discrete column, or by a steep step in the trend.
_SMALLEST_STRATUM = 3
_STEEP = 2.5  # standard deviations of the noise
_TREND_WEIGHT = 1.5  # of a step in the trend, beside an equal step in the condition
_STRATUM_PER_DETAIL = 0.6  # a stratum's share of the rows behind one degree of freedom of the trend
_MOSTLY_ALONE = 0.9  # strata for each row


class Condition:
    """The columns of `given`, of which there may be none. `serial` rows are a time series."""

    def __init__(
        self, given: Variable | None, n_rows: int, rng: np.random.Generator, *, serial: bool = False
    ) -> None:
        self._serial, self._wary = serial, False
        columns = [] if given is None else varying_columns(given)
        self.categorical = np.array([categorical for _, categorical in columns], bool)
        inputs = np.reshape([column for column, _ in columns], (len(columns), n_rows)).T
        self._regression = Regression(inputs, rng, self.categorical)
        self.discrete, self.scores = self._regression.discrete, self._regression.scores

    @property
    def is_empty(self) -> bool:
        return not self.scores.size

    def fit(self, target: np.ndarray) -> Fit:
        """Regress one column on the condition."""
        fit = self._regression.fit(target, memory := self._memory(target))
        unclear = self._serial and self._wary and evidence(fit) < memory * CLEAR_EFFECT
        return mean_fit(target) if unclear else fit

    def is_hard(self, targets: np.ndarray) -> bool:
        """Whether the effect on some column needs a network. Discrete strata hold any effect."""
        hard = (self._regression.is_hard(target, self._memory(target)) for target in targets.T)
        return not self.discrete.all() and any(hard)

    def with_network(self, targets: np.ndarray) -> Self:
        informed = copy.copy(self)
        informed._regression = self._regression.with_network(targets)
        return informed

    def unlearned(self, targets: np.ndarray) -> float:
        """Estimate the share of the residuals' variance that is the regression's own error.

        An error that falls as 1 / n is as large as its fall from half of the rows to all.
        """
        fits = [self._regression.fit(target) for target in targets.T]
        if max(map(evidence, fits)) < CLEAR_EFFECT:
            return 0.0
        half = self._regression.halved(targets)
        ratios = [half.fit(fit.target).error / fit.error for fit in fits]
        return float(np.clip(np.mean(ratios) - 1, 0, 1))

    def _memory(self, target: np.ndarray) -> float:
        """Slow noise looks like signal to cross-validation, unless so many rows count as one."""
        if self.is_empty or not self._serial:
            return 1
        noise = self._regression.fit(target).residuals
        return shared_memory(noise[:, None], unit_variance(self.scores))

    def for_reordered(self) -> Self:
        """Leave the series that is reordered as it is, unless the condition's effect is clear.

        Removing a chance resemblance would set the data apart from their surrogates.
        """
        wary = copy.copy(self)
        wary._wary = True
        return wary

    def strata(self, trends: np.ndarray, freedom: float) -> np.ndarray:
        """Label small sets of rows that are close in the condition, by halving its widest column.

        Rows with equal conditions are never parted, so a discrete condition gives an exact test.
        In several dimensions close rows are scarce, and closeness in the `trends` (n, m), what
        the condition predicts for the permuted variable, matters most. Strata are finer than
        the detail in a trend with that many degrees of `freedom`, so they keep what it missed.
        """
        n, d = self.scores.shape
        space = np.hstack([self.scores, _TREND_WEIGHT * trends]) if d > 1 else self.scores
        largest = min(_STRATUM, _STRATUM_PER_DETAIL * n / freedom)
        parting = self._parting()
        labels, pending = np.zeros(n, int), [np.arange(n)]
        while pending:
            rows = pending.pop()
            widths = np.ptp(space[rows], axis=0)
            if len(rows) <= _SMALLEST_STRATUM or not widths[:d].any():
                widths = widths[:d] * (self.categorical & parting)
            elif len(rows) <= largest and np.ptp(trends[rows], axis=0).max() < _STEEP:
                widths = widths[:d] * parting
            if widths.any():
                pending += _halve(rows, space[rows, widths.argmax()])
            else:
                labels[rows] = rows[0]
        if len(set(labels)) > _MOSTLY_ALONE * n:
            warn(
                "Hardly any two rows share their categories of the condition, so the test can "
                "find next to nothing. Leave out identifiers, or pool rare categories.",
                EstimationWarning,
            )
        return labels

    def _parting(self) -> np.ndarray:
        """Mark the discrete columns in which the rows of a stratum should agree.

        Beside numbers, whose effect needs a regression anyway, they are not worth leaving the rows
        nearly alone. Classes that are too many for that regression to pool always are.
        """
        mean_size = len(self.scores) / (cells(self.scores[:, self.discrete])[0].max() + 1)
        if self.discrete.all() or mean_size >= _STRATUM:
            return self.discrete
        return self.discrete & ~np.array([is_discrete(column) for column in self.scores.T])


def varying_columns(variable: Variable) -> list[tuple[np.ndarray, bool]]:
    """List the columns that are not constant, each with whether it holds unordered categories."""
    return [
        (column, levels is not None and len(levels) > 2)
        for column, levels in zip(variable.values.T, variable.levels, strict=True)
        if column.min() < column.max()
    ]


def _halve(rows: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
    """Split the rows at the change of value that is nearest to their median."""
    order = values.argsort(kind="stable")
    cuts = np.flatnonzero(np.diff(values[order])) + 1
    cut = cuts[np.abs(cuts - len(rows) / 2).argmin()]
    return [rows[order[:cut]], rows[order[cut:]]]
