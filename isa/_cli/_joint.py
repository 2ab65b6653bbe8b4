"""`isa separate` and `isa apply` for several files with the same rows, each a data set."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import isa

from .._io import writing
from .._io._columns import subtable
from ._channels import Channels, take_channels
from ._folder import prefixed, results
from ._job import Job, Outcome
from ._signals import check_kept_fit, rehearse, unknown_subspace, write_at_sensors, write_sources

if TYPE_CHECKING:
    from .._models._joint._model import JointISA


@dataclass(frozen=True)
class OneSet:
    """One data set's part of a joint model, which its file's results need."""

    model: "JointISA"
    number: int

    @property
    def feature_names_in_(self) -> np.ndarray:
        names = self.model.columns_[self.number]
        if names is None:
            raise AttributeError("The data set's columns had no names.")
        return np.array(names, object)

    @property
    def n_features_in_(self) -> int:
        return len(self.model.mean_[self.number])

    @property
    def labels_(self) -> np.ndarray:
        return self.model.labels_[: len(self.model.components_[self.number])]

    @property
    def subspace_dims_(self) -> tuple[int, ...]:
        return tuple(np.bincount(self.labels_).tolist())

    def transform(self, X: Any) -> np.ndarray:
        return self.model._components(self.number, np.asarray(X))

    def project(self, X: Any, subspaces: list[int]) -> np.ndarray:
        return self.model._part(self.number, np.asarray(X), subspaces)

    def remove(self, X: Any, subspaces: list[int]) -> np.ndarray:
        return np.asarray(X) - self.project(X, subspaces)


def separate(job: Job) -> Outcome:
    """Fit a matrix for each file, and write the sources, the model and a report."""
    from .._report import joint_page

    args, sets = job.args, _read_sets(job)
    with results(args) as folder:
        for channels in sets:
            rehearse(job, folder, channels, args.n_components)
        complete = np.all([channels.complete for channels in sets], axis=0)
        options = job.given("subspace_dims", "n_components", "adaptive", "max_iter", "tol")
        model = isa.JointISA(**options, **job.given("random_state", "verbose"), **job.estimator())
        model.fit([subtable(each.recording, each.names)[complete] for each in sets])
        isa.save(model, folder / "model.npz")
        problem = unknown_subspace(job, model)
        write_sets(job, folder, model, sets, at_sensors=not problem)
        page = joint_page([path.name for path in args.files], model)
        with writing(folder / "report.html"):
            page.write(folder, job.warnings, job.notes)
        files = sorted(file.name for file in folder.iterdir())
    check_kept_fit(job, problem)
    verdict = model.verdict_
    result = {
        "mixing": "joint",
        "subspace_dims": list(model.subspace_dims_),
        "separated": verdict.separated,
        "converged": model.converged_,
        "verdict": str(verdict),
        "channels": [channels.names for channels in sets],
        "files": files,
    }
    advice = verdict if verdict.separated else "Read the warnings before relying on them."
    return f"Sources in the {len(sets)} data sets: {len(model.subspace_dims_)}\n{advice}", result


def write_sets(
    job: Job, folder: Path, model: "JointISA", sets: list[Channels], at_sensors: bool = True
) -> None:
    """Write each file's results, with names that start with set-1-, set-2- and so on."""
    for number, channels in enumerate(sets):
        with prefixed(folder, f"set-{number + 1}-"):
            write_sources(job, folder, OneSet(model, number), channels)
            if at_sensors:
                write_at_sensors(job, folder, OneSet(model, number), channels)


def _read_sets(job: Job) -> list[Channels]:
    args, sets = job.args, []
    if len(args.files) < 2:
        raise ValueError("--mixing joint needs a file for each of several data sets.")
    if not isinstance(args.n_components, int | None):
        raise ValueError("--mixing joint takes only a whole number for --n-components.")
    for path in args.files:
        recording = job.read([path])
        names = job.columns(recording, args.columns, wide=args.n_components is not None)
        sets.append(take_channels(job, recording, names, named=bool(args.columns)))
        if (n := len(recording.table)) != (first := len(sets[0].complete)):
            raise ValueError(
                f"{path} has {n:,} rows, and {args.files[0]} has {first:,}. Joint data sets need "
                "the same rows. For runs with one mixing, pass --runs instead."
            )
    return sets
