"""Ask an estimate what it did."""

import math
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

# What the estimate that `explain` is running in this thread has recorded so far.
_FINDINGS: ContextVar[dict[str, Any] | None] = ContextVar("findings", default=None)


@dataclass(frozen=True)
class Explanation:
    """The outcome of `explain`. For a conditional entropy it describes the information subtracted.

    Attributes
    ----------
    value : float
        The estimate, exactly as the quantity returns it.
    estimator : str
        The estimator and its settings.
    method : str
        The method that gave the value: a key of `candidates`, if there are any. For a divergence
        it is a weighted sum of them.
    candidates : dict
        What each method that was tried found, as a Rényi quantity in nats.
    learned : bool
        Whether that method learned maps, and measured them on held-out rows.
    upper_bound : float
        The most that the data allow, in nats: the entropy of a discrete variable, or infinity.
    shortfall : float
        Roughly what more rows would add, in nats. A dependence that no method
        has begun to find is not in it.
    is_lower_bound : bool
        Whether the shortfall is large enough for a `LowerBoundWarning`.
    overlap : float
        For a divergence, the share of the rows of `x` that lie where rows of `y` do: in the
        condition, if there is one. A conditional divergence describes those rows alone.
    """

    value: float
    estimator: str = ""
    method: str = "the estimator's formula"
    candidates: dict[str, float] = field(default_factory=dict)
    learned: bool = False
    upper_bound: float = math.inf
    shortfall: float = 0.0
    is_lower_bound: bool = False
    overlap: float = 1.0

    def __str__(self) -> str:
        lines = [f"{self.value:.4g}, by {self.method}"]
        lines[0] += f", from {self.estimator}" if self.estimator else ""
        lines += [f"  {name}: {value:.3f} nats" for name, value in self.candidates.items()]
        if self.upper_bound < math.inf:
            lines.append(f"The data allow at most {self.upper_bound:.3f} nats.")
        if self.overlap < 1:
            lines.append(f"The second sample covers {self.overlap:.1%} of the first.")
        if self.is_lower_bound:
            lines.append(f"It is a lower bound: more rows may add {self.shortfall:.2g} nats.")
        return "\n".join(lines)


def explain(quantity: Callable[..., float], *variables: Any, **options: Any) -> Explanation:
    """Make an estimate, and tell which methods were tried, which was chosen, and what is in doubt.

    Parameters
    ----------
    quantity : function
        `mutual_information`, `divergence`, `entropy`, `total_correlation` or `transfer_entropy`.
    *variables, **options
        Its arguments.

    Examples
    --------
    >>> import numpy as np
    >>> from estimators import mutual_information
    >>> x = np.random.default_rng(0).normal(size=1000)
    >>> found = explain(mutual_information, x, x > 0)
    >>> found.method, round(found.upper_bound, 2)  # log(2)
    ('counts within classes', 0.69)
    """
    if not callable(quantity):
        raise TypeError("Pass a quantity, then its data: explain(mutual_information, x, y).")
    findings: dict[str, Any] = {}
    token = _FINDINGS.set(findings)
    try:
        value = quantity(*variables, **options)
    finally:
        _FINDINGS.reset(token)
    if not isinstance(value, Real):
        raise TypeError(f"explain needs a quantity that gives one number, got {quantity!r}.")
    return Explanation(float(value), **findings)


def is_explained() -> bool:
    """Whether an `Explanation` was asked for, so that work done only for it is due."""
    return _FINDINGS.get() is not None


def record(**findings: Any) -> None:
    """Set fields of the `Explanation`, if one was asked for."""
    if (known := _FINDINGS.get()) is not None:
        known.update(findings)
