"""Synthetic talkers and a tune in a small room, for examples that need no download."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import signal

from estimators._core.checks import check_count

from .._core._checks import check_positive

_SPEED_OF_SOUND = 343.0
_SIZE = np.array([6.0, 5.0, 2.8])  # metres
_WALLS = 0.7  # of the amplitude is reflected, for a reverberation time of about 0.25 s
_MIRRORS = 8  # images of the room in each direction
_OVERSAMPLING = 8  # of the impulse responses, whose delays are then no whole numbers of samples


@dataclass(frozen=True, eq=False)
class Room:
    """A recording ``X``, shape (n_samples, n_microphones), which is the sum of the `images`.

    Those are each source alone at the microphones, shape (n_sources, n_samples, n_microphones).
    """

    X: np.ndarray
    images: np.ndarray
    rate: int


def room(
    n_sources: int = 2,
    n_microphones: int | None = None,
    seconds: float = 8,
    rate: int = 16_000,
    random_state: int | np.random.Generator | None = 0,
) -> Room:
    """Record a synthetic talker, a plucked tune and further talkers in a simulated room.

    The microphones, by default one a source, stand in a row 10 cm apart.

    Examples
    --------
    >>> room(3, seconds=1, rate=8000).images.shape
    (3, 8000, 3)
    """
    n_microphones = n_sources if n_microphones is None else n_microphones
    for name, count in (("n_sources", n_sources), ("n_microphones", n_microphones), ("rate", rate)):
        check_count(name, count, 1)
    check_positive("seconds", seconds)
    rng, n = np.random.default_rng(random_state), round(seconds * rate)
    centre = np.array([2.9, 2.0, 1.3])
    microphones = centre + np.outer(np.arange(n_microphones) - n_microphones / 2, [0.1, 0, 0])
    images = np.empty((n_sources, n, n_microphones))
    for i in range(n_sources):
        angle = np.pi * (i + rng.uniform(0.3, 0.7)) / n_sources
        place = centre + 1.3 * np.array([np.cos(angle), np.sin(angle), 0.1])
        sound = _tune(n, rate, rng) if i == 1 else talker(110 * 1.3**i, n, rate, rng)
        responses = np.column_stack([_response(place, each, rate) for each in microphones])
        images[i] = signal.fftconvolve(sound[:, None], responses, axes=0)[:n]
    images /= images[:, :, :1].std(axis=1, keepdims=True)
    images *= 0.5 / abs(images.sum(axis=0)).max()
    return Room(images.sum(axis=0), images, rate)


def talker(pitch: float, n: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Syllables of a buzz through two vowel resonances, with pauses between them."""
    syllables: list[np.ndarray] = []
    while sum(map(len, syllables)) < n:
        length = int(rng.uniform(0.1, 0.3) * rate)
        low, high = pitch * rng.uniform(0.85, 1.2, 2)
        phase = np.cumsum(np.linspace(low, high, length)) / rate
        buzz = signal.sawtooth(2 * np.pi * phase) + 0.2 * rng.normal(size=length)
        formants = rng.uniform([300, 1000], [800, 2400]).clip(max=0.45 * rate)
        vowel = sum(signal.lfilter(*signal.iirpeak(f, 5, rate), buzz) for f in formants)
        syllables += [vowel * np.hanning(length), np.zeros(int(rng.exponential(0.08) * rate))]
    voice = np.concatenate(syllables)[:n]
    return voice / voice.std() + 0.005 * rng.normal(size=n)


def _tune(n: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Pluck notes of a pentatonic scale, by Karplus and Strong's method."""
    tune = np.zeros(n + rate)
    for start in range(0, n, rate // 4):
        period = round(rate / (196 * 2 ** (rng.choice([0, 2, 4, 7, 9, 12, 14, 16]) / 12)))
        pluck = np.r_[rng.normal(size=period), np.zeros(rate - period)]
        string = signal.lfilter([1], np.r_[1, np.zeros(period - 1), -0.49, -0.49], pluck)
        tune[start : start + rate] += string
    return tune[:n] - tune[:n].mean()


def _response(source: np.ndarray, microphone: np.ndarray, rate: int) -> np.ndarray:
    """Add up the echoes from the source's mirror images: Allen and Berkley's method."""
    cells = np.array(list(product(range(-_MIRRORS, _MIRRORS + 1), repeat=3)))
    mirrored = cells * _SIZE + np.where(cells % 2, _SIZE - source, source)
    distances = np.linalg.norm(mirrored - microphone, axis=1)
    delays = np.round(distances / _SPEED_OF_SOUND * rate * _OVERSAMPLING).astype(int)
    strengths = (-_WALLS) ** abs(cells).sum(axis=1) / distances
    length = _OVERSAMPLING * rate // 3
    return signal.resample_poly(np.bincount(delays, strengths, length)[:length], 1, _OVERSAMPLING)
