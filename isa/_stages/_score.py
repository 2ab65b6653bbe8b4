"""Compare rival demixings by the information that the chosen estimator sees left in them."""

from dataclasses import dataclass, field, replace

import numpy as np

from estimators import KNN

from .._data._batches import Batch
from .._data._rows import SAMPLE_ROWS, spread
from .._engine._loss import Criterion
from .._engine._mixing._demixing import Demixing
from .._time._innovations import innovations
from .._time._predictor import choose_predictor


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores demixings of the white sample `z`, and remembers the blocks that they share."""

    z: Batch
    criterion: Criterion
    _known: dict[tuple[object, bytes], float] = field(default_factory=dict)

    def best(self, rivals: list[Demixing]) -> Demixing:
        """Choose among demixings with the same sizes."""
        return rivals[0] if len(rivals) == 1 else min(rivals, key=self.cost)

    def gain(self, old: Demixing, new: Demixing) -> float:
        """Return how much less information `new` leaves between its blocks, in nats."""
        scorer = self
        if not self.criterion.per_block and sorted(old.dims) != sorted(new.dims):
            # A `Contrast` has no units, and may leave out constants that depend on the sizes.
            scorer = replace(self, criterion=Criterion(KNN().blended()))
        return scorer.cost(old) - scorer.cost(new)

    def cost(self, demixing: Demixing) -> float:
        """Return the information between the blocks, plus a constant of the sample."""
        total = -np.linalg.slogdet(demixing.matrix)[1]
        for objective, blocks in self.criterion.terms(demixing.blocks):
            parts = [demixing.matrix[rows] for rows in blocks]
            if (key := (objective, np.vstack(parts).tobytes())) not in self._known:
                y, log_volume = self._innovations(parts)
                self._known[key] = objective.score(objective.init(y), y) + log_volume
            total += self._known[key]
        return float(total)

    def _innovations(self, parts: list[np.ndarray]) -> tuple[np.ndarray, float]:
        blocks = map(self.z.mapped, parts)
        found = [innovations(choose_predictor(block), block) for block in blocks]
        y = np.hstack([each.values for each in found])
        return y[spread(len(y), SAMPLE_ROWS)], sum(each.log_volume for each in found)
