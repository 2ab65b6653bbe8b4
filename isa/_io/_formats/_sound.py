"""Read and write sound, at the input's rate and bit depth."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import soundfile

from .._recording import Options, Recording, check_size, numbered, warn_truncated
from .._result import Result, exact_floats

FLAC_CHANNELS = 8
SAMPLE_BYTES = {"PCM_S8": 1, "PCM_U8": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4}
SAMPLE_BYTES |= {"FLOAT": 4, "DOUBLE": 8}  # from the coarsest to the finest

_BLOCK = 1024
_MOST_COMPRESSION = 1000  # Speech in Opus can take less than a five-hundredth of its floats.
_WAV_BYTES = 2**32 - 2**10  # its sizes have 32 bits, and the header needs some room
_UNKNOWN_SIZES = range(2**31 - 2**12, 2**31 + 1), range(2**32 - 2**12, 2**32)  # left by streaming
_HEADROOM = 0.99
# libsndfile reads what there is of a short file, and tells of the rest only in its log.
_SHORT_CHUNK = re.compile(r"(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)")


def read_sound(path: Path, options: Options) -> Recording:
    """Read a sound file, with samples between -1 and 1."""
    with soundfile.SoundFile(path) as file:
        check_size(path, 8 * file.frames * file.channels, _MOST_COMPRESSION)
        samples, n_read = np.empty((file.frames, file.channels)), 0
        with suppress(soundfile.LibsndfileError):  # A damaged file is decoded as far as it goes.
            while count := len(file.read(out=samples[n_read : n_read + _BLOCK])):
                n_read += count
        warn_truncated(path, n_read, _stated_frames(file, path))
        recording = Recording(numbered(samples[:n_read], "channel"), file.samplerate, _named=False)
        nearest = "flac" if file.format == "FLAC" else "wav"
        return replace(recording, _format=nearest, _subtype=file.subtype)


def finest(subtypes: list[str | None]) -> str | None:
    """Pick the sample format that holds all of these."""
    ranks = {subtype: rank for rank, subtype in enumerate(SAMPLE_BYTES, 1)}
    return max(filter(None, subtypes), key=lambda subtype: ranks.get(subtype, 0))


def _stated_frames(file: soundfile.SoundFile, path: Path) -> int | None:
    """Count the frames that the header states, or give None if it only shows that some are lost."""
    if file.format == "MP3" and not re.search(rb"\0{8}(Xing|Info)", path.read_bytes()):
        return 0  # Without that header, the length is only an estimate.
    if "lacks an end-of-stream bit" in file.extra_info:
        return None
    for stated, present in (map(int, sizes) for sizes in _SHORT_CHUNK.findall(file.extra_info)):
        if file.frames and not any(stated in sizes for sizes in _UNKNOWN_SIZES):
            width = SAMPLE_BYTES.get(file.subtype, 0) * file.channels
            return file.frames + int(np.ceil((stated - present) / (width or present / file.frames)))
    return file.frames


def write_sound(path: Path, result: Result) -> None:
    """Write a result. Signals that would clip are turned down, but carried channels never are."""
    like, container = result.like, path.suffix[1:].upper()
    subtype = like._subtype or ""
    if subtype not in SAMPLE_BYTES or not soundfile.check_format(container, subtype):
        # A carried channel, even one decoded from a lossy file, may pass full scale.
        subtype = "FLOAT" if result.carried and container == "WAV" else "PCM_24"
    columns = result.columns()
    if container == "FLAC" and len(columns) > FLAC_CHANNELS:
        raise ValueError(f"FLAC holds {FLAC_CHANNELS} channels, not {len(columns)}. Use wav.")
    if (rate := round(like.rate or 0)) != like.rate:
        warnings.warn(f"Sound has a whole rate, so {like.rate:g} Hz becomes {rate}.", stacklevel=1)
    computed = np.array([isinstance(column, int) for column in columns])

    def pieces() -> Iterator[np.ndarray]:
        """Made twice, to find the peaks and to write, so that a long result is never held whole."""
        return map(np.column_stack, result.pieces(exact_floats))

    peaks, is_pcm = np.zeros(len(columns)), subtype.startswith("PCM")
    for piece in pieces():
        if is_pcm and np.isnan(piece).any():
            raise ValueError(f"{subtype} cannot hold a gap. Use --format npy.")
        peaks = np.fmax(peaks, np.fmax.reduce(np.abs(piece)))
    # Floating-point input may itself pass full scale, and then keeps its level.
    ceiling = 1 if is_pcm else max(1, *(column.abs().max() for _, column in like.table.items()))
    if (peaks[~computed] > ceiling).any():
        raise ValueError("the channels that the model does not use would clip. Use --format npy.")
    gains = np.ones(len(columns))
    if (peak := peaks[computed].max()) > ceiling:
        gains[computed] = _HEADROOM / peak
        if result.kind != "sources":  # They have no level of their own.
            level = f"{20 * np.log10(peak / _HEADROOM):.1f} dB"
            warnings.warn(f"{path.name} was turned down by {level}, not to clip.", stacklevel=1)
    if container == "WAV" and len(like.table) * len(columns) * SAMPLE_BYTES[subtype] > _WAV_BYTES:
        container = "RF64"
    buffer = BytesIO()  # libsndfile would report a full disk as "System error".
    with soundfile.SoundFile(buffer, "w", rate, len(columns), subtype, format=container) as file:
        for piece in pieces():
            file.write(piece * gains)
    path.write_bytes(buffer.getvalue())
