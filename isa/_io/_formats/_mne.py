"""Read electrophysiology through MNE, and write FIF."""

import warnings
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from ..._data._raw import channel_types, with_samples
from .._recording import MAX_BYTES, Options, Recording, check_size, numbered, warn_truncated
from .._result import Result, exact_floats

BRAIN = {"eeg", "mag", "grad", "seeg", "ecog", "dbs", "csd", "hbo", "hbr"}


def import_extra(name: str) -> ModuleType:
    """Import MNE or edfio, or say how to get it."""
    try:
        return import_module(name)
    except ImportError as error:
        message = f"This format needs {name}: install renyi-isa with its extra [mne]."
        raise ImportError(message) from error


def read_raw(path: Path, options: Options) -> Recording:
    """Read a recording, or its epochs. Bad channels, triggers and the like are set aside."""
    mne = import_extra("mne")
    content = mne.what(path) if ".fif" in path.name.lower() else None
    if content == "epochs":
        return _from_epochs(mne.read_epochs(path, proj=False, verbose="error"))
    if content == "evoked" and mne.read_evokeds(path, verbose="error"):  # none in shielded data
        raise ValueError("it holds averages. Clean their epochs, or call model.remove in Python.")
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            settings = {"allow_maxshield": "yes"} if content else {}
            raw = mne.io.read_raw(path, verbose="warning", **settings)
        except TypeError:  # which is how MNE says that an EEGLAB file holds epochs
            if path.suffix.lower() != ".set":
                raise
            return _from_epochs(mne.read_epochs_eeglab(path, verbose="error"))
    if any("Invalid tag" in str(warning.message) for warning in caught):
        try:
            raw.get_data(start=raw.n_times - 1, verbose="error")
        except ValueError:  # The file ends inside its last buffer of samples.
            last = raw.n_times - round(raw.buffer_size_sec * raw.info["sfreq"]) - 1
            raw.crop(tmax=raw.times[max(last, 0)], verbose="error")
        warn_truncated(path, raw.n_times)
    return from_raw(raw, path)


def from_raw(raw: Any, path: Path) -> Recording:
    """Load a Raw as a recording, in MNE's units."""
    check_size(path, 8 * raw.n_times * len(raw.ch_names), MAX_BYTES)  # Samples may be elsewhere.
    raw.load_data(verbose="error")
    return replace(_from_rows(raw.get_data().T, raw.info), _raw=raw)


def _from_epochs(epochs: Any) -> Recording:
    rows = np.hstack(epochs.get_data()).T
    note = f"Read {len(epochs)} epochs of {len(epochs.times)} samples, one after another."
    return replace(_from_rows(rows, epochs.info), notes=[note], _epochs=epochs)


def _from_rows(rows: np.ndarray, info: Any) -> Recording:
    kinds = dict(zip(info.ch_names, info.get_channel_types(), strict=True))
    signals = BRAIN & set(kinds.values()) or set(kinds.values()) - {"stim"}
    aside = {name: f"its type is {kind}" for name, kind in kinds.items() if kind not in signals}
    aside |= dict.fromkeys(info["bads"], "it is marked as bad")
    table = numbered(rows, "").set_axis(pd.Index(info.ch_names), axis=1)
    return Recording(table, info["sfreq"], _aside=aside, _format="fif")


def joined_raw(raws: list[Any], names: list[str]) -> Any:
    """Put recordings side by side, under these names, with the first one's annotations."""
    unused = iter(names)
    first, *others = (
        raw.copy().rename_channels({old: next(unused) for old in raw.ch_names}, verbose="error")
        for raw in raws
    )
    return first.add_channels(others, force_update_info=True)


def as_raw(result: Result) -> Any:
    """Make a Raw of a result, with the input's annotations and start time."""
    mne, source = import_extra("mne"), result.like._raw
    if source is not None and result.kind != "sources":
        raw = source.copy()
        raw[[raw.ch_names.index(name) for name in result.names], :] = result.signals().T
        return _with_only(raw, result)
    samples = np.vstack([np.column_stack(piece) for piece in result.pieces(exact_floats)])
    types: Any = "misc"
    if (epochs := result.like._epochs) is not None and result.kind != "sources":
        types = channel_types(epochs.info, result.headings()).tolist()
    info = mne.create_info(result.headings(), result.like.rate, types)
    if source is None:
        return mne.io.RawArray(samples.T, info, verbose="error")
    raw = mne.io.RawArray(samples.T, info, source.first_samp, verbose="error")
    raw.set_meas_date(source.info["meas_date"])
    marks = source.annotations  # made anew, because they may name channels that sources lack
    marks = mne.Annotations(marks.onset - source.first_time, marks.duration, marks.description)
    return raw.set_annotations(marks, verbose="error")


def _with_only(inst: Any, result: Result) -> Any:
    kept = [i for i, name in enumerate(inst.ch_names) if name in result.names + result.carried]
    return inst.pick(kept, verbose="error")


def write_fif(path: Path, result: Result) -> None:
    """Write a result in double precision, so that no carried channel is rounded."""
    convert = as_raw if result.like._epochs is None else _as_epochs
    convert(result).save(path, fmt="double", verbose="error")


def _as_epochs(result: Result) -> Any:
    """Make Epochs of a result, with the input's events, times and metadata."""
    mne, source = import_extra("mne"), result.like._epochs
    signals = result.signals()
    if result.kind != "sources":
        return _with_only(with_samples(source, result.names, lambda _: signals), result)
    return mne.EpochsArray(
        signals.reshape(len(source), len(source.times), -1).swapaxes(1, 2),
        mne.create_info(result.names, result.like.rate),
        source.events,
        source.tmin,
        source.event_id,
        metadata=source.metadata,
        on_missing="ignore",
        verbose="error",
    )
