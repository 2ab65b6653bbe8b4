"""Read arrays, sound and electrophysiology."""

from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd

from ._recording import Options, Recording, check_size, numbered


def read_array(path: Path, options: Options) -> Recording:
    """Map an NPY file into memory, so that it may be larger than the memory."""
    values = np.lib.format.open_memmap(path, mode="r")
    if values.dtype.kind not in "biuf" or values.ndim not in (1, 2):
        raise ValueError(
            f"it holds {values.dtype} in the shape {values.shape}. "
            "Save real numbers, with one row a sample and one column a channel."
        )
    return _unnamed(values[:, None] if values.ndim == 1 else values, options)


def read_floats(path: Path, options: Options) -> Recording:
    """Map EEGLAB's bare samples: little-endian float32, one sample after another."""
    if options.n_channels is None:
        raise ValueError(
            "an FDT file does not say how many channels it has. "
            "Give its SET file instead, or pass --n-channels."
        )
    values = np.memmap(path, dtype="<f4", mode="r")
    if values.size % options.n_channels:
        raise ValueError(f"{values.size:,} values do not fill {options.n_channels} channels.")
    return _unnamed(values.reshape(-1, options.n_channels), options)


def read_sound(path: Path, options: Options) -> Recording:
    """Read a sound file, with samples between -1 and 1."""
    import soundfile

    with soundfile.SoundFile(path) as file:
        check_size(file.frames * file.channels)
        table = numbered(file.read(always_2d=True), "channel")
        return Recording(table, file.samplerate, _named=False, _subtype=file.subtype)


def read_raw(path: Path, options: Options) -> Recording:
    """Read a recording through MNE. Bad channels, triggers and the like are set aside."""
    raw = import_mne().io.read_raw(path, verbose="error")
    check_size(raw.n_times * len(raw.ch_names))
    raw.load_data(verbose="error")
    kinds = dict(zip(raw.ch_names, raw.get_channel_types(), strict=True))
    brain = {"eeg", "mag", "grad", "seeg", "ecog", "dbs"} & set(kinds.values())
    signals = brain or set(kinds.values()) - {"stim"}
    aside = {name: f"its type is {kind}" for name, kind in kinds.items() if kind not in signals}
    aside |= dict.fromkeys(raw.info["bads"], "it is marked as bad")
    table = numbered(raw.get_data().T, "").set_axis(pd.Index(raw.ch_names), axis=1)
    return Recording(table, raw.info["sfreq"], _aside=aside, _raw=raw)


def import_mne() -> ModuleType:
    """Import MNE, or say how to get it."""
    try:
        import mne
    except ImportError as error:
        raise ImportError(
            "This format needs MNE: install renyi-isa with its extra [mne]."
        ) from error
    return mne


def _unnamed(values: np.ndarray, options: Options) -> Recording:
    table = numbered(values.T if options.transpose else values, "column")
    if options.missing:
        table = table.mask(table.isin(pd.to_numeric(list(options.missing), errors="coerce")))
    return Recording(table, _named=False)
