"""What `isa separate` does for several files with the same rows, and for no other model."""

from pathlib import Path

import numpy as np
import pandas as pd

import isa

from ._channels import Channels
from ._describe import Description
from ._job import Job


def check(job: Job, sets: list[Channels]) -> None:
    args = job.args
    if len(sets) < 2:
        raise ValueError("--mixing joint needs a file for each of several data sets.")
    if not isinstance(args.n_components, int | None):
        raise ValueError("--mixing joint takes only a whole number for --n-components.")
    for path, channels in zip(args.files, sets, strict=True):
        if (n := len(channels.complete)) != (first := len(sets[0].complete)):
            raise ValueError(
                f"{path} has {n:,} rows, and {args.files[0]} has {first:,}. Joint data sets need "
                "the same rows. For runs with one mixing, pass --runs instead."
            )


def fit(job: Job, sets: list[Channels]) -> "isa.JointISA":
    tables = list(map(_levelled, sets))
    complete = np.all([table.notna().all(axis=1) for table in tables], axis=0)
    options = job.given("subspace_dims", "n_components", "adaptive", "optimizer", "max_iter", "tol")
    model = isa.JointISA(**options, **job.given("random_state", "verbose"), **job.estimator())
    return model.fit([table[complete] for table in tables])


def _levelled(channels: Channels) -> pd.DataFrame:
    """Give all runs one offset. What is annotated as bad is a gap."""
    runs = [pd.DataFrame(run, columns=channels.names) for run in channels.runs()]
    if len(runs) == 1:
        return runs[0]
    return pd.concat([run - run.mean() for run in runs]) + pd.concat(runs).mean()


def describe(job: Job, folder: Path, model: "isa.JointISA", sets: list[Channels]) -> Description:
    from .._report import as_facts, joint_page

    page = joint_page([path.name for path in job.args.files], model)
    headline = f"Sources in the {len(sets)} data sets: {len(model.subspace_dims_)}"
    return Description(page, headline, [], as_facts(model))
