"""A small simulated EEG, for tutorials and tests."""

from typing import Any

import numpy as np
from scipy.signal import lfilter

from estimators._core.seeds import Seed

_RATE = 128
# Each channel's place, seen from above: to the right, and to the front.
_CHANNELS = {
    **{"Fp1": (-0.3, 0.95), "Fp2": (0.3, 0.95), "F7": (-0.8, 0.6), "Fz": (0, 0.5)},
    **{"F8": (0.8, 0.6), "C3": (-0.5, 0), "Cz": (0, 0), "C4": (0.5, 0)},
    **{"P7": (-0.8, -0.6), "P8": (0.8, -0.6), "O1": (-0.3, -0.95), "O2": (0.3, -0.95)},
}
_RHYTHMS = (5, 7, 9, 11, 16, 21, 27)  # hertz


def eeg(seconds: float = 60, *, artefacts: bool = True, random_state: Seed = 0) -> Any:
    """Simulate an MNE ``Raw``: brain rhythms under blinks, a heartbeat and 50 Hz hum.

    It has twelve EEG channels, an EOG channel, and a "tone" annotated every two seconds. With
    ``artefacts=False`` and the same seed, it holds the brain's part alone. It needs MNE.
    """
    import mne

    rng = np.random.default_rng(random_state)
    time = np.arange(round(seconds * _RATE)) / _RATE
    places = np.array(list(_CHANNELS.values()))

    def around(centre: Any, width: float) -> np.ndarray:
        return np.exp(-np.sum((places - centre) ** 2, axis=1) / (2 * width**2))

    def since(events: np.ndarray) -> np.ndarray:
        """The time from the nearest of the events."""
        return time - events[np.searchsorted((events[1:] + events[:-1]) / 2, time)]

    microvolts = np.zeros((len(places), len(time)))
    for frequency, centre in zip(_RHYTHMS, places[[3, 5, 10, 11, 7, 6, 8]], strict=True):
        poles = [1, -1.9 * np.cos(2 * np.pi * frequency / _RATE), 0.9]
        rhythm = lfilter([1], poles, rng.normal(size=len(time)))
        microvolts += np.outer(around(centre, 0.45), 10 * rhythm / rhythm.std())

    blinks = np.exp(-((since(np.cumsum(rng.uniform(1, 7, int(seconds) + 2))) / 0.1) ** 2))
    beat = since(np.cumsum(rng.normal(0.85, 0.03, 2 * int(seconds) + 2))) / 0.02
    heart = np.exp(-(beat**2)) * [np.ones(len(time)), 2 * beat]
    hum = np.array([np.cos(2 * np.pi * 50 * time), np.sin(2 * np.pi * 50 * time)])
    sources = np.vstack([150 * blinks, 30 * heart, 5 * hum]) + rng.normal(0, 0.7, (5, len(time)))
    patterns = np.column_stack([around((0, 1.1), 0.5), places, rng.normal(size=places.shape)])
    microvolts += artefacts * patterns @ sources
    eog = artefacts * sources[0] + rng.normal(0, 10, len(time))

    info = mne.create_info([*_CHANNELS, "EOG"], _RATE, ["eeg"] * len(places) + ["eog"])
    raw = mne.io.RawArray(1e-6 * np.vstack([microvolts, eog]), info, verbose="error")
    return raw.set_annotations(mne.Annotations(np.arange(1, seconds - 1, 2), 0, "tone"))
