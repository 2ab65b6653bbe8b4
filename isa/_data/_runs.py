"""Read whatever a user passes as runs of rows, and return results in the same form."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._core._frames import like_input, output_container
from . import _raw
from ._input import check_finite, is_list_of_runs, read_samples
from ._protocol import FittedModel

Map = Callable[[np.ndarray], np.ndarray]


def is_list(X: Any) -> bool:
    """Whether `X` lists several runs."""
    return isinstance(X, list | tuple) and (_raw.first_mne(X) is not None or is_list_of_runs(X))


def read_table(model: FittedModel, X: Any, name: str = "X", reset: bool = False) -> np.ndarray:
    """Read one array or data frame, and record or check its columns."""
    if isinstance(X, np.ndarray) and X.ndim == 3:
        raise ValueError(
            f"{name} has the shape {X.shape}, which does not say where its channels are. For "
            "(epochs, channels, times), as in MNE, pass [epoch.T for epoch in X], or the Epochs "
            "themselves. For (epochs, times, channels), pass list(X)."
        )
    return _finite(model, read_samples(model, X, reset=reset), name)


def runs_to_fit(model: FittedModel, X: Any, reset: bool, picks: Any = None) -> list[np.ndarray]:
    """Each epoch is a run, and samples that are annotated as bad are gaps."""
    items = list(X) if is_list(X) else [X]
    names = [f"Run {i}" if is_list(X) else "X" for i in range(len(items))]
    if _raw.first_mne(X) is None:
        if picks is not None:
            raise ValueError("picks chooses among the channels of MNE's objects. Slice X instead.")
        return [read_table(model, run, names[i], reset and i == 0) for i, run in enumerate(items)]
    if reset:
        model.feature_names_in_ = np.array(_raw.channels_to_fit(items, picks), object)
        model.n_features_in_ = len(model.feature_names_in_)
    runs = []
    for inst, name in zip(items, names, strict=True):
        samples = _raw.samples_of(inst, _raw.model_channels(model, inst.info))
        if not samples.size:
            raise ValueError(f"{name} has no epochs or no good channels left.")
        bad = _raw.annotated_bad(inst)
        if bad is not None:
            samples[bad] = 0  # What is annotated may hold gaps of its own.
        _finite(model, samples.reshape(-1, samples.shape[-1]), name)
        if bad is not None:
            samples[bad] = np.nan
        runs += list(samples) if samples.ndim == 3 else [samples]
    return runs


def to_sources(model: FittedModel, X: Any, function: Map) -> Any:
    """Map rows to other columns. A data frame, if `set_output` asks for one, stacks the runs."""
    check_is_fitted(model)
    if is_list(X):
        results = [to_sources(model, run, function) for run in X]
        return results if output_container(model) == "default" else np.vstack(results)
    if not _raw.mne_kind(X):
        return function(read_table(model, X))
    samples = _raw.samples_of(X, _checked_channels(model, X))
    sources = function(_finite(model, samples.reshape(-1, samples.shape[-1]), "X", annotated=X))
    is_array = output_container(model) == "default"
    return sources.reshape(*samples.shape[:-1], -1) if is_array else sources


def to_channels(model: FittedModel, X: Any, function: Map) -> Any:
    """Map rows to the same columns. MNE's objects keep their type, and frames obey `set_output`."""
    if is_list(X):
        return [to_channels(model, run, function) for run in X]
    if not _raw.mne_kind(X):
        return like_input(model, X, function(read_table(model, X)))
    names = _checked_channels(model, X)
    _raw.warn_of_baseline(X, names, function(np.zeros((1, len(names))))[0])
    return _raw.with_samples(X, names, lambda rows: function(_finite(model, rows, "X", X)))


def channel_names(model: FittedModel) -> pd.Index:
    """The names of the model's columns, or else their positions."""
    return pd.Index(getattr(model, "feature_names_in_", range(model.n_features_in_)))


def _checked_channels(model: FittedModel, inst: Any) -> list[str]:
    names = _raw.model_channels(model, inst.info)
    _raw.warn_of_bad_channels(inst.info, names)
    return names


def _finite(model: FittedModel, rows: np.ndarray, name: str, annotated: Any = None) -> np.ndarray:
    """Refuse infinities, and gaps unless the model drops them or a Raw annotates some as bad."""
    marks = annotated.annotations.description if _raw.mne_kind(annotated) == "BaseRaw" else []
    allowed = model.missing == "drop" or any(mark.lower().startswith("bad") for mark in marks)
    check_finite(rows, name, channel_names(model).tolist(), gaps_allowed=allowed)
    return rows
