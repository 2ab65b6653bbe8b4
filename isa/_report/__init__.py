"""Self-contained HTML reports: the verdict and warnings first, then the pictures."""

from ._groups import ABOUT_CLUSTERS, finer_cut, groups_page
from ._separation import separation_page

__all__ = ["ABOUT_CLUSTERS", "finer_cut", "groups_page", "separation_page"]
