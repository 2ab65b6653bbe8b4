"""`isa groups`: sort a table's columns into independent groups, and into clusters."""

from typing import Any

import numpy as np
import pandas as pd

import isa

from .._io import writing
from .._io._write import write_rows
from ._folder import results
from ._job import Job, Outcome, printable
from ._table import features, gathered


def run(job: Job) -> Outcome:
    """Print the clusters and groups by name, and write them with a report."""
    args = job.args
    recording = job.read(args.files)
    table, subjects = features(job, recording)
    with results(args) as folder:
        from .._report import clusters_of, groups_page

        options = job.given("n_groups", "level", "repeats", "random_state", "n_jobs", "verbose")
        grouper = isa.FeatureGrouper(**options).fit(table, groups=subjects)
        job.note(*gathered(grouper.notes_))
        clusters = clusters_of(grouper)
        write_rows(folder / "groups.csv", _rows(list(table), clusters or grouper, grouper))
        page = groups_page(", ".join(path.name for path in args.files), grouper)
        with writing(folder / "report.html"):
            page.write(folder, job.warnings, job.notes)
    described = (clusters or grouper).to_frame()
    lines = [page.verdict, *_lines("Cluster" if clusters else "Group", described)]
    grouped = {name for group in grouper.groups_ for name in group}
    lines += ["", f"The merges and their strengths are in {args.out / 'report.html'}"]
    return "\n".join(lines), {
        "groups": grouper.groups_,
        "clusters": clusters.groups_ if clusters else [],
        "stability": clusters.stability_.tolist() if clusters else [],
        "representatives": (clusters or grouper).representatives_,
        "kinds": described["kind"].tolist(),
        "left_out": [name for name in recording.table if name not in grouped],
        "out": str(args.out),
    }


def _rows(names: list[str], clusters: isa.FeatureGrouper, groups: isa.FeatureGrouper) -> list[Any]:
    rows: list[Any] = [("column", "group", "cluster", "stability", "representative")]
    for name, cluster, group in zip(names, clusters.labels_, groups.labels_, strict=True):
        if cluster >= 0:
            stability = clusters.stability_[cluster]
            shown = "" if np.isnan(stability) else f"{stability:.2f}"
            rows.append((name, group, cluster, shown, clusters.representatives_[cluster]))
    return rows


def _lines(label: str, table: pd.DataFrame) -> list[str]:
    lines = []
    for number, group in table.to_dict("index").items():
        rating = "" if np.isnan(group["stability"]) else f"stability {group['stability']:.2f}"
        remarks = ", ".join(filter(None, [rating, group["kind"]]))
        lines.append(
            f"  {label} {number}{remarks and f' ({remarks})'}: {printable(group['columns'])}"
        )
    return lines
