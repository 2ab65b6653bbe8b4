"""Read and write sound, at the input's rate and bit depth."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import numpy as np
import soundfile

from .._recording import Options, Recording, check_size, numbered, warn_if_truncated
from .._result import Result, exact_floats

FLAC_CHANNELS = 8
SAMPLE_BYTES = {"PCM_S8": 1, "PCM_U8": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4}
SAMPLE_BYTES |= {"FLOAT": 4, "DOUBLE": 8}  # from the coarsest to the finest

_BLOCK = 1024
_WAV_BYTES = 2**32 - 2**10  # its sizes have 32 bits, and the header needs some room
_UNKNOWN_SIZES = range(2**31 - 2**12, 2**31 + 1), range(2**32 - 2**12, 2**32)  # left by streaming
_HEADROOM = 0.99
# libsndfile reads what there is of a short file, and tells of the rest only in its log.
_SHORT_CHUNK = re.compile(r"(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)")


def read_sound(path: Path, options: Options) -> Recording:
    """Read a sound file, with samples between -1 and 1."""
    with soundfile.SoundFile(path) as file:
        check_size(file.frames * file.channels)
        promised = _promised(file)
        try:
            samples = file.read(always_2d=True)
        except soundfile.LibsndfileError:
            samples = _readable_start(path)
        warn_if_truncated(path, promised, len(samples))
        is_flac = file.format == "FLAC"
        return Recording(
            numbered(samples, "channel"),
            file.samplerate,
            _named=False,
            _format="flac" if is_flac else "wav",
            _subtype=file.subtype,
        )


def _readable_start(path: Path) -> np.ndarray:
    """Decode a damaged file, block by block, as far as that goes."""
    with soundfile.SoundFile(path) as file:
        blocks = [file.read(_BLOCK, always_2d=True)]
        with suppress(soundfile.LibsndfileError):
            for block in file.blocks(_BLOCK, always_2d=True):
                blocks.append(block)
    return np.concatenate(blocks)


def finest(subtypes: list[str | None]) -> str | None:
    """Pick the sample format that holds all of these."""
    ranks = {subtype: rank for rank, subtype in enumerate(SAMPLE_BYTES, 1)}
    return max(filter(None, subtypes), key=lambda subtype: ranks.get(subtype, 0))


def _promised(file: soundfile.SoundFile) -> int:
    """Count the frames that the header promises."""
    if file.format == "MP3":
        return 0  # Many have no header, and their length is then only estimated.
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
            message = f"{path.name} was turned down by {level}, so as not to clip."
            warnings.warn(message, stacklevel=1)
    if container == "WAV" and len(like.table) * len(columns) * SAMPLE_BYTES[subtype] > _WAV_BYTES:
        container = "RF64"
    buffer = BytesIO()  # libsndfile would report a full disk as "System error".
    with soundfile.SoundFile(buffer, "w", rate, len(columns), subtype, format=container) as file:
        for piece in pieces():
            file.write(piece * gains)
    path.write_bytes(buffer.getvalue())
