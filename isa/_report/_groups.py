"""The report on a table's groups of columns."""

from typing import TYPE_CHECKING

from ._page import Page, Section
from ._structure import add_structure

if TYPE_CHECKING:
    from .._features import FeatureGrouper


def groups_page(name: str, grouper: "FeatureGrouper", n_rows: int) -> Page:
    """Describe the groups that a fitted grouper found."""
    page = Page(f"Groups of columns in {name}", _verdict(grouper))
    rows: list[dict[str, object]] = [
        {"Group": number, "Size": len(group), "Columns": ", ".join(map(str, group))}
        for number, group in enumerate(grouper.groups_)
    ]
    page.sections.append(Section("Groups", f"From {n_rows:,} rows.", rows))
    add_structure(page, grouper, "columns")
    return page


def _verdict(grouper: "FeatureGrouper") -> str:
    n_groups, n_columns = len(grouper.groups_), sum(map(len, grouper.groups_))
    if grouper.n_groups:
        return f"The {n_columns} columns were cut into {n_groups} groups, as asked."
    if n_groups == n_columns:
        return f"No dependence was found among the {n_columns} columns."
    if n_groups == 1:
        return f"All {n_columns} columns are linked. --n-groups cuts them at their weakest links."
    return f"The {n_columns} columns form {n_groups} groups, with no dependence found between them."
