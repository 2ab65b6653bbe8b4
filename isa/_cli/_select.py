"""`isa select`: pick a small set of a table's columns for a target."""

import numpy as np

import isa

from .._io import writing
from .._io._columns import choose, quoted
from .._io._write import write_rows
from ._folder import results
from ._job import Job, Outcome, printable
from ._table import features, gathered


def run(job: Job) -> Outcome:
    """Print the selected columns in order, and write them with a report."""
    args = job.args
    recording = job.read(args.files)
    targets = choose(recording, [args.target], None)[0]
    if len(targets) != 1:
        raise ValueError(f"--target takes one column, got {quoted(targets)}.")
    table, groups = features(job, recording, targets[0])
    *names, target = table
    if n_gaps := table[target].isna().sum():
        job.note(f"Left out {n_gaps:,} of {len(table):,} rows, which have no {target!r}.")
    with results(args) as folder:
        from .._report import selection_page

        options = job.given("n_features", "level", "repeats", "random_state", "verbose")
        selector = isa.FeatureSelector(**options).fit(table[names], table[target], groups)
        job.note(*gathered(selector.notes_))
        gains = np.diff(selector.information_, prepend=0).tolist()
        totals, pvalues = selector.information_.tolist(), selector.pvalues_.tolist()
        rows = list(zip(selector.selected_, gains, totals, pvalues, strict=True))
        write_rows(folder / "selected.csv", [("column", "gain", "information", "pvalue"), *rows])
        files = ", ".join(path.name for path in args.files)
        page = selection_page(f"{target} in {files}", selector)
        with writing(folder / "report.html"):
            page.write(folder, job.warnings, job.notes)
    lines = [page.verdict, *(f"  {gain:+.3f}  {printable(name)}" for name, gain, *_ in rows)]
    lines += [f"  Together: {printable(', '.join(group))}" for group in selector.interactions_]
    lines += ["", f"The evidence is in {args.out / 'report.html'}"]
    return "\n".join(lines), {
        "selected": selector.selected_,
        "information": totals,
        "pvalues": pvalues,
        "interactions": selector.interactions_,
        "redundant": selector.redundant_,
        "out": str(args.out),
    }
