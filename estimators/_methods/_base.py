"""What the standalone functions ask of an estimator."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from .._core.formulas import Array
from .._core.run import Run


@dataclass(frozen=True)
class Sample:
    """One side of a divergence.

    Attributes
    ----------
    values : ndarray of shape (n, d)
    given : ndarray of shape (n, d_z)
        The condition, with no columns if there is none. If the rows of two samples are paired,
        both hold the same object.
    """

    values: np.ndarray
    given: np.ndarray


class Estimator:
    """The base of `KSG`, `KNN` and `REGO`, and of an estimator of your own.

    Override the methods for the quantities that you can estimate. `log_density` alone gives
    entropy, information and total correlation, with their tests and intervals.

    Data arrive as float arrays of shape (n, d), with no gaps and with categories coded 0, 1, ...
    They must not be changed. A method returns a log density, or a log density ratio, at each row.
    The caller reduces those to the measure that was asked for, by the Rényi mean
    ``log(mean(exp(run.order * values))) / run.order``. An estimator that has no values by row
    returns that mean itself, as one number.

    Examples
    --------
    >>> import estimators as est
    >>> from scipy.stats import multivariate_normal
    >>> class Gaussian(est.Estimator):
    ...     def log_density(self, x, run):
    ...         return multivariate_normal(x.mean(axis=0), np.cov(x.T)).logpdf(x)
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    >>> round(est.mutual_information(x, 0.8 * x + 0.6 * noise, estimator=Gaussian()), 1)
    0.5
    """

    def log_density(self, x: np.ndarray, run: Run) -> Array:
        """Estimate log p(x) at each row."""
        self._refuse("log_density(x, run)", "densities", "KSG, KNN or REGO")

    def conditional_log_density(self, x: np.ndarray, given: np.ndarray, run: Run) -> Array:
        """Estimate log p(x | z) at each row, by default from two calls to `log_density`."""
        joint = self.log_density(np.hstack([x, given]), run)
        if run.order and np.ndim(joint) == 0:
            method = "conditional_log_density(x, given, run)"
            self._refuse(method, "conditional entropy at alpha != 1", "KSG")
        return joint - self.log_density(given, replace(run, alpha=1 - run.order))

    def information(self, blocks: Sequence[np.ndarray], given: np.ndarray, run: Run) -> Array:
        """Estimate log p(x, y, ... | z) / (p(x | z) p(y | z) ...) at each row.

        `blocks` holds x, y, ... and `given` holds z, with no columns if there is no condition.
        By default this is a sum of calls to `log_density`.
        """
        # A density that divides the ratio is raised to the opposite power.
        opposite = replace(run, alpha=1 - run.order)
        terms = [self.log_density(np.hstack([*blocks, given]), run)]
        terms += [-self.log_density(np.hstack([block, given]), opposite) for block in blocks]
        if given.shape[1]:
            power = len(blocks) - 1
            terms.append(power * self.log_density(given, replace(run, alpha=1 + power * run.order)))
        if run.order and np.ndim(terms[0]) == 0:  # Only Shannon's entropies add up.
            self._refuse("information(blocks, given, run)", "information at alpha != 1", "KSG")
        return sum(terms)

    def total_correlation(self, x: np.ndarray, run: Run) -> Array:
        """Estimate the same ratio for the scalar columns of `x`, by default by `information`."""
        return self.information(np.hsplit(x, x.shape[1]), x[:, :0], run)

    def divergence(self, p: Sample, q: Sample, run: Run) -> Array:
        """Estimate log p(x | z) / q(x | z) at each row of `p`."""
        self._refuse("divergence(p, q, run)", "divergence", "KNN")

    def euclidean_information(
        self, blocks: Sequence[np.ndarray], given: np.ndarray, run: Run
    ) -> float:
        """Estimate the squared distance between the joint density and the margins' product."""
        self._refuse("euclidean_information(blocks, given, run)", "Euclidean information", "KNN")

    def euclidean_divergence(self, p: Sample, q: Sample, run: Run) -> float:
        """Estimate the squared distance between two densities."""
        self._refuse("euclidean_divergence(p, q, run)", "Euclidean divergence", "KNN")

    def check_rows(self, n: int) -> None:
        """Raise `ValueError` if a sample of `n` rows is too small."""
        if n < 2:
            raise ValueError(f"An estimate needs at least 2 samples, got n_samples={n}.")

    def _refuse(self, method: str, quantity: str, able: str) -> NoReturn:
        raise ValueError(
            f"{type(self).__name__} does not estimate {quantity}. Use {able}, or an "
            f"estimators.Estimator with the method {method}."
        )
