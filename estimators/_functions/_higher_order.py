"""Information beyond pairs: whether variables say the same things, or say more together."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from .._core.data import Missing, Repeats, Variable, read_rows
from .._core.measures import MeasureName, choose_measure
from .._core.seeds import Seed
from ._columns import estimate_each
from ._quantities import mutual_information
from ._request import EstimatorLike
from ._units import LOG_UNITS, Unit, check_unit

# Only these add up over independent systems, which the sums below rely on.
_ADDITIVE: tuple[MeasureName, ...] = ("renyi", "bhattacharyya")


@dataclass(frozen=True)
class PartialInformation:
    """The parts of what two sources say about a target. None is negative.

    Attributes
    ----------
    redundant : float
        What either source says.
    unique : tuple of two floats
        What only the first says, and what only the second does.
    synergistic : float
        What only both together say.
    """

    redundant: float
    unique: tuple[float, float]
    synergistic: float

    @property
    def total(self) -> float:
        """The information between the two sources together and the target."""
        return self.redundant + sum(self.unique) + self.synergistic


def o_information(
    x: Any,
    *more: Any,
    given: Any = None,
    groups: Any = None,
    measure: MeasureName = "renyi",
    alpha: float | None = None,
    estimator: EstimatorLike = None,
    unit: Unit = "nats",
    data: Any = None,
    missing: Missing = "raise",
    repeats: Repeats = "warn",
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> float:
    """Estimate the O-information, which is above 0 for redundancy and below 0 for synergy.

    It is twice the information among all the variables, less that between each one and the rest
    (Rosas et al., 2019). Three copies of a bit have ``log 2``, and two bits with their parity
    ``-log 2``. Variables that are linked only in separate pairs have 0.

    The options are those of `mutual_information`, with the measures "renyi" and "bhattacharyya".

    Parameters
    ----------
    x, *more : array, list, Series or data frame
        One table, each of whose columns is a variable, or several variables, which may be
        vectors. There must be at least three, of any types.
    given : array, list, Series or data frame, optional
        The condition.

    Examples
    --------
    >>> import numpy as np
    >>> a, b = np.random.default_rng(0).integers(2, size=(2, 2000))
    >>> round(o_information(a, b, a ^ b), 1), round(o_information(np.c_[a, a, a]), 1)
    (-0.7, 0.7)
    """
    arguments = {"x": x} | {f"variable {i}": v for i, v in enumerate(more, 2)}
    variables, shared = _read(arguments, given, groups, data, missing, repeats)
    variables = variables if more else variables[0].split()
    if len(variables) < 3:
        raise ValueError(
            f"O-information needs at least 3 variables or columns, got {len(variables)}. "
            "For two, use mutual_information."
        )
    information = _information(shared, measure, alpha, estimator, unit)
    sets = [
        (v, Variable.joined("the others", variables[:i] + variables[i + 1 :]))
        for i, v in enumerate(variables)
    ]
    whole, *parts = estimate_each(information, [tuple(variables), *sets], random_state, n_jobs)
    return 2 * whole - sum(parts)


def partial_information(
    x: Any,
    y: Any,
    target: Any,
    *,
    given: Any = None,
    groups: Any = None,
    measure: MeasureName = "renyi",
    alpha: float | None = None,
    estimator: EstimatorLike = None,
    unit: Unit = "nats",
    data: Any = None,
    missing: Missing = "raise",
    repeats: Repeats = "warn",
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> PartialInformation:
    """Split what two sources say about a target into redundant, unique and synergistic parts.

    The redundancy is the lesser of the two sources' informations: the minimum-information rule,
    to which the other usual definitions reduce for Gaussians and a scalar target (Barrett, 2015).
    So the weaker source has no unique part, even if it speaks of something else. An estimate
    below 0, or that of both sources below that of one, is raised to meet it.

    The options are those of `o_information`.

    Parameters
    ----------
    x, y, target : array, list, Series or data frame of shape (n,) or (n, d)
        The two sources and the target, of any types.
    given : array, list, Series or data frame, optional
        The condition.

    Examples
    --------
    >>> import numpy as np
    >>> a, b = np.random.default_rng(0).integers(2, size=(2, 2000))
    >>> parts = partial_information(a, b, a ^ b, unit="bits")
    >>> round(parts.redundant, 1), round(parts.synergistic, 1)
    (0.0, 1.0)
    """
    (a, b, t), shared = _read(
        {"x": x, "y": y, "target": target}, given, groups, data, missing, repeats
    )
    information = _information(shared, measure, alpha, estimator, unit)
    sources = a, b, Variable.joined("x and y", [a, b])
    found = estimate_each(information, [(source, t) for source in sources], random_state, n_jobs)
    first, second, both = (max(value, 0.0) for value in found)
    redundant, best = sorted((first, second))
    unique = first - redundant, second - redundant
    return PartialInformation(redundant, unique, max(both, best) - best)


def _read(
    arguments: dict[str, Any],
    given: Any,
    groups: Any,
    data: Any,
    missing: Missing,
    repeats: Repeats,
) -> tuple[list[Variable], dict[str, Variable]]:
    """Read once, so that every term rests on the same rows."""
    for name, value in arguments.items():
        if value is None:
            raise TypeError(f"{name} must hold data, got None.")
    shared = {"given": given, "groups": groups}
    read = read_rows(arguments | shared, data=data, missing=missing, repeats=repeats)[0]
    return [read.pop(name) for name in arguments], read


def _information(
    shared: dict[str, Variable],
    measure: MeasureName,
    alpha: float | None,
    estimator: EstimatorLike,
    unit: Unit,
) -> Callable[..., float]:
    check_unit(unit, choose_measure(measure, alpha, among=_ADDITIVE), LOG_UNITS)
    options = {"measure": measure, "alpha": alpha, "estimator": estimator, "unit": unit}
    return partial(mutual_information, repeats="keep", **shared, **options)  # type: ignore[arg-type]
