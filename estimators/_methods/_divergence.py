"""The default divergence: a mean of the learned density ratio, and what is in doubt about it."""

import numpy as np
from scipy.special import softmax

from .._core.explanation import is_explained, record
from .._core.formulas import average
from .._core.run import Run
from .._core.warnings import OverlapWarning, warn, warn_ceiling
from .._learned import FEW_COLUMNS, RISES_TO_COME, Bound, Learn, Ratio, RatioModels
from ._base import Sample
from ._choice import SLIGHT, report_shortfall

_LEAST_OVERLAP = 0.75  # Two Gaussians that lie 2 standard deviations apart still have about this.
_MOST_BEYOND = 1 / 3  # of the weight in the Rényi mean


def default_divergence(p: Sample, q: Sample, k: int, learn: Learn, run: Run) -> np.ndarray:
    """Return the log ratio at the rows of `p`, shifted so that its Rényi mean is the estimate."""
    conditional, swapped = bool(p.given.size), _comes_after(p, q)
    first, second = (q, p) if swapped else (p, q)
    values, given = np.vstack([first.values, second.values]), np.vstack([first.given, second.given])
    in_first = np.arange(len(values)) < len(first.values)
    models = RatioModels(
        values,
        given,
        in_first,
        paired=conditional and p.given is q.given,
        k=k,
        learn=learn,
        run=run,
    )

    def oriented(ratio: Ratio) -> Ratio:
        return ratio.reversed() if swapped else ratio

    ratio = oriented(models.stacked())
    n, m = len(p.values), len(q.values)
    # Where p's rows are this much denser than q's, under the root of q's rows can lie.
    covered = (ratio.prior - np.log(n / m) if conditional else ratio.log_ratio) <= np.log(m) / 2
    overlap = float(covered[ratio.in_p].mean())
    if conditional and covered[ratio.in_p].sum() < k:
        record(overlap=overlap)
        message = "The two samples' conditions do not overlap, so the divergence is not identified."
        warn(f"{message} Leave out the columns that part them.", OverlapWarning)
        return np.full(n, np.nan)
    rows = covered if conditional else np.ones(n + m, bool)
    value = ratio.divergence(run.order, rows)
    each = models.scores.items() if is_explained() else ()
    alone = {name: oriented(models.stacked({name: scores})) for name, scores in each}
    record(
        method=" + ".join(f"{w:.2f} {name}" for name, w in ratio.weights.items())
        or "no classifier",
        candidates={name: own.divergence(run.order, rows) for name, own in alone.items()},
        learned=True,
        overlap=overlap,
    )
    if conditional and overlap < _LEAST_OVERLAP:
        warn(
            f"Only {overlap:.0%} of the rows of x have conditions like those in the sample of y. "
            "Elsewhere the divergence is not identified, so it describes those rows alone. Compare "
            "samples whose conditions overlap, or leave out the columns that part them.",
            OverlapWarning,
        )
    pointwise = ratio.log_ratio[ratio.in_p]
    # Where the ratio exceeds q's number of rows, none of them can vouch for it.
    beyond = softmax(run.order * pointwise) @ (pointwise > np.log(m))
    if beyond > _MOST_BEYOND or (not conditional and ranges_apart(p, q)):
        warn_ceiling("the two samples hardly overlap at the rows that decide it")
    elif learn and value > SLIGHT and values.shape[1] + given.shape[1] > FEW_COLUMNS:
        half = oriented(models.from_half(ratio))
        rise = value - half.divergence(run.order, rows)
        clear = Bound(pointwise - half.log_ratio[half.in_p], 0.0).is_clear
        report_shortfall("divergence", value, RISES_TO_COME * rise * clear)
    return pointwise - average(pointwise, run.order) + value


def ranges_apart(p: Sample, q: Sample) -> bool:
    """Whether some column parts the samples completely. Scores would close that gap."""
    above = p.values.min(axis=0) > q.values.max(axis=0)
    below = p.values.max(axis=0) < q.values.min(axis=0)
    return bool((above | below).any())


def _comes_after(p: Sample, q: Sample) -> bool:
    """Put two samples in an order that they decide, so that swapping them inverts the ratio."""
    n, m = len(p.values), len(q.values)
    if n != m:
        return n > m
    gaps = (p.values - q.values).ravel()
    return bool(gaps[np.argmax(gaps != 0)] > 0)
