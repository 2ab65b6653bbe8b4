"""The report of a room: each source to hear, and to see as a spectrogram."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .._models._rooms._spectra import spectrogram
from ._page import Page, Section, playable

if TYPE_CHECKING:
    from .._models._rooms._model import ConvolutiveISA

_SECONDS = 20
_FRAME = 0.048  # seconds, which resolves both harmonics and syllables
_HIGHEST = 8000  # Hz
_RANGE = 70  # dB


def room_page(name: str, model: "ConvolutiveISA", samples: pd.DataFrame) -> Page:
    """Describe a model and the recording that it was fitted on."""
    page = Page(f"Separation of {name}", str(model.verdict_), not model.verdict_.separated)
    rate, clip = model.rate, _loudest_clip(samples, round(_SECONDS * model.rate))
    sources, microphone = model.transform(samples.iloc[clip]), samples.columns[model.reference_]
    label = microphone if isinstance(microphone, str) else f"channel {microphone}"
    tracks = {f"Input ({label})": samples[microphone].iloc[clip].to_numpy()}
    tracks |= {f"Source {number}": source for number, source in enumerate(sources.T)}
    start, stop = clip.start / rate, (clip.start + len(sources)) / rate
    caption = f"From {start:.0f} s to {stop:.0f} s, as {label} hears it, each at full level."
    sounds = {title: playable(track, rate) for title, track in tracks.items()}
    page.sections.append(Section("Listen", caption, sounds=sounds))
    caption = f"The same sound, on one scale of {_RANGE} dB. A pattern in two sources is a leak."
    page.add_figure("Spectrograms", caption, _spectrograms(tracks, rate, start))
    caption = (
        f"From {samples.shape[1]} microphones, with frames of {model.frame_length_ / rate:.2g} s. "
        "To take sources out of a recording, give their numbers to isa apply, as in --remove 0."
    )
    shares = sources.var(axis=0) / sources.var(axis=0).sum()
    rows: list[dict[str, object]] = [
        {"Source": number, "Share of the power": f"{share:.1%}"}
        for number, share in enumerate(shares)
    ]
    page.sections.append(Section("Sources", caption, rows))
    return page


def _loudest_clip(samples: pd.DataFrame, length: int) -> slice:
    starts = range(0, max(len(samples) - length, 0) + 1, length)
    start = max(starts, key=lambda at: samples.iloc[at : at + length].std().sum())
    return slice(start, start + length)


def _spectrograms(tracks: dict[str, np.ndarray], rate: float, start: float) -> Figure:
    hop, sound = max(round(_FRAME * rate / 2), 2), np.column_stack(list(tracks.values()))
    powers = abs(spectrogram(sound / abs(sound).max(), 2 * hop, hop)) ** 2
    levels = 10 * np.log10(np.maximum(powers / powers.max(), 10 ** (-_RANGE / 10)))
    figure = Figure(figsize=(11, 0.6 + 2 * len(tracks)), layout="constrained")
    extent = (start, start + len(sound) / rate, 0, rate / 2000)
    panels = figure.subplots(len(tracks), sharex=True)
    for ax, label, level in zip(panels, tracks, levels.transpose(1, 0, 2), strict=True):
        ax.imshow(
            level, "magma", vmin=-_RANGE, vmax=0, origin="lower", aspect="auto", extent=extent
        )
        ax.set_title(label, loc="left", parse_math=False)
        ax.set(ylabel="kHz", ylim=(0, min(rate / 2, _HIGHEST) / 1000))
    panels[-1].set_xlabel("Seconds")
    return figure
