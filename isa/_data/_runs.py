"""Read whatever a user passes as runs of rows, and return results in the same form."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from .._core._frames import like_input, output_container
from . import _raw
from ._input import check_finite, is_list_of_runs, read_samples

Map = Callable[[np.ndarray], np.ndarray]


def is_list(X: Any) -> bool:
    """Whether `X` lists several runs."""
    return isinstance(X, list | tuple) and (_raw.first_mne(X) is not None or is_list_of_runs(X))


def rate_of(X: Any) -> float | None:
    """Samples a second, from MNE's objects, or from the usual step of an index of times."""
    if (inst := _raw.first_mne(X)) is not None:
        return float(inst.info["sfreq"])
    return rate_of_times(getattr(X[0] if is_list(X) else X, "index", None))


def rate_of_times(times: Any) -> float | None:
    if getattr(getattr(times, "dtype", None), "kind", "") not in ("m", "M") or len(times) < 2:
        return None
    step = pd.Series(times).diff().dropna().median() / pd.Timedelta(seconds=1)
    return 1 / step if step > 0 else None


class Reader(BaseEstimator):
    """An estimator that finds its columns in arrays, data frames and MNE's objects."""

    feature_names_in_: np.ndarray  # only if the columns had names
    n_features_in_: int
    _projectors: tuple[str, ...] = ()  # the names of MNE's projectors that the fit followed

    @property
    def _names(self) -> pd.Index:
        """The names of the columns, or else their positions."""
        return pd.Index(getattr(self, "feature_names_in_", range(self.n_features_in_)))

    @property
    def _gaps_allowed(self) -> bool | None:
        """None for a model that has no such setting."""
        return None

    def _read(self, X: Any, name: str = "X", reset: bool = False) -> np.ndarray:
        """Read one array or data frame, and record or check its columns."""
        if isinstance(X, np.ndarray) and X.ndim == 3:
            raise ValueError(
                f"{name} has the shape {X.shape}, which does not say where its channels are. For "
                "(epochs, channels, times), as in MNE, pass [epoch.T for epoch in X], or the "
                "Epochs themselves. For (epochs, times, channels), pass list(X)."
            )
        return self._finite(read_samples(self, X, reset=reset), name)

    def _read_runs(self, X: Any, reset: bool, picks: Any = None) -> list[np.ndarray]:
        """Each epoch, or stretch between edges, is a run. Samples annotated as bad are gaps."""
        items = list(X) if is_list(X) else [X]
        names = [f"Run {i}" if is_list(X) else "X" for i in range(len(items))]
        if reset:
            self._projectors = _raw.projector_names(_raw.first_mne(X))
        if _raw.first_mne(X) is None:
            if picks is not None:
                raise ValueError(
                    "picks chooses among the channels of MNE's objects. Slice X instead."
                )
            return [self._read(run, names[i], reset and i == 0) for i, run in enumerate(items)]
        if reset:
            self.feature_names_in_ = np.array(_raw.channels_to_fit(items, picks), object)
            self.n_features_in_ = len(self.feature_names_in_)
        runs = []
        for inst, name in zip(items, names, strict=True):
            samples = _raw.samples_of(self._projected(inst), self._channels_in(inst.info))
            if not samples.size:
                raise ValueError(f"{name} has no epochs or no good channels left.")
            rows, bad = samples.reshape(-1, samples.shape[-1]), _raw.annotated_bad(inst)
            rows[bad] = 0  # What is annotated may hold gaps of its own.
            self._finite(rows, name)[bad] = np.nan
            runs += [rows[run] for run in _raw.runs_in(inst, len(rows)).slices()]
        return runs

    def _to_sources(self, X: Any, function: Map) -> Any:
        """Map rows to other columns. A data frame, if `set_output` asks for one, stacks runs."""
        is_array = output_container(self) == "default"
        if is_list(X):
            results = [self._to_sources(run, function) for run in X]
            return results if is_array else np.vstack(results)
        if not _raw.mne_kind(X):
            return function(self._read(X))
        samples = _raw.samples_of(self._projected(X), self._channels_in(X.info))
        sources = self._by_run(X, samples.reshape(-1, samples.shape[-1]), function)
        return sources.reshape(*samples.shape[:-1], -1) if is_array else sources

    def _to_channels(self, X: Any, function: Map) -> Any:
        """Map rows to the same columns. MNE's objects keep their type; frames obey `set_output`."""
        if is_list(X):
            return [self._to_channels(run, function) for run in X]
        if not _raw.mne_kind(X):
            return like_input(self, X, function(self._read(X)))
        names = self._channels_in(X.info)
        mapped = partial(self._by_run, X, function=_raw.keeping_baseline(X, function))
        return _raw.with_samples(self._projected(X), names, mapped)

    def _by_run(self, inst: Any, rows: np.ndarray, function: Map) -> np.ndarray:
        runs = _raw.runs_in(inst, len(self._finite(rows, "X", inst))).slices()
        results = [function(rows[run]) for run in runs]
        return results[0] if len(results) == 1 else np.vstack(results)

    def _projected(self, inst: Any) -> Any:
        return _raw.projected(inst, self._projectors)

    def _channels_in(self, info: Any) -> list[str]:
        """Find the columns among MNE's channels. Without names, they are the good data channels."""
        if not hasattr(self, "feature_names_in_"):
            if len(names := _raw.good_data_channels(info)) != self.n_features_in_:
                raise ValueError(
                    f"The model has {self.n_features_in_} channels, but the recording has "
                    f"{len(names)} good data channels. Fit on the recording itself, to keep its "
                    "names."
                )
            return names
        if absent := [name for name in self.feature_names_in_ if name not in info.ch_names]:
            raise ValueError(f"The recording lacks the model's channels {absent}.")
        return list(self.feature_names_in_)

    def _finite(self, rows: np.ndarray, name: str, annotated: Any = None) -> np.ndarray:
        """Refuse infinities, and gaps unless the model drops them or a Raw marks some as bad."""
        allowed = len(_raw.annotated_bad(annotated)) > 0 or self._gaps_allowed
        check_finite(rows, name, self._names.tolist(), gaps_allowed=allowed)
        return rows
