"""`isa groups`: sort a table's columns into independent groups."""

import re
from collections import defaultdict

import pandas as pd

import isa

from .._files import Recording
from .._files._columns import CLOCK, complete_rows, doubt, quoted
from .._files._write import write
from ._job import Job, Outcome, printable

MAX_COLUMNS = 2000


def run(job: Job) -> Outcome:
    """Print the groups by name, and write them with a report."""
    args = job.args
    recording = job.read(args.files)
    table = recording.table[_names(job, recording)]
    with job.results(r"groups\.csv|report\.html") as folder:
        from .._report import ABOUT_CLUSTERS, finer_cut, groups_page

        options = job.given("n_groups", "level", "repeats", "random_state", "n_jobs", "verbose")
        grouper = isa.FeatureGrouper(**options).fit(table)
        job.note(*_gathered(grouper.notes_))
        members = pd.DataFrame({"column": table.columns, "group": grouper.labels_})
        write(folder / "groups.csv", [members[grouper.labels_ >= 0]], recording)
        page = groups_page(", ".join(path.name for path in args.files), grouper, len(table))
        page.write(folder, job.warnings, job.notes)
    lines = [page.verdict, *_lines("Group", grouper.groups_)]
    if clusters := finer_cut(grouper):
        lines += ["", ABOUT_CLUSTERS, *_lines("Cluster", clusters)]
    lines += ["", f"The merges and their strengths are in {args.out / 'report.html'}"]
    left_out = [name for name in recording.table if name not in grouper.columns_]
    result = {"groups": grouper.groups_, "clusters": clusters, "left_out": left_out}
    return "\n".join(lines), result | {"out": str(args.out)}


def _names(job: Job, recording: Recording) -> list[str]:
    """Choose the columns. The grouper takes text and gaps, but a clock must be asked for."""
    names = job.columns(recording, job.args.columns)
    if not job.args.columns:
        for name in [name for name in names if doubt(recording.table[name]) == CLOCK]:
            job.note(f"Left out {name!r}, which is {CLOCK}. --columns can bring it in.")
            names.remove(name)
    if not 2 <= len(names) <= MAX_COLUMNS:
        raise ValueError(
            f"{recording._origin}: grouping takes 2 to {MAX_COLUMNS:,} columns, not "
            f"{len(names):,}. Choose them with --columns."
        )
    complete_rows(recording, names, remedy=None)
    return names


def _gathered(notes: dict[str, str]) -> list[str]:
    """Give one note to all the columns that were treated alike, whatever their counts."""
    columns = defaultdict(list)
    for name, note in notes.items():
        for part in note.split("; "):
            columns[re.sub(r"\d+ of \d+ values", "some values", part)].append(name)
    return [f"{quoted(names, 30)}: {note}." for note, names in columns.items()]


def _lines(label: str, groups: list[list[str]]) -> list[str]:
    return [f"  {label} {i}: {printable(', '.join(group))}" for i, group in enumerate(groups)]
