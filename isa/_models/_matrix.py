"""A mixture without delays, which one matrix undoes: an `ISA`, or one data set of a `JointISA`."""

import numpy as np
import pandas as pd

from .._core._names import component_names, source_names
from .._data._rows import chunks
from ._base import Model
from ._profile import View


class MatrixModel(Model):
    """Rows ``mixing_ @ s + mean_``, whose sources ``s`` are ``components_ @ (row - mean_)``."""

    components_: np.ndarray
    mixing_: np.ndarray
    mean_: np.ndarray
    scale_: np.ndarray
    _cutoff: float | None = None  # of the fit's high-pass, in cycles a row

    @property
    def component_names_(self) -> list[str]:
        return component_names(self.labels_)

    @property
    def loadings_(self) -> pd.DataFrame:
        loadings = self.mixing_ / np.where(self.scale_ > 0, self.scale_, 1)[:, None]
        return pd.DataFrame(loadings, self._names, source_names(self.labels_))

    @property
    def _variance_shares(self) -> np.ndarray:
        """Each component's share of each column's variance. Correlated ones could exceed it."""
        squares = self.loadings_.to_numpy() ** 2
        return squares / np.maximum(squares.sum(axis=1, keepdims=True), 1)

    @property
    def _view(self) -> View:
        return View(self._demix, self._names.tolist(), self.components_)

    def _demix(self, rows: np.ndarray) -> np.ndarray:
        return self._apply(rows, self.components_)

    def _mix(self, rows: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        projector = self.mixing_[:, chosen] @ self.components_[chosen]
        if not chosen.any():  # A gap in one channel then spreads to no other.
            return np.zeros(rows.shape, np.result_type(rows, projector))
        return self._apply(rows, projector)

    def _apply(
        self, rows: np.ndarray, matrix: np.ndarray, out: np.ndarray | None = None
    ) -> np.ndarray:
        """Multiply the centred rows a piece at a time, as they may be memory-mapped."""
        if out is None:
            out = np.empty((len(rows), len(matrix)), np.result_type(rows, matrix))
        for part in chunks(*rows.shape):
            out[part] = (rows[part] - self.mean_) @ matrix.T
        return out
