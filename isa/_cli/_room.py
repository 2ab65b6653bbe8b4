"""`isa separate` and `isa apply` for microphones in a room."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

import isa

from .._io import writing
from .._io._columns import subtable
from ._channels import Channels
from ._folder import results
from ._job import Job, Outcome
from ._signals import check_kept_fit, rehearse, unknown_subspace, write_at_sensors, write_sources

_PIECE_FRAMES = 32  # so that the margins add little work
_SHORTEST_PIECE = 2**18


@dataclass(frozen=True)
class Microphones(Channels):
    """Channels whose model is a filter, so that each piece needs the rows around it."""

    verbose: bool = False

    @classmethod
    def of(cls, job: Job, channels: Channels) -> Self:
        if not channels.complete.all():
            raise ValueError("The filters of a room cannot pass over gaps. Fill them with zeros.")
        return cls(channels.recording, channels.names, channels.complete, job.args.verbose)

    def mapped(
        self, model: Any, function: Callable[..., np.ndarray], width: int
    ) -> Iterator[np.ndarray]:
        table, reach = subtable(self.recording, self.names), model.frame_length_
        known = getattr(model, "feature_names_in_", None)
        step = max(_PIECE_FRAMES * reach, _SHORTEST_PIECE)
        starts = range(0, len(table), step)
        for start in tqdm(starts, "Filtering", delay=1, leave=False, disable=not self.verbose):
            first = max(start - reach, 0)
            rows = table.iloc[first : start + step + reach].to_numpy(float)
            values = function(rows if known is None else pd.DataFrame(rows, columns=known))
            yield values[start - first :][:step]


def separate(job: Job, channels: Channels) -> Outcome:
    """Fit the filters, and write the sources, the model and a report."""
    from .._report import room_page

    args, channels = job.args, Microphones.of(job, channels)
    if not (rate := args.rate or channels.recording.rate):
        raise ValueError(
            "--mixing room needs a sampling rate, and the input has none. Pass --rate."
        )
    with results(args) as folder:
        rehearse(job, folder, channels, args.n_subspaces)
        model = isa.ConvolutiveISA(
            args.n_subspaces, rate=rate, **job.given("random_state", "verbose")
        )
        samples = subtable(channels.recording, channels.names)
        model.fit(samples).set_params(verbose=False)
        isa.save(model, folder / "model.npz")
        write_sources(job, folder, model, channels)
        if not (problem := unknown_subspace(job, model)):
            write_at_sensors(job, folder, model, channels)
        page = room_page(", ".join(path.name for path in args.files), model, samples)
        with writing(folder / "report.html"):
            page.write(folder, job.warnings, job.notes)
        files = sorted(file.name for file in folder.iterdir())
    check_kept_fit(job, problem)
    verdict = model.verdict_
    result = {
        "mixing": "room",
        "subspace_dims": list(model.subspace_dims_),
        "frame_length": model.frame_length_,
        "separated": verdict.separated,
        "verdict": str(verdict),
        "channels": channels.names,
        "files": files,
    }
    advice = verdict if verdict.separated else "Read the warnings before relying on them."
    return f"Sources in the room: {model.n_sources_}\n{advice}", result
