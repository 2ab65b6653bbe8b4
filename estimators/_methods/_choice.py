"""Choose among the estimates of one quantity, hold it to what the data prove, and voice doubts."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass, replace
from typing import Self, TypeVar

import numpy as np

from .._core.explanation import record
from .._core.formulas import average
from .._core.warnings import LowerBoundWarning, warn
from .._learned import Learn

# A bias that falls as the root of the sample size is this many times its last halving's drift.
DRIFT_TO_COME = 1 / (2**0.5 - 1)
# A shortfall is worth a warning above this many nats, plus this share of the estimate.
SLIGHT, _SLIGHT_SHARE = 0.1, 0.05
_ROUNDING = 1e-12  # so that no sum of the pointwise values can pass a bound
_INCIDENTAL = ContextVar("incidental", default=False)


@dataclass(frozen=True)
class Candidate:
    """One method's log density ratio at each row."""

    pointwise: np.ndarray
    order: float
    _: KW_ONLY
    name: str = "counts"
    penalty: float = 0.0  # by how much it must lead to be chosen, so that noise does not choose it
    shortfall: float = 0.0  # roughly what more rows would add
    learned: bool = False  # whether it fitted a model, and measured that on other rows
    trained: bool = False  # whether that was a network or a density, which knows its own shortfall

    @property
    def value(self) -> float:
        return float(average(self.pointwise, self.order))

    def shifted(self, shift: float, penalty: float = 0.0) -> Self:
        return replace(self, pointwise=self.pointwise + shift, penalty=self.penalty + penalty)


Kind = TypeVar("Kind", bound=Candidate)


def clearly_largest(candidates: Sequence[Kind]) -> Kind:
    return max(candidates, key=lambda candidate: candidate.value - candidate.penalty)


def choose(candidates: Sequence[Kind], upper_bound: float = math.inf) -> Kind:
    """Return the clearly largest, cut to `upper_bound`, and warn if more rows would raise it."""
    chosen = clearly_largest(candidates)
    if (excess := chosen.value - upper_bound) > -_ROUNDING:
        chosen = chosen.shifted(-excess - _ROUNDING)
    record(
        method=chosen.name,
        candidates={candidate.name: candidate.value for candidate in candidates},
        learned=chosen.learned,
        upper_bound=upper_bound,
    )
    advice = "" if any(c.trained for c in candidates) else ", or estimate with learn=True"
    shortfall = min(chosen.shortfall, upper_bound - chosen.value)
    report_shortfall("information", chosen.value, shortfall, advice)
    return chosen


def report_shortfall(quantity: str, value: float, shortfall: float, advice: str = "") -> None:
    """Record roughly what more rows would add to `value`, and warn if that is much."""
    rising = bool(shortfall > SLIGHT + _SLIGHT_SHARE * value)
    record(shortfall=max(0.0, shortfall), is_lower_bound=rising)
    if rising and not _INCIDENTAL.get():
        warn(
            f"The {quantity} is a lower bound: it is still rising with the rows, and more of them "
            f"may add {shortfall:.1f} nats or more. Bring more rows, use fewer columns or "
            f"categories{advice}.",
            LowerBoundWarning,
        )


@contextmanager
def incidental() -> Iterator[None]:
    """Give no `LowerBoundWarning` in this thread, whose estimates only serve another result."""
    token = _INCIDENTAL.set(True)
    try:
        yield
    finally:
        _INCIDENTAL.reset(token)


def check_learn(learn: Learn) -> None:
    if learn not in (True, False, "auto"):
        raise ValueError(f"learn must be True, False or 'auto', got learn={learn!r}.")
