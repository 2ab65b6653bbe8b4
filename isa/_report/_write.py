"""Write the report on any fitted model from Python."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from estimators import TableComparison

from .._core._names import Parts
from .._features import FeatureGrouper, FeatureSelector
from .._io import atomic_path
from .._models._joint._model import JointISA
from .._models._rooms._model import ConvolutiveISA
from ._drift import drift_page
from ._groups import groups_page
from ._joint import joint_page
from ._room import room_page
from ._selection import selection_page
from ._separation import separation_page


def write_report(
    model: Any,
    path: str | PathLike[str],
    X: Any = None,
    *,
    remove: Parts = (),
    rate: float | None = None,
) -> None:
    """Write the command line's report on a fitted model, as one HTML file that needs no other.

    Parameters
    ----------
    model : ISA, ConvolutiveISA, JointISA, FeatureGrouper or FeatureSelector
        Or the result of `estimators.compare_tables`.
    path : path
        Any file there is replaced.
    X : array, data frame, or MNE Raw or Epochs
        For an `ISA` or a `ConvolutiveISA`, the data to describe.
    remove : int, str or sequence of them
        For an `ISA`, show `X` before and after ``model.remove(X, remove)``.
    rate : float, optional
        Samples a second, if `X` does not say.
    """
    if not (compared := isinstance(model, TableComparison)):
        check_is_fitted(model)
    by_column = model.notes if compared else getattr(model, "notes_", {})
    notes = [f"{name!r}: {note}." for name, note in by_column.items()]
    if compared:
        page = drift_page("the new table", model)
    elif isinstance(model, FeatureGrouper):
        page = groups_page("the table", model)
    elif isinstance(model, FeatureSelector):
        page = selection_page("the target", model)
    elif isinstance(model, JointISA):
        page = joint_page([f"set {k + 1}" for k in range(len(model.components_))], model)
    elif X is None:
        raise ValueError("The report of a separation describes its data. Pass them as X.")
    elif isinstance(model, ConvolutiveISA):
        page = room_page("the recording", model, pd.DataFrame(X, copy=False))
    else:
        page = separation_page("the data", model, X, rate, remove=remove)
    with atomic_path(Path(path)) as scratch:
        page.write(scratch.parent, [], notes, scratch.name)
