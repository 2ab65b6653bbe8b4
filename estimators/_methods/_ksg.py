"""The shared-radius estimator."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from .._data import prepare
from .._measures import check_k
from ._base import Estimator, Run
from ._counts import count_information
from ._knn import KNN


@dataclass(frozen=True)
class KSG(Estimator):
    """Kraskov's estimator, at any alpha."""

    k: int = 5
    _: KW_ONLY
    twin: bool = True
    prepare: bool = True

    def _log_density(self, x: np.ndarray, run: Run) -> np.ndarray:
        return KNN(self.k)._log_density(x, run)

    def _total_correlation(self, x: np.ndarray, run: Run) -> np.ndarray:
        return self._information(np.hsplit(x, x.shape[1]), x[:, :0], run)

    def _information(self, blocks: Sequence[np.ndarray], given: np.ndarray, run: Run) -> np.ndarray:
        check_k(self.k, run.alpha, run.order)
        if self.prepare:
            blocks, given = prepare(blocks, given, run.rng)
            blocks = [block for block in blocks if block.shape[1]]
            if len(blocks) < 2:
                return np.zeros(len(given))
        return count_information(blocks, given, self.k, run).pointwise
