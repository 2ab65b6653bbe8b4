"""What `separate` and `apply` share: channels from a recording, and signals written from them."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .._files import Recording
from .._files._columns import (
    check_cells,
    complete_rows,
    doubt,
    refuse_doubtful,
    subtable,
)
from .._files._write import check_format, native_format, write
from .._names import component_names
from ._job import Job
from ._parser import FORMATS

if TYPE_CHECKING:
    from .._model import ISA

SIGNAL_FILES = rf"(sources|cleaned|subspace-\d+)\.({'|'.join(FORMATS)})"
_CHUNK_VALUES = 2**21
_MAX_UNASKED_VALUES = 20_000_000


@dataclass(frozen=True)
class Channels:
    """The columns of a recording that a model works on."""

    recording: Recording
    names: list[str]
    complete: np.ndarray  # which rows have no gap

    def samples(self) -> pd.DataFrame:
        """The complete rows, still mapped from disk where that is possible."""
        table = subtable(self.recording, self.names)
        return table if self.complete.all() else table[self.complete]

    def mapped(
        self, model: "ISA", function: Callable[..., np.ndarray], names: list[str]
    ) -> Iterator[pd.DataFrame]:
        """Apply a model's method by chunks. Rows with a gap stay in their places, empty."""
        table = subtable(self.recording, self.names)
        step = max(1, _CHUNK_VALUES // len(self.names))
        for start in range(0, len(table), step):
            chunk, complete = table.iloc[start : start + step], self.complete[start : start + step]
            values = np.full((len(chunk), len(names)), np.nan)
            if complete.any():
                rows = chunk[complete].to_numpy(float)
                known = getattr(model, "feature_names_in_", None)
                values[complete] = function(
                    rows if known is None else pd.DataFrame(rows, columns=known)
                )
            yield pd.DataFrame(values, chunk.index, names)


def chosen_names(job: Job, recording: Recording) -> list[str]:
    """Take the columns that --columns names, or else all that are surely signals."""
    names = job.columns(recording, job.args.columns)
    if not job.args.columns:
        refuse_doubtful(recording, names, "--columns")
    return names


def take_channels(job: Job, recording: Recording, names: list[str]) -> Channels:
    """Check that the columns are numbers without gaps, and that results can be written."""
    check_cells(recording, names)
    for name in names:
        if (kind := doubt(recording.table[name])) in ("text", "empty"):
            raise ValueError(f"{recording._origin}: {name!r} is {kind}, so it cannot be a channel.")
    remedy = None if job.args.drop_missing else "Pass --drop-missing to pass over such rows."
    complete = complete_rows(recording, names, remedy)
    if not complete.all():
        job.note(f"{(~complete).sum():,} rows have a gap. They are empty in the results.")
    if job.args.format:
        check_format(job.args.format, recording)
    return Channels(recording, names, complete)


def unknown_subspace(job: Job, model: "ISA") -> str | None:
    """Describe a subspace that --remove or --project names and the model lacks."""
    last = len(model.subspace_dims_) - 1
    asked = max([*(job.args.remove or []), *(job.args.project or [])], default=0)
    return f"There is no subspace {asked}: they run from 0 to {last}." if asked > last else None


def write_sources(job: Job, folder: Path, model: "ISA", channels: Channels) -> None:
    """Write the sources in the input's format and, unless they are sound or large, as CSV too."""
    recording, names = channels.recording, [f"source {n}" for n in component_names(model.labels_)]
    formats = {job.args.format or native_format(recording)}
    small = len(channels.complete) * len(names) <= _MAX_UNASKED_VALUES
    if small and not (job.args.format or recording._subtype):
        formats.add("csv")
    with warnings.catch_warnings():
        # Sources have no level of their own, so turning them down is no news.
        warnings.filterwarnings("ignore", ".* was turned down")
        for name in formats:
            sources = channels.mapped(model, model.transform, names)
            write(folder / f"sources.{name}", sources, recording)


def write_at_sensors(job: Job, folder: Path, model: "ISA", channels: Channels) -> None:
    """Write subspaces as the sensors saw them, and the recording without those in --remove."""
    recording, names = channels.recording, channels.names
    suffix = job.args.format or native_format(recording)
    for subspace in _projected(job, len(model.subspace_dims_), len(channels.complete) * len(names)):
        projection = channels.mapped(model, partial(model.project, subspaces=[subspace]), names)
        write(folder / f"subspace-{subspace}.{suffix}", projection, recording)
    if job.args.remove is not None:
        cleaned = channels.mapped(model, partial(model.remove, subspaces=job.args.remove), names)
        write(folder / f"cleaned.{suffix}", map(partial(_put_back, recording), cleaned), recording)


def _projected(job: Job, n_subspaces: int, n_values: int) -> list[int]:
    if job.args.project is not None:
        return job.args.project
    if n_subspaces * n_values <= _MAX_UNASKED_VALUES:
        return list(range(n_subspaces))
    job.note("The subspaces at the sensors would be large. To write some, pass --project 0,1.")
    return []


def _put_back(recording: Recording, chunk: pd.DataFrame) -> pd.DataFrame:
    """Set cleaned channels among the recording's other columns, such as its time."""
    others = recording.table.loc[chunk.index[0] : chunk.index[-1]].drop(columns=chunk.columns)
    return pd.concat([others, chunk], axis=1)[recording.table.columns]
