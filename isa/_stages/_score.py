"""Compare rival demixings by the information that the chosen estimator sees left in them."""

from dataclasses import dataclass, field

import numpy as np

from estimators import Objective
from estimators._core.threads import share_items

from .._data._batches import Batch
from .._data._rows import SAMPLE_ROWS, at_most
from .._engine._mixing._demixing import Demixing
from .._time._innovations import innovations
from .._time._predictor import choose_predictor


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores demixings of the white sample `z`, and remembers the blocks that they share."""

    z: Batch
    objective: Objective
    _known: dict[bytes, float] = field(default_factory=dict)

    def best(self, rivals: list[Demixing]) -> Demixing:
        """Choose among demixings with the same sizes."""
        return rivals[0] if len(rivals) == 1 else min(rivals, key=self.cost)

    def gain(self, old: Demixing, new: Demixing) -> float:
        """Return how much less information `new`, of the same span, leaves between its blocks."""
        return self.cost(old) - self.cost(new)

    def cost(self, demixing: Demixing) -> float:
        """Return the information between the blocks, plus a constant of their span."""
        log_volume = np.linalg.slogdet(demixing.matrix @ demixing.matrix.T)[1] / 2
        return float(sum(share_items(self._entropy, demixing.parts, SAMPLE_ROWS)) - log_volume)

    def _entropy(self, part: np.ndarray) -> float:
        if (key := part.tobytes()) not in self._known:
            block = self.z.mapped(part)
            y, log_volume, _ = innovations(choose_predictor(block), block)
            y = at_most(y, SAMPLE_ROWS)
            self._known[key] = self.objective.score(self.objective.init(y), y) + log_volume
        return self._known[key]
