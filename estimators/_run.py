"""The settings that one estimate passes down to every layer."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Run:
    alpha: float
    rng: np.random.Generator
    n_jobs: int | None = None

    @property
    def order(self) -> float:
        return self.alpha - 1
