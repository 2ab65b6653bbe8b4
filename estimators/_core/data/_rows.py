"""Check the rows that several variables share: their number, gaps and repeats."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

import numpy as np

from ..warnings import EstimationWarning, RepeatedRowsWarning, warn
from ._codes import gap_codes
from ._containers import warn_if_reordered
from ._groups import groups_in_use, read_groups
from ._ties import cells, has_ties, rounding_step
from ._variable import Variable, read

Missing = Literal["raise", "drop"]
Repeats = Literal["warn", "drop", "keep"]

_GROUPS = ("groups", "groups_y")
_TIES_A_STEP = 3  # it allows for steps of several sizes, as in rounding to significant digits


def read_rows(
    arguments: Mapping[str, Any],
    *,
    data: Any = None,
    missing: Missing = "raise",
    repeats: Repeats = "warn",
) -> tuple[dict[str, Variable], np.ndarray]:
    """Read the arguments that are not None, and return them with a mask of the rows kept.

    One that is named "groups" or "groups_y" holds the labels of the rows' groups.
    """
    for name, value, kind in (("missing", missing, Missing), ("repeats", repeats, Repeats)):
        if value not in get_args(kind):
            raise ValueError(f"{name}={value!r} is unknown. Choose from {get_args(kind)}.")
    names = [name for name, value in arguments.items() if value is not None]
    variables = [(read_groups if n in _GROUPS else read)(arguments[n], n, data) for n in names]
    if len({len(v.values) for v in variables}) > 1:
        lengths = ", ".join(f"{v.name} has {len(v.values)}" for v in variables)
        raise ValueError(f"The variables must have the same number of rows, but {lengths}.")
    warn_if_reordered(arguments, data)
    _warn_of_codes(variables)
    kept = _complete(variables, missing)
    if not kept.all():
        variables = [v.take(kept) for v in variables]
    for j in (j for j, name in enumerate(names) if name in _GROUPS):
        in_use = groups_in_use(variables[j])
        variables[j] = variables[j] if kept.all() else in_use
        repeats = "keep" if repeats == "warn" else repeats  # What describes a group repeats in it.
    if repeats != "keep" and all(has_ties(c) for v in variables for c in v.values.T):
        values = np.hstack([v.values for v in variables])
        first = _first_rows(values)
        if repeats == "drop":
            variables = [v.take(first) for v in variables]
            kept[np.delete(np.flatnonzero(kept), first)] = False
        elif (column := _copied_column(values, first)) is not None:
            described = [v.describe(j) for v in variables for j in range(len(v.columns))]
            warn(
                f"{len(values) - len(first)} of {len(values)} rows repeat an earlier row, although "
                f"{described[column]} looks continuous, and repeated rows distort the estimate. "
                "Pass repeats='drop' to count each once, or repeats='keep' if they are real.",
                RepeatedRowsWarning,
            )
    return dict(zip(names, variables, strict=True)), kept


def warn_if_shared(p: np.ndarray, q: np.ndarray) -> None:
    """Warn if two samples of continuous data have rows in common."""
    if not all(has_ties(column) for column in np.vstack([p, q]).T):
        return
    pooled = np.vstack([p[_first_rows(p)], q[_first_rows(q)]])
    if _copied_column(pooled, first := _first_rows(pooled)) is not None:
        warn(
            f"{len(pooled) - len(first)} rows are repeated in both samples, although the data look "
            "continuous, and that lowers the estimate. Give each row to one sample only, or pass "
            "repeats='keep'.",
            RepeatedRowsWarning,
        )


def _warn_of_codes(variables: Sequence[Variable]) -> None:
    for variable in variables:
        for j, column in enumerate(variable.values.T):
            if codes := gap_codes(column):
                warn(
                    f"{variable.describe(j)} has {codes[0]}, far from its other values. If that "
                    "marks a gap, it distorts the estimate: replace it with NaN.",
                    EstimationWarning,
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


def _copied_column(values: np.ndarray, first: np.ndarray) -> int | None:
    """Find a column too fine for the rows to repeat by chance, as discrete or rounded ones do."""
    sizes = cells(values)[1]
    # Counting distinct rows overlooks a few real atoms, such as zeros in every column.
    n_repeated = np.sum(sizes[first] > 1)
    if len(first) < 20 or n_repeated < max(4, len(first) / 100):
        return None
    fine = [
        j
        for j, column in enumerate(values.T)
        if len(np.unique(column)) > 0.9 * len(first) and not rounding_step(column)
    ]
    if len(fine) == 1:
        # Rounding makes fewer ties than it makes gaps of one step.
        gaps = np.diff(np.unique(values[:, fine[0]]))
        n_steps = np.unique(np.log(gaps).round(4), return_counts=True)[1].max()
        return fine[0] if n_repeated > _TIES_A_STEP * n_steps else None
    return fine[0] if fine else None
