"""The one reader of tabular files, as people and spreadsheets save them."""

from exactvec.tables.columns import Keys, Table
from exactvec.tables.options import TableOptions
from exactvec.tables.roles import Role
from exactvec.tables.table import read_field, read_table

__all__ = ["Keys", "Role", "Table", "TableOptions", "read_field", "read_table"]
