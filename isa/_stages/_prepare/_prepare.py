"""From the user's runs to white rows: leave out what is spoilt, level the runs, filter, whiten."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._data._rows import SAMPLE_ROWS, chunks, stratified, times_in_pieces
from ..._data._spans import Spans
from ._clipping import Limits
from ._filters import highpassed
from ._outliers import find_outliers
from ._rounding import rounding_noise
from ._whiten import Reduction, Whitening, whiten


@dataclass(frozen=True)
class Prepared:
    white: Whitening
    mean: np.ndarray  # of the rows in use, as they were given
    bursts: Spans  # numbered through all the runs
    clipped: np.ndarray  # the share of the rows in which each channel is, and last any of them


def prepare(
    runs: Sequence[np.ndarray],
    reduction: Reduction,
    cutoff: float | None,
    robust: bool,
    types: np.ndarray | None = None,
) -> Prepared:
    """Whiten the rows that have no gap. One unfiltered run is never copied."""
    X = runs[0] if len(runs) == 1 else np.concatenate(runs, dtype=float)
    whole = Spans.of_lengths([len(run) for run in runs])
    gaps = np.concatenate([np.isnan(X[part]).any(axis=1) for part in chunks(*X.shape)])
    if gaps.sum() >= len(X) - 1:
        raise ValueError(
            f"Fewer than two rows are complete, of n_samples={len(X)}. Bring more rows, or leave "
            "out the columns that have the most gaps."
        )
    usable = [Spans.where(~gaps[run]) for run in whole.slices()]
    samples = [
        run[s.rows(stratified(len(s), SAMPLE_ROWS))] for run, s in zip(runs, usable, strict=True)
    ]
    rounding = np.max([rounding_noise(sample) for sample in samples if len(sample)], axis=0)
    limits = Limits.of(np.vstack(samples))
    clipped, shares = limits.reached(X)
    gaps |= clipped

    # An offset between runs is no source. Medians remove it until the bursts are known.
    levelled = X
    if len(runs) > 1:
        levelled = X.copy()
        for run, sample in zip(whole.slices(), samples, strict=True):
            levelled[run] -= np.median(sample, axis=0) if len(sample) else 0
    bursts = find_outliers(levelled, whole.without(gaps), every=robust)
    spans = whole.without(gaps | bursts)
    if len(runs) > 1:
        for run in whole.slices():
            if (kept := ~(gaps | bursts)[run]).any():
                levelled[run] -= levelled[run][kept].mean(axis=0)
    if cutoff is not None:
        filtered = highpassed(levelled, spans, cutoff)
        if (hidden := find_outliers(filtered, spans, every=robust)).any():  # by the drift
            bursts, spans = bursts | hidden, spans.without(hidden)
            filtered = highpassed(levelled, spans, cutoff)
        levelled = filtered
    white = whiten(levelled, spans, reduction, rounding, types)
    mean = white.rows.mean if levelled is X else _mean(X, spans)
    return Prepared(white, mean, Spans.where(bursts), shares)


def _mean(X: np.ndarray, spans: Spans) -> np.ndarray:
    sums = (X[times].sum(axis=0, dtype=float) for times in times_in_pieces(spans, X.shape[1]))
    return np.sum(list(sums), axis=0) / len(spans)
