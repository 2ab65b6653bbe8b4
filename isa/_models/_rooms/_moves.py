"""Find the rows at which a source or a microphone moved.

Each source's cells have a mean direction at each frequency. It does not depend on who speaks when,
or how loudly, and it shifts when the room does.
"""

import numpy as np

from ..._structure._changes import Shift, find_changes
from ._clocks import InStep
from ._crowd import source_shares
from ._directions import Directions, cell_powers, posterior, quadratic_forms
from ._excerpt import DROPOUT, Excerpt
from ._search import frame_length
from ._spectra import spectrogram
from ._stack import Stack, outer_products
from ._variances import smooth

_FRAME, _BLOCK, _LONGEST_BLOCK = 0.128, 0.5, 1.0  # seconds
_N_FREQUENCIES = 512  # up to 4 kHz, above which a nod of the head is a move
_BAND = 33  # frequencies, over which a source's share is taken to be the same
_CELLS = 0, 2  # the axes of one source's statistics: frequencies, and pairs of microphones
# A source's shift must be so many times chance, and so large. Sources that take turns pass the
# first, but seldom the second. One talker of two who changes seats gives a size of 0.1 to 0.3.
_RATIO, _SIZE = 4.0, 0.06


def find_moves(rows: InStep, excerpt: Excerpt, sources: np.ndarray, rate: float) -> tuple[int, ...]:
    """Scan a whole recording, given an excerpt of it and that excerpt's sources."""
    x = excerpt.x
    hop, low = frame_length(_FRAME * rate) // 2, slice(_N_FREQUENCIES)
    stack = Stack.of(spectrogram(x, 2 * hop, hop)[low])
    covariances = Directions.of(stack, source_shares(sources, 2 * hop, hop)[low]).covariances
    whitening, d = stack.whitening.astype(np.complex64), x.shape[1]

    def measure(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        spare = max(stop - start - round(_LONGEST_BLOCK * rate), 0) // 2
        block = rows[start + spare : stop - spare] @ excerpt.reduction.T
        products = outer_products(
            whitening @ spectrogram(block - block.mean(axis=0), 2 * hop, hop)[low]
        )
        powers, forms = cell_powers(products), quadratic_forms(covariances, products)
        shares = posterior(forms, smooth(posterior(forms, np.ones(1, np.float32), d), _BAND), d)
        levels = block.std(axis=0)
        # Loud cells count most, up to the usual power. A dropout has a warning of its own.
        weights = shares * (powers / (powers + 1)) * (levels.min() > DROPOUT * levels.max())
        return (weights / powers) @ products.mT, weights.sum(axis=2, keepdims=True)

    def is_real(shift: Shift) -> bool:
        """Each source is judged alone, or those that stay would hide the one that moves."""
        # The cells of a source that has stopped fill with the others' echoes, which is no move.
        sizes = shift.size(_CELLS) * shift.balance(_CELLS) ** 2
        return bool(np.any((shift.ratio(_CELLS) > _RATIO) & (sizes > _SIZE)))

    changes = find_changes(measure, len(rows), max(round(_BLOCK * rate), 2 * hop), is_real)
    return tuple(rows.start + row for row in changes)
