"""Where a model's sensors lie on the head."""

import re
from typing import Any

import numpy as np

from ..._data._raw import channel_types

_MAPPED_TYPES = ("eeg", "csd", "mag", "grad", "hbo")  # in order of preference
_FEWEST_SENSORS = 4
_FRONTAL_NAME = re.compile(r"(?i)\b(fp[z\d]|af[z\d]|[hv]?eog)")
_FRONT = 0.2  # of the sensors' extent from back to front


def sensors(info: Any, names: list[str], montage: Any = None) -> tuple[Any, np.ndarray] | None:
    """Return the Info of one type of sensors that can be mapped, and their places in `names`.

    EEG channels with no positions get those of the 10-05 system, if they have its names.
    """
    if info is None and montage is None:
        return None
    import mne

    if montage is not None:
        info = mne.create_info(names, 1, "eeg") if info is None else info.copy()
        info.set_montage(montage, match_case=False, on_missing="ignore", verbose="error")
    types = channel_types(info, names)
    for kind in _MAPPED_TYPES:
        places = np.flatnonzero(types == kind)
        if len(places) < _FEWEST_SENSORS:
            continue
        own = mne.pick_info(info, [info.ch_names.index(names[j]) for j in places], verbose="error")
        if kind == "eeg" and not _is_placed(own).any():
            _place_by_name(own)
        placed = np.flatnonzero(_is_placed(own))
        n_distinct = len(np.unique(_locations(own)[placed], axis=0))
        if n_distinct >= _FEWEST_SENSORS and (n_distinct == len(placed) or kind == "grad"):
            return mne.pick_info(own, placed, verbose="error"), places[placed]
    return None


def frontal_channels(found: tuple[Any, np.ndarray] | None, names: list[str]) -> np.ndarray:
    """Mark the channels near the eyes, by name, or by the positions that `sensors` found."""
    frontal = np.array([bool(_FRONTAL_NAME.search(name)) for name in names])
    if found:
        forwards = _locations(found[0])[:, 1]
        frontal[found[1]] |= forwards > forwards.max() - _FRONT * np.ptp(forwards)
    return frontal


def _locations(info: Any) -> np.ndarray:
    return np.array([channel["loc"][:3] for channel in info["chs"]])


def _is_placed(info: Any) -> np.ndarray:
    return np.nan_to_num(_locations(info)).any(axis=1)


def _place_by_name(info: Any) -> None:
    """Read labels such as ``EEG Fp1-REF`` and ``Fc5.``, but not bipolar ones."""
    import mne

    # MNE has renamed its standard montages, keeping this ending.
    system = next(name for name in mne.channels.get_builtin_montages() if name.endswith("_1005"))
    standard = mne.channels.make_standard_montage(system).get_positions()
    known = {name.lower(): place for name, place in standard.pop("ch_pos").items()}
    plain = {
        n: re.sub(r"^eeg\W*|-(ref|le|avg|[am][12])$|\.+$", "", n.lower()) for n in info.ch_names
    }
    places = {name: known[label] for name, label in plain.items() if label in known}
    if places:
        montage = mne.channels.make_dig_montage(places, **standard)
        info.set_montage(montage, on_missing="ignore", verbose="error")
