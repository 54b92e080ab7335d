"""The one reader of tables: files as people and spreadsheets save them, and data frames."""

from exactvec.tables.columns import Keys, Table
from exactvec.tables.field import read_field
from exactvec.tables.options import TableOptions
from exactvec.tables.roles import Role
from exactvec.tables.table import read_table

__all__ = ["Keys", "Role", "Table", "TableOptions", "read_field", "read_table"]
