"""`isa separate`: fit a model to a recording, and write its sources, the model and a report."""

import shlex
from dataclasses import replace
from typing import TYPE_CHECKING

import isa

from .._io import writing
from .._io._columns import quoted
from . import _instant, _joint, _room
from ._channels import Channels, read_recording, take_channels
from ._describe import check_hum
from ._folder import results
from ._job import Job, Outcome, printable
from ._mixing import check_flags, is_room
from ._signals import try_writing, unknown_subspace, write_signals
from ._stretches import renumbered_fit, with_stretches

if TYPE_CHECKING:
    from .._models._base import Model

# Each has `check`, `fit`, and `describe`, which gives the report, a headline, advice and facts.
_MIXINGS = {"instant": _instant, "room": _room, "joint": _joint}


def run(job: Job) -> Outcome:
    """Separate the recording. Every check that needs no model comes before the fit."""
    args = job.args
    check_flags(args)
    inputs = _read_inputs(job)
    name = args.mixing or ("room" if is_room(job, inputs[0]) else "instant")
    mixing = _MIXINGS[name]
    _room.check_lengths(job, is_room=name == "room")
    inputs = inputs if name == "joint" else _as_runs(job, inputs)
    mixing.check(job, inputs)
    check_hum(job, inputs[0])
    with results(args) as folder:
        n_sources = args.n_subspaces if name == "room" else args.n_components
        for channels in inputs:
            try_writing(job, folder, channels, n_sources if isinstance(n_sources, int) else None)
        model = renumbered_fit(job, lambda: mixing.fit(job, inputs))
        isa.save(model, folder / "model.npz")
        if problem := unknown_subspace(job, model):
            args.remove = None
        write_signals(job, folder, model, inputs, at_sensors=not problem)
        found = mixing.describe(job, folder, model, inputs)
        page, headline, advice, facts = with_stretches(job, found, model.verdict_, inputs)
        with writing(folder / "report.html"):
            page.write(folder, job.warnings, job.notes)
        files = sorted(file.name for file in folder.iterdir())
    if problem:
        kept = shlex.join(["isa", "apply", str(args.out / "model.npz")])
        raise ValueError(f"{problem} The fit is kept, for: {kept}")
    text, result = summary(model, headline)
    ending = f"The results are in {args.out}. Start with {args.out / 'report.html'}"
    names = [each.names for each in inputs] if name == "joint" else inputs[0].names
    result |= facts | {"mixing": name, "channels": names, "files": files, "out": str(args.out)}
    return "\n".join([text, *map(printable, advice), ending]), result


def summary(model: "Model", headline: str) -> Outcome:
    """Give the sizes that were found and the verdict. Its doubts have been printed as warnings."""
    verdict = model.verdict_
    result = {
        "subspace_dims": [int(size) for size in model.subspace_dims_],
        "separated": verdict.separated,
        "verdict": str(verdict),
    }
    advice = verdict if verdict.separated else "Read the warnings before relying on them."
    return f"{headline}\n{advice}", result


def _read_inputs(job: Job) -> list[Channels]:
    """Read the files as one recording, unless each is a run or a data set."""
    args, inputs = job.args, []
    apart = args.runs or args.mixing == "joint"
    for paths in [[path] for path in args.files] if apart else [args.files]:
        recording = read_recording(job, paths, () if args.mixing in ("room", "joint") else None)
        names = job.columns(recording, args.columns, wide=args.n_components is not None)
        inputs.append(take_channels(job, recording, names, named=bool(args.columns)))
    return inputs


def _as_runs(job: Job, inputs: list[Channels]) -> list[Channels]:
    """Give every run the first one's order of channels."""
    first = inputs[0]
    for path, channels in zip(job.args.files, inputs, strict=False):
        if odd := sorted(set(channels.names) ^ set(first.names)):
            raise ValueError(
                f"{path} and {job.args.files[0]} do not both have {quoted(odd)}. Runs need the "
                "same channels: choose them with --columns or --drop."
            )
        if channels.recording.rate != first.recording.rate:
            raise ValueError(f"{path} and {job.args.files[0]} differ in rate, so cannot be pooled.")
    return [replace(channels, names=first.names) for channels in inputs]
