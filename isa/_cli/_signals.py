"""The files of signals that `separate` and `apply` write, and a trial of them before a fit."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Literal

import numpy as np

import isa

from .._core._names import chosen_components, source_names
from .._data._raw import keeping_baseline
from .._io._atomic import STAGING
from .._io._kinds import labels_rows
from .._io._result import Result
from .._io._write import TABLES, write, write_rows
from ._channels import Channels
from ._describe import sampling_rate
from ._job import Job

if TYPE_CHECKING:
    from .._models._base import Model

_MAX_UNASKED_VALUES = 20_000_000

Kind = Literal["sources", "subspace", "cleaned"]
Chunks = Callable[[], Iterator[np.ndarray]]


def unknown_subspace(job: Job, model: "Model") -> str | None:
    """Describe a subspace or component that --remove or --project names and the model lacks."""
    for part in [*(job.args.remove or []), *(job.args.project or [])]:
        try:
            chosen_components(model.labels_, [] if str(part).endswith("Hz") else part)
        except ValueError:
            if isinstance(part, str):
                return f"There is no component {part}: the report lists each subspace's size."
            return f"There is no subspace {part}: they run from 0 to {model.labels_[-1]}."
    return None


def write_loadings(folder: Path, model: "isa.ISA") -> None:
    """Write each column's loading on each component."""
    table = model.loadings_
    write_rows(folder / "loadings.csv", [("column", *table), *table.itertuples(name=None)])


def write_signals(
    job: Job, folder: Path, model: "Model", inputs: list[Channels], at_sensors: bool = True
) -> None:
    """Write each input's results. Several runs, or data sets, each get a prefix such as run-1-."""
    sets = model._sets
    word, models = ("set", sets) if len(sets) > 1 else ("run", sets * len(inputs))
    for number, (each, channels) in enumerate(zip(models, inputs, strict=True), 1):
        # The parts of a split FIF file name one another, so they cannot be renamed afterwards.
        start = f"{folder}/{word}-{number}-" if len(inputs) > 1 else f"{folder}/"
        _write_sources(job, start, each, channels)
        if at_sensors:
            _write_at_sensors(job, start, each, channels)


def _write_sources(job: Job, start: str, model: "Model", channels: Channels) -> None:
    """Write the sources, with the time and the names of the rows."""
    if job.args.only_cleaned:
        return
    names = source_names(model.labels_)
    is_room = isinstance(model, isa.ConvolutiveISA)

    def sources(columns: slice = slice(None)) -> Iterator[np.ndarray]:
        if isinstance(model, isa.ConvolutiveISA):
            return (chunk[:, columns] for chunk in channels.streamed(model))
        return channels.mapped(model._demix, model._reach)

    _write(job, Path(f"{start}sources"), "sources", channels, sources, names)
    if is_room and channels.recording._subtype:  # Each to listen to.
        for n, name in enumerate(names):
            alone = partial(sources, slice(n, n + 1))
            _write(job, Path(f"{start}source-{n}"), "sources", channels, alone, [name])


def _write_at_sensors(job: Job, start: str, model: "Model", channels: Channels) -> None:
    """Write subspaces as the sensors saw them, and the recording without those in --remove."""

    def mapped(parts: list[int | str], kept: bool) -> Chunks:
        has_hum = any(str(part).endswith("Hz") for part in parts)
        if isinstance(model, isa.ConvolutiveISA) and not has_hum:
            return partial(channels.streamed, model, **{"project" if kept else "remove": parts})
        runs, rate = (channels.runs(), sampling_rate(job, channels)) if has_hum else ([], None)
        part = model._part(runs, parts, rate)
        function = part.of if kept else lambda rows: rows - part.of(rows)
        return partial(
            channels.mapped, keeping_baseline(channels.recording._mne, function), part.reach
        )

    subspaces = [] if job.args.only_cleaned else job.args.project
    if subspaces is None:
        subspaces = list(range(len(model.subspace_dims_)))
        if len(subspaces) * channels.size > _MAX_UNASKED_VALUES:
            job.note(
                "The subspaces at the sensors would be large. To write some, pass --project 0,1."
            )
            subspaces = []
    for n in subspaces:
        _write(job, Path(f"{start}subspace-{n}"), "subspace", channels, mapped([n], kept=True))
    if job.args.remove is not None:
        _write(
            job, Path(f"{start}cleaned"), "cleaned", channels, mapped(job.args.remove, kept=False)
        )


def try_writing(job: Job, folder: Path, channels: Channels, n_sources: int | None) -> None:
    """Write each kind of file with the channels for signals, so that no fit is lost at the write.

    Only a real write meets every limit of a format, of its library and of the disk.
    """
    args = job.args
    width = min(n_sources or len(channels.names), len(channels.names))
    names = [f"source {number}" for number in range(width)]

    def sources() -> Iterator[np.ndarray]:
        for chunk in channels.chunks():
            yield chunk[:, :width] / (np.nanmax(np.abs(chunk), initial=0) or 1)

    is_small = channels.size <= _MAX_UNASKED_VALUES
    with (
        TemporaryDirectory(prefix=STAGING, dir=folder.parent) as name,
        warnings.catch_warnings(action="ignore"),
    ):
        trial = folder.with_name(Path(name).name)
        if not args.only_cleaned:
            _write(job, trial / "sources", "sources", channels, sources, names)
        if args.remove is not None:
            _write(job, trial / "cleaned", "cleaned", channels, channels.chunks)
        elif args.project or (args.project is None and is_small):
            _write(job, trial / "subspace-0", "subspace", channels, channels.chunks)


def _write(
    job: Job,
    stem: Path,
    kind: Kind,
    channels: Channels,
    chunks: Chunks,
    names: list[str] | None = None,
) -> None:
    recording, names = channels.recording, names or channels.names
    for suffix in _formats(job, kind, channels, len(names)):
        carried = _carried(kind, channels, is_table=suffix in TABLES)
        untimed = suffix not in TABLES and recording.rate is None
        like = replace(recording, rate=job.args.rate) if untimed else recording
        result = Result(kind, like, channels.names, names, chunks, carried)
        # MNE expects this ending on a file of epochs.
        ending = "-epo" if suffix == "fif" and recording._epochs is not None else ""
        write(stem.with_name(f"{stem.name}{ending}.{suffix}"), result)


def _carried(kind: Kind, channels: Channels, *, is_table: bool) -> list[str]:
    """List the input's columns that go with a result. A nameless index needs a table."""
    recording, used = channels.recording, set(channels.names)
    unused = [name for name in recording._original.headings if name not in used]
    if kind == "cleaned":
        return [name for name in unused if is_table or name in recording.table]
    if is_table and recording.rate is None:
        return [name for name in unused if labels_rows(recording, name)]
    return []


def _formats(job: Job, kind: Kind, channels: Channels, n_signals: int) -> list[str]:
    """List the formats for one result: that of --format, or else the nearest to the input's."""
    recording = channels.recording
    if job.args.format:
        return [job.args.format]
    formats = [recording._format]
    is_small = len(recording.table) * n_signals <= _MAX_UNASKED_VALUES
    if kind == "sources" and is_small and not recording._subtype:
        formats.append("csv")
    if kind == "cleaned" and recording._suffix == ".xlsm":
        return ["xlsm"]
    if kind == "cleaned" and recording._suffix == ".bdf":
        formats.append("bdf")  # FIF holds the other results more finely, but not the header.
    return list(dict.fromkeys(formats))
