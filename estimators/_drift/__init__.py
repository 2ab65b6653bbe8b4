"""Compare an old table with a new one: column by column, as a whole, and for a target."""

from ._columns import ColumnChange
from ._compare import TableComparison, compare_tables

__all__ = ["ColumnChange", "TableComparison", "compare_tables"]
