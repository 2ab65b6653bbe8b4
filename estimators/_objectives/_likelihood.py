"""The likelihood of a Gaussian mixture, as an objective."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, final

import numpy as np

from .._core.formulas import Array, average
from .._core.measures import check_alpha
from .._core.parameters import Parameters
from .._kernels.mixture import (
    MAX_COMPONENTS,
    GaussianMixture,
    best,
    density_and_slopes,
    fit_mixtures,
    tabulate,
)
from . import _radial
from ._protocol import Objective

_MOST_KEPT = 10  # a scalar's density averages mixtures of every order, which are this many
_FRESH_FITS = 3  # of a scalar, which are cheap; later ones go on from the last


class Density(NamedTuple):
    """A block's mixtures, padded to fixed shapes."""

    table: Array  # a scalar's negative log density, a vector's `terms`, or a wide block's scales
    entropy: Array
    # The host's fit goes on from these.
    sums: Array = None  # (n_kept, MAX_COMPONENTS, n_monomials)
    orders: Array = None  # (n_kept,): each mixture's number of components, 0 for padding
    n_fits: Array = None


@final
@dataclass(frozen=True)
class GMM(Parameters, Objective):
    """A block's cross-entropy under a Gaussian mixture, as an objective for `isa.ISA`.

    Mixtures of 1 to 48 components with full covariances are fitted by EM, and Akaike's criterion
    chooses among them or, for a scalar, averages them. One more, wide component takes outliers.
    A block of over 32 columns gets round, concentric components.
    It has far less noise than a graph wherever a density is smooth, but blurs thin curves.

    Parameters
    ----------
    alpha : float
        The Rényi order: the value is ``log mean(q(y) ** (alpha - 1)) / (1 - alpha)`` for the fitted
        density ``q``. At 1, minimising it is maximum likelihood.

    Examples
    --------
    >>> y = np.random.default_rng(0).normal(size=(5000, 2))
    >>> round(float(GMM().score(GMM().init(y), y)), 1)  # log(2 pi e)
    2.8
    """

    alpha: float = 1.0

    def __post_init__(self) -> None:
        check_alpha(self.alpha)

    @property
    def traceable(self) -> bool:
        """The rows can stay on a GPU, since there is nothing to search."""
        return True

    def init(self, y: Array) -> Density:
        """Fit mixtures of increasing order."""
        if y.shape[1] > _radial.WIDEST:
            return Density(*_radial.fit_scales(y))
        if isinstance(y, np.ndarray):
            return _density(fit_mixtures(y), n_fits=1)
        from ._traced_mixture import fit_table

        return Density(*fit_table(y, MAX_COMPONENTS + 1))

    def refit(self, state: Density, y: Array) -> Density:
        """Improve the mixtures, and try higher orders. In JAX, start afresh."""
        if not isinstance(y, np.ndarray) or y.shape[1] > _radial.WIDEST:
            return self.init(y)
        dim, start = y.shape[1], []
        if dim > 1 or state.n_fits >= _FRESH_FITS:
            kept = zip(state.sums, state.orders, strict=True)
            start = [GaussianMixture(dim, sums[:order], 0.0) for sums, order in kept if order]
        return _density(fit_mixtures(y, start), int(state.n_fits) + 1)

    def value(self, state: Density, y: Array) -> Array:
        """Return the Rényi cross-entropy."""
        from ._density import negative_log_density

        if y.shape[1] > _radial.WIDEST:
            return average(_radial.density_and_slopes(y, state.table)[0], 1 - self.alpha)
        return average(negative_log_density(y, state.table), 1 - self.alpha)

    def value_and_gradient(self, state: Density, y: Array) -> tuple[Array, Array]:
        """On the host, use a kernel that serves every shape and so is never compiled again."""
        if not isinstance(y, np.ndarray):
            return super().value_and_gradient(state, y)
        evaluate = _radial.density_and_slopes if y.shape[1] > _radial.WIDEST else density_and_slopes
        values, slopes = evaluate(y, state.table)
        value, order = average(values, 1 - self.alpha), 1 - self.alpha
        if order:
            slopes *= np.exp(order * (values - value))[:, None]
        slopes *= 1 / len(y)
        return value, slopes

    def score(self, state: Density, y: Array) -> Array:
        """Return the Shannon cross-entropy to expect on new rows.

        One mean and one covariance go unpenalised, since every grouping fits those alike.
        """
        n, d = y.shape
        return state.entropy - (d + 1) * (d + 2) / (2 * n)


def _density(mixtures: Sequence[GaussianMixture], n_fits: int) -> Density:
    chosen = best(list(mixtures))
    if chosen.dim == 1:
        table, kept, n_kept = tabulate(list(mixtures)), mixtures, _MOST_KEPT
    else:
        terms, kept, n_kept = chosen.terms(), [chosen], 1
        table = np.zeros((MAX_COMPONENTS + 1, terms.shape[1]))
        table[:, 0] = -np.inf
        table[: len(terms)] = terms
    sums = np.zeros((n_kept, MAX_COMPONENTS, chosen.sums.shape[1]))
    orders = np.zeros(n_kept, np.int32)
    for i, mixture in enumerate(kept):
        orders[i] = len(mixture.sums)
        sums[i, : orders[i]] = mixture.sums
    return Density(table, np.float64(chosen.entropy), sums, orders, np.int32(n_fits))
