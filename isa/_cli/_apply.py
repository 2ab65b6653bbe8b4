"""`isa apply`: use a saved model on a recording with the same channels."""

import filecmp
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import isa

from .._io import Recording, writing
from .._io._columns import listed, named_column, quoted
from .._io._kinds import doubt
from ._channels import Channels, read_recording, take_channels
from ._describe import check_hum, excerpt_of, sampling_rate, title
from ._folder import results
from ._job import Job, Outcome
from ._room import check_lengths, check_no_gaps
from ._signals import unknown_subspace, write_signals


def run(job: Job) -> Outcome:
    """Write the sources, the subspaces at the sensors and, on request, the cleaned recording."""
    args = job.args
    saved = args.model / "model.npz" if args.model.is_dir() else args.model
    model = isa.load(saved)
    if args.n_subspaces:
        if not isinstance(model, isa.ISA):
            raise ValueError("--n-subspaces cuts only a model of --mixing instant. Fit again.")
        model = model.cut(args.n_subspaces)
    if problem := unknown_subspace(job, model):
        raise ValueError(problem)
    joint = isinstance(model, isa.JointISA)
    sets = _read_sets(job, model) if joint else [_read_channels(job, args.files, model)]
    if isinstance(model, isa.ISA) and (inst := sets[0].recording._mne) is not None:
        model = model._without(np.isin(sets[0].names, inst.info["bads"]))
    check_hum(job, sets[0])
    for one, channels in zip(model._sets, sets, strict=True) if args.check else []:
        _refuse_mismatch(one, channels)
    with results(args) as folder, threadpool_limits(args.n_jobs):
        if (beside := args.out / "model.npz").is_file() and not filecmp.cmp(beside, saved):
            job.warn(f"{beside} is another model, from which these results do not come.")
        write_signals(job, folder, model, sets)
        left = _write_removal(job, folder, model, sets[0])
        files = sorted(file.name for file in folder.iterdir())
    sizes = [int(size) for size in model.subspace_dims_]
    result = {
        "subspace_dims": sizes,
        "channels": [channels.names for channels in sets] if joint else sets[0].names,
        "out": str(args.out),
        "files": files,
        "left": left,
    }
    return "\n".join([*left, f"Wrote {listed(files)} in {args.out}"]), result


def _refuse_mismatch(model: Any, channels: Channels) -> None:
    if mismatch := model._mismatch(channels.runs()):
        mismatch = mismatch.replace("make it NaN", "pass it to --missing, with --drop-missing")
        raise ValueError(
            f"{channels.recording._origin}: {mismatch} To use the model all the same, pass "
            "--no-check."
        )


def _write_removal(job: Job, folder: Path, model: Any, channels: Channels) -> list[str]:
    """Show a recording before and after, and say what hum is left. A table has no order to draw."""
    if not (job.args.remove and isinstance(model, isa.ISA)):
        return []
    if not (sampling_rate(job, channels) or model.temporal_):
        return []
    from .._models._inspect import hum_left
    from .._report import removal_page

    excerpt = excerpt_of(job, model, channels)
    page = removal_page(title(job), excerpt, job.args.remove)
    with writing(folder / "removal.html"):
        page.write(folder, job.warnings, job.notes, "removal.html")
    return hum_left(excerpt, job.args.remove)


def _read_channels(job: Job, paths: list[Path], model: Any) -> Channels:
    recording = read_recording(job, paths, model._projectors)
    channels = _matching_channels(job, recording, model)
    check_lengths(job, is_room := isinstance(model, isa.ConvolutiveISA))
    if not is_room:
        return channels
    if (rate := job.args.rate or recording.rate) not in (None, model.rate):
        raise ValueError(
            f"{recording._origin} has {rate:g} samples a second, and the model's filters "
            f"are for {model.rate:g}. Resample it, or separate it anew."
        )
    check_no_gaps(channels)
    return channels


def _read_sets(job: Job, model: Any) -> list[Channels]:
    if len(paths := job.args.files) != (count := len(model.components_)):
        raise ValueError(f"The model joins {count} data sets. Give one file for each, in order.")
    if np.iscomplexobj(model.components_[0]):
        raise ValueError("The model is complex, and files hold real signals. Use it from Python.")
    return [_read_channels(job, [path], one) for one, path in zip(model._sets, paths, strict=True)]


def _matching_channels(job: Job, recording: Recording, model: Any) -> Channels:
    """Find the model's channels by name or, where names settle nothing, by position."""
    table, known = recording.table, getattr(model, "feature_names_in_", [])
    wanted = [named_column(recording, name) or name for name in known]
    absent = [name for name in wanted if name not in table]
    extra = [name for name in table if name not in wanted]
    # A headerless file's names are only positions, which an unexplained column may shift.
    trusted = recording._named or (not job.args.drop and all(doubt(table[name]) for name in extra))
    if wanted and trusted and not (job.args.columns or absent):
        if extra:
            job.note(f"The model does not use {quoted(extra)}.")
        return take_channels(job, recording, wanted, named=True)
    if absent and recording._named and not job.args.columns:
        raise ValueError(
            f"{recording._origin} lacks the model's {quoted(absent)}. If the channels "
            "have other names here, list them in the model's order with --columns."
        )
    names = job.columns(recording, job.args.columns, wide=True)
    channels = take_channels(job, recording, names, named=bool(job.args.columns))
    if len(names := channels.names) != model.n_features_in_:
        raise ValueError(
            f"The model has {model.n_features_in_} channels, but {recording._origin} gives "
            f"{len(names)}. Choose them with --columns or --drop."
        )
    if names != wanted:
        job.note(f"Took {quoted(names)} as the model's channels, in that order.")
    return channels
