"""`isa separate`: fit a model to a recording, and write its sources, the model and a report."""

from dataclasses import asdict, replace
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

import isa

from .._data._raw import annotated_bad
from .._io import writing
from .._io._columns import quoted, subtable
from . import _joint, _room
from ._channels import Channels, take_channels
from ._describe import excerpt_of, removal_command, sampling_rate
from ._folder import prefixed, results
from ._job import Job, Outcome, printable
from ._mixing import check_flags, is_room
from ._signals import (
    check_kept_fit,
    rehearse,
    unknown_subspace,
    write_at_sensors,
    write_loadings,
    write_sources,
)

if TYPE_CHECKING:
    from .._models._isa._model import ISA

_MODEL = ("subspace_dims", "n_subspaces", "n_components", "adaptive", "orthogonal")
_TIME = ("temporal", "lags", "highpass")
_SOLVER = ("max_iter", "tol", "backend", "random_state", "n_jobs", "verbose")


def run(job: Job) -> Outcome:
    """Separate the recording. Every check that needs no model comes before the fit."""
    args = job.args
    check_flags(args)
    if args.mixing == "joint":
        text, result = _joint.separate(job)
    elif is_room(job, (runs := _read_runs(job))[0]):
        text, result = _room.separate(job, runs[0])
    else:
        text, result = _instantaneous(job, runs)
    result["out"] = str(args.out)
    return f"{text}\nThe results are in {args.out}. Start with {args.out / 'report.html'}", result


def _instantaneous(job: Job, runs: list[Channels]) -> Outcome:
    args, recording = job.args, runs[0].recording
    rate = sampling_rate(job, runs[0])
    with results(args) as folder:
        from .._inspect import suggestions
        from .._report import separation_page

        for channels in runs:
            rehearse(
                job,
                folder,
                channels,
                args.n_components if isinstance(args.n_components, int) else None,
            )
        data, picks = _to_fit(runs)
        if n_bad := sum(np.sum(bad) for run in data if (bad := annotated_bad(run)) is not None):
            job.note(f"The fit skips {n_bad:,} samples that are annotated as bad.")
        model = _model(job, rate).fit(data, picks=picks)
        stability = model.stability(data) if args.stability else None
        job.note(*_choices(job, model))
        isa.save(model, folder / "model.npz")
        problem = unknown_subspace(job, model)
        for number, channels in enumerate(runs, 1):
            with prefixed(folder, f"run-{number}-" if len(runs) > 1 else ""):
                write_sources(job, folder, model, channels)
                if not problem:
                    write_at_sensors(job, folder, model, channels)
        title = ", ".join(path.name for path in args.files)
        audible = bool(recording._subtype)
        if not (audible or args.only_cleaned):
            write_loadings(folder, model)
        excerpt = excerpt_of(model, runs[0], rate)
        suggested, command = suggestions(excerpt), removal_command(job, args.out / "model.npz")
        page = separation_page(
            *(title, model, excerpt, rate, audible, stability),
            remove=[] if problem else args.remove or [],
            command=command,
            suggested=suggested,
        )
        with writing(folder / "report.html"):
            page.write(folder, job.warnings, job.notes)
        files = sorted(file.name for file in folder.iterdir())
    check_kept_fit(job, problem)
    text, result = summary(model)
    if stability is not None:
        text += f"\nStability: {', '.join(f'{value:.2f}' for value in stability)}"
        result["stability"] = stability.tolist()
    result["suggestions"] = list(map(asdict, suggested))
    for found in suggested:
        text += (
            f"\nSubspace {found.subspace} looks like {found.kind} ({printable(found.evidence)})."
        )
    if suggested and args.remove is None:
        parts = [part for found in suggested for part in found.parts]
        text += f"\nIf the report bears that out: {printable(command(parts))}"
    return text, result | {"mixing": "instant", "channels": runs[0].names, "files": files}


def _read_runs(job: Job) -> list[Channels]:
    """Read the files as one recording or, with --runs, as several with the first one's channels."""
    args, runs = job.args, []
    for paths in [[path] for path in args.files] if args.runs else [args.files]:
        recording = job.read(paths)
        names = job.columns(recording, args.columns, wide=args.n_components is not None)
        runs.append(take_channels(job, recording, names, named=bool(args.columns)))
        first = runs[0]
        if odd := sorted(set(names) ^ set(first.names)):
            raise ValueError(
                f"{paths[0]} and {args.files[0]} do not both have {quoted(odd)}. Runs need the "
                "same channels: choose them with --columns or --drop."
            )
        if recording.rate != first.recording.rate:
            raise ValueError(f"{paths[0]} and {args.files[0]} differ in rate, so cannot be pooled.")
    return [replace(channels, names=runs[0].names) for channels in runs]


def _to_fit(runs: list[Channels]) -> tuple[list[Any], list[str] | None]:
    """Return the runs and any picks. MNE's own objects bring annotations, types and epochs."""
    if all(channels.recording._mne is not None for channels in runs):
        return [channels.recording._mne for channels in runs], runs[0].names
    return [subtable(channels.recording, channels.names) for channels in runs], None


def _choices(job: Job, model: "ISA") -> list[str]:
    """Say what the fit decided for itself."""
    notes = []
    if job.args.temporal is None and model.temporal_:
        notes.append("The rows follow their past, so the fit used it. --no-temporal would not.")
    if job.args.n_components is not None and not isinstance(job.args.n_components, int):
        notes.append(f"Kept {len(model.components_)} components, of {model.rank_}.")
    return notes


def summary(model: "ISA") -> Outcome:
    """Give the sizes that were found and the verdict."""
    sizes = [int(size) for size in model.subspace_dims_]
    result: dict[str, Any] = {
        "subspace_dims": sizes,
        "separated": bool(model.verdict_.separated),
        "converged": bool(model.converged_),
        "verdict": str(model.verdict_),
        "temporal": bool(model.temporal_),
        "bursts": model.verdict_.bursts.tolist(),
    }
    verdict = model.verdict_ if result["separated"] else "Read the warnings before relying on them."
    runs = [(size, len(list(run))) for size, run in groupby(sizes)]
    parts = [f"{size} ({n} times)" if n > 4 else ", ".join([str(size)] * n) for size, n in runs]
    return f"Subspace sizes: {', '.join(parts)}\n{verdict}", result


def _model(job: Job, rate: float | None) -> "ISA":
    args, options = job.args, job.given(*_MODEL, *_TIME, *_SOLVER)
    options["missing"] = "drop" if args.drop_missing else "raise"
    options["rate"] = None if args.highpass is None else rate
    return isa.ISA(**options, **job.estimator())
