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
from .._recording import Options, Recording, check_size, numbered
from .._result import Result, exact_floats

BRAIN = {"eeg", "mag", "grad", "seeg", "ecog", "dbs"}


def import_extra(name: str) -> ModuleType:
    """Import MNE or edfio, or say how to get it."""
    try:
        return import_module(name)
    except ImportError as error:
        raise ImportError(
            f"This format needs {name}: install renyi-isa with its extra [mne]."
        ) from error


def read_raw(path: Path, options: Options) -> Recording:
    """Read a recording, or its epochs. Bad channels, triggers and the like are set aside."""
    mne = import_extra("mne")
    if ".fif" in path.name.lower() and mne.what(path) == "epochs":
        return _from_epochs(mne.read_epochs(path, proj=False, verbose="error"))
    if ".fif" in path.name.lower() and mne.what(path) == "evoked":
        raise ValueError("it holds averages. Clean their epochs, or call model.remove in Python.")
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            raw = mne.io.read_raw(path, verbose="warning")
        except TypeError:  # which is how MNE says that an EEGLAB file holds epochs
            if path.suffix.lower() != ".set":
                raise
            return _from_epochs(mne.read_epochs_eeglab(path, verbose="error"))
    if any("Invalid tag" in str(warning.message) for warning in caught):
        _drop_cut_buffer(raw)
        warnings.warn(
            f"{path} is truncated: it ends after {raw.n_times:,} samples, and FIF does not say "
            "how many there were.",
            stacklevel=1,
        )
    return from_raw(raw)


def _drop_cut_buffer(raw: Any) -> None:
    """Keep the samples that can be read. The file may end inside its last buffer of them."""
    try:
        raw.get_data(start=raw.n_times - 1, verbose="error")
    except ValueError:
        last = raw.n_times - round(raw.buffer_size_sec * raw.info["sfreq"]) - 1
        raw.crop(tmax=raw.times[max(last, 0)], verbose="error")


def from_raw(raw: Any) -> Recording:
    """Load a Raw as a recording, in MNE's units."""
    check_size(raw.n_times * len(raw.ch_names))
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
        unused = [name for name in raw.ch_names if name not in result.names + result.carried]
        if unused:
            raw.pick([raw.ch_names.index(name) for name in result.names], verbose="error")
        return raw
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
    onsets = marks.onset - source.first_time
    return raw.set_annotations(
        mne.Annotations(onsets, marks.duration, marks.description), verbose="error"
    )


def write_fif(path: Path, result: Result) -> None:
    """Write a result in double precision, so that no carried channel is rounded."""
    convert = as_raw if result.like._epochs is None else _as_epochs
    convert(result).save(path, fmt="double", verbose="error")


def _as_epochs(result: Result) -> Any:
    """Make Epochs of a result, with the input's events, times and metadata."""
    mne, source = import_extra("mne"), result.like._epochs
    signals = result.signals()
    if result.kind != "sources":
        epochs = with_samples(source, result.names, lambda _: signals)
        kept = [
            i for i, name in enumerate(epochs.ch_names) if name in result.names + result.carried
        ]
        return epochs.pick(kept, verbose="error")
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
