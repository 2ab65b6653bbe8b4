"""What `estimate` and `test` share: variables from columns, and an estimator from flags."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import estimators as est

from .._io import Recording
from .._io._columns import named_column, quoted
from .._io._kinds import doubt, kind, with_times
from ._job import Job, printable
from ._order import in_time_order
from ._subjects import group_columns, point_out_subjects

Variables = dict[str, pd.DataFrame]  # the library's argument -> its columns

EVERY: list[str] = []  # in place of a list of columns: all those that are measurements


def one_variable(job: Job) -> Variables:
    """Read -x, which defaults to every column, and any condition."""
    args = job.args
    if args.y or args.versus or (args.given and args.quantity == "total-correlation"):
        raise ValueError(f"{args.quantity} takes one variable: put all its columns in -x.")
    return _paired(job, job.read(args.files), x=args.x or EVERY, given=args.given)


def table_and_target(job: Job) -> Variables:
    """Read -x, which defaults to every other column, and any -y and --given."""
    args = job.args
    _require(not args.versus, "--versus is a separate sample, which information does not take.")
    return _paired(job, job.read(args.files), x=args.x or EVERY, y=args.y, given=args.given)


def time_series(job: Job) -> Variables:
    """Read the source -x and the target -y. Rows with a gap stay, so that no lag is changed."""
    args = job.args
    _require(not args.versus, "--versus is a separate sample. For more series, list more files.")
    _require(not args.groups, "A transfer follows series: name their subjects with --trials.")
    _require(args.x and args.y, "Name the source and the target, as in -x rain -y flow.")
    roles = {"x": args.x, "y": args.y, "given": args.given, "trials": args.trials}
    return _paired(job, job.read(args.files), timed=True, keep_gaps=True, **roles)


def series_options(job: Job, *, wanted: bool) -> dict[str, Any]:
    """Collect the flags of a transfer, and refuse them if this is not one."""
    options = job.given("lag", "history", "source_history", "delay", "given_lags")
    if not wanted and (given := [*options, *job.given("trials")]):
        flag = "--" + given[0].replace("_", "-")
        raise ValueError(f"{flag} belongs to 'estimate transfer-entropy' and 'test --transfer'.")
    return options | {"missing": "drop"} if wanted else {}


def paired_variables(job: Job) -> Variables:
    """Read -x, -y and --given from the same rows."""
    args = job.args
    if args.versus:
        raise ValueError("--versus is a separate sample. To pair two files' rows, list both files.")
    _require(args.x and args.y, "Name both variables, as in -x height -y weight.")
    timed = args.command == "test"  # whose surrogates may keep the rows' memory
    return _paired(job, job.read(args.files), timed=timed, x=args.x, y=args.y, given=args.given)


def sources_and_target(job: Job) -> Variables:
    """Read the sources -x and -y, --target and any --given from the same rows."""
    args = job.args
    _require(not args.versus, "--versus is a separate sample, which information does not take.")
    _require(args.x and args.y and args.target, "Name all three, as in -x age -y dose --target y.")
    roles = {"x": args.x, "y": args.y, "target": args.target, "given": args.given}
    return _paired(job, job.read(args.files), **roles)


def two_samples(job: Job) -> Variables:
    """Read -x and -y as samples to compare: from two files, or from columns of one."""
    args = job.args
    _require(args.versus or (args.x and args.y), "Name both samples: -x and -y, or --versus.")
    first = job.read(args.files)
    if args.given and not args.versus:
        return _paired(job, first, x=args.x, y=args.y, given=args.given)
    second = job.read([args.versus]) if args.versus else first
    samples = _paired(job, first, x=args.x or EVERY, given=args.given)
    wanted = args.y or args.x
    if not wanted:
        wanted = list(samples["x"]) if first._named and second._named else EVERY
        absent = [name for name in wanted if not named_column(second, name)]
        _require(not absent, f"{args.versus} lacks {quoted(absent)}. Name its columns with -y.")
    theirs = _paired(job, second, y=wanted, given_y=args.given)
    return samples | {role.replace("groups", "groups_y"): table for role, table in theirs.items()}


def estimator_options(job: Job, default: est.KSG | est.KNN) -> dict[str, Any]:
    """Build the keywords that every estimate and test takes.

    Flags change the library's `default` estimator, so that naming what it is changes nothing.
    """
    args = job.args
    options = job.given("measure", "alpha", "unit", "repeats", "random_state", "n_jobs")
    if args.each_column:
        options["missing"] = "drop"
    if args.measure == "euclidean":
        default = est.KNN(k=10, twin=True)
    elif args.measure == "jensen-shannon":
        default = est.KSG()
    settings = job.given("k", "graph") | (job.given("learn") if "learn" in args else {})
    name = args.estimator or ("rego" if args.graph else None)
    _require(name == "rego" or not args.graph, "--graph belongs to --estimator rego.")
    _require(name != "rego" or "learn" not in settings, "--learn belongs to ksg and knn.")
    family = getattr(est, name.upper()) if name else type(default)
    estimator = replace(default, **settings) if family is type(default) else family(**settings)
    return options if estimator == default else options | {"estimator": estimator}


def describe(variables: Variables, relation: str) -> tuple[str, str, dict[str, Any]]:
    """Say which columns and how many rows were used, in words and for --json."""
    names = {role: list(table) for role, table in variables.items()}
    links = {"x": "", "y": f" {relation} ", "target": " about ", "given": " given "}
    columns = "".join(link + _vector(names[role]) for role, link in links.items() if role in names)
    counts = dict.fromkeys(f"{len(table):,}" for table in variables.values())
    rows = f"{' and '.join(counts)} rows"
    rows += f", grouped by {_vector(names['groups'])}" if "groups" in names else ""
    return columns, rows, names | {"n_samples": len(variables["x"])}


def as_text(table: pd.DataFrame | pd.Series) -> str:
    """Lay out labelled results, whose labels may hold anything that a file did."""
    frame = pd.DataFrame(table).rename(index=_label, columns=_label)
    return frame.to_string(float_format="{:.4g}".format)


def _label(label: object) -> str:
    return printable(str(label))


def _vector(names: list[str]) -> str:
    return f"({quoted(names)})" if len(names) > 1 else quoted(names)


def _require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


def _paired(
    job: Job,
    recording: Recording,
    *,
    timed: bool = False,
    keep_gaps: bool = False,
    **specs: list[str] | None,
) -> Variables:
    roles = {role: job.columns(recording, spec) for role, spec in specs.items() if spec is not None}
    named = [name for role, spec in specs.items() if spec for name in roles[role]]
    if subjects := group_columns(job, recording):
        _require(set(named).isdisjoint(subjects), "--groups must not be among the variables.")
        roles["groups"], named = subjects, named + subjects
    remedy = None if job.args.drop_missing else "Pass --drop-missing to leave out such rows."
    for role in (role for role, spec in specs.items() if spec is EVERY):
        roles[role] = [name for name in roles[role] if name not in named]
        flag = None if job.args.each_column else f"-{role}"
        job.complete_rows(recording, roles[role], remedy, naming_flag=flag)
    names = list(dict.fromkeys(name for columns in roles.values() for name in columns))
    complete = job.complete_rows(recording, names, remedy, naming_flag=None)
    if job.args.each_column:  # Each column loses only its own gaps.
        complete = np.ones_like(complete)
    _require(complete.any(), f"{recording._origin}: every row has a gap in {quoted(names)}.")
    if not complete.all():
        job.note(f"Left out {(~complete).sum():,} of {len(complete):,} rows, which have a gap.")
    rows = in_time_order(job, recording, roles.get("trials", subjects)) if timed else slice(None)
    table = with_times(recording.table[names].iloc[rows].loc[(complete | keep_gaps)[rows]])
    if not keep_gaps:  # as only a series does, which has --trials
        point_out_subjects(job, recording, names, in_hand=named)
    for name in (name for name in names if name not in subjects):
        if kind(table[name]) == "category":
            job.note(f"{name!r} is used as categories: {quoted(table[name].dropna().unique(), 4)}.")
        elif seems := doubt(table[name]):
            job.note(f"{name!r} looks like {seems}, and is used as asked.")
    return {role: table[columns].reset_index(drop=True) for role, columns in roles.items()}
