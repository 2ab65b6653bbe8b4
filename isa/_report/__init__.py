"""Self-contained HTML reports: the verdict and warnings first, then the pictures."""

from ._groups import describe_cut, finer_cut, groups_page
from ._separation import separation_page

__all__ = ["describe_cut", "finer_cut", "groups_page", "separation_page"]
