"""The column that says whose row each is: take it from --groups, or point it out."""

import re
import shlex
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from estimators._core.data import Groups

from .._io import Recording
from .._io._columns import choose
from .._io._kinds import kind
from ._job import Job

_SUBJECT = re.compile(
    r"(\b(subject|subj|participant|patient|person|individual|respondent|animal|mouse|rat|speaker"
    r"|user|customer|household|family|session|site|clinic|hospital|school)"
    r" ?(id|no|nr|num|number|code|name)?|\b(p|s|subj)?id) ?#?$"
)
_ROWS_A_SUBJECT = 1.5  # on average: fewer repeats are copied rows
# Under any name, so many labels that explain this share of two columns' variance are subjects.
_MANY_LABELS, _MUCH = 20, 0.3
_MOST_COLUMNS = 50  # that are looked at for it


def group_columns(job: Job, recording: Recording) -> list[str]:
    """Find the columns of --groups, even if --drop or the reader has set them aside."""
    return choose(recording, job.args.groups, None)[0] if job.args.groups else []


def point_out_subjects(
    job: Job, recording: Recording, measured: Sequence[str], in_hand: Collection[str] = ()
) -> None:
    """Tell of a column, other than those `in_hand`, that seems to group the `measured` ones."""
    if job.args.groups:
        return
    table = recording.table
    for name, column in table.items():
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]", " ", name).lower().strip()
        by_name = bool(_SUBJECT.search(words))
        if name in in_hand or not (by_name or kind(column) == "category"):
            continue
        codes, labels = pd.factorize(column.map(str, na_action="ignore"))
        if not 1 < len(labels) <= column.count() / _ROWS_A_SUBJECT:
            continue
        if by_name or (len(labels) >= _MANY_LABELS and _explains(codes, table[list(measured)])):
            job.note(
                f"{name!r} seems to sort the rows into {len(labels):,} groups, but they are "
                f"taken as independent. If they are not, pass --groups {shlex.quote(name)}."
            )
            return


def _explains(codes: np.ndarray, table: pd.DataFrame) -> bool:
    ranks = table.select_dtypes("number").iloc[:, :_MOST_COLUMNS].rank(pct=True).fillna(0.5)
    return bool(np.sum(Groups(codes).correlation(ranks.to_numpy(float).T) > _MUCH) >= 2)
