"""Estimate dependence with an `Objective`, which gives entropies only up to a constant."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from .._core.data import standard_form
from .._core.run import Run
from .._core.warnings import warn_ceiling, warn_ignored
from .._core.whitening import whiten
from .._objectives import Objective
from ._base import Estimator


@dataclass(frozen=True)
class ObjectiveEstimator(Estimator):
    """The blocks' entropies less the joint one, less the same on variables shuffled apart.

    That is zero on average under independence. It is in nats only if the objective is.
    """

    objective: Objective
    n_shuffles: int = 8  # they add an eighth to the variance

    @property
    def alpha(self) -> float | None:
        return getattr(self.objective, "alpha", None)

    def information(self, blocks: Sequence[np.ndarray], given: np.ndarray, run: Run) -> float:
        if given.shape[1]:
            self._refuse("information(blocks, given, run)", "conditional information", "KSG or KNN")
        if run.alpha != (self.alpha or 1):
            warn_ignored(f"The order alpha={run.alpha:g}", "an Objective has its own settings")
        blocks = [white for block in blocks if (white := standard_form(block, run.rng)).shape[1]]
        if len(blocks) < 2:
            return 0.0
        shuffles = ([run.rng.permutation(b) for b in blocks] for _ in range(self.n_shuffles))
        return self._score(blocks) - sum(self._score(s) / self.n_shuffles for s in shuffles)

    def _score(self, blocks: Sequence[np.ndarray]) -> float:
        """An objective expects white rows, so the joint entropy is taken through those."""
        y = np.hstack(blocks)
        if (white := whiten(y)).shape != y.shape:
            warn_ceiling()
            return np.inf
        log_volume = np.linalg.slogdet(np.cov(y.T, bias=True))[1] / 2
        return sum(map(self._entropy, blocks)) - self._entropy(white) - log_volume

    def _entropy(self, y: np.ndarray) -> float:
        return float(self.objective.value(self.objective.refresh(self.objective.init(y), y), y))

    def _refuse(self, method: str, quantity: str, able: str) -> NoReturn:
        raise ValueError(
            f"{type(self.objective).__name__} only scores dependence, so it does not estimate "
            f"{quantity}. Use {able}, or subclass estimators.Estimator and add the method {method}."
        )
