"""What `groups` and `select` share: choosing a table's columns, and telling how each was read."""

import re
from collections import defaultdict

import pandas as pd

from .._io import Recording
from .._io._columns import quoted
from .._io._kinds import CLOCK, doubt, with_times
from ._job import Job
from ._subjects import group_columns, point_out_subjects

# Grouping compares every two columns, and selection each column with the target.
MOST_TO_GROUP, MOST_TO_SELECT = 2000, 100_000


def features(
    job: Job, recording: Recording, target: str | None = None
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Return the chosen columns, with any `target` last, and the labels of the rows' groups.

    Text and gaps pass, but a clock must be asked for.
    """
    if target in (subjects := group_columns(job, recording)):
        raise ValueError("--groups must not be the target.")
    chosen = job.columns(recording, job.args.columns, wide=target is not None)
    names = [name for name in chosen if name not in (target, *subjects)]
    if not job.args.columns:
        for name in [name for name in names if doubt(recording.table[name]) == CLOCK]:
            job.note(f"Left out {name!r}, which is {CLOCK}. --columns can bring it in.")
            names.remove(name)
    work, fewest, most = (
        ("grouping", 2, MOST_TO_GROUP) if target is None else ("selection", 1, MOST_TO_SELECT)
    )
    if not fewest <= len(names) <= most:
        raise ValueError(
            f"{recording._origin}: {work} takes {fewest} to {most:,} columns, not "
            f"{len(names):,}. Choose them with --columns."
        )
    used = names if target is None else [*names, target]
    job.complete_rows(recording, used, gaps=None, naming_flag=None)
    point_out_subjects(job, recording, used, in_hand=used[len(names) :])
    labelled = recording.table[subjects].notna().all(axis=1)
    if not labelled.all():
        job.note(f"Left out {(~labelled).sum():,} rows, which have no {quoted(subjects)}.")
    table = recording.table[labelled]
    return with_times(table[used]), table[subjects] if subjects else None


def gathered(notes: dict[str, str]) -> list[str]:
    """Give one note to all the columns that were treated alike, whatever their counts."""
    columns = defaultdict(list)
    for name, note in notes.items():
        for part in note.split("; "):
            columns[re.sub(r"\d+ of \d+ values", "some values", part)].append(name)
    return [f"{quoted(names, 30)}: {note}." for note, names in columns.items()]
