"""Read EDF and BDF through MNE, and write them through edfio, which keeps digital samples."""

import re
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from .._recording import Options, Recording, warn_truncated
from .._result import Result
from ._mne import as_raw, from_raw, import_extra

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
_ELECTRIC = ("eeg", "seeg", "ecog", "dbs", "eog", "ecg", "emg")
# A time-stamped annotation list: its onset, any duration, and its texts.
_ANNOTATION = re.compile(r"([-+][\d.]+)(?:\x15([\d.]+))?\x14([^\0]*)")
_N_RECORDS = slice(236, 244)  # where the header counts the data records
_MAX_RECORD_SECONDS = 100
_SMALLEST_RANGE = 1e-4  # a range is written in 8 characters, which leaves 5 or 6 decimals


def read_edf(path: Path, options: Options) -> Recording:
    """Read a recording. Its channels get their types from their labels and units."""
    # Any bytes are Latin-1, which older devices write in place of the standard's UTF-8.
    raw = import_extra("mne").io.read_raw(path, encoding="latin-1", verbose="error")
    edf = _open(path)
    signals = dict(zip(raw.ch_names, edf.signals, strict=True))
    with path.open("rb") as file:
        header = file.read(edf.bytes_in_header_record)
    n_records = int(header[_N_RECORDS].strip(b"\0"))
    warn_truncated(path, raw.n_times, n_records * raw.n_times // edf.num_data_records)
    has_volts = any(s.physical_dimension.strip().upper().endswith("V") for s in edf.signals)
    types = {name: _type(signal, has_volts) for name, signal in signals.items()}
    raw.set_channel_types(types, verbose="error")
    raw.info["bads"] = [name for name in signals if signals[name].transducer_type == "bad"]
    if edf.reserved.endswith("+D"):
        raw.set_annotations(_paused_annotations(path, header, edf), verbose="error")
    for text in set(raw.annotations.description):
        with suppress(UnicodeError):
            raw.annotations.rename({text: text.encode("latin-1").decode(options.encoding)})
    for i, (name, signal) in enumerate(signals.items()):
        # MNE interpolates a slow channel. Codes, which seldom change, must be held instead.
        if len(values := signal.data) < raw.n_times and (
            types[name] == "stim" or np.mean(np.diff(values) == 0) > 1 / 2
        ):
            held = values[np.arange(raw.n_times) * len(values) // raw.n_times]
            raw.load_data(verbose="error")[i] = held * _volts(signal.physical_dimension)
    recording = from_raw(raw, path)
    rates = {n: s.sampling_frequency for n, s in signals.items() if n not in recording._aside}
    usual = max(Counter(rates.values()).items(), key=lambda pair: pair[::-1], default=(0,))[0]
    slower = {name: f"its rate is {rate:g} Hz" for name, rate in rates.items() if rate < usual}
    nearest = "edf" if path.suffix.lower() == ".edf" else "fif"
    return replace(recording, _aside=recording._aside | slower, _format=nearest)


def _paused_annotations(path: Path, header: bytes, edf: Any) -> Any:
    """Put each event of an EDF+D file on its sample, and an edge where the recording resumes.

    MNE and edfio keep the events' clock times, and neither tells when each record starts.
    """
    n_signals = len(header) // 256 - 1
    labels = np.frombuffer(header, "S16", n_signals, 256)
    counts = np.frombuffer(header, "S8", n_signals, 256 + 216 * n_signals).astype(int)
    is_text = np.char.find(labels, b"DF Annotations").repeat(counts * (2 + (header[0] == 255))) > 0
    records = np.memmap(path, "u1", "r", len(header), (edf.num_data_records, len(is_text)))
    lists = [_ANNOTATION.findall(row[is_text].tobytes().decode("latin-1")) for row in records]
    starts, duration = np.array([float(found[0][0]) for found in lists]), edf.data_record_duration
    resumed = np.flatnonzero(np.abs(np.diff(starts) - duration) > duration / counts.max() / 2) + 1
    marks = [(record * duration, 0.0, "EDGE boundary") for record in resumed]
    clock, elapsed = np.c_[starts, starts + duration], np.arange(len(starts))[:, None] + [0, 1]
    for onset, length, texts in (mark for found in lists for mark in found if mark[2] != "\x14"):
        span = float(onset) + np.array([0, float(length or 0)])
        first, last = np.interp(span, clock.ravel(), duration * elapsed.ravel())
        marks += [(first, last - first, text) for text in texts.split("\x14") if text]
    return import_extra("mne").Annotations(*([mark[i] for mark in marks] for i in range(3)))


def _volts(unit: str) -> float:
    return _VOLTS.get(unit.strip(), 1)


def _open(path: Path) -> Any:
    edfio = import_extra("edfio")
    read = edfio.read_edf if path.suffix.lower() == ".edf" else edfio.read_bdf
    with warnings.catch_warnings(action="ignore"):  # about truncation, of which we warn
        return read(path, header_encoding="latin-1")


def _type(signal: Any, has_volts: bool) -> str:
    if signal.transducer_type in (*_TYPES, *_ELECTRIC):  # as we write it
        return signal.transducer_type
    for name, pattern in _TYPES.items():
        if re.match(f"({pattern})(?![a-z])", signal.label.strip(), re.IGNORECASE):
            return name
    has_other_unit = signal.physical_dimension.strip()[-1:].upper() not in ("", "V")
    return "misc" if has_volts and has_other_unit else "eeg"


def write_edf(path: Path, result: Result) -> None:
    """Write EDF or BDF. From the same format, only the model's channels are rewritten."""
    edf = _edited(result) if result.like._suffix == path.suffix else _converted(path, result)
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
    return values / _volts(signal.physical_dimension)


def _converted(path: Path, result: Result) -> Any:
    """Make a new file, from a recording in another format."""
    edfio = import_extra("edfio")
    raw, is_edf = as_raw(result), path.suffix == ".edf"
    rate = Fraction(raw.info["sfreq"]).limit_denominator(_MAX_RECORD_SECONDS)
    if np.float32(rate) != np.float32(raw.info["sfreq"]):  # FIF keeps the rate in float32.
        raise ValueError(f"it cannot state a rate of {raw.info['sfreq']} Hz. Use --format fif.")
    marks = raw.annotations
    annotations = [(m["onset"] - raw.first_time, m["duration"], m["description"]) for m in marks]
    if padding := -raw.n_times % rate.numerator:
        annotations.append((raw.n_times / rate, padding / rate, "BAD_ACQ_SKIP"))
        message = f"To fill a record, the last sample is repeated {padding} times, marked as bad."
        warnings.warn(message, stacklevel=1)
    if bad := raw.info["bads"]:
        warnings.warn(f"Other programs will not see that {bad} are marked as bad.", stacklevel=1)
    inputs = [_open(file) for file in result.like._paths if file.suffix.lower() in (".edf", ".bdf")]
    units = {signal.label: signal.physical_dimension for edf in inputs for signal in edf.signals}
    signals, make_signal = [], edfio.EdfSignal if is_edf else edfio.BdfSignal
    for name, kind in zip(raw.ch_names, raw.get_channel_types(), strict=True):
        values = raw.get_data(raw.ch_names.index(name))[0]
        original = values if result.kind == "sources" else result.like.table[name].to_numpy()
        unit = units.get(name, "uV" if kind in _ELECTRIC else "")
        settings = _signal_settings(name, kind, original / _volts(unit), 2**16 if is_edf else 2**24)
        settings["transducer_type"] = "bad" if name in bad else kind
        settings["physical_dimension"] = re.sub("µ|\x83\xca", "u", unit).replace("°", "deg")
        scaled = np.pad(values, (0, padding), "edge") / _volts(unit)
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
    """Choose a channel's ranges, or say why the format cannot hold it."""
    if len(name) > 16 or not name.isascii():
        raise ValueError(f"a label has up to 16 ASCII characters, not {name!r}. Use --format fif.")
    if np.isnan(values).any():
        raise ValueError(f"it cannot hold the gaps in {name!r}. Use --format fif.")
    if kind == "stim":  # Each code gets a digital level of its own.
        if (values % 1).any() or values.min() < 0 or values.max() >= n_levels:
            raise ValueError(f"it cannot hold the codes of {name!r} exactly. Use --format fif.")
        lowest = 0 if values.max() < n_levels // 2 else -n_levels // 2
        digital = (lowest, n_levels // 2 - 1)
        return {"physical_range": (0, digital[1] - lowest), "digital_range": digital}
    if 0 < np.ptp(values) < _SMALLEST_RANGE:
        raise ValueError(f"{name!r} is so small that it would come out flat. Use --format fif.")
    return {}
