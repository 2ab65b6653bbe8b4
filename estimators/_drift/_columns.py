"""Test each column, and each pair's correlation, for a change. All the rows are used.

Columns are counted in cells first, so a test costs little more than a sort.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc, ndtri, rel_entr
from scipy.stats import hypergeom, iqr

from .._core.data import midranks
from ._pooling import Pooled

_MOST_CELLS = 256  # of ranks: the finest function tested has 16 half waves
_FEWEST_EXPECTED = 2  # rows of the smaller table in a cell, for the chi-square law to hold
# The numbers of functions that Neyman's smooth test tries, with their shares of the level
_TRUNCATIONS = {1: 0.4, 2: 0.25, 4: 0.15, 16: 0.2}
_SMOOTH_SHARE = 0.75  # of the level; the rest goes to exact tests of gaps, rare values and tails
_N_BARS = 24
_WIDER = 1.15  # a smaller change of scale is not worth the words
_SCORE_LIMIT = 3  # so that no one row decides a correlation


@dataclass(frozen=True)
class ColumnChange:
    """How one column differs between the two tables. Each pair of values is (old, new).

    Attributes
    ----------
    name : label
    jensen_shannon : float
        The size of the change, from 0 to log 2 nats, with a gap as one more value.
    pvalue : float
        For this column alone.
    gaps : tuple of two floats
        The shares of missing values.
    medians : tuple of two floats, or None
        None for categories and dates.
    quartile_ranges : tuple of two floats, or None
        Likewise.
    new_categories : tuple of str
        Those that only the new table has, the commonest first.
    bars : ndarray
        The edges of a histogram's bars, whose outer two hold the tails, or the commonest
        categories.
    shares : ndarray of shape (2, n_bars)
        The share of each table's rows in each bar.
    """

    name: Any
    jensen_shannon: float
    pvalue: float
    gaps: tuple[float, float]
    medians: tuple[float, float] | None
    quartile_ranges: tuple[float, float] | None
    new_categories: tuple[str, ...]
    bars: np.ndarray
    shares: np.ndarray

    def __str__(self) -> str:
        parts = []
        if self.medians is not None and self.medians[0] != self.medians[1]:
            parts.append("median {:.4g} to {:.4g}".format(*self.medians))
        elif self.medians or self.bars.dtype.kind == "U":
            gains = self.shares[1] - self.shares[0]
            moved = gains.argmax() if self.medians else abs(gains).argmax()
            bar = self.bars[moved : moved + 2]
            where = f"around {bar.mean():z.4g}:" if self.medians else repr(str(bar[0]))
            parts.append("{} {:.1%} to {:.1%}".format(where, *self.shares[:, moved]))
        if (ranges := self.quartile_ranges) and max(ranges) > _WIDER * min(ranges) > 0:
            parts.append("interquartile range {:.4g} to {:.4g}".format(*ranges))
        if any(self.gaps):
            parts.append("gaps {:.1%} to {:.1%}".format(*self.gaps))
        if self.new_categories:
            names = ", ".join(map(repr, self.new_categories[:3]))
            parts.append(f"new: {names}" + ", ..." * (len(self.new_categories) > 3))
        return "; ".join(parts)


def compare_column(column: Pooled) -> ColumnChange:
    """Measure, test and describe the change in one column."""
    known = ~np.isnan(column.values)
    distinct, codes = np.unique(column.values[known], return_inverse=True)
    in_old = np.flatnonzero(known) < column.n_old
    counts = np.array(
        [np.bincount(codes[side], minlength=len(distinct)) for side in (in_old, ~in_old)]
    )
    sizes = np.array([len(column.old), len(column.new)])
    gaps, ordered = sizes - counts.sum(axis=1), column.levels is None

    # Cells as many as the cube root of the rows balance a histogram's bias against its noise.
    coarse = _merged(counts, int(2 * np.cbrt(sizes.min())), ordered)
    pvalue = min(
        _smooth_pvalue(counts, ordered) / _SMOOTH_SHARE,
        _exact_pvalue(counts, gaps, ordered) / (1 - _SMOOTH_SHARE),
        1.0,
    )
    medians, ranges, unseen = None, None, np.array([], str)
    if column.levels is None:
        bars, heights = _histogram(distinct, counts)
        if column.in_units and counts.any(axis=1).all():
            medians = float(np.nanmedian(column.old)), float(np.nanmedian(column.new))
            ranges = iqr(column.old, nan_policy="omit"), iqr(column.new, nan_policy="omit")
    else:
        order = np.argsort(-np.sum(counts / sizes[:, None], axis=0), kind="stable")
        names = column.levels[distinct[order].astype(int)].astype(str)
        bars, heights = names[:_N_BARS], counts[:, order[:_N_BARS]]
        unseen = names[counts[0, order] == 0]
    return ColumnChange(
        column.name,
        _jensen_shannon(np.column_stack([coarse, gaps])),
        pvalue,
        tuple((gaps / sizes).tolist()),
        medians,
        ranges,
        tuple(unseen.tolist()),
        bars,
        heights / sizes[:, None],
    )


def compare_correlations(columns: list[Pooled]) -> dict[tuple[Any, Any], float]:
    """Test the rank correlation of each two ordered columns for a change."""
    columns = [c for c in columns if c.levels is None or len(c.levels) == 2]
    if len(columns) < 2:
        return {}
    means, variances = [], []
    for side in ("old", "new"):
        scores = np.array([_scores(getattr(column, side)) for column in columns])
        present = (scores != 0).astype(scores.dtype)
        counts = np.maximum(present @ present.T, 1)
        means.append(scores @ scores.T / counts)
        # The observed variance allows for rare values that coincide, and 1 for their absence.
        variances.append(np.maximum(scores**2 @ scores.T**2 / counts - means[-1] ** 2, 1) / counts)
    pvalues = chdtrc(1, ((means[0] - means[1]) ** 2 / sum(variances)).astype(float))
    pairs = zip(*np.triu_indices(len(columns), 1), strict=True)
    return {(columns[a].name, columns[b].name): float(pvalues[a, b]) for a, b in pairs}


def _scores(values: np.ndarray) -> np.ndarray:
    scores, known = np.zeros(len(values), np.float32), ~np.isnan(values)
    if known.any() and np.ptp(values[known]):
        normal = ndtri(midranks(values[known])).clip(-_SCORE_LIMIT, _SCORE_LIMIT)
        scores[known] = (normal - normal.mean()) / normal.std()
    return scores


def _merged(counts: np.ndarray, n_cells: int, ordered: bool) -> np.ndarray:
    """Pool neighbouring values into cells of about equal size, or pool the rare categories."""
    totals = counts.sum(axis=0)
    if ordered:
        cells = ((totals.cumsum() - totals / 2) * n_cells / totals.sum()).astype(int)
    else:
        rare = totals * counts.sum(axis=1).min() < _FEWEST_EXPECTED * totals.sum()
        cells = np.where(rare, 0, 1 + np.arange(len(totals)))
    merged = np.array([np.bincount(cells, side) for side in counts])
    return merged[:, merged.any(axis=0)]


def _jensen_shannon(counts: np.ndarray) -> float:
    """The plug-in estimate, less Miller and Madow's bias of each of its three entropies."""
    sizes = counts.sum(axis=1)
    shares = counts / sizes[:, None]
    middle = shares.mean(axis=0)
    weights = shares / np.where(middle > 0, middle, 1) / 2
    bias = np.sum((shares > 0) * (1 - shares) * (1 - weights) / (4 * sizes[:, None]))
    return float(np.clip(rel_entr(shares, middle).sum() / 2 - bias, 0, np.log(2)))


def _smooth_pvalue(counts: np.ndarray, ordered: bool) -> float:
    """Neyman's test, on normal scores, their squares and cosines; for categories, Pearson's."""
    smaller = counts.sum(axis=1).min()
    cells = _merged(counts, min(_MOST_CELLS, smaller // (2 * _FEWEST_EXPECTED)), ordered)
    cells = cells[:, cells.sum(axis=0) * smaller >= _FEWEST_EXPECTED * counts.sum()]
    totals, n = cells.sum(axis=0), cells.sum()
    if len(totals) < 2 or not cells.any(axis=1).all():
        return 1.0
    share = cells[1].sum() / n
    residuals = (cells[1] - share * totals) / np.sqrt(totals * share * (1 - share) * n / (n - 1))
    if not ordered:
        return float(chdtrc(len(totals) - 1, residuals @ residuals))
    ranks = (totals.cumsum() - totals / 2) / n
    cosines = np.cos(np.pi * np.outer(ranks, np.arange(3, max(_TRUNCATIONS) + 1)))
    functions = np.column_stack([np.vander(ndtri(ranks), 3, increasing=True), cosines])
    sums = np.cumsum((residuals @ np.linalg.qr(np.sqrt(totals)[:, None] * functions).Q[:, 1:]) ** 2)
    sizes = np.minimum(list(_TRUNCATIONS), len(sums))
    shares = np.bincount(sizes, list(_TRUNCATIONS.values()))[sizes]
    return float(np.min(chdtrc(sizes, sums[sizes - 1]) / shares))


def _exact_pvalue(counts: np.ndarray, gaps: np.ndarray, ordered: bool) -> float:
    """Fisher's tests of the gaps, and of each category or of the runs of new rows at both ends."""
    n_old, n_new = counts.sum(axis=1) + gaps

    def fisher(cells: np.ndarray) -> np.ndarray:
        law = hypergeom(n_old + n_new, n_new, cells.sum(axis=0))
        return 2 * np.minimum(law.cdf(cells[1]), law.sf(cells[1] - 1))

    pvalues = [fisher(gaps)] if gaps.any() else []
    if not ordered:
        pvalues.append(counts.shape[1] * fisher(np.unique(counts, axis=1)).min())
    elif len(seen := np.flatnonzero(counts[0])):
        run = max(counts[1, : seen[0]].sum(), counts[1, seen[-1] + 1 :].sum())
        pvalues.append(2 * hypergeom.pmf(run, counts.sum(), counts[1].sum(), run))
    return float(len(pvalues) * min(pvalues))


def _histogram(distinct: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cover all but each table's outer hundredths with bars that hold equally many grid points."""
    inner = [
        np.searchsorted(side.cumsum() / side.sum(), [0.01, 0.99]) for side in counts if side.any()
    ]
    values = distinct[np.min(inner) : np.max(inner) + 1]
    step = np.diff(values).min(initial=np.inf) if len(values) > 1 else 1.0
    width = step * np.ceil((np.ptp(values) / step + 1) / _N_BARS)
    edges = values[0] - step / 2 + width * np.arange(np.ceil((np.ptp(values) + step) / width) + 1)
    bars = np.searchsorted(edges[1:-1], distinct)
    return edges, np.array([np.bincount(bars, side, len(edges) - 1) for side in counts])
