"""Self-contained HTML reports: the verdict and warnings first, then the pictures."""

from ._drift import drift_page
from ._groups import clusters_of, groups_page
from ._joint import joint_page
from ._objective import as_facts
from ._room import room_page
from ._selection import selection_page
from ._separation import removal_page, separation_page
from ._write import write_report

__all__ = [
    "as_facts",
    "clusters_of",
    "drift_page",
    "groups_page",
    "joint_page",
    "removal_page",
    "room_page",
    "selection_page",
    "separation_page",
    "write_report",
]
