"""Test links between columns whose rows have memory, as in a time series or a sorted table.

Independent random walks agree far more than shuffled rows would. So a link between two series
stands only if it shows in their innovations, or in a regression that allows for its residuals'
memory. The second keeps the links of a sorted table, whose memory the link itself explains.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import orth
from scipy.special import chdtrc, ndtri

from estimators._dependence import Expansion, compare_all, power_spectra

_LEADING = 2  # functions whose memory counts: a column's level and its scale
_SMOOTH = 4  # functions of a series that are tested: more could trace any slow course
_LEVEL = 0.01  # of the tests for memory. It is lax, since needless care costs little.
_SLOWEST = 4  # frequencies: a long-run variance is the mean power of the first few


@dataclass(frozen=True, eq=False)
class Series:
    """A column with memory, by its smoothest functions in the table's order."""

    functions: np.ndarray  # (n_functions, n)
    predicted: np.ndarray  # by each function's own past
    innovations: Expansion

    @classmethod
    def of(cls, column: Expansion) -> "Series | None":
        """Return None unless the past predicts the column."""
        functions, present = column.functions[:_SMOOTH].astype(float), column.present[0]
        pasts = [
            orth(_past_means(function) * present[:, None]) for function in functions[:_LEADING]
        ]
        pvalues = [
            chdtrc(max(past.shape[1], 1), np.sum((f @ past) ** 2) / max(np.mean(f**2), 1e-12))
            for f, past in zip(functions, pasts, strict=False)
        ]
        if min(pvalues) > _LEVEL:
            return None
        pasts += [orth(_past_means(f) * present[:, None]) for f in functions[_LEADING:]]
        predicted = np.array([past @ (f @ past) for f, past in zip(functions, pasts, strict=True)])
        errors = functions - predicted
        errors[:, 0] = 0  # The first row has no past.
        white = np.linalg.qr(errors.T).Q.T * present * np.sqrt(present.sum())
        return cls(functions, predicted, replace(column, functions=white).serial())

    def regression_pvalues(self, others: Sequence["Series"]) -> np.ndarray:
        """Test whether this series explains each of the others' leading functions.

        It is 0 where the other's past then adds nothing, since a test for independent rows is
        right there. Elsewhere the variance's factor is squared: regressing one slow series on
        another hides much of its memory, and without that, chance links would grow with the rows.
        """
        regressors, n = orth(self.functions.T), self.functions.shape[1]
        shape = (_LEADING, n)
        both = np.array([[np.resize(v, shape) for v in (o.functions, o.predicted)] for o in others])
        rest = both - both @ regressors @ regressors.T
        residuals, past = rest[:, 0], rest[:, 1]
        squares = np.maximum(np.sum(rest**2, axis=-1), 1e-12)
        t = np.vecdot(residuals, past) * np.sqrt(n / squares.prod(axis=1))
        spectra = power_spectra(residuals.reshape(-1, n)).reshape(len(others), _LEADING, -1)
        bartlett = spectra @ power_spectra(self.functions[:_LEADING]).T / spectra.shape[-1]
        long_run = spectra[..., 1 : _SLOWEST + 1].cumsum(axis=-1) / np.arange(1, _SLOWEST + 1)
        factors = np.maximum(long_run.max(axis=-1), bartlett.max(axis=-1))
        explained = 1 - squares[:, 0] / np.maximum(np.sum(both[:, 0] ** 2, axis=-1), 1e-12)
        pvalues = chdtrc(regressors.shape[1], n * explained.clip(0) / np.maximum(factors, 1) ** 2)
        return np.where(t.max(axis=1) < ndtri(1 - _LEVEL), 0, _LEADING * pvalues.min(axis=1))


def serial_pvalues(
    series: Sequence[Series], plain: np.ndarray, level: float, n_jobs: int | None
) -> np.ndarray:
    """Raise the `plain` p-values of all pairs to the least of the three tests for series.

    Regressions cost more, so they are left out where they cannot matter at this `level`.
    """
    pvalues = 2 * compare_all([one.innovations for one in series], n_jobs).pvalues
    in_doubt = (plain <= level) & (pvalues > level / max(plain.size, 1))
    for one, row, asked in zip(series, pvalues, in_doubt, strict=True):
        if others := [series[j] for j in np.flatnonzero(asked).tolist()]:
            row[asked] = np.minimum(row[asked], 4 * one.regression_pvalues(others))
    return np.maximum(plain, np.minimum(pvalues, pvalues.T))


def _past_means(function: np.ndarray) -> np.ndarray:
    """Means over windows that double, which cover a long past with few terms (Corsi, 2009)."""
    rows = np.arange(len(function))[:, None]
    windows = 2 ** np.arange(max(len(function).bit_length() - 3, 1))  # to about an eighth
    starts, sums = np.maximum(rows - windows, 0), np.r_[0, function.cumsum()]
    return (sums[rows] - sums[starts]) / np.maximum(rows - starts, 1)
