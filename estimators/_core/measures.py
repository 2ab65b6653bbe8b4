"""The named measures, most of them functions of a Rényi quantity."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Literal, get_args

from .formulas import Array, average
from .warnings import warn_ignored

MeasureName = Literal[
    "renyi", "tsallis", "bhattacharyya", "hellinger", "euclidean", "jensen-shannon"
]
DIVERGENCES: tuple[MeasureName, ...] = get_args(MeasureName)
MEASURES = DIVERGENCES[:-1]  # those that also measure information
_FIXED_ALPHA = {"bhattacharyya": 0.5, "hellinger": 0.5, "euclidean": 2.0, "jensen-shannon": 1.0}


@dataclass(frozen=True)
class Measure:
    """A measure, and the alpha at which its pointwise values are estimated."""

    name: MeasureName
    alpha: float

    @property
    def order(self) -> float:
        return self.alpha - 1

    def of(self, pointwise: Array) -> Array:
        """Reduce log density ratios, along their last axis, to the measure."""
        return self.from_renyi(average(pointwise, self.order))

    def from_renyi(self, renyi: Array) -> Array:
        xp = renyi.__array_namespace__()
        if self.name == "tsallis" and self.order:
            return xp.expm1(self.order * renyi) / self.order
        if self.name == "bhattacharyya":
            return renyi / 2
        if self.name == "hellinger":
            return -xp.expm1(-renyi / 2)
        return renyi


def choose_measure(
    name: MeasureName,
    alpha: float | None,
    *,
    preset: float | None = None,
    among: Sequence[MeasureName] = DIVERGENCES,
) -> Measure:
    """Check a measure and its alpha, which defaults to the estimator's `preset`, and then to 1."""
    if name not in among:
        raise ValueError(
            f"measure={name!r} is not available here. Choose from {', '.join(among)}; "
            "Shannon and Kullback-Leibler are 'renyi' with alpha=1."
        )
    if alpha is not None:
        check_alpha(alpha)
    if name in _FIXED_ALPHA:
        if alpha not in (None, 1, _FIXED_ALPHA[name]):
            raise ValueError(
                f"measure={name!r} has no alpha to set, got alpha={alpha}. "
                "Leave it out, or choose 'renyi' or 'tsallis'."
            )
        for unused in {alpha, preset} - {None, _FIXED_ALPHA[name]}:
            warn_ignored(f"alpha={unused:g}", f"measure={name!r} has no alpha to set")
        return Measure(name, _FIXED_ALPHA[name])
    if alpha is not None and preset not in (None, alpha):
        raise ValueError(f"alpha={alpha} differs from the estimator's alpha={preset}. Set one.")
    return Measure(name, float(alpha or preset or 1))


def check_alpha(alpha: float) -> None:
    if isinstance(alpha, bool) or not isinstance(alpha, Real) or not 0 < alpha < math.inf:
        raise ValueError(f"alpha must be a positive finite number, got alpha={alpha!r}.")


def check_k(k: int, alpha: float, power: float) -> None:
    """Refuse a k at which the estimate of a density to this `power` has infinite variance."""
    if k <= 2 * power:
        raise ValueError(
            f"k={k} is too small for this measure (alpha={alpha:g}): the estimate would have "
            f"infinite variance. Use k >= {math.floor(2 * power) + 1}, or an alpha closer to 1."
        )
