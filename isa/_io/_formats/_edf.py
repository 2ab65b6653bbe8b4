"""Read EDF and BDF through MNE, and write them through edfio, which keeps digital samples."""

import re
import warnings
from collections import Counter
from dataclasses import replace
from datetime import timedelta
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from .._recording import Options, Recording, warn_if_truncated
from .._result import Result
from ._mne import BRAIN, as_raw, from_raw, import_extra

# EDF+ starts a label with its signal's type. Devices also write forms such as VEOG and EKG2.
_TYPES = {
    "eog": "[hvlr]?eog",
    "ecg": "e[ck]g",
    "emg": "emg",
    "resp": "resp(iration)?",
    "bio": "s[ap]o2|pleth|pulse|temp(erature)?|gsr|bio",
    "stim": "status|trig(ger)?|events?|marker|stim?",
    "misc": "light|sound|misc",
}
_VOLTS = {"uV": 1e-6, "µV": 1e-6, "\x83\xcaV": 1e-6, "mV": 1e-3}  # the units that MNE converts
_N_RECORDS = slice(236, 244)  # where the header counts the data records
_LABEL_LENGTH = 16
_MAX_RECORD_SECONDS = 100
_SMALLEST_RANGE = 1e-4  # a range is written in 8 characters, which leaves 5 or 6 decimals


def read_edf(path: Path, options: Options) -> Recording:
    """Read a recording. Its channels get their types from their labels and units."""
    raw = import_extra("mne").io.read_raw(path, verbose="error")
    edf = _open(path)
    signals = dict(zip(raw.ch_names, edf.signals, strict=True))
    with path.open("rb") as file:
        n_records = int(file.read(_N_RECORDS.stop)[_N_RECORDS].strip(b"\0"))
    warn_if_truncated(path, n_records * raw.n_times // edf.num_data_records, raw.n_times)
    has_volts = any(_in_volts(signal) for signal in edf.signals)
    types = {name: _type(signal, has_volts) for name, signal in signals.items()}
    raw.set_channel_types(types, verbose="error")
    recording = from_raw(raw)
    rates = {n: s.sampling_frequency for n, s in signals.items() if n not in recording._aside}
    usual = max(Counter(rates.values()).items(), key=lambda pair: pair[::-1], default=(0,))[0]
    slower = {name: f"its rate is {rate:g} Hz" for name, rate in rates.items() if rate < usual}
    is_edf = path.suffix.lower() == ".edf"
    return replace(recording, _aside=recording._aside | slower, _format="edf" if is_edf else "fif")


def _open(path: Path) -> Any:
    edfio = import_extra("edfio")
    read = edfio.read_edf if path.suffix.lower() == ".edf" else edfio.read_bdf
    with warnings.catch_warnings(action="ignore"):  # about truncation, of which we warn
        return read(path, header_encoding="latin-1")


def _in_volts(signal: Any) -> bool:
    return signal.physical_dimension.strip().upper().endswith("V")


def _type(signal: Any, has_volts: bool) -> str:
    for name, pattern in _TYPES.items():
        if re.match(f"({pattern})(?![a-z])", signal.label.strip(), re.IGNORECASE):
            return name
    has_other_unit = signal.physical_dimension.strip() and not _in_volts(signal)
    return "misc" if has_volts and has_other_unit else "eeg"


def write_edf(path: Path, result: Result) -> None:
    """Write EDF or BDF. From the same format, only the model's channels are rewritten."""
    inputs = [file.suffix.lower() for file in result.like._paths]
    edf = _edited(result) if inputs == [path.suffix] else _converted(path, result)
    path.write_bytes(edf.to_bytes())


def _edited(result: Result) -> Any:
    """Put the signals into the input, whose header, annotations and other channels stay."""
    like = result.like
    edf = _open(like._paths[0])
    signals = dict(zip(like.table, edf.signals, strict=True))
    fastest = max(edf.signals, key=lambda signal: len(signal.digital))
    slots = result.channels
    if result.kind == "sources":  # They take over the first channels, whose records they then fit.
        slots = [name for name in signals if name in slots][: len(result.names)]
    for slot, name, values in zip(slots, result.names, result.signals().T, strict=True):
        signal = signals[slot]
        if result.kind == "sources":
            signal.label = name
            signal.physical_dimension = signal.transducer_type = ""
            rate = fastest.sampling_frequency if len(values) == len(fastest.digital) else like.rate
            signal.update_data(values, sampling_frequency=rate)
        elif result.kind == "subspace":
            signal.update_data(_as_stored(values, signal))
        elif (change := values - like.table[slot].to_numpy()).any():
            cleaned = signal.data + _as_stored(change, signal)
            fits = signal.physical_min <= cleaned.min() and cleaned.max() <= signal.physical_max
            signal.update_data(cleaned, keep_physical_range=fits)
    kept = {*slots, *result.carried}
    edf.drop_signals([position for position, name in enumerate(signals) if name not in kept])
    return edf


def _as_stored(values: np.ndarray, signal: Any) -> np.ndarray:
    """Undo MNE's conversion to volts, and its Fourier resampling to the fastest channel's rate."""
    if len(values) != len(signal.digital):
        from scipy.signal import resample

        values = resample(values, len(signal.digital))
    return values / _VOLTS.get(signal.physical_dimension.strip(), 1)


def _converted(path: Path, result: Result) -> Any:
    """Make a new file, from a recording in another format."""
    edfio = import_extra("edfio")
    raw, is_edf = as_raw(result), path.suffix == ".edf"
    rate = Fraction(raw.info["sfreq"]).limit_denominator(_MAX_RECORD_SECONDS)
    if np.float32(rate) != np.float32(raw.info["sfreq"]):  # FIF keeps the rate in float32.
        raise ValueError(f"it cannot state a rate of {raw.info['sfreq']} Hz. Use --format fif.")
    marks = raw.annotations
    annotations = list(
        zip(marks.onset - raw.first_time, marks.duration, marks.description, strict=True)
    )
    if padding := -raw.n_times % rate.numerator:
        annotations.append((raw.n_times / rate, padding / rate, "BAD_ACQ_SKIP"))
        warnings.warn(
            f"The last sample is repeated {padding} times in the {path.suffix[1:].upper()} files, "
            "to fill their last record. An annotation marks the padding as bad.",
            stacklevel=1,
        )
    signals = []
    for name, kind, values in zip(
        raw.ch_names, raw.get_channel_types(), raw.get_data(), strict=True
    ):
        original = values if result.kind == "sources" else result.like.table[name].to_numpy()
        settings = _signal_settings(name, kind, original, n_levels=2**16 if is_edf else 2**24)
        scaled = np.pad(values, (0, padding), "edge") / _VOLTS.get(
            settings["physical_dimension"], 1
        )
        make_signal = edfio.EdfSignal if is_edf else edfio.BdfSignal
        signals.append(make_signal(scaled, float(rate), label=name, **settings))
    start = raw.info["meas_date"] and raw.info["meas_date"] + timedelta(seconds=raw.first_time)
    return (edfio.Edf if is_edf else edfio.Bdf)(
        signals,
        recording=edfio.Recording(startdate=start and start.date()),
        starttime=start and start.time(),
        data_record_duration=rate.denominator,
        annotations=[edfio.EdfAnnotation(float(a), float(b), str(c)) for a, b, c in annotations],
    )


def _signal_settings(name: str, kind: str, values: np.ndarray, n_levels: int) -> dict[str, Any]:
    """Choose a channel's unit and ranges, or say why the format cannot hold it."""
    if len(name) > _LABEL_LENGTH or not name.isascii():
        raise ValueError(
            f"a label has up to {_LABEL_LENGTH} ASCII characters, unlike {name!r}. "
            "Use --format fif."
        )
    if kind == "stim":  # Each code gets a digital level of its own.
        if (values % 1).any() or values.min() < 0 or values.max() >= n_levels:
            raise ValueError(f"it cannot hold the codes of {name!r} exactly. Use --format fif.")
        lowest = 0 if values.max() < n_levels // 2 else -n_levels // 2
        digital = (lowest, n_levels // 2 - 1)
        physical = (0, digital[1] - lowest)
        return {"physical_dimension": "", "physical_range": physical, "digital_range": digital}
    unit = "uV" if kind in (BRAIN - {"mag", "grad"}) | {"eog", "ecg", "emg"} else ""
    if 0 < np.ptp(values) / _VOLTS.get(unit, 1) < _SMALLEST_RANGE:
        raise ValueError(
            f"the values of {name!r} span only {np.ptp(values):.1g}, and would come out flat. "
            "Use --format fif."
        )
    return {"physical_dimension": unit}
