"""Test which components are blinks, eye movements, heartbeat, muscle or mains hum."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import find_peaks
from scipy.stats import median_abs_deviation

from ._excerpt import Excerpt
from ._positions import frontal_channels

BANDS = {"eog": (1, 10), "ecg": (5, 30)}  # hertz: where blinks, and QRS complexes, have their power
_SLOWEST_RATE = 30  # hertz; below it, none of these can be seen
_FASTEST_BODY = 6000  # hertz; a recording that is faster, and not MNE's, is taken for sound
_EVENTS = 0.1  # of the rows: those in which an artefact is loudest
_EVENT_SECONDS = 0.05  # over which its loudness is averaged
_RELATED, _SAME = 0.3, 0.6  # correlations that support other evidence, and that suffice
MAINS, _MAINS_WIDTH = (50, 60), 1  # hertz
_PURE = 0.9  # of a component's power: with less hum, its removal would take much else
# Hertz. The brain's rhythms lie in the first band, and muscle alone fills the second, below mains.
_RHYTHMS, _MUSCLE = (7, 30), (30, 47)
_ABOVE_BRAIN = 20  # hertz: a component is little but muscle if most of its power is higher
_BURSTY = 1 / 3  # of the power, in the loudest tenth of the time; steady noise has under a quarter
_DRIFT = 1  # hertz: what is slower does not count against hum
_PULSE = 5  # robust standard deviations, which Gaussian noise does not reach
_BLINK_SECONDS = (0.05, 0.5)  # the width at half height
_RINGING = 0.25  # of a pulse's height: more than the filter leaves a period later
_FEWEST_BLINKS, _FEWEST_BEATS = 3, 8
_ONE_SIDED = 3  # times as many pulses go one way as the other: the lids only close
_BEAT_SECONDS = (0.28, 2)  # from a foetus to an athlete
_STEADY, _MOSTLY = 0.2, 0.7  # so many of the intervals lie so near to their median


class Finding(NamedTuple):
    """What shows that a component holds an artefact."""

    text: str
    mostly: bool = True  # whether the component is little else
    rate: float = 0  # of the mains, or of a pulse


Evidence = dict[int, Finding]  # by component


def findings(excerpt: Excerpt) -> dict[int, tuple[str, Finding]]:
    """Give each component that passes a test the kind of the first one."""
    if not excerpt.rate or excerpt.rate < _SLOWEST_RATE:
        return {}
    tests = {"mains hum": _hum}
    if excerpt.info is not None or excerpt.rate <= _FASTEST_BODY:
        tests |= {"heartbeat": _heartbeat, "blinks": _blinks, "eye movements": _eye_movements}
        tests |= {"muscle": _muscle}
    found: dict[int, tuple[str, Finding]] = {}
    for kind, test in tests.items():
        found = {i: (kind, finding) for i, finding in test(excerpt).items()} | found
    return found


def follows(excerpt: Excerpt, component: int, leader: int) -> bool:
    """Whether most of a component's power lies in the few rows where `leader` is loudest."""
    assert excerpt.rate
    own, leading = excerpt.filtered[excerpt.usable][:, [component, leader]].T
    own, leading = (own - np.median(own)) ** 2, (leading - np.median(leading)) ** 2
    loudness = uniform_filter1d(leading, int(_EVENT_SECONDS * excerpt.rate))
    return bool(own[loudness > np.quantile(loudness, 1 - _EVENTS)].sum() > own.sum() / 2)


def reference_correlations(
    excerpt: Excerpt, kind: str, groups: np.ndarray
) -> tuple[np.ndarray, list[str]] | None:
    """Each group of components' largest multiple correlation with an "eog" or "ecg" channel.

    Returns those, in the band of that artefact, and the channels' names.
    """
    references = excerpt.references[kind]
    if references.empty or not excerpt.rate or excerpt.rate < _SLOWEST_RATE:
        return None
    targets = excerpt.band(references.to_numpy(float), *BANDS[kind])
    targets /= np.maximum(np.linalg.norm(targets, axis=0), np.finfo(float).tiny)
    sources = excerpt.band(excerpt.sources, *BANDS[kind])
    bases = (np.linalg.qr(sources[:, groups == group]).Q for group in range(groups.max() + 1))
    correlations = np.array([np.linalg.norm(basis.T @ targets, axis=0) for basis in bases])
    return correlations.max(axis=1), list(references.columns[correlations.argmax(axis=1)])


def _by_component(excerpt: Excerpt, kind: str) -> tuple[np.ndarray, list[str]]:
    """Each component's correlation with a reference, and words for it. They are 0 with none."""
    n = excerpt.sources.shape[1]
    if not (found := reference_correlations(excerpt, kind, np.arange(n))):
        return np.zeros(n), [""] * n
    return found[0], [f"correlation {r:.2f} with {name}" for r, name in zip(*found, strict=True)]


def _hum(excerpt: Excerpt) -> Evidence:
    frequencies, power = excerpt.source_spectra
    step, evidence = frequencies[1], {}
    frequencies, power = frequencies[frequencies > _DRIFT], power[frequencies > _DRIFT]
    for mains in MAINS:
        harmonics = np.maximum(np.rint(frequencies / mains), 1) * mains
        near = np.abs(frequencies - harmonics) <= max(_MAINS_WIDTH, 1.5 * step)
        shares = power[near].sum(axis=0) / power.sum(axis=0)
        for i in np.flatnonzero((shares > 1 / 2) & (near.mean() < 1 / 4)):
            text = f"{shares[i]:.0%} of its power is at {mains} Hz or its harmonics"
            evidence[int(i)] = Finding(text, shares[i] > _PURE, mains)
    return evidence


def _heartbeat(excerpt: Excerpt) -> Evidence:
    assert excerpt.rate
    correlations, words = _by_component(excerpt, "ecg")
    evidence = {int(i): Finding(words[i]) for i in np.flatnonzero(correlations > _SAME)}
    shortest, longest = (int(seconds * excerpt.rate) for seconds in _BEAT_SECONDS)
    for i, signal in enumerate(np.abs(_in_robust_units(excerpt, "ecg"))):
        windows = signal[excerpt.usable][: len(excerpt.usable) // longest * longest]
        beat = np.median(windows.reshape(-1, longest).max(axis=1)) if len(windows) else 0
        if beat < _PULSE:
            continue
        runs = (signal[span] for span in excerpt.spans.slices())
        beats = [find_peaks(run, height=0.6 * beat, distance=shortest)[0] for run in runs]
        intervals = np.hstack(list(map(np.diff, beats)))
        if len(intervals) < _FEWEST_BEATS or (usual := np.median(intervals)) > longest:
            continue
        if np.mean(np.abs(intervals / usual - 1) < _STEADY) > _MOSTLY:
            text = f"sharp, regular peaks, {(pulse := 60 * excerpt.rate / usual):.0f} a minute"
            evidence[i] = Finding("; ".join(filter(None, [text, words[i]])), rate=pulse)
    return evidence


def _blinks(excerpt: Excerpt) -> Evidence:
    assert excerpt.rate
    correlations, words = _by_component(excerpt, "eog")
    frontal, evidence = frontal_channels(excerpt.sensors, excerpt.names), {}
    strongest = np.abs(excerpt.model.loadings_.to_numpy()).argmax(axis=0)
    widths, apart = np.multiply(_BLINK_SECONDS, excerpt.rate), excerpt.rate / BANDS["eog"][0]
    for i, signal in enumerate(_in_robust_units(excerpt, "eog")):
        # Where nothing says which channels are at the front, the shape alone decides.
        if frontal.any() and not (frontal[strongest[i]] or correlations[i] > _RELATED):
            continue
        # The filter rings, so what is near a higher peak, or far below the high ones, is no pulse.
        peaks = find_peaks(np.abs(signal), height=_PULSE, distance=apart, width=widths)[0]
        heights = signal[peaks]
        high = np.quantile(np.abs(heights), 0.9) if len(heights) else 0
        fewer, more = sorted(np.sum(side > _RINGING * high) for side in (heights, -heights))
        # A source with a few large events, and much else that a removal would lose, is not one.
        in_pulses = np.sum(signal[np.abs(signal) > _PULSE] ** 2) > np.sum(signal**2) / 2
        if in_pulses and more >= max(_FEWEST_BLINKS, _ONE_SIDED * fewer):
            text = f"{more} slow pulses of one sign, clearest in {excerpt.names[strongest[i]]}"
            evidence[i] = Finding("; ".join(filter(None, [text, words[i]])))
    return evidence


def _eye_movements(excerpt: Excerpt) -> Evidence:
    correlations, words = _by_component(excerpt, "eog")
    return {int(i): Finding(words[i]) for i in np.flatnonzero(correlations > _SAME)}


def _muscle(excerpt: Excerpt) -> Evidence:
    """Like MNE's `find_bads_muscle`, look for a spectrum that does not fall as the brain's does."""
    assert excerpt.rate
    segments, length = excerpt.segments(excerpt.filtered), round(excerpt.rate / 2)
    if excerpt.rate <= 2 * _MUSCLE[1] or segments.usual_length < length:
        return {}
    power = abs(segments.spectra(segments.rows, length)) ** 2  # in bins of 2 Hz
    slow, fast = (power[:, a // 2 + 1 : b // 2].mean(axis=1) for a, b in (_RHYTHMS, _MUSCLE))
    loud = fast >= np.quantile(fast, 1 - _EVENTS, axis=0)
    in_bursts = np.sum(fast * loud, axis=0) / (fast.sum(axis=0) + 1e-300)
    bursts = (in_bursts > _BURSTY) & (np.sum((fast - slow / 2) * loud, axis=0) > 0)
    steady = fast.sum(axis=0) > 2 * slow.sum(axis=0)
    mostly = power[:, _ABOVE_BRAIN // 2 :].sum(axis=(0, 1)) > power.sum(axis=(0, 1)) / 2
    band = f"{_MUSCLE[0]} to {_MUSCLE[1]} Hz"
    return {
        int(i): Finding(
            f"bursts at {band}" if bursts[i] else f"more power at {band} than below", mostly[i]
        )
        for i in np.flatnonzero(bursts | steady)
    }


def _in_robust_units(excerpt: Excerpt, kind: str) -> np.ndarray:
    """The components in an artefact's band, as rows."""
    filtered = excerpt.band(excerpt.sources, *BANDS[kind])
    scales = median_abs_deviation(filtered[excerpt.usable], scale="normal")
    return (filtered / np.maximum(scales, 1e-9)).T
