"""`isa groups`: sort a table's columns into independent groups."""

import textwrap

import pandas as pd

import isa

from .._files import Recording
from .._files._columns import CLOCK, complete_rows, doubt
from .._files._write import write
from ._job import Job, Outcome, printable

MAX_COLUMNS = 2000


def run(job: Job) -> Outcome:
    """Print the groups by name, and write them with a report."""
    args = job.args
    recording = job.read(args.files)
    table = recording.table[_names(job, recording)]
    with job.results(r"groups\.csv|report\.html") as folder:
        from .._report import groups_page

        options = job.given("n_groups", "level", "random_state", "n_jobs", "verbose")
        grouper = isa.FeatureGrouper(**options).fit(table)
        job.note(*(f"{name!r}: {note}" for name, note in grouper.notes_.items()))
        groups = [list(map(str, group)) for group in grouper.groups_]
        members = [(name, number) for number, group in enumerate(groups) for name in group]
        write(
            folder / "groups.csv", [pd.DataFrame(members, columns=["column", "group"])], recording
        )
        page = groups_page(", ".join(path.name for path in args.files), grouper, len(table))
        page.write(folder, job.warnings, job.notes)
    lines = [textwrap.fill(page.verdict, 100), ""]
    lines += [
        printable(f"Group {number}: {', '.join(group)}") for number, group in enumerate(groups)
    ]
    lines += ["", f"The merges and their strengths are in {args.out / 'report.html'}"]
    used = {name for name, _ in members}
    left_out = [name for name in recording.table if name not in used]
    return "\n".join(lines), {"groups": groups, "left_out": left_out, "out": str(args.out)}


def _names(job: Job, recording: Recording) -> list[str]:
    """Choose the columns. The grouper takes text and gaps, but a clock must be asked for."""
    names = job.columns(recording, job.args.columns)
    if not job.args.columns:
        for name in [name for name in names if doubt(recording.table[name]) == CLOCK]:
            job.note(f"Left out {name!r}, which is {CLOCK}. --columns can bring it in.")
            names.remove(name)
    if len(names) > MAX_COLUMNS:
        raise ValueError(
            f"{recording._origin}: {len(names):,} columns, and the limit for groups is "
            f"{MAX_COLUMNS:,}. Choose some with --columns."
        )
    complete_rows(recording, names, remedy=None)
    return names
