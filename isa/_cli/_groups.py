"""`isa groups`: sort a table's columns into independent groups."""

import re
from collections import defaultdict

import isa

from .._files import Recording, writing
from .._files._columns import quoted
from .._files._kinds import CLOCK, doubt, with_times
from .._files._write import write_rows
from ._folder import results
from ._job import Job, Outcome, printable

MAX_COLUMNS = 2000


def run(job: Job) -> Outcome:
    """Print the groups by name, and write them with a report."""
    args = job.args
    recording = job.read(args.files)
    table = with_times(recording.table[_names(job, recording)])
    with results(args) as folder:
        from .._report import ABOUT_CLUSTERS, finer_cut, groups_page

        options = job.given("n_groups", "level", "repeats", "random_state", "n_jobs", "verbose")
        grouper = isa.FeatureGrouper(**options).fit(table)
        job.note(*_gathered(grouper.notes_))
        members = [row for row in zip(table, grouper.labels_, strict=True) if row[1] >= 0]
        write_rows(folder / "groups.csv", [("column", "group"), *members])
        page = groups_page(", ".join(path.name for path in args.files), grouper, len(table))
        with writing(folder / "report.html"):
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
    job.complete_rows(recording, names, gaps=None, naming_flag=None)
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
