"""Start, group and descend; then regroup or restart wherever the result looks wrong."""

import numpy as np

from ._data._rows import SAMPLE_ROWS, Rows
from ._mixing._layout import Layout
from ._optimise._descent import Descent, Report, Settings, descend
from ._optimise._repair import Proposer
from ._structure._partition import Sizes, group_recording

_MOST_REPAIRS = 4


def solve(
    rows: Rows, sizes: Sizes, settings: Settings, rng: np.random.Generator, report: Report
) -> Descent:
    """Separate white rows into subspaces."""
    z = rows.sample(SAMPLE_ROWS)
    proposer = Proposer(z - z.mean(axis=0), exact=not rows.is_recording())
    scalars = (1,) * rows.dim
    if proposer.exact or sizes == scalars:
        layout = proposer.propose(np.eye(rows.dim), sizes, ("restart", rng))
    else:
        # The weak links between real signals show only among the cleanest components.
        matrix = solve(rows, scalars, settings, rng, report).layout.matrix
        now, before = (part @ matrix.T for part in rows.pairs(SAMPLE_ROWS))
        layout = Layout.of(matrix[g] for g in group_recording(now, now - before, sizes, rng))
    result = descend(rows, layout.orthogonal(), settings, report)
    if not proposer.exact and (sizes == scalars or not isinstance(sizes, tuple)):
        # Some dependence is always left in a recording, so larger blocks would always fit better,
        # and scalars have no grouping to mend.
        return result
    for _ in range(_MOST_REPAIRS):
        if (repaired := proposer.repair(result.layout, sizes, rng)) is None:
            break
        rival = descend(rows, repaired.orthogonal(), settings, report)
        # New sizes have won already, in their own span, free of the noise of the other blocks.
        same_sizes = rival.layout.dims == result.layout.dims
        if same_sizes and proposer.cost(rival.layout) >= proposer.cost(result.layout):
            break
        result = rival
    return result
