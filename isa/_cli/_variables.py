"""What `estimate` and `test` share: variables from columns, and an estimator from flags."""

from typing import Any

import pandas as pd

import estimators as est

from .._files import Recording
from .._files._columns import (
    complete_rows,
    doubt,
    quoted,
    refuse_doubtful,
)
from ._job import Job

Variables = dict[str, pd.DataFrame]  # the library's argument -> its columns


def one_variable(job: Job) -> Variables:
    """Read -x, which defaults to every column."""
    args = job.args
    if args.y or args.given or args.versus:
        raise ValueError(f"{args.quantity} takes one variable: put all its columns in -x.")
    recording = job.read(args.files)
    if args.x:
        return _paired(job, recording, x=args.x)
    names = job.columns(recording, None)
    refuse_doubtful(recording, names, "-x")
    return _paired(job, recording, x=names)


def paired_variables(job: Job) -> Variables:
    """Read -x, -y and --given from the same rows."""
    args = job.args
    if args.versus:
        raise ValueError("--versus is a separate sample. To pair two files' rows, list both files.")
    _require(args.x and args.y, "Name both variables, as in -x height -y weight.")
    return _paired(job, job.read(args.files), x=args.x, y=args.y, given=args.given)


def two_samples(job: Job) -> Variables:
    """Read -x and -y as samples to compare: from two files, or from columns of one."""
    args = job.args
    _require(args.x and (args.y or args.versus), "Name both samples: -x, and -y or --versus.")
    first = job.read(args.files)
    if args.given and not args.versus:
        return _paired(job, first, x=args.x, y=args.y, given=args.given)
    second = job.read([args.versus]) if args.versus else first
    samples = _paired(job, first, x=args.x, given=args.given)
    return samples | _paired(job, second, y=args.y or args.x, given_y=args.given)


def estimator_options(job: Job, default: str) -> dict[str, Any]:
    """Build the keywords that every estimate and test takes. -k alone tunes the `default`."""
    args, options = job.args, job.given("measure", "alpha", "repeats", "random_state", "n_jobs")
    settings = job.given("k", "graph")
    name = args.estimator or ("rego" if args.graph else default)
    _require(name == "rego" or not args.graph, "--graph belongs to --estimator rego.")
    if args.measure == "euclidean" and not args.estimator:
        name = "knn"
    if args.estimator or settings:
        options["estimator"] = getattr(est, name.upper())(**settings)
    return options


def describe(variables: Variables, relation: str) -> tuple[str, str, dict[str, Any]]:
    """Say which columns and how many rows were used, in words and for --json."""
    names = {role: list(table) for role, table in variables.items()}
    links = {"x": "", "y": f" {relation} ", "given": " given "}
    columns = "".join(link + _vector(names[role]) for role, link in links.items() if role in names)
    counts = dict.fromkeys(f"{len(table):,}" for table in variables.values())
    return columns, f"{' and '.join(counts)} rows", names | {"n_samples": len(variables["x"])}


def _vector(names: list[str]) -> str:
    return f"({quoted(names)})" if len(names) > 1 else quoted(names)


def _require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


def _paired(job: Job, recording: Recording, **specs: list[str] | None) -> Variables:
    roles = {role: job.columns(recording, spec) for role, spec in specs.items() if spec}
    names = list(dict.fromkeys(name for columns in roles.values() for name in columns))
    remedy = None if job.args.drop_missing else "Pass --drop-missing to leave out such rows."
    complete = complete_rows(recording, names, remedy)
    _require(complete.any(), f"{recording._origin}: every row has a gap in {quoted(names)}.")
    if not complete.all():
        job.note(f"Left out {(~complete).sum():,} of {len(complete):,} rows, which have a gap.")
    table = recording.table.loc[complete, names]
    for name in names:
        if (kind := doubt(table[name])) == "text":
            job.note(f"{name!r} is used as categories: {quoted(table[name].unique(), 4)}.")
        elif kind:
            job.note(f"{name!r} looks like {kind}, and is used as asked.")
    return {role: table[columns].reset_index(drop=True) for role, columns in roles.items()}
