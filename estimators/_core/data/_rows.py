"""Check the rows that several variables share: their number, gaps and repeats."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, get_args

import numpy as np

from ..warnings import RepeatedRowsWarning, warn
from ._containers import warn_if_reordered
from ._ties import cells, has_ties, resolution
from ._variable import Variable, read

Missing = Literal["raise", "drop"]
Repeats = Literal["warn", "drop", "keep"]


def read_rows(
    arguments: Mapping[str, Any],
    *,
    data: Any = None,
    missing: Missing = "raise",
    repeats: Repeats = "warn",
) -> tuple[dict[str, Variable], np.ndarray]:
    """Read the arguments that are not None, and return them with a mask of the rows kept."""
    for name, value, kind in (("missing", missing, Missing), ("repeats", repeats, Repeats)):
        if value not in get_args(kind):
            raise ValueError(f"{name}={value!r} is unknown. Choose from {get_args(kind)}.")
    names = [name for name, value in arguments.items() if value is not None]
    variables = [read(arguments[name], name, data) for name in names]
    if len({len(v.values) for v in variables}) > 1:
        lengths = ", ".join(f"{v.name} has {len(v.values)}" for v in variables)
        raise ValueError(f"The variables must have the same number of rows, but {lengths}.")
    warn_if_reordered(arguments, data)
    kept = _complete(variables, missing)
    if not kept.all():
        variables = [replace(v, values=v.values[kept]) for v in variables]
    if repeats != "keep" and all(has_ties(c) for v in variables for c in v.values.T):
        values = np.hstack([v.values for v in variables])
        first = _first_rows(values)
        if repeats == "drop":
            variables = [replace(v, values=v.values[first]) for v in variables]
            kept[np.delete(np.flatnonzero(kept), first)] = False
        elif _look_copied(values, first):
            warn(
                f"{len(values) - len(first)} of {len(values)} rows repeat an earlier row, although "
                "the data look continuous, and repeated rows distort the estimate. Pass "
                "repeats='drop' to count each once, or repeats='keep' if they are real.",
                RepeatedRowsWarning,
            )
    return dict(zip(names, variables, strict=True)), kept


def warn_if_shared(p: np.ndarray, q: np.ndarray) -> None:
    """Warn if two samples of continuous data have rows in common."""
    if not all(has_ties(column) for column in np.vstack([p, q]).T):
        return
    pooled = np.vstack([p[_first_rows(p)], q[_first_rows(q)]])
    if _look_copied(pooled, first := _first_rows(pooled)):
        warn(
            f"{len(pooled) - len(first)} rows are repeated in both samples, although the data look "
            "continuous, and that lowers the estimate. Give each row to one sample only, or pass "
            "repeats='keep'.",
            RepeatedRowsWarning,
        )


def _first_rows(values: np.ndarray) -> np.ndarray:
    return np.sort(np.unique(cells(values)[0], return_index=True)[1])


def _complete(variables: Sequence[Variable], missing: Missing) -> np.ndarray:
    complete = np.ones(len(variables[0].values), dtype=bool)
    for variable in variables:
        if np.isfinite(variable.values).all():
            continue
        gaps = np.isnan(variable.values)
        refused = np.isinf(variable.values) | (gaps & (missing == "raise"))
        if refused.any():
            row, column = np.argwhere(refused)[0]
            fault, remedy = (
                ("a missing value (NaN)", "Pass missing='drop' to leave out incomplete rows.")
                if gaps[row, column]
                else ("an infinite value", "Replace it, or mark it as missing with NaN.")
            )
            raise ValueError(f"Found {fault} in {variable.describe(column)}, row {row}. {remedy}")
        complete &= ~gaps.any(axis=1)
    return complete


def _look_copied(values: np.ndarray, first: np.ndarray) -> bool:
    """Tell copies of continuous rows from the repeats that discrete or rounded data really have."""
    sizes = cells(values)[1]
    # Counting distinct rows overlooks a few real atoms, such as zeros in every column.
    if len(first) < 20 or np.sum(sizes[first] > 1) < max(4, len(first) / 100):
        return False
    evidence = 0
    for column in values[first].T:
        distinct = np.unique(column)
        if len(distinct) > 0.9 * len(first):
            step = resolution(distinct)
            evidence += 2 if step == 0 else np.ptp(distinct) > 3 * step * len(distinct)
    return evidence >= 2
