"""Compare an old table with a new one: column by column, as a whole, and for a target."""

from ._columns import ColumnChange
from ._compare import TableComparison, compare_tables
from ._pooling import MOST_CODES

__all__ = ["MOST_CODES", "ColumnChange", "TableComparison", "compare_tables"]
