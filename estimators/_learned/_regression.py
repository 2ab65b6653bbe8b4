"""The one regression on a condition, which estimates and tests share."""

import numpy as np

from .._core.data import is_discrete, midrank_scores
from .._core.regression import Fit, candidate_models
from .._core.whitening import standardise, unit_variance

_CLIP = 60  # robust standard deviations: beyond all but gross errors
# Categories lie this far apart, so that no neighbourhood of standardised data spans two.
CATEGORY_GAP = 100.0


class Regression:
    """Models of `inputs`, as normal scores and in their own shape, that any target can share."""

    def __init__(
        self, inputs: np.ndarray, categorical: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.discrete = categorical | np.array([is_discrete(c) for c in inputs.T], bool)
        forms = np.tile(CATEGORY_GAP * inputs, (2, 1, 1))
        for j in np.flatnonzero(~categorical):
            forms[..., j] = midrank_scores(inputs[:, j]), clipped(inputs[:, j])
        self.scores = forms[0]
        centres = rng.permutation(len(inputs))
        self._models = [
            model for z in forms if z.size for model in candidate_models(z, self.discrete, centres)
        ]

    def fit(self, target: np.ndarray, memory: float = 1) -> Fit:
        """Use the model that predicts best. `memory` is the number of rows that count as one."""
        if not self._models:
            return mean_fit(target)
        solutions = (model.solve(target, memory) for model in self._models)
        return min(solutions, key=lambda solution: solution.error).evaluate()


def mean_fit(target: np.ndarray) -> Fit:
    """The regression on nothing."""
    mean = np.full(len(target), target.mean())
    return Fit(target, target.var(), 1, target - mean, mean)


def clipped(column: np.ndarray) -> np.ndarray:
    """The column's own shape, which keeps additive relations additive, less its outliers."""
    return unit_variance(standardise(column[:, None])[0][:, 0].clip(-_CLIP, _CLIP))
