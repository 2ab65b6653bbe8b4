"""A weighted mean of two objectives, with a weight for each block."""

from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Literal, NamedTuple

import numpy as np

from .._core.formulas import Array
from .._core.gaussian import gaussian_entropy
from .._core.parameters import Parameters
from .._kernels.entropies import least_gap
from ._protocol import Objective, State
from ._radial import WIDEST

_RULES = ("gap", "negentropy")


class Blended(NamedTuple):
    """The states of both objectives, and the first one's share of the value."""

    share: Array
    first: State  # on the host, None while its share is 0, which spares its search
    second: State


@dataclass(frozen=True)
class Blend(Parameters, Objective):
    """``share * first + (1 - share) * second``, with a share for each block.

    ``Blend(KNN(), GMM())`` is what `isa.ISA` minimises by default. The fitted model's ``shares_``
    shows the shares.

    Parameters
    ----------
    first, second : Objective
        Usually a graph, which sees fine detail, and a model, which has little noise.
    share : "gap", "negentropy" or float
        A number from 0 to 1, or a rule. A density whose entropy is too high by ``gap`` nats blurs
        the true ridges by ``exp(gap)``, and so keeps ``exp(-2 gap)`` of their Fisher information.
        Both rules give the rest to `first`, unless the gap may be a graph's bias: under 0.1, or
        0.05 a dimension. "gap" measures it from `first` up to `second`, and leaves scalars and
        blocks of over 32 columns to `second`, as neighbours see no finer detail there. "negentropy"
        measures it from `second` up to a Gaussian, so that `first` takes over wherever a block's
        structure outweighs a graph's noise.

    Examples
    --------
    >>> import estimators as est
    >>> blend = Blend(est.KNN(), est.GMM())
    >>> float(blend.init(np.random.default_rng(0).normal(size=(2000, 2))).share)
    0.0
    """

    first: Objective
    second: Objective
    _: KW_ONLY
    share: float | Literal["gap", "negentropy"] = "gap"

    def __post_init__(self) -> None:
        for part in (self.first, self.second):
            if not isinstance(part, Objective):
                raise TypeError(
                    f"{part!r} cannot be blended. Use KNN, REGO, GMM or your own Objective."
                )
        if self.share not in _RULES and not (isinstance(self.share, Real) and 0 <= self.share <= 1):
            raise ValueError(f"share must be from 0 to 1, or one of {_RULES}, got {self.share!r}.")

    @property
    def robust(self) -> bool:
        """Whether either objective asks that every outlier be left out."""
        return any(getattr(part, "robust", False) for part in (self.first, self.second))

    @property
    def traceable(self) -> bool:
        """Whether both objectives can keep the rows on a GPU."""
        return all(getattr(part, "traceable", False) for part in (self.first, self.second))

    def init(self, y: Array) -> Blended:
        """Fit both objectives, and choose the share."""
        return self._weigh(self.first.init(y), self.second.init(y), y)

    def refit(self, state: Blended, y: Array) -> Blended:
        """Fit both again, and choose the share again."""
        first = self.first.init(y) if state.first is None else self.first.refit(state.first, y)
        return self._weigh(first, self.second.refit(state.second, y), y)

    def refresh(self, state: Blended, y: Array) -> Blended:
        """Refresh whichever objectives are in use."""
        first = None if state.first is None else self.first.refresh(state.first, y)
        return Blended(state.share, first, self.second.refresh(state.second, y))

    def value(self, state: Blended, y: Array) -> Array:
        """Return the weighted mean of the two values."""
        value = self.second.value(state.second, y)
        if state.first is None:
            return value
        return state.share * self.first.value(state.first, y) + (1 - state.share) * value

    def value_and_gradient(self, state: Blended, y: Array) -> tuple[Array, Array]:
        """Return the weighted means of both objectives' own."""
        second = self.second.value_and_gradient(state.second, y)
        if state.first is None:
            return second
        xp, first = y.__array_namespace__(), self.first.value_and_gradient(state.first, y)
        value, gradient = (
            state.share * xp.asarray(a) + (1 - state.share) * xp.asarray(b)
            for a, b in zip(first, second, strict=True)
        )
        return value, gradient

    def score(self, state: Blended, y: Array) -> Array:
        """Return the second score, unless the first is in use and clearly lower."""
        score = self.second.score(state.second, y)
        if state.first is None:
            return score
        first = self.first.score(state.first, y)
        if isinstance(self.share, str):
            return y.__array_namespace__().minimum(score, first + least_gap(y.shape[1]))
        return self.share * first + (1 - self.share) * score

    def _weigh(self, first: State, second: State, y: Array) -> Blended:
        xp, share = y.__array_namespace__(), self.share
        if isinstance(share, str):
            gap = xp.asarray(self._gap(first, second, y))
            share = xp.where(gap > least_gap(y.shape[1]), -xp.expm1(-2 * gap), 0)
        idle = xp is np and not share
        return Blended(xp.asarray(share, dtype=y.dtype), None if idle else first, second)

    def _gap(self, first: State, second: State, y: Array) -> Array:
        if self.share == "negentropy":
            return gaussian_entropy(y.shape[1]) - self.second.score(second, y)
        if not 1 < y.shape[1] <= WIDEST:
            return 0.0
        return self.second.score(second, y) - self.first.score(first, y)
