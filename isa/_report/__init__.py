"""Self-contained HTML reports: the verdict and warnings first, then the pictures."""

from ._groups import groups_page
from ._separation import separation_page

__all__ = ["groups_page", "separation_page"]
