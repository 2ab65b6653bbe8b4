"""Measure the dependence inside and between the subspaces of a result."""

import numpy as np

from .._hierarchy import Hierarchy
from .._verdict import Verdict
from ._evidence import critical_score
from ._group import looks_gaussian
from ._layout import Layout
from ._merge import Merger

_NEGLIGIBLE = 0.005  # nats


def diagnose(z: np.ndarray, layout: Layout) -> tuple[Verdict, Hierarchy, np.ndarray]:
    """Return the verdict, the hierarchy that passes through these blocks, and pairwise dependence."""
    y = z @ layout.matrix.T
    merger = Merger(y, linear=True)
    merger.join(layout.blocks)
    beyond_chance = merger.scores > critical_score(len(layout.dims))
    gaussian = np.array([looks_gaussian(y[:, block], y.shape[1]) for block in layout.blocks])
    verdict = Verdict(merger.strengths, beyond_chance & (merger.strengths > _NEGLIGIBLE), gaussian)
    return verdict, merger.hierarchy(), merger.pairwise
