"""`isa drift`: what changed between an old table and a new one."""

import math
from typing import Any

import pandas as pd

import estimators as est
from estimators._core.data import MOST_CODES

from .._io import Recording, writing
from .._io._columns import choose, named_column, quoted
from .._io._kinds import CLOCK, doubt, kind, with_times
from .._io._write import write_rows
from ._folder import results
from ._job import Job, Outcome, printable
from ._subjects import group_columns, point_out_subjects
from ._table import gathered

DRIFTED = 3  # the exit status that --fail-on asks for


def run(job: Job) -> Outcome:
    """Print the verdicts and the changed columns, and write them with a report."""
    args = job.args
    if args.fail_on == "target" and args.target is None:
        raise ValueError("--fail-on target needs --target.")
    old, new, roles = _tables(job, *(job.read([path]) for path in args.files))
    with results(args) as folder:
        from .._report import drift_page

        options = job.given("level", "correction", "max_rows", "repeats", "random_state", "n_jobs")
        found = est.compare_tables(old, new, verbose=args.verbose, **roles, **options)
        job.note(*gathered(found.notes))
        table = found.to_frame()
        write_rows(folder / "columns.csv", [("column", *table), *table.itertuples(name=None)])
        page = drift_page("{1} against {0}".format(*(path.name for path in args.files)), found)
        with writing(folder / "report.html"):
            page.write(folder, job.warnings, job.notes)

    # A target that cannot be compared must not pass a gate that guards it.
    in_target = found.conditional is not None and not found.conditional.pvalue > found.level
    in_inputs = found.covariates.pvalue <= found.level or any(name not in new for name in old)
    alarms = {"inputs": in_inputs, "target": in_target}
    if any(alarm for part, alarm in alarms.items() if args.fail_on in (part, "any")):
        job.status = DRIFTED
    lines = list(map(printable, str(found).splitlines()))
    for column in (column for column in found.columns if column.name in found.different):
        lines.append(f"  {column.jensen_shannon:.4f}  {printable(f'{column.name}: {column}')}")
    lines += ["", f"A picture of each change is in {args.out / 'report.html'}"]
    return "\n".join(lines), {
        "drifted": found.drifted,
        "covariates": _numbers(found.covariates),
        "conditional": found.conditional and _numbers(found.conditional),
        "overlap": found.overlap,
        "different": found.different,
        "columns": table.to_dict("index"),
        "new_categories": {c.name: c.new_categories for c in found.columns if c.new_categories},
        "pairs": found.pairs,
        "left_out": found.notes,
        "n_samples": found.n_samples,
        "out": str(args.out),
    }


def _tables(job: Job, old: Recording, new: Recording) -> tuple[pd.DataFrame, pd.DataFrame, Any]:
    """Choose the columns in the old file, and find them by name in the new one."""
    args, target = job.args, None
    names = job.columns(old, args.columns, wide=True)
    if args.target is not None:
        if len(targets := choose(old, [args.target], None)[0]) != 1:
            raise ValueError(f"--target takes one column, got {quoted(targets)}.")
        target, names = targets[0], list(dict.fromkeys(names + targets))
        if not named_column(new, target):
            raise ValueError(f"{new._origin} lacks the target {target!r}. Leave out --target.")
    subjects = group_columns(job, old)
    if len(subjects) > 1:
        raise ValueError(f"--groups takes one column here, got {quoted(subjects)}.")
    if not args.columns:
        for name in [
            name
            for name in names
            if name not in (target, *subjects) and doubt(old.table[name]) == CLOCK
        ]:
            job.note(f"Left out {name!r}, which is {CLOCK}.")
            names.remove(name)
    point_out_subjects(job, old, names, in_hand=[target] if target else [])
    names = list(dict.fromkeys(names + subjects))
    shared = {theirs: name for name in names if (theirs := named_column(new, name))}
    added = [] if args.columns else [name for name in new.table if not named_column(old, name)]
    checked = {
        theirs: ours for theirs, ours in shared.items() if not _is_change(old, new, ours, theirs)
    }
    job.complete_rows(old, list(checked.values()), gaps=None, naming_flag=None)
    job.complete_rows(new, list(checked), gaps=None, naming_flag=None)
    theirs = new.table[[*shared, *added]].rename(columns=shared)
    roles = {"target": target, "groups": subjects[0] if subjects else None}
    return with_times(old.table[names]), with_times(theirs), roles


def _has_words(recording: Recording, name: str) -> bool:
    """Whether a column has words among its numbers."""
    flags = recording._faults[name].flags if name in recording._faults else ()
    is_text = kind(recording.table[name]) == "category"
    return is_text and bool(flags) and all(flag.startswith("--missing") for flag in flags)


def _is_change(old: Recording, new: Recording, ours: str, theirs: str) -> bool:
    """Words among few numbers are labels, and words in one file alone are what is to be found."""
    words = _has_words(old, ours), _has_words(new, theirs)
    return any(words) and (not all(words) or old.table[ours].nunique() <= MOST_CODES)


def _numbers(test: est.PermutationResult) -> dict[str, float | None]:
    numbers = {"pvalue": test.pvalue, "jensen_shannon": test.statistic}
    return {name: value if math.isfinite(value) else None for name, value in numbers.items()}
