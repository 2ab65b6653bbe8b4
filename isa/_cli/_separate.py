"""`isa separate`: fit a model to a recording, and write its sources, the model and a report."""

from itertools import groupby
from typing import TYPE_CHECKING, Any

import isa

from .._files import writing
from ._channels import take_channels
from ._folder import results
from ._job import Job, Outcome
from ._signals import rehearse, unknown_subspace, write_at_sensors, write_sources

if TYPE_CHECKING:
    from .._model import ISA

_MODEL = ("subspace_dims", "n_subspaces", "n_components", "estimator", "orthogonal", "lags")
_SOLVER = ("max_iter", "tol", "backend", "random_state", "n_jobs", "verbose")


def run(job: Job) -> Outcome:
    """Separate the recording. Every check that needs no model comes before the fit."""
    args = job.args
    recording = job.read(args.files)
    names = job.columns(recording, args.columns, wide=args.n_components is not None)
    channels = take_channels(job, recording, names, named=bool(args.columns))
    with results(args) as folder:
        from .._report import separation_page

        rehearse(job, folder, channels, args.n_components)
        samples = channels.samples()
        model = _model(job).fit(samples)
        stability = model.stability(samples) if args.stability else None
        isa.save(model, folder / "model.npz")
        write_sources(job, folder, model, channels)
        if not (problem := unknown_subspace(job, model)):
            write_at_sensors(job, folder, model, channels)
        title = ", ".join(path.name for path in args.files)
        page = separation_page(
            title, model, samples, recording.rate, bool(recording._subtype), stability
        )
        with writing(folder / "report.html"):
            page.write(folder, job.warnings, job.notes)
        files = sorted(file.name for file in folder.iterdir())
    if problem:
        raise ValueError(f"{problem} The fit is kept: use 'isa apply {args.out / 'model.npz'}'.")
    text, result = summary(model)
    if stability is not None:
        text += f"\nStability: {', '.join(f'{value:.2f}' for value in stability)}"
        result["stability"] = stability.tolist()
    result |= {"channels": channels.names, "out": str(args.out), "files": files}
    return f"{text}\nThe results are in {args.out}. Start with {args.out / 'report.html'}", result


def summary(model: "ISA") -> Outcome:
    """Give the sizes that were found and the verdict."""
    sizes = [int(size) for size in model.subspace_dims_]
    result: dict[str, Any] = {
        "subspace_dims": sizes,
        "separated": bool(model.verdict_.separated),
        "converged": bool(model.converged_),
        "verdict": str(model.verdict_),
    }
    verdict = model.verdict_ if result["separated"] else "Read the warnings before relying on them."
    runs = [(size, len(list(run))) for size, run in groupby(sizes)]
    parts = [f"{size} ({n} times)" if n > 4 else ", ".join([str(size)] * n) for size, n in runs]
    return f"Subspace sizes: {', '.join(parts)}\n{verdict}", result


def _model(job: Job) -> "ISA":
    import estimators as est

    args, options = job.args, job.given(*_MODEL, *_SOLVER)
    if args.alpha is not None:
        options["estimator"] = getattr(est, (args.estimator or "knn").upper())(alpha=args.alpha)
    return isa.ISA(**options)
