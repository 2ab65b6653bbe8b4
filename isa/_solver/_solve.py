"""Start, group and descend; then regroup or restart wherever the result looks wrong."""

import numpy as np

from ._descent import Descent, Report, Settings, descend
from ._group import Sizes, group
from ._layout import Layout
from ._propose import Proposer
from ._rows import Rows

SAMPLE_ROWS = 8192  # enough for every stage but the descent
_MOST_REPAIRS = 4


def solve(
    rows: Rows, sizes: Sizes, settings: Settings, rng: np.random.Generator, report: Report
) -> Descent:
    """Separate white rows into subspaces."""
    z = rows.sample(SAMPLE_ROWS)
    proposer = Proposer(z - z.mean(axis=0), exact=not rows.is_recording())
    if not (proposer.exact or isinstance(sizes, tuple)):
        # Real signals always keep some dependence, so larger blocks would always fit better and no
        # objective can choose their sizes. The rule that does needs the cleanest components.
        matrix = solve(rows, (1,) * rows.dim, settings, rng, report).layout.matrix
        groups = group(z @ matrix.T, sizes, rng, exact=False)
        return descend(rows, Layout.of(matrix[g] for g in groups).orthogonal(), settings, report)

    layout = proposer.propose(np.eye(rows.dim), sizes, ("restart", rng))
    result = descend(rows, layout.orthogonal(), settings, report)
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
