"""The settings that one estimate passes down to every layer."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Run:
    """The settings of one estimate, as an `Estimator` receives them.

    Attributes
    ----------
    alpha : float
        The order of the Rényi quantity. It is 1 for Shannon's.
    rng : Generator
        The source of all randomness, so that `random_state` decides the result.
    n_jobs : int or None
        How many threads may be used. None is one a core.
    """

    alpha: float
    rng: np.random.Generator
    n_jobs: int | None = None

    @property
    def order(self) -> float:
        """The power of the density, or of the ratio, that is averaged: ``alpha - 1``."""
        return self.alpha - 1
