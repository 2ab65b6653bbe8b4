"""Estimate dependence with a `Contrast`, which scores it only up to a constant."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from .._core.blocks import Blocks
from .._core.data import standard_form
from .._core.run import Run
from .._core.warnings import warn_ceiling, warn_ignored
from .._core.whitening import whiten
from .._objectives import BlockSum, Contrast
from ._base import Estimator


@dataclass(frozen=True)
class ContrastEstimator(Estimator):
    """A contrast's score, less its mean score on variables that are shuffled apart.

    That is zero on average under independence. It is in nats only if the contrast is.
    """

    contrast: Contrast
    n_shuffles: int = 8  # they add an eighth to the variance

    @property
    def alpha(self) -> float | None:
        return getattr(self.contrast, "alpha", None)

    def information(self, blocks: Sequence[np.ndarray], given: np.ndarray, run: Run) -> float:
        if given.shape[1]:
            self._refuse("information(blocks, given, run)", "conditional information", "KSG or KNN")
        if run.alpha != (self.alpha or 1):
            warn_ignored(f"The order alpha={run.alpha:g}", "a Contrast scores by its own settings")
        blocks = [white for block in blocks if (white := standard_form(block, run.rng)).shape[1]]
        if len(blocks) < 2:
            return 0.0
        shuffles = ([run.rng.permutation(b) for b in blocks] for _ in range(self.n_shuffles))
        return self._score(blocks) - sum(self._score(s) / self.n_shuffles for s in shuffles)

    def _score(self, blocks: Sequence[np.ndarray]) -> float:
        """Score the blocks apart, less together: a contrast may leave out the joint entropy."""
        y = np.hstack(blocks)
        columns = np.split(np.arange(y.shape[1]), np.cumsum([b.shape[1] for b in blocks[:-1]]))
        apart, together = tuple(tuple(c.tolist()) for c in columns), (tuple(range(y.shape[1])),)
        if not isinstance(self.contrast, BlockSum):
            return self._evaluate(y, apart) - self._evaluate(y, together)
        # An objective is an entropy, and is promised white rows.
        if (white := whiten(y)).shape != y.shape:
            warn_ceiling()
            return np.inf
        log_volume = np.linalg.slogdet(np.cov(y.T, bias=True))[1] / 2
        return self._evaluate(y, apart) - self._evaluate(white, together) - log_volume

    def _evaluate(self, y: np.ndarray, layout: Blocks) -> float:
        return float(self.contrast.evaluate(y, layout, self.contrast.search(y, layout)))

    def _refuse(self, method: str, quantity: str, able: str) -> NoReturn:
        own = self.contrast.objective if isinstance(self.contrast, BlockSum) else self.contrast
        raise ValueError(
            f"{type(own).__name__} only scores dependence, so it does not estimate "
            f"{quantity}. Use {able}, or subclass estimators.Estimator and add the method {method}."
        )
