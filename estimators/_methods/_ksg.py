"""The shared-radius estimator, which is the default for information and entropy."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from .._core.data import dither, resolution
from .._core.formulas import log_moment
from .._core.measures import check_k
from .._core.run import Run
from .._core.warnings import warn_ceiling
from .._learned import Learn
from ._kraskov import (
    Problem,
    cell_sizes,
    count_information,
    default_information,
    log_density,
    subtract_bias,
)
from ._settings import NeighbourEstimator


@dataclass(frozen=True)
class KSG(NeighbourEstimator):
    """Count the rows, in each margin, within the distance of the k-th neighbour in all columns.

    At alpha = 1 this is the estimator of Kraskov, Stögbauer and Grassberger (2004), or with a
    condition that of Frenzel and Pompe (2007). At other orders ``digamma(n)`` gives way to
    ``Gamma(n) / Gamma(n + 1 - alpha)``. That extension and all the corrections rest on
    simulation, not on a proof. Entropy is the sum of the whitened columns' entropies, less the
    information among them.

    Parameters
    ----------
    k : int
        Which neighbour. It must exceed ``2 * (alpha - 1)``.
    twin : bool
        Subtract the bias that the estimator shows on Gaussian reference samples of the same size
        and covariance, as far as the data behave like them. With `prepare`, also regress out
        the condition, count discrete data by their cells, and `learn`. False is many times faster.
    prepare : bool
        Break ties at random, take normal scores, remove the linear effect of the condition and
        whiten each variable. False searches the data as they are, with that subtraction only.
    learn : bool or "auto"
        With `twin` and `prepare`, also learn maps of the variables on some rows, measure them on
        the others, and take that where it finds clearly more. It costs seconds, so "auto" trains
        no network where counts and a regression are enough: for a scalar against a few columns.
        False also skips the check of whether the estimate is still rising with the rows.
    """

    k: int = 5
    _: KW_ONLY
    twin: bool = True
    prepare: bool = True
    learn: Learn = "auto"

    def information(self, blocks: Sequence[np.ndarray], given: np.ndarray, run: Run) -> np.ndarray:
        check_k(self.k, run.alpha, run.order)
        problem = Problem(blocks, given, self.k, run, self.learn)
        if self.prepare and self.twin:
            estimate = default_information(problem)
        elif self.twin:
            estimate = subtract_bias(problem, count_information(problem))
        else:
            estimate = count_information(problem.prepared() if self.prepare else problem)
        if estimate.saturated:
            warn_ceiling()
        return estimate.pointwise

    def conditional_log_density(self, x: np.ndarray, given: np.ndarray, run: Run) -> np.ndarray:
        """Multiply p(x) by the density ratio, so that the condition need have no density."""
        return self.log_density(x, run) + self.information([x, given], given[:, :0], run)

    def log_density(self, x: np.ndarray, run: Run) -> np.ndarray:
        check_k(self.k, run.alpha, run.order)
        if not self.prepare:
            return log_density(x, self.k, run, correct=self.twin)
        sizes = cell_sizes(x, run.order)
        if sizes is not None and all(steps := [resolution(column) for column in x.T]):
            return (
                log_moment(sizes, run.order) - log_moment(len(x), run.order) - np.log(steps).sum()
            )
        return log_density(dither(x, run.rng), self.k, run, correct=self.twin)
