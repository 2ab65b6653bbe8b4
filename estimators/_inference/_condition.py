"""The condition of a test: what it predicts, and which rows are alike enough in it to swap."""

import numpy as np

from .._core.data import Variable, is_discrete, midrank_scores
from .._core.dependence import shared_memory
from .._core.regression import Fit, candidate_models
from .._core.warnings import EstimationWarning, warn
from .._core.whitening import unit_variance
from ._columns import CATEGORY_GAP, clipped, varying_columns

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
        self._serial = serial
        columns = [] if given is None else varying_columns(given)
        self.categorical = np.array([categorical for _, categorical in columns], bool)
        self.discrete = self.categorical | np.array([is_discrete(c) for c, _ in columns], bool)
        forms = np.zeros((2, n_rows, len(columns)))
        for j, (column, categorical) in enumerate(columns):
            forms[..., j] = (
                CATEGORY_GAP * column if categorical else [midrank_scores(column), clipped(column)]
            )
        self.scores = forms[0]
        centres = rng.permutation(n_rows)
        self._models = [
            model for z in forms if columns for model in candidate_models(z, self.discrete, centres)
        ]

    @property
    def is_empty(self) -> bool:
        return not self._models

    def fit(self, target: np.ndarray) -> Fit:
        """Regress one column on the condition, with the model that predicts it best."""
        if self.is_empty:
            mean = np.full(len(target), target.mean())
            return Fit(target, target.var(), 1, target - mean, mean)
        fit = self._best_fit(target, 1)
        if not self._serial:
            return fit
        # Slow noise looks like signal to cross-validation, unless it counts fewer rows.
        return self._best_fit(
            target, shared_memory(fit.residuals[:, None], unit_variance(self.scores))
        )

    def _best_fit(self, target: np.ndarray, memory: float) -> Fit:
        return min((model.fit(target, memory) for model in self._models), key=lambda fit: fit.error)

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
        labels, pending = np.zeros(n, int), [np.arange(n)]
        while pending:
            rows = pending.pop()
            widths = np.ptp(space[rows], axis=0)
            if len(rows) <= _SMALLEST_STRATUM or not widths[:d].any():
                widths = widths[:d] * self.categorical
            elif len(rows) <= largest and np.ptp(trends[rows], axis=0).max() < _STEEP:
                widths = widths[:d] * self.discrete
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


def _halve(rows: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
    """Split the rows at the change of value that is nearest to their median."""
    order = values.argsort(kind="stable")
    cuts = np.flatnonzero(np.diff(values[order])) + 1
    cut = cuts[np.abs(cuts - len(rows) / 2).argmin()]
    return [rows[order[:cut]], rows[order[cut:]]]
