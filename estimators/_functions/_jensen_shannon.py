"""Jensen and Shannon's divergence, as the information that a row gives about its own sample."""

import numpy as np

from .._core.run import Run
from .._methods import Estimator, Sample

_MOST_PARTS = 4  # of the larger sample: more would lower the variance by under a fifth


def jensen_shannon(estimator: Estimator, p: Sample, q: Sample, run: Run) -> float:
    """Average that information over pools that hold equally many rows of both samples."""
    p, q = sorted((p, q), key=lambda sample: len(sample.values))
    n, order = len(p.values), run.rng.permutation(len(q.values))
    if p.given is q.given:  # Partners would be each other's neighbours, so no pool holds both.
        halves = order[: n // 2], order[n // 2 :]
        pools = [halves, halves[::-1]]
    else:
        n_parts = min(len(order) // n, _MOST_PARTS)
        pools = [(np.arange(n), part) for part in np.split(order[: n * n_parts], n_parts)]
    estimates = []
    for ours, theirs in pools:
        values = np.vstack([p.values[ours], q.values[theirs]])
        label = np.repeat([[0.0], [1.0]], [len(ours), len(theirs)], axis=0)
        given = np.vstack([p.given[ours], q.given[theirs]])
        estimates.append(np.mean(estimator.information([values, label], given, run)))
    return float(np.mean(estimates))
