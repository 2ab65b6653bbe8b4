"""The categories under which a doubtful estimate, or an idle option, warns."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType

_HELD: ContextVar[dict[type[Warning], str] | None] = ContextVar("held", default=None)


class EstimationWarning(UserWarning):
    """An estimate is doubtful."""


class CeilingWarning(EstimationWarning):
    """The estimate is near the most that the sample can show: the truth may be far larger."""


class LowerBoundWarning(EstimationWarning):
    """The estimate is still rising with the rows, so it is only a lower bound."""


class OverlapWarning(EstimationWarning):
    """Two samples' conditions barely overlap, so their conditional laws cannot be compared."""


class RepeatedRowsWarning(EstimationWarning):
    """Rows of continuous data are repeated, which passes for information."""


class IgnoredOptionWarning(UserWarning):
    """An option has no effect on this call."""


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the line that called into this package or into `isa`."""
    if (held := _HELD.get()) is not None:
        held[category] = message
        return
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith(("estimators.", "isa.")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def held_warnings() -> Iterator[dict[type[Warning], str]]:
    """Collect this thread's warnings by category, in place of giving them."""
    token = _HELD.set(held := dict[type[Warning], str]())
    try:
        yield held
    finally:
        _HELD.reset(token)


def warn_ignored(option: str, reason: str) -> None:
    warn(f"{option} has no effect here: {reason}.", IgnoredOptionWarning)


def warn_ceiling(cause: str = "one variable looks like an exact function of another") -> None:
    warn(
        f"The estimate is at its ceiling: at this sample size {cause}, "
        "so the true information or divergence may be far larger, or infinite.",
        CeilingWarning,
    )
