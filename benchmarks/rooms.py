"""Measure `ConvolutiveISA` in simulated rooms, beside pyroomacoustics, in Markdown.

Usage: python benchmarks/rooms.py gains|crowds|counts|clocks|moves CLIPS, or rooms.py long.
CLIPS is a folder of at least three speech_*.wav and three music_*.wav, of 10 s at 16 kHz.
"""

import resource
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pyroomacoustics as pra
import soundfile
from fast_bss_eval import sdr
from scipy.signal import ShortTimeFFT, butter, get_window, lfilter, resample, sosfilt
from tables import table

from isa import ConvolutiveISA, datasets

RATE = 16_000
N = 10 * RATE


def melody(rng, note, lowest, beats):
    """Notes of one major scale, on a beat that every instrument keeps."""
    sound, start = np.zeros(N + 3 * RATE), 0
    while start < N:
        length = rng.choice(beats) * RATE // 5
        pitch = lowest * 2 ** (rng.choice([0, 2, 4, 5, 7, 9, 11, 12, 14, 16]) / 12)
        tone = note(rng, pitch, np.arange(length) / RATE) * rng.uniform(0.4, 1)
        sound[start : start + len(tone)] += tone
        start += length
    return sound[:N]


def harmonics(rng, phase, pitch, strength):
    orders = np.arange(1, 7000 // pitch)
    return np.sin(phase[:, None] * orders + rng.uniform(0, 7, len(orders))) @ strength(orders)


def bowed(rng, pitch, t):
    phase = 2 * np.pi * pitch * (t + 0.0002 * np.sin(2 * np.pi * rng.uniform(5, 7) * t))
    tone = harmonics(rng, phase, pitch, lambda k: 1 / k) + 0.03 * rng.normal(size=len(t))
    return tone * np.minimum(t, t[::-1]).clip(max=0.06)


def reed(rng, pitch, t):
    tone = harmonics(rng, 2 * np.pi * pitch * t, pitch, lambda k: (k % 2 + 0.1) / k**1.5)
    return (tone + 0.02 * rng.normal(size=len(t))) * np.minimum(t, t[::-1]).clip(max=0.02)


def bell(rng, pitch, t):
    t, partials = np.arange(2 * RATE)[:, None] / RATE, np.array([1, 2.76, 5.4, 8.93])
    return np.sum(np.sin(2 * np.pi * pitch * partials * t) * np.exp(-3 * partials * t), axis=1)


def drum(rng, pitch, t):
    rattle = sosfilt(
        butter(2, rng.uniform(300, 4000), "high", fs=RATE, output="sos"), rng.normal(size=len(t))
    )
    return np.exp(-25 * t) * (np.sin(2 * np.pi * pitch * t) * rng.integers(2) + rattle / 2)


INSTRUMENTS = {
    "violin": (bowed, 392, [1, 2, 4]),
    "cello": (bowed, 98, [2, 4]),
    "clarinet": (reed, 196, [1, 2, 3]),
    "bells": (bell, 294, [1, 2]),
    "drums": (drum, 55, [1, 2]),
}
ROOMS = {  # the sources, the number of microphones, and what is unusual
    "2 talkers, hard walls": ("speech speech", 2, {"absorption": 0.18}),
    "2 talkers, microphones 1 m apart": ("speech speech", 2, {"radius": 0.5}),
    "2 talkers, microphones 2 cm apart": ("speech speech", 2, {"radius": 0.01}),
    "2 talkers who sway by 4 cm": ("speech speech", 2, {"sway": 0.04}),
    "3 talkers, noise at -20 dB": ("speech speech speech", 3, {"noise": 0.1}),
    "Talker and music, 5 microphones": ("speech music", 5, {}),
    "2 pieces of music": ("music music", 2, {}),
    "3 pieces of music": ("music music music", 3, {}),
    "Violin and cello": ("violin cello", 2, {}),
    "Clarinet and drums": ("clarinet drums", 2, {}),
    "Violin, clarinet and bells": ("violin clarinet bells", 3, {}),
}
CROWDS = {
    "3 talkers, microphones 5 cm apart": ("speech speech speech", 2, {"radius": 0.025}),
    "3 talkers, 1 m apart, hard walls": (
        "speech speech speech",
        2,
        {"radius": 0.5, "absorption": 0.25},
    ),
    "3 talkers who sway, noise at -26 dB": (
        "speech speech speech",
        2,
        {"sway": 0.03, "noise": 0.05},
    ),
    "Talker, music and clarinet": ("speech music clarinet", 2, {}),
    "3 talkers and drums": ("speech speech speech drums", 2, {"radius": 0.15}),
    "3 talkers and music, 3 microphones": ("speech speech speech music", 3, {}),
}


def record(kinds, n_microphones, rng, clips, absorption=0.4, radius=0.07, sway=0, noise=0.003):
    """Return what unlike microphones record, and each source alone at the first."""
    files = {kind: list(rng.permutation(sorted(clips.glob(f"{kind}_*.wav")))) for kind in kinds}
    sounds = [
        melody(rng, *INSTRUMENTS[k]) if k in INSTRUMENTS else soundfile.read(files[k].pop())[0][:N]
        for k in kinds
    ]
    walls = {
        "coeffs": absorption * np.linspace(0.7, 1.4, 7),
        "center_freqs": 125 * 2 ** np.arange(7),
    }
    room = pra.ShoeBox(
        [4.7, 6.9, 2.7], fs=RATE, max_order=round(7 / absorption), materials=pra.Material(walls)
    )
    centre, turn = np.array([2.3, 2.4, 1.2]), rng.uniform(0, 2 * np.pi)
    ring = turn + 2 * np.pi * np.arange(n_microphones) / n_microphones
    room.add_microphone_array(
        centre[:, None] + radius * np.array([np.cos(ring), np.sin(ring), 0 * ring])
    )
    seats = (np.arange(len(kinds)) + rng.uniform(0.3, 0.7, len(kinds))) / len(kinds)
    for sound, angle in zip(sounds, turn + np.pi * seats, strict=True):
        place = centre + rng.uniform(1, 1.6) * np.array([np.cos(angle), np.sin(angle), 0.2])
        lean = (1 + np.sin(np.arange(N) / RATE + rng.uniform(0, 7))) / 2
        room.add_source(place, signal=sound * lean)
        room.add_source(
            place + sway * np.array([-np.sin(angle), np.cos(angle), 0]), signal=sound * (1 - lean)
        )
    images = room.simulate(return_premix=True)[:, :, :N]
    images = images[::2] + images[1::2]
    images *= rng.uniform(0.7, 1.4, (len(kinds), 1, 1)) / images[:, :1].std(axis=2, keepdims=True)
    for m in range(n_microphones):
        images[:, m] = lfilter([rng.uniform(0.7, 1.4), rng.uniform(-0.3, 0.3)], 1, images[:, m])
    x = images.sum(axis=0).T
    return rng.normal(x, noise * x.std()), images[:, 0]


def gain(truth, y):
    """The rise in the signal-to-distortion ratio, in decibels."""
    loudest = y.T[np.argsort(-y.var(axis=0))[: len(truth)]]
    before = [sdr(source[None], truth.sum(axis=0)[None])[0] for source in truth]
    return np.mean(sdr(truth, loudest)) - np.mean(before)


def peer(method, x, length, **options):
    np.random.seed(0)  # noqa: NPY002
    frames = ShortTimeFFT(get_window("hann", length), length // 4, RATE)
    return frames.istft(method(frames.stft(x.T).T, n_iter=50, **options).T, k1=len(x)).T


def gains(clips):
    tools = {
        "ConvolutiveISA": lambda x, n: ConvolutiveISA(n, rate=RATE).fit_transform(x),
        "AuxIVA": lambda x, n: peer(pra.bss.auxiva, x, 4096, n_src=n),
        "ILRMA": lambda x, n: peer(pra.bss.ilrma, x, 4096),
        "ILRMA, 0.5 s": lambda x, n: peer(pra.bss.ilrma, x, 8192),
        "FastMNMF2": lambda x, n: peer(pra.bss.fastmnmf2, x, 4096, n_src=n),
    }
    compare(tools, ROOMS, clips)


def crowds(clips):
    tools = {
        "ConvolutiveISA": lambda x, n: ConvolutiveISA(n, rate=RATE).fit_transform(x),
        "FastMNMF2": lambda x, n: peer(pra.bss.fastmnmf2, x, 4096, n_src=n),
    }
    compare(tools, CROWDS, clips)


def compare(tools, rooms, clips):
    seconds = dict.fromkeys(tools, 0.0)

    def rows():
        for seed, (name, (kinds, n_microphones, unusual)) in enumerate(rooms.items()):
            rng, row = np.random.default_rng(seed), []
            x, truth = record(kinds.split(), n_microphones, rng, clips, **unusual)
            for label, tool in tools.items():
                start = time.process_time()
                try:
                    y = tool(x, len(truth))
                except np.linalg.LinAlgError:
                    row.append("fails")
                    continue
                seconds[label] += time.process_time() - start
                row.append(f"{gain(truth, y):.1f}")
            yield name, *row
        yield "Time, over FastMNMF2's", *(s / seconds["FastMNMF2"] for s in seconds.values())

    table(["Room", *tools], rows())


def counts(clips):
    """Count sources that are not given, with microphones too few, just enough and to spare."""

    def row(seed, kinds, n_microphones):
        x, _ = record(kinds.split(), n_microphones, np.random.default_rng(200 + seed), clips)
        model = ConvolutiveISA(rate=RATE).fit(x)
        return kinds, str(n_microphones), str(model.n_sources_), str(model.verdict_.crowded)

    groups = [
        "speech speech",
        "speech music",
        "violin drums",
        "speech speech speech",
        "speech music cello",
    ]
    cases = [(kinds, n_microphones) for kinds in groups for n_microphones in (2, 3, 4)]
    heading = ["Sources", "Microphones", "Counted", "Crowded"]
    table(heading, (row(seed, *case) for seed, case in enumerate(cases)))


def clocks(clips):
    """Two talkers, of whom a second recorder takes the second channel."""

    def row(seed, offset, extra):
        x, truth = record(["speech"] * 2, 2, np.random.default_rng(300 + seed), clips, radius=0.2)
        other = np.pad(resample(x[:, 1], N + extra), N)[N - round(offset * RATE) :][:N]
        both = slice(max(-round(offset * RATE), 0), N - max(round(offset * RATE), 0))
        model = ConvolutiveISA(2, rate=RATE).fit(late := np.c_[x[:, 0], other])
        ys = model.transform(late)[both], ConvolutiveISA(2, rate=RATE).fit_transform(x[both])
        found = f"{model.offsets_[1] / RATE:.3f}", f"{1e6 * model.drifts_[1]:.1f}"
        return (
            f"{offset}",
            f"{1e6 * extra / N:.1f}",
            *found,
            *(f"{gain(truth[:, both], y):.1f}" for y in ys),
        )

    cases = [(0.3, 0), (0, 2), (-2.5, -16), (1.0, 9)]
    heading = ["Offset, s", "Drift, ppm", "Offset found", "Drift found", "Gain, dB", "In step"]
    table(heading, (row(seed, *case) for seed, case in enumerate(cases)))


def moves(clips):
    """Join two recordings at 6 s: the same one, or one with other seats."""

    def row(seed, kinds, n_microphones, unusual):
        rngs = map(np.random.default_rng, (400 + seed, 500 + seed))
        x, y = (record(kinds.split(), n_microphones, rng, clips, **unusual)[0] for rng in rngs)
        model = ConvolutiveISA(len(kinds.split()), rate=RATE, frame_length=4096)
        found = (
            model.fit(each).verdict_.changes for each in (x, np.r_[x[: 6 * RATE], y[6 * RATE :]])
        )
        return [", ".join(f"{at / RATE:.1f}" for at in rows) or "none" for rows in found]

    cases = [*ROOMS.items()][::2] + [*CROWDS.items()][2:4]
    rows = ((name, *row(seed, *case)) for seed, (name, case) in enumerate(cases))
    table(["Room", "Changes if still, s", "If moved at 6 s"], rows)


def long():
    """Ten minutes of 4 channels at 48 kHz, in single precision."""
    room = datasets.room(3, 4, seconds=30, rate=48_000)
    x, truth = np.tile(room.X.astype(np.float32), (20, 1)), room.images[:, :, 0].copy()
    del room
    start = time.process_time()
    y = ConvolutiveISA(rate=48_000).fit_transform(x)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    row = str(y.shape[1]), seconds, peak / 2**20, gain(truth, y[: truth.shape[1]].astype(float))
    table(["Sources counted", "CPU seconds", "Peak memory, GiB", "Gain, dB"], [row])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sections = {each.__name__: each for each in (gains, crowds, counts, clocks, moves, long)}
    sections[sys.argv[1]](*map(Path, sys.argv[2:]))
