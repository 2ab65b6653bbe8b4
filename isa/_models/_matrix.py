"""A mixture without delays, which one matrix undoes: an `ISA`, or one data set of a `JointISA`."""

import warnings
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from .._core._names import component_names, source_names
from .._data._raw import first_mne
from .._data._rows import chunks
from .._data._runs import is_list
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

    def _for(self, X: Any) -> Self:
        if (inst := first_mne(X)) is None:
            return self
        bads = [name for each in (X if is_list(X) else [X]) for name in each.info["bads"]]
        return self._without(np.isin(self._channels_in(inst.info), bads))

    def _without(self, bad: np.ndarray) -> Self:
        """Predict the `bad` columns from the others, so that their noise spreads to none."""
        if not bad.any():
            return self
        message = (
            f"The model uses {self._names[bad].tolist()}, marked as bad here. They are estimated "
            "from the other channels, and not cleaned. For the best result, fit without them."
        )
        warnings.warn(message, stacklevel=4)
        units = np.linalg.norm(self.mixing_, axis=1, keepdims=True)
        weights = np.divide(~bad[:, None], units, out=np.zeros_like(units), where=units > 0)
        filling = np.diag(~bad * 1.0)
        filling[bad] = self.mixing_[bad] @ np.linalg.pinv(weights * self.mixing_) * weights.T
        model = copy(self)
        model.components_, model.mixing_ = self.components_ @ filling, self.mixing_ * ~bad[:, None]
        # Sources that are estimated from too few channels correlate, whatever the mixing.
        model._profile = self._profile and replace(self._profile, variation=np.inf)
        return model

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
