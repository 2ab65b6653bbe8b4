"""The scales on which an estimate can be given."""

import math
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from .._core.data import cells, is_label
from .._core.formulas import Array
from .._core.measures import Measure

Unit = Literal["nats", "bits"]
InformationUnit = Literal["nats", "bits", "correlation", "share"]
Conversion = Callable[[Array], Array]

LOG_UNITS: tuple[InformationUnit, ...] = ("nats", "bits")
INFORMATION_UNITS: tuple[InformationUnit, ...] = (*LOG_UNITS, "correlation", "share")


def check_unit(unit: InformationUnit, measure: Measure, among: Sequence[str]) -> None:
    """Refuse a unit that this quantity or measure does not have."""
    if unit not in among:
        raise ValueError(f"unit={unit!r} is not available here. Choose from {', '.join(among)}.")
    if unit == "nats" or measure.alpha == 1:
        return
    if unit != "bits":
        raise ValueError(f"unit={unit!r} needs Shannon's information. Leave out measure and alpha.")
    if measure.name not in ("renyi", "bhattacharyya"):
        raise ValueError(f"measure={measure.name!r} is no logarithm, so it has no unit={unit!r}.")


def conversion(unit: InformationUnit, blocks: Sequence[np.ndarray] = ()) -> Conversion:
    """Return the map from nats to `unit`, for the information between `blocks`."""
    if unit == "correlation":
        return lambda nats: np.sqrt(abs(np.expm1(-2 * max(nats, 0))))
    if unit == "share":
        whole = _least_entropy(blocks)
        return lambda nats: np.clip(nats / whole, 0, 1) if whole else 0.0
    return lambda nats: nats / math.log(2) if unit == "bits" else nats


def _least_entropy(blocks: Sequence[np.ndarray]) -> float:
    labels = [cells(block) for block in blocks]
    entropies = [
        np.log(len(sizes) / sizes).mean() for codes, sizes in labels if is_label(1.0 * codes)
    ]
    if len(blocks) != 2 or not entropies:
        raise ValueError(
            "unit='share' divides by the entropy of a label, so it needs two variables, one of "
            "them discrete. For others, use unit='correlation'."
        )
    return float(min(entropies))
