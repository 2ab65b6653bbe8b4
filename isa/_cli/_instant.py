"""What `isa separate` does for one mixing matrix, and for no other model."""

from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import isa

from .._data._raw import annotated_bad
from .._io._columns import subtable
from ._channels import Channels
from ._describe import Description, apply_command, channel_labels, excerpt_of, sampling_rate, title
from ._job import Job
from ._signals import write_loadings

if TYPE_CHECKING:
    from .._models._isa._model import ISA

_MODEL = ("subspace_dims", "n_subspaces", "n_components", "adaptive", "orthogonal")
_TIME = ("temporal", "lags", "highpass")
_SOLVER = ("optimizer", "max_iter", "tol", "backend", "random_state", "n_jobs", "verbose")


def check(job: Job, runs: list[Channels]) -> None:
    sampling_rate(job, runs[0])
    channel_labels(job, runs[0])


def fit(job: Job, runs: list[Channels]) -> "ISA":
    args, options = job.args, job.given(*_MODEL, *_TIME, *_SOLVER)
    options["missing"] = "drop" if args.drop_missing else "raise"
    options["rate"] = None if args.highpass is None else sampling_rate(job, runs[0])
    data, picks = _to_fit(runs)
    if n_bad := sum(len(annotated_bad(run)) for run in data):
        job.note(f"The fit skips {n_bad:,} samples that are annotated as bad.")
    model = isa.ISA(**options, **job.estimator()).fit(data, picks=picks)
    if args.temporal is None and model.temporal_:
        job.note("The rows follow their past, so the fit used it. --no-temporal would not.")
    if args.n_components is not None and not isinstance(args.n_components, int):
        job.note(f"Kept {len(model.components_)} components, of {model.rank_}.")
    return model


def describe(job: Job, folder: Path, model: "ISA", runs: list[Channels]) -> Description:
    from .._models._inspect import advised, hum_left, suggestions
    from .._report import separation_page

    args, rate = job.args, sampling_rate(job, runs[0])
    audible = bool(runs[0].recording._subtype)
    if not (audible or args.only_cleaned):
        write_loadings(folder, model)
    facts = facts_of(model)
    advice, stability = [], model.stability(_to_fit(runs)[0]) if args.stability else None
    if stability is not None:
        advice.append(f"Stability: {', '.join(f'{value:.2f}' for value in stability)}")
        facts["stability"] = stability.tolist()
    excerpt = excerpt_of(job, model, runs[0])
    suggested, command = suggestions(excerpt), apply_command(job, args.out / "model.npz")
    facts["suggestions"] = list(map(asdict, suggested))
    for found in suggested:
        advice.append(f"Subspace {found.subspace} looks like {found.kind} ({found.evidence}).")
    parts, rhythms = advised(suggested)
    if args.remove:
        advice += hum_left(excerpt, args.remove)
    elif args.remove is None:
        advice += [f"If the report bears that out: {command('remove', parts)}"] * bool(parts)
        for rhythm in rhythms:
            which = " and ".join(map(str, rhythm))
            advice.append(f"If heartbeat {which} is your signal: {command('project', rhythm)}")
    page = separation_page(
        *(title(job), model, excerpt, rate, audible, stability),
        remove=args.remove or [],
        command=command,
        suggested=suggested,
    )
    return Description(page, sizes_in_words(model), advice, facts)


def facts_of(model: "ISA") -> dict[str, Any]:
    from .._report import as_facts

    bursts = model.verdict_.bursts.tolist()
    return as_facts(model) | {"temporal": bool(model.temporal_), "bursts": bursts}


def sizes_in_words(model: "ISA") -> str:
    runs = [(size, len(list(run))) for size, run in groupby(model.subspace_dims_)]
    parts = [f"{size} ({n} times)" if n > 4 else ", ".join([str(size)] * n) for size, n in runs]
    return f"Subspace sizes: {', '.join(parts)}"


def _to_fit(runs: list[Channels]) -> tuple[list[Any], list[str] | None]:
    """Return the runs and any picks. MNE's own objects bring annotations, types and epochs."""
    if all(channels.recording._mne is not None for channels in runs):
        return [channels.recording._mne for channels in runs], runs[0].names
    return [subtable(channels.recording, channels.names) for channels in runs], None
