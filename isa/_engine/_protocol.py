"""What the descent asks of an optimiser."""

from collections.abc import Callable
from typing import Any, Protocol

Point = Any  # arrays, nested in tuples at will


class OptimiserState(Protocol):
    """The part of an optimiser's state that the descent reads."""

    @property
    def point(self) -> Point:
        """The point that was last accepted."""

    @property
    def value(self) -> float:
        """The value there."""

    @property
    def trial(self) -> Point:
        """The point at which the next value and gradient are wanted."""

    @property
    def n_accepted(self) -> int:
        """How many trials have been accepted, the first included."""

    @property
    def promise(self) -> float:
        """How much lower the value is expected to get: zero if no progress is being made."""


class Optimiser(Protocol):
    """A minimiser that asks for values, so that graphs can be searched between its steps.

    It is an object of settings, and works in coordinates where the Hessian is near the
    identity.
    """

    def init(self, point: Point) -> OptimiserState:
        """Return a state whose first trial is `point`."""

    def step(
        self, state: Any, value: float, gradient: Point, size: Callable[[Point], float]
    ) -> OptimiserState:
        """Take in the value and gradient at the trial. `size` measures a move against 1."""
